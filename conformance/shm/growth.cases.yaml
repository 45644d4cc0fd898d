kind: conformance

axes:
  model: [actor, actor_decoupled]
  style: [plain, async, thread]
  route: [direct, bls]

shared:
  capped: &capped {load: [board, actor, actor_decoupled, caller], shm_limit: 8388608}
  capped_alone: &capped_alone {load: [board, actor], shm_limit: 8388608, exit_timeout: 4}
  no_room: &no_room [Failed to increase the shared memory pool size, "'--shm-size'"]
  too_large: &too_large {dtype: UINT8, ramp: 9000000}
  small_request: &small_request
    infer: actor
    inputs: {DATA: {ramp: 100000}}
    script: [reply: {outputs: {DATA: {ref: inputs.DATA}}}]
    expect: {outputs: {DATA: {ramp: 100000}}}

cases:
  - id: shm/growth/large-tensors
    title: Inputs and outputs far larger than the region pass intact
    covers: [SHM-06]
    matrix: [model, style, route]
    steps:
      - stream: $model
        style: $style
        route: $route
        inputs: {DATA: {ramp: 5000001}}
        script:
          - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: {dtype: INT32, ramp: 1500001}}}
        expect:
          - outputs: {DATA: {ramp: 5000001}, OUT: {ramp: 1500001}}

  - id: shm/growth/earlier-tensors-stay-valid
    title: Tensors from before a growth stay valid, whichever side caused it
    covers: [SHM-06]
    matrix:
      grown_by:
        the-stub: {inputs: {DATA: {dtype: UINT8, ramp: 20000000}}, script: [reply: {}]}
        the-server: {inputs: {}, script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: 20000000}}}]}
    models:
      grower: {from: actor}
    steps:
      - load: grower
      - infer: grower
        inputs: {DATA: {ramp: 200000}}
        script:
          - bls: {model: actor, script: [reply: {outputs: {OUT: {dtype: INT32, ramp: 50000}}}]}
            as: earlier
          - bls: {model: actor, inputs: $grown_by.inputs, script: $grown_by.script}
          - python: (earlier_output,) = earlier.output_tensors()
          - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: {ref: earlier_output}}}
        expect:
          outputs: {DATA: {ramp: 200000}, OUT: {ramp: 50000}}
      - {regions: grower, expect: [has: {size: {at_least: 20000000}}]}

  - id: shm/growth/capped-input
    title: An input that cannot fit fails its request, and a small one then succeeds
    covers: [SHM-07]
    server: *capped
    steps:
      - {regions: actor, as: before}
      - infer: actor
        inputs: {DATA: *too_large}
        script: [signal: executed]
        expect:
          error: {code: INTERNAL, contains: *no_room, lacks: Failed to process the request}
      - {noted: executed, count: 0, expect: []}
      - {regions: actor, expect: {same_as: before}}
      - *small_request

  - id: shm/growth/capped-output
    title: A returned output that cannot fit fails its request, and a small one then succeeds
    covers: [SHM-07]
    since: one-execute-path
    matrix: {style: [plain, async]}
    server: *capped_alone
    steps:
      - infer: actor
        style: $style
        script: [reply: {outputs: {DATA: *too_large}}]
        expect:
          error:
            code: INTERNAL
            contains: *no_room
            message: {starts_with: "Failed to process the request(s) for model 'actor_0', message: "}
      - *small_request
      # Whether it could shut down is the next case's question.
      - discard: server

  - id: shm/growth/shutdown-after-capped-output
    title: Shutdown is clean after a returned output did not fit
    covers: [SHM-16]
    server: *capped_alone
    steps:
      - infer: actor
        script: [reply: {outputs: {DATA: *too_large}}]
        expect: {error: {contains: *no_room}}
      - {stop: server, expect: {status: 0, regions: [], processes: 0}}

  - id: shm/growth/capped-send
    title: A sent output that cannot fit raises in send, and the sender can still be used
    covers: [SHM-07]
    matrix: [style]
    server: *capped
    steps:
      - stream: actor_decoupled
        style: $style
        script:
          - {send: {outputs: {DATA: *too_large}}, note: send}
          - send: {outputs: {OUT: [1]}, final: true}
        expect: [outputs: {OUT: [1]}]
      - noted: send
        expect: {raised: TritonModelException, message: {contains: *no_room}}

  - id: shm/growth/capped-bls-input
    title: A BLS input that cannot fit gives an error response, not an exception
    covers: [SHM-07]
    server: *capped
    steps:
      - infer: caller
        script:
          - {bls: {model: actor, inputs: {DATA: *too_large}, script: [reply: {}]}, note: response}
          - reply: {}
      - noted: response
        expect:
          error: {code: INTERNAL, message: {contains: *no_room}}
      - *small_request

  - id: shm/growth/capped-bls-output
    title: A BLS output that the caller has no room for gives an error response
    covers: [SHM-07]
    server: *capped
    steps:
      - infer: caller
        # The caller holds this input, so an output of the same size fits only the callee's region.
        inputs: {DATA: {ramp: 5000000}}
        script:
          - bls: {model: actor, script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: 5000000}}}]}
            note: large
          - {bls: {model: actor, script: [reply: {outputs: {OUT: [1]}}]}, note: small}
          - reply: {}
      - {noted: large, expect: {error: {code: INTERNAL, message: {contains: *no_room}}}}
      - {noted: small, expect: {outputs: {OUT: [1]}}}

  - id: shm/growth/capped-bls-stream-input
    title: For a decoupled call, that error response is the iterator's only item
    covers: [SHM-07, BLS-17]
    server: *capped_alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - {bls: {model: board, decoupled: true, inputs: {DATA: *too_large}}, as: responses}
          - {drain: responses, note: items}
          - reply: {}
      - noted: items
        expect: [error: {code: INTERNAL, message: {contains: *no_room}}]
      - discard: server

  - id: shm/growth/name-not-disclosed
    title: The failure does not tell a client the region's name
    covers: [SHM-08]
    since: region-name-hidden
    server: {<<: *capped_alone, backend_config: {shm-region-prefix-name: secret_}}
    steps:
      - infer: actor
        inputs: {DATA: *too_large}
        script: []
        expect: &discreet
          error: {contains: *no_room, lacks: secret_, message: {matches: pool size to \d+ bytes}}
      - infer: actor
        script: [reply: {outputs: {DATA: *too_large}}]
        expect: *discreet
      - discard: server

  - id: shm/growth/no-initial-region
    title: A load fails when the initial region cannot be made
    covers: [SHM-09]
    server: {shm_limit: 2000000, backend_config: {shm-default-byte-size: 4194304}}
    steps:
      - load: add_sub
        expect:
          error:
            message:
              matches: Unable to initialize shared memory key '.+' to requested size \(4194304 bytes\)

  - id: shm/growth/capped-auto-complete-error
    title: A load fails even if the text of its exception in auto-complete does not fit the region
    covers: [SHM-17]
    timeout: 12
    server: &tiny {load: [board], shm_limit: 2000000}
    models:
      wordy:
        from: actor
        hooks:
          auto_complete_config: [{python: raise ValueError("long " * 250_000), uncaught: true}]
    steps:
      - load: wordy
        expect:
          error:
            message: {one_of: [contains: Auto-complete failed for wordy, contains: "ValueError: long long"]}

  - id: shm/growth/capped-log-record
    title: A log record that does not fit the region does no harm to its request
    covers: [SHM-18]
    server: {<<: *tiny, load: [board, actor]}
    timeout: 10
    steps:
      - infer: actor
        script:
          - python: |
              pb_utils.Logger.log_info("long " * 250_000)
              request.is_cancelled()  # Triton's stub answers this only after it has sent the record.
          - reply: {outputs: {OUT: [1]}}
        expect: {outputs: {OUT: [1]}}
      - discard: server
