kind: conformance

cases:
  - id: sched/warm-up/every-instance
    title: Each sample runs count times on every instance, between initialize and the end of the load
    covers: [SCHED-26]
    models:
      warm:
        from: actor
        config: >-
          max_batch_size: 4
          instance_group {count: 2}
          model_warmup {
            name: "pair" batch_size: 2
            inputs {key: "DATA" value {data_type: TYPE_UINT8 dims: 3 zero_data: true}}
          }
          model_warmup {name: "skipped" batch_size: 0}
          model_warmup {
            name: "thrice" batch_size: 1 count: 3
            inputs {key: "TEXT" value {data_type: TYPE_STRING dims: 2 zero_data: true}}
          }
        hooks:
          initialize: [{value: initialized, note: "on {instance}"}]
          execute:
            - python: |
                arrays = {name: tensor.as_numpy() for name, tensor in inputs.items()}
                note(f"on {instance}", [batch_size, arrays])
                note("asked for", request.requested_output_names())
            - reply: {outputs: {OUT: [[1]]}}
    steps:
      - load: warm
      # A count of 0 does not wait.
      - noted: on warm_0_0
        count: 0
        expect: &all_samples
          - initialized
          - &pair [2, {DATA: {dtype: uint8, shape: [1, 3], data: [[0, 0, 0]]}}]
          - *pair
          - &text [1, {TEXT: {dtype: object, shape: [1, 2], data: [["", ""]]}}]
          - *text
          - *text
      - {noted: on warm_0_1, count: 0, expect: *all_samples}
      - {noted: asked for, count: 10, expect: {each: {set: [DATA, EXTRA, OUT, TEXT]}}}
      - {statistics: warm, expect: {has: {inference_count: 10, execution_count: 8}}}
      - {infer: warm, inputs: {DATA: [[1]]}, expect: {outputs: {OUT: [[1]]}}}

  - id: sched/warm-up/data
    title: A sample's data may be random or come from a file, and may include sequence controls
    covers: [SCHED-26]
    models:
      m:
        from: actor
        config: >-
          sequence_batching {
            control_input {name: "START" control {kind: CONTROL_SEQUENCE_START int32_false_true: [0, 1]}}
          }
          input {name: "NOISE" data_type: TYPE_INT64 dims: 4}
          model_warmup {
            name: "mixed" batch_size: 1
            inputs {key: "DATA" value {data_type: TYPE_UINT8 dims: 2 input_data_file: "letters"}}
            inputs {key: "NOISE" value {data_type: TYPE_INT64 dims: 4 random_data: true}}
            inputs {key: "TEXT" value {data_type: TYPE_STRING dims: 1 random_data: true}}
            inputs {key: "START" value {data_type: TYPE_INT32 dims: 1 zero_data: true}}
          }
        files: {warmup/letters: ABC}
        hooks:
          execute:
            - python: |
                note("inputs", {name: tensor.as_numpy() for name, tensor in inputs.items()})
            - reply: {}
    steps:
      - load: m
      - noted: inputs
        expect:
          DATA: {dtype: uint8, shape: [2], data: [65, 66]}
          NOISE: {dtype: int64, shape: [4], data: {lacks: 0}}
          TEXT: {dtype: object, shape: [1], data: [""]}
          START: {dtype: int32, shape: [1], data: [0]}

  - id: sched/warm-up/decoupled
    title: A decoupled model is not ready before the final flag of its sample
    covers: [SCHED-26]
    models:
      m:
        from: actor
        config: >-
          model_transaction_policy {decoupled: true}
          model_warmup {name: "streamed" batch_size: 1}
        hooks:
          execute:
            - background: [send: {outputs: {OUT: [1]}}, signal: sent, wait: finish, send: {final: true}]
    steps:
      - parallel:
          - [load: m]
          - [wait: sent, {ready: m, expect: false}, signal: finish]
      - ready: m

  - id: sched/warm-up/error
    title: A sample that raises or is answered with an error fails the load
    covers: [SCHED-27]
    # Triton can crash as it gives up such a load.
    server: &own_server {load: [board]}
    matrix:
      failure:
        raised: {script: [raise: too cold], says: "Failed to process .*ValueError: too cold"}
        returned: {script: [reply: {error: {message: too cold}}], says: "too cold; "}
    models:
      m:
        from: actor
        config: 'model_warmup {name: "first" batch_size: 1}'
        hooks: {execute: $failure.script}
    steps:
      - load: m
        expect:
          error:
            message: {matches: "Invalid argument: failed to run warmup sample 'first': ${failure.says}"}
      - {ready: m, expect: false}
      - discard: server

  - id: sched/warm-up/wrong-sample
    title: A sample that cannot be built or run fails the load
    covers: [SCHED-27]
    server: *own_server
    matrix:
      sample:
        variable-size:
          config: "batch_size: 1 inputs {key: 'DATA' value {data_type: TYPE_UINT8 dims: -1 zero_data: true}}"
          says: warmup setting expects all variable-size dimensions are specified for input 'DATA'
        short-file:
          config: "batch_size: 1 inputs {key: 'DATA' value {data_type: TYPE_UINT8 dims: 4 input_data_file: 'letters'}}"
          says: warmup setting expects 4 bytes, but the data provided from letters
        wrong-type:
          config: "batch_size: 1 inputs {key: 'DATA' value {data_type: TYPE_INT8 dims: 1 zero_data: true}}"
          says: inference input 'DATA' data-type is 'INT8', but model 'm' expects 'UINT8'
        too-many-rows:
          config: "batch_size: 2"
          says: batch size 2 for 'm_0', max allowed is 0
    models:
      m:
        from: actor
        config: "model_warmup {name: 'wrong' ${sample.config}}"
        files: {warmup/letters: ABC}
        hooks: {execute: [reply: {}]}
    steps:
      - {load: m, expect: {error: {contains: $sample.says}}}
      - discard: server
