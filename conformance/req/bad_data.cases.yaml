kind: conformance
# Where bad data is refused: by the server as a request arrives, or by the backend before execute.
shared:
  - &cut {dtype: BYTES, shape: [1], raw: 09000000 6263}
  - &cut_text >-
    incomplete string data for inference input 'TEXT', expecting string of length 9 but only 2 bytes
    available
  - &noting_hooks {execute: [{value: ran, note: executed}, reply: {}]}
  - &no_inputs "[request id: <id_unknown>] out of bounds index 0: request has 0 inputs"

cases:
  - id: req/bad-data/cut-element-fails-its-batch
    title: A BYTES element that is cut short fails the requests that share its batch
    covers: [REQ-11]
    since: bytes-length-check
    # Triton never lets go of a request that was ahead of the bad one, and so cannot unload.
    server: &own_server {load: [board]}
    models:
      m:
        from: actor
        config: >-
          max_batch_size: 2
          dynamic_batching {preferred_batch_size: 2 max_queue_delay_microseconds: 60000000}
        hooks: *noting_hooks
    steps:
      - load: m
      - parallel:
          - - {infer: m, inputs: {TEXT: [[whole]]}, expect: {error: {message: *cut_text}}}
          - - infer: m
              inputs: {TEXT: {<<: *cut, shape: [1, 1]}}
              expect: {error: {code: INVALID_ARG, message: *cut_text}}
      - {infer: m, inputs: {TEXT: [[a], [b]]}}
      - {noted: executed, count: 1, expect: [ran]}
      - discard: server

  - id: req/bad-data/cut-element-in-an-ensemble
    title: An ensemble takes a cut element, and the step that gets it fails under its own name for it
    covers: [REQ-11, SCHED-22]
    since: bytes-length-check
    models:
      outer:
        files: {1/: ""}
        config: |
          platform: "ensemble"
          input { name: "WORDS" data_type: TYPE_STRING dims: -1 }
          output { name: "RESULT" data_type: TYPE_INT32 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "actor" model_version: -1
              input_map { key: "TEXT" value: "WORDS" }
              output_map { key: "OUT" value: "RESULT" }
            }
          }
    steps:
      - load: outer
      - infer: outer
        inputs: {WORDS: *cut}
        expect:
          error:
            code: INVALID_ARG
            message: {starts_with: "in ensemble 'outer', ", ends_with: *cut_text}

  - id: req/bad-data/cut-element-after-the-scheduler
    title: A scheduler's refusal comes before that of a cut element
    covers: [REQ-11]
    models:
      m: {from: actor, config: "sequence_batching {}"}
    steps:
      - load: m
      - infer: m
        inputs: {TEXT: *cut}
        expect: {error: {contains: must specify a non-zero or non-empty correlation ID}}

  - id: req/bad-data/one-input-at-a-time
    title: An input's type, shape and data are all checked before the next input's, from the last on
    covers: [REQ-07, REQ-10]
    since: byte-size-check
    matrix:
      first:
        type: {dtype: INT32, data: [1, 2, 3, 4]}
        shape: [1, 2]
        size: {dtype: FP32, shape: [4], raw: "0000"}
    steps:
      - infer: add_sub
        inputs: {INPUT0: $first, INPUT1: {dtype: FP32, shape: [4], raw: "00"}}
        expect: {error: {contains: input byte size mismatch for input 'INPUT1'}}

  - id: req/bad-data/vast-shape
    title: A shape that is too large to count is refused before its data is looked at
    covers: [REQ-08, REQ-10]
    since: tensor-size-check
    server: *own_server
    timeout: 15
    matrix:
      input:
        too-many-bytes:
          name: NUMBERS
          dtype: INT32
          shape: [2147483648, 2147483648]
          says: byte size for tensor 'NUMBERS' exceeds maximum size of 9223372036854775807
        too-many-elements:
          name: WORDS
          dtype: BYTES
          shape: [4294967296, 4294967296]
          says: element count for tensor 'WORDS' exceeds maximum size of 9223372036854775807
    models:
      m:
        from: actor
        config: >-
          input {name: "NUMBERS" data_type: TYPE_INT32 dims: [-1, -1] optional: true}
          input {name: "WORDS" data_type: TYPE_STRING dims: [-1, -1] optional: true}
        hooks: *noting_hooks
    steps:
      - load: m
      - infer: m
        inputs: {$input.name: {dtype: $input.dtype, shape: $input.shape, raw: ""}}
        expect: {error: {code: INVALID_ARG, contains: $input.says}}
      - discard: server

  - id: req/bad-data/rows-hidden-behind-zero
    title: A batch size of zero is taken for none, and the backend then counts the next dimension
    covers: [REQ-09]
    models:
      m: {from: actor, config: "max_batch_size: 2", hooks: *noting_hooks}
    steps:
      - load: m
      - infer: m
        inputs: {DATA: {dtype: UINT8, shape: [0, 3], raw: "010203"}}
        expect:
          error: {code: INTERNAL, message: {matches: "^batch size 3 for 'm_0.*', max allowed is 2$$"}}

  - id: req/bad-data/bool-bytes
    title: The bytes of a BOOL tensor are not checked
    covers: [REQ-10]
    models:
      m:
        from: actor
        config: >-
          input {name: "FLAGS" data_type: TYPE_BOOL dims: 2}
          output {name: "FLAGS" data_type: TYPE_BOOL dims: 2}
    steps:
      - load: m
      - infer: m
        inputs: {FLAGS: &flags {dtype: BOOL, shape: [2], raw: 02ff}}
        script: [reply: {outputs: {FLAGS: {ref: inputs.FLAGS}}}]
        expect: {outputs: {FLAGS: *flags}}

  - id: req/bad-data/no-inputs-through-bls
    title: A call without inputs to a model that batches is failed by that model, and not refused
    covers: [REQ-05, BLS-08]
    models:
      m: {from: actor, config: "max_batch_size: 2"}
    steps:
      - load: m
      - {infer: caller, script: [{bls: {model: m}, note: response}, reply: {}]}
      - {noted: response, expect: {error: {has: {message: *no_inputs}}}}

  - id: req/bad-data/through-bls
    title: A call's shapes and rows are checked as a client's are
    covers: [REQ-08, REQ-09, BLS-09]
    since: $call.since
    matrix:
      call:
        no-batch-dimension: {shape: [2], size: 2, says: "Expected [-1,-1], got [2]", since: null}
        too-many-rows: {shape: [3, 1], size: 3, says: batch-size must be <= 2, since: null}
        no-rows: {shape: [0, 3], size: 0, says: "Expected 3, got 0", since: byte-size-check}
    steps:
      - infer: caller
        script:
          - bls:
              model: actor_batched
              inputs: {DATA: {dtype: UINT8, ramp: $call.size, shape: $call.shape}}
            note: response
          - reply: {}
      - noted: response
        expect:
          error:
            code: INTERNAL
            message:
              starts_with: "Model actor_batched - Error when running inference: "
              contains: $call.says

  - id: req/bad-data/from-a-step
    title: What a step makes is checked as a client's request is when the next step takes it
    covers: [REQ-08, REQ-09, SCHED-22]
    since: $made.since
    matrix:
      made:
        too-many-rows: {shape: [3, 1], size: 3, says: batch-size must be <= 2, since: null}
        no-rows: {shape: [0, 3], size: 0, says: "Expected 3, got 0", since: byte-size-check}
        other-rank: {shape: [1, 1, 1], size: 1, says: "Expected [-1,-1], got [1,1,1]", since: null}
    models:
      outer:
        files: {1/: ""}
        config: |
          platform: "ensemble"
          input { name: "SCRIPT" data_type: TYPE_STRING dims: 1 }
          output { name: "RESULT" data_type: TYPE_INT32 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "actor" model_version: -1
              input_map { key: "SCRIPT" value: "SCRIPT" }
              output_map { key: "DATA" value: "made" }
            }
            step {
              model_name: "actor_batched" model_version: -1
              input_map { key: "DATA" value: "made" }
              output_map { key: "OUT" value: "RESULT" }
            }
          }
    steps:
      - load: outer
      - infer: outer
        script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: $made.size, shape: $made.shape}}}]
        expect: {error: {code: INVALID_ARG, contains: ["in ensemble 'outer', ", $made.says]}}

  - id: req/bad-data/warm-up-refused-by-the-server
    title: A warm-up sample with bad data fails the load before anything runs
    covers: [SCHED-27, REQ-11]
    since: $sample.since
    server: *own_server
    matrix:
      sample:
        too-few-strings:
          since: bytes-format-check
          input: "key: 'TEXT' value {data_type: TYPE_STRING dims: 2 input_data_file: 'data'}"
          file: "\x01\0\0\0a"
          says: expected 2 string elements for inference input 'TEXT' for model 'm', got 1
        too-many-strings:
          since: bytes-format-check
          input: &one_string "key: 'TEXT' value {data_type: TYPE_STRING dims: 1 input_data_file: 'data'}"
          file: "\x01\0\0\0a\x01\0\0\0b"
          says: unexpected number of string elements 2 for inference input 'TEXT' for model 'm'
        empty-file:
          since: bytes-format-check
          input: *one_string
          file: ""
          says: expected 1 string elements for inference input 'TEXT' for model 'm', got 0
        final-newline:
          since: bytes-format-check
          input: *one_string
          file: "\x01\0\0\0a\n"
          says: incomplete string length indicator for inference input 'TEXT' for model 'm'
        too-few-bytes:
          since: null
          input: "key: 'DATA' value {data_type: TYPE_UINT8 dims: 4 input_data_file: 'data'}"
          file: abc
          says: warmup setting expects 4 bytes, but the data provided from dataonly has 3 bytes
        no-source:
          since: null
          input: "key: 'DATA' value {data_type: TYPE_UINT8 dims: 4}"
          file: ""
          says: warmup setting expects input 'DATA' to have input_data_type set
    models:
      m:
        from: actor
        config: "model_warmup {name: 'bad' batch_size: 1 inputs {${sample.input}}}"
        files: {warmup/data: $sample.file}
        hooks: *noting_hooks
    steps:
      - load: m
        expect: {error: {contains: "Invalid argument: [request id: <id_unknown>] ${sample.says}"}}
      - {noted: executed, count: 0, expect: []}

  - id: req/bad-data/warm-up-refused-by-the-backend
    title: What the server lets pass in a warm-up sample fails its run, before execute
    covers: [SCHED-27, REQ-11]
    since: bytes-length-check
    # Triton can crash as it gives up such a load.
    server: *own_server
    matrix:
      sample:
        plain-text:
          inputs: "inputs {key: 'TEXT' value {data_type: TYPE_STRING dims: 1 input_data_file: 'data'}}"
          file: "good morning to you\n"
          says: >-
            incomplete string data for inference input 'TEXT', expecting string of length 1685024615
            but only 16 bytes available
        undeclared-too-few:
          inputs: "inputs {key: 'MORE' value {data_type: TYPE_STRING dims: 2 input_data_file: 'data'}}"
          file: "\x01\0\0\0a"
          says: expected 2 strings for inference input 'MORE', got 1
        undeclared-too-many:
          inputs: "inputs {key: 'MORE' value {data_type: TYPE_STRING dims: 1 input_data_file: 'data'}}"
          file: "\x01\0\0\0a\x01\0\0\0b"
          says: unexpected number of string elements 2 for inference input 'MORE', expecting 1
        no-inputs: {inputs: "", file: "", says: *no_inputs}
    models:
      m:
        from: actor
        config: "max_batch_size: 2 model_warmup {name: 'bad' batch_size: 1 ${sample.inputs}}"
        files: {warmup/data: $sample.file}
        hooks: *noting_hooks
    steps:
      - load: m
        expect: {error: {contains: "failed to run warmup sample 'bad': ${sample.says}; "}}
      - {noted: executed, count: 0, expect: []}
      - discard: server

  - id: req/bad-data/warm-up-without-a-size
    title: A warm-up input whose size cannot be worked out fails the load
    covers: [SCHED-27]
    since: tensor-size-check
    server: *own_server
    matrix:
      sample:
        no-type:
          value: "dims: 1"
          says: warmup setting expects all variable-size dimensions are specified for input 'DATA'
        negative:
          value: "data_type: TYPE_UINT8 dims: -2"
          says: tensor 'DATA' contains an invalid dimension [-2]
    models:
      m:
        from: actor
        config: >-
          model_warmup {
            name: 'bad' batch_size: 1 inputs {key: 'DATA' value {${sample.value} zero_data: true}}
          }
    steps:
      - {load: m, expect: {error: {contains: $sample.says}}}

  - id: req/bad-data/warm-up-with-a-text-id
    title: A model whose sequence ids are text cannot warm up, since a sample's id is a number
    covers: [SCHED-27]
    since: sequence-id-kind-check
    server: *own_server
    models:
      m:
        from: actor
        config: >-
          sequence_batching {
            control_input {name: "ID" control {kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_STRING}}
          }
          model_warmup {name: "first" batch_size: 1}
        hooks: *noting_hooks
    steps:
      - load: m
        expect:
          error:
            contains: sequence batching control 'ID' data-type is 'UINT64', but model 'm' expects 'BYTES'
