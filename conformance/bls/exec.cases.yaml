kind: conformance
devices: [cpu, gpu]

shared:
  - &floats {dtype: FP32, data: [1, 2, 3, 4]}

cases:
  - id: bls/exec/outputs
    title: exec() returns the requested outputs, or all of them for an empty list
    covers: [BLS-05]
    matrix:
      - model: [caller, caller_decoupled]
      - asked:
          all: {names: [], got: {OUT: [1], EXTRA: [2]}}
          one: {names: [EXTRA], got: {EXTRA: [2]}}
    steps:
      - stream: $model
        script:
          - bls:
              model: actor
              outputs: $asked.names
              script: [reply: {outputs: {OUT: [1], EXTRA: [2]}}]
            note: response
          - reply: {}
        expect: [{}]
      - {noted: response, expect: {outputs: $asked.got}}

  - id: bls/exec/repeated
    title: One request object can be executed again and again
    covers: [BLS-05]
    steps:
      - infer: caller
        script:
          - request: {model: add_sub, inputs: {INPUT0: *floats, INPUT1: *floats}, outputs: [OUTPUT0]}
            as: built
          - python: |
              for _ in range(3):
                  note("responses", built.exec())
          - reply: {}
      - {noted: responses, count: 3, expect: {each: {outputs: {OUTPUT0: [2.0, 4.0, 6.0, 8.0]}}}}

  - id: bls/exec/forwards-incoming-tensors
    title: The tensors that a request brought can be passed on as they are
    covers: [BLS-05]
    matrix: {size: [4, 300000]}
    steps:
      - infer: caller
        inputs: {DATA: {ramp: $size}, TEXT: [one, ""]}
        script:
          - bls:
              model: actor
              inputs: &both {DATA: {ref: inputs.DATA}, TEXT: {ref: inputs.TEXT}}
              script: [reply: {outputs: *both}]
            as: response
          - reply: {response: {ref: response}}
        expect: {outputs: {DATA: {ramp: $size}, TEXT: [one, ""]}}

  - id: bls/exec/versions
    title: The default version is the highest that is ready, and a number selects exactly that one
    covers: [BLS-01, BLS-07, BLS-10, BLS-11]
    models: {both: {from: versioned, config: "version_policy { specific { versions: [1, 10] } }"}}
    steps:
      - load: both
      - infer: caller
        script:
          - {bls: {model: both, inputs: {IN: [0]}}, note: served}
          - {bls: {model: both, inputs: {IN: [0]}, options: {model_version: -1}}, note: served}
          - {bls: {model: both, inputs: {IN: [0]}, options: {model_version: 1}}, note: served}
          - {bls: {model: both, inputs: {IN: [0]}, options: {model_version: 10}}, note: served}
          - {bls: {model: both, inputs: {IN: [0]}, options: {model_version: 2}}, note: refused}
          - {bls: {model: both, inputs: {IN: [0]}, options: {model_version: 0}}, note: refused}
          - reply: {}
      - noted: served
        count: 4
        expect:
          - outputs: {VERSION: [10]}
          - outputs: {VERSION: [10]}
          - outputs: {VERSION: [1]}
          - outputs: {VERSION: [10]}
      - unload: both
      - infer: caller
        script: [{bls: {model: both, inputs: {IN: [0]}}, note: refused}, reply: {}]
      - noted: refused
        count: 3
        expect:
          each:
            error:
              code: INTERNAL
              message: >-
                Model both - Error when running inference: Failed for execute the inference
                request. Model 'both' is not ready.

  - id: bls/exec/refused
    title: A refused call returns an INTERNAL error with no tensors, and later calls work
    covers: [BLS-08, BLS-09]
    matrix:
      call:
        unknown-output:
          spec: {model: add_sub, inputs: {INPUT0: *floats, INPUT1: *floats}, outputs: [NOPE]}
          reason: unexpected inference output 'NOPE' for model 'add_sub'
        unknown-input:
          spec: {model: add_sub, inputs: {INPUT0: *floats, NOPE: *floats}}
          reason: unexpected inference input 'NOPE' for model 'add_sub'
        missing-input:
          spec: {model: add_sub, inputs: {INPUT0: *floats}, options: {request_id: r1}}
          reason: "[request id: r1] expected 2 inputs but got 1 inputs for model 'add_sub'"
        wrong-dtype:
          spec: {model: add_sub, inputs: {INPUT0: *floats, INPUT1: [1, 2, 3, 4]}}
          reason: "[request id: <id_unknown>] inference input 'INPUT1' data-type is 'INT32'"
        long-correlation-id:
          spec:
            model: add_sub
            inputs: {INPUT0: *floats, INPUT1: *floats}
            options:
              correlation_id: "129 characters: \
                01234567890123456789012345678901234567890123456789\
                01234567890123456789012345678901234567890123456789\
                0123456789012"
          reason: string correlation ID cannot be longer than 128 characters
    steps:
      - infer: caller
        script:
          - {bls: $call.spec, note: refusal}
          - {bls: {model: add_sub, inputs: {INPUT0: *floats, INPUT1: *floats}}, note: next call}
          - reply: {}
      - noted: refusal
        expect:
          error:
            code: INTERNAL
            message: {starts_with: "Model add_sub - Error when running inference: ${call.reason}"}
      - {noted: next call, expect: {outputs: {has: {OUTPUT0: [2.0, 4.0, 6.0, 8.0]}}}}

  - id: bls/exec/unknown-model
    title: A model that the server does not know is reported as not ready
    covers: [BLS-08, BLS-10]
    steps:
      - infer: caller
        script: [{bls: {model: nobody}, note: response}, reply: {}]
      - noted: response
        expect:
          error:
            code: INTERNAL
            message: >-
              Model nobody - Error when running inference: Failed for execute the inference request.
              Model 'nobody' is not ready.

  - id: bls/exec/callee-fails
    title: A callee's error arrives with its own message and no tensors, and later calls work
    covers: [BLS-08, BLS-12]
    matrix:
      callee:
        returns:
          action: {reply: {outputs: {OUT: [1]}, error: {message: no luck}}}
          message: no luck
        raises:
          action: {raise: no luck}
          message:
            starts_with: Failed to process the request(s) for model
            contains: "', message: ValueError: no luck\n"
    steps:
      - infer: caller
        script:
          - {bls: {model: actor, script: [$callee.action]}, note: failure}
          - {bls: {model: actor, script: [reply: {outputs: {OUT: [2]}}]}, note: next call}
          - reply: {}
      - {noted: failure, expect: {error: {code: INTERNAL, message: $callee.message}}}
      - {noted: next call, expect: {outputs: {OUT: [2]}}}

  - id: bls/exec/error-code
    title: The callee's error code is kept, also when the response is passed on to the client
    covers: [BLS-13]
    since: bls-error-code
    matrix:
      code: [UNKNOWN, NOT_FOUND, INVALID_ARG, UNAVAILABLE, UNSUPPORTED, ALREADY_EXISTS, CANCELLED]
    steps:
      - infer: caller
        script:
          - bls: {model: actor, script: [reply: {error: {message: no luck, code: $code}}]}
            as: response
            note: response
          - reply: {response: {ref: response}}
        expect: {error: {code: $code, message: no luck}}
      - {noted: response, expect: {error: {code: $code, message: no luck}}}

  - id: bls/exec/decoupled-callee
    title: A decoupled model cannot be called without decoupled=True
    covers: [BLS-14]
    steps:
      - infer: caller
        script: [{bls: {model: count, inputs: {N: [1]}}, note: response}, reply: {}]
      - noted: response
        expect:
          error:
            code: INTERNAL
            message: >-
              Model count - Error when running inference: Model count is using the decoupled. The
              current BLS request call doesn't support models using the decoupled transaction
              policy. Please use 'decoupled=True' argument to the 'exec' or 'async_exec' calls for
              decoupled models.'

  - id: bls/exec/stages
    title: Calls are refused in initialize and finalize, and work in warm-up and between requests
    covers: [BLS-21]
    timeout: 20
    models:
      staged:
        from: actor
        config: |
          model_warmup {
            name: "once"
            batch_size: 1
            inputs { key: "DATA" value { data_type: TYPE_UINT8 dims: [1] zero_data: true } }
          }
        hooks:
          initialize:
            - {bls: &call {model: actor, script: [reply: {outputs: {OUT: [1]}}]}, note: refused}
            - background: [wait: loaded, {bls: *call, note: served}]
          execute: [{bls: *call, note: served}, reply: {}]
          finalize: [{bls: *call, note: refused}]
    steps:
      - load: staged
      - {noted: served, count: 1, expect: [outputs: {OUT: [1]}]}
      - signal: loaded
      - {noted: served, count: 2, expect: [outputs: {OUT: [1]}, outputs: {OUT: [1]}]}
      - unload: staged
      - noted: refused
        count: 2
        expect:
          each:
            raised: TritonModelException
            message: BLS is only supported during the 'execute' function.
