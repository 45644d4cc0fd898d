kind: conformance

axes:
  strategy:
    direct: "direct {}"
    oldest: "oldest {}"

shared:
  reschedule: &reschedule
    call: request.set_release_flags
    args: [{ref: pb_utils.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE}]
  iterative: &iterative
    from: actor
    config: "sequence_batching {iterative_sequence: true max_sequence_idle_microseconds: 60000000}"

cases:
  - id: sched/iterative/passes
    title: The server names the sequence, and only the first pass is a START
    covers: [SCHED-16, SCHED-17, SCHED-18]
    since: release-flags
    matrix: [strategy]
    models:
      m: {from: countdown, config: "sequence_batching {$strategy}"}
    steps:
      - load: m
      - infer: m
        inputs: {PASSES: [3]}
        expect: {outputs: {PASSES: [3, 3, 3], START: [1, 0, 0], FLAGS: [1, 0, 0], ID: [1, 1, 1]}}
      # There is one slot, so the last pass has freed it.
      - {infer: m, inputs: {PASSES: [1]}, expect: {outputs: {START: [1], ID: [2]}}}
      - infer: m
        inputs: {PASSES: [2]}
        parameters: {sequence_id: 50, sequence_start: true}
        expect: {outputs: {START: [1, 0], ID: [50, 50]}}
      - infer: caller
        script:
          - {bls: {model: m, inputs: {PASSES: [2]}, outputs: [START]}, note: response}
          - reply: {}
      - {noted: response, expect: {outputs: {START: [1, 0]}}}

  - id: sched/iterative/statistics
    title: Each pass counts as a request, under the model's metric_tags
    covers: [SCHED-33]
    since: [release-flags, one-execute-path]
    models:
      tagged: {from: countdown, config: 'metric_tags {key: "team" value: "blue"}'}
    steps:
      - load: tagged
      - {infer: tagged, inputs: {PASSES: [3]}}
      - metrics: nv_inference_request_success{_team
        eventually: true
        expect: ['nv_inference_request_success{_team="blue",model="tagged",version="1"} 3']
      - statistics: tagged
        expect: {has: {inference_stats: {has: {fail: {has: {count: {at_most: 1}}}}}}}

  - id: sched/iterative/decoupled
    title: A decoupled model sends on every pass, and clients and callers see one stream
    covers: [SCHED-18]
    since: release-flags
    models:
      m: {from: countdown, config: "model_transaction_policy {decoupled: true}"}
    steps:
      - load: m
      - stream: m
        inputs: {PASSES: [3]}
        expect: [outputs: {START: [1]}, outputs: {START: [1, 0]}, outputs: {START: [1, 0, 0]}]
      - infer: caller
        script:
          - {bls: {model: m, inputs: {PASSES: [2]}, outputs: [START], decoupled: true}, as: responses}
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect: [outputs: {has: {START: [1]}}, outputs: {has: {START: [1, 0]}}]

  - id: sched/iterative/flags
    title: The release flags are 1 and 2, and the last one set counts
    covers: [SCHED-17]
    since: release-flags
    steps:
      - infer: actor
        script:
          - python: |
              note("flag", pb_utils.TRITONSERVER_REQUEST_RELEASE_ALL)
              note("flag", pb_utils.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)
              request.set_release_flags(pb_utils.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)
              request.set_release_flags(pb_utils.TRITONSERVER_REQUEST_RELEASE_ALL)
          - reply: {outputs: {OUT: [1]}}
        expect: {outputs: {OUT: [1]}}
      - {noted: flag, count: 2, expect: [1, 2]}

  - id: sched/iterative/failures
    title: A response for a rescheduled request fails it, and no failure is followed by another pass
    covers: [SCHED-19]
    since: release-flags
    models: {m: *iterative}
    steps:
      - load: m
      - infer: m
        script: [{value: answered, note: ran}, *reschedule, reply: {}]
        expect:
          error:
            code: INTERNAL
            contains: Expected a None object in the execute function return list for reschduled request
      - infer: m
        script: [{value: raised, note: ran}, *reschedule, raise: broken]
        expect: {error: {contains: "ValueError: broken"}}
      # With one slot, any further pass would come before this.
      - {infer: m, script: [{value: later, note: ran}, reply: {}]}
      - {noted: ran, count: 3, expect: [answered, raised, later]}

  - id: sched/iterative/not-configured
    title: A model without iterative_sequence cannot reschedule, and its client hears nothing
    covers: [SCHED-20]
    since: release-flags
    server: {load: [board, actor]}
    steps:
      - {infer: actor, script: [signal: ran, *reschedule], as: lost}
      - logged: {contains: ["Failed to release request: ", the model is not configured to handle such a flag]}
      - {infer: actor, script: [reply: {}]}
      - {receive: lost, expect: [], then: silence}
      - {noted: ran, count: 1, expect: [true]}
      - discard: server

  - id: sched/iterative/pass-outlasts-idle-limit
    title: A pass that outlasts the idle limit cannot be followed by another
    covers: [SCHED-32]
    since: release-flags
    server: {load: [board], log_verbose: 1}
    models:
      m:
        from: actor
        config: "sequence_batching {iterative_sequence: true max_sequence_idle_microseconds: 100000}"
    steps:
      - load: m
      - {infer: m, script: [signal: ran, wait: reaped, *reschedule], as: lost}
      - wait: ran
      - logged: "Reaper: force-ending CORRID 1"
      - signal: reaped
      - logged: {contains: ["Failed to release request: ", must specify the START flag]}
      - {infer: m, script: [reply: {}]}
      - {receive: lost, expect: [], then: silence}
      - discard: server
