kind: conformance

shared:
  four: &four [1, 2, 3, 4]

cases:
  - id: req/validation/missing-input
    title: A missing input is named, beside those that came
    covers: [REQ-03, REQ-12]
    since: missing-inputs-listed
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four}
        expect:
          error:
            code: INVALID_ARG
            message: >-
              [request id: <id_unknown>] expected 2 inputs but got 1 inputs for model 'add_sub'.
              Got input(s) ['INPUT0'], but missing required input(s) ['INPUT1']. Please provide all
              required input(s).
      - infer: add_sub
        request_id: seven
        expect:
          error:
            message:
              starts_with: "[request id: seven] expected 2 inputs but got 0 inputs"
              contains: Got input(s) [], but missing required input(s) ['INPUT0','INPUT1'].

  - id: req/validation/too-many-inputs
    title: One input too many is a wrong count, whatever its name
    covers: [REQ-03]
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four, INPUT1: *four, OTHER: *four}
        expect:
          error: {code: INVALID_ARG, contains: expected 2 inputs but got 3 inputs for model 'add_sub'}

  - id: req/validation/never-reaches-execute
    title: A refused request does not run
    covers: [REQ-03]
    matrix:
      fault:
        datatype: {DATA: {dtype: INT8, data: [1]}}
        shape: {DATA: [[1]]}
        size: {DATA: {dtype: UINT8, shape: [2], raw: "01"}}
        name: {OTHER: [1]}
    steps:
      - infer: actor
        inputs: $fault
        script: [{value: refused, note: ran}, reply: {}]
        expect: {error: {code: INVALID_ARG}}
      - infer: actor
        script: [{value: accepted, note: ran}, reply: {}]
      - {noted: ran, count: 1, expect: [accepted]}

  - id: req/validation/count-with-optional-inputs
    title: With optional inputs the count has a range, and only the count is checked
    covers: [REQ-04]
    since: missing-inputs-listed
    models:
      needy:
        from: actor
        config: 'input [{ name: "NEEDED" data_type: TYPE_INT32 dims: [1] }]'
    steps:
      - load: needy
      - infer: needy
        expect:
          error:
            code: INVALID_ARG
            contains:
              - expected number of inputs between 1 and 4 but got 0 inputs for model 'needy'
              - missing required input(s) ['NEEDED']
      - infer: needy
        script: [{value: {ref: inputs}, note: inputs}, reply: {}]
      - {noted: inputs, expect: {SCRIPT: {tensor: SCRIPT, shape: [1]}}}

  - id: req/validation/optional-input-left-out
    title: An optional input that is left out is absent
    covers: [REQ-05]
    steps:
      - infer: actor
        inputs: {DATA: [1, 2]}
        script:
          - python: |
              note("inputs", request.inputs())
              note("text", pb_utils.get_input_tensor_by_name(request, "TEXT"))
          - reply: {}
      - noted: inputs
        expect: {any_order: [{tensor: SCRIPT, shape: [1]}, {tensor: DATA, shape: [2]}]}
      - {noted: text, expect: {is: null}}

  - id: req/validation/no-inputs
    title: A request without inputs is served, unless the model batches
    covers: [REQ-05]
    models:
      plain:
        from: actor
        hooks: &count_inputs
          execute: [{call: request.inputs, note: inputs}, reply: {outputs: {OUT: [1]}}]
      batching: {from: actor, config: "max_batch_size: 2", hooks: *count_inputs}
    steps:
      - load: [plain, batching]
      - {infer: plain, expect: {outputs: {OUT: [1]}}}
      - infer: batching
        expect: {error: {code: INVALID_ARG, contains: request has 0 inputs}}
      - {noted: inputs, count: 1, expect: [[]]}

  - id: req/validation/undeclared-input
    title: An undeclared input is named
    covers: [REQ-06]
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four, OTHER: *four}
        expect:
          error: {code: INVALID_ARG, message: unexpected inference input 'OTHER' for model 'add_sub'}

  - id: req/validation/input-twice
    title: An input cannot be given twice
    covers: [REQ-06]
    steps:
      # A script travels as the input SCRIPT too.
      - infer: actor
        inputs: {SCRIPT: [again]}
        script: [reply: {}]
        expect:
          error: {code: INVALID_ARG, contains: input 'SCRIPT' already exists in request}

  - id: req/validation/datatype
    title: No datatype is converted
    covers: [REQ-07, REQ-12]
    matrix:
      dtype: [FP64, FP16, INT32]
    steps:
      - infer: add_sub
        request_id: seven
        inputs: {INPUT0: *four, INPUT1: {dtype: $dtype, data: *four}}
        expect:
          error:
            code: INVALID_ARG
            message: >-
              [request id: seven] inference input 'INPUT1' data-type is '${dtype}', but model
              'add_sub' expects 'FP32'

  - id: req/validation/shape
    title: The rank and each fixed dimension must match
    covers: [REQ-08, REQ-12]
    matrix:
      input:
        shorter: {data: [1, 2, 3], shape: "[3]"}
        higher-rank: {data: [*four], shape: "[1,4]"}
        scalar: {data: 1, shape: "[]"}
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four, INPUT1: $input.data}
        expect:
          error:
            code: INVALID_ARG
            message: "[request id: <id_unknown>] unexpected shape for input 'INPUT1' for model
              'add_sub'. Expected [4], got ${input.shape}. "

  - id: req/validation/variable-dimension
    title: A dimension of -1 takes any size
    covers: [REQ-08]
    matrix:
      size: [0, 1, 100000]
    steps:
      - infer: actor
        inputs: {DATA: {ramp: $size}}
        script: [{call: inputs.DATA.shape, note: shape}, reply: {}]
      - {noted: shape, expect: [$size]}

  - id: req/validation/batch-dimension
    title: A batching model wants one leading dimension, equal in all inputs and within its limit
    covers: [REQ-08, REQ-09]
    matrix:
      fault:
        missing:
          inputs: {DATA: [1, 2]}
          says:
            - unexpected shape for input 'DATA' for model 'actor_batched'. Expected [-1,-1], got [2].
            - "NOTE: Setting a non-zero max_batch_size"
        too-large:
          inputs: {DATA: [[1], [2], [3]]}
          says: inference request batch-size must be <= 2 for 'actor_batched'
        unequal:
          inputs: {DATA: [[1], [2]], TEXT: [[a]]}
          says: input 'DATA' batch size does not match other inputs
        scalar:
          inputs: {DATA: 1}
          says: input 'DATA' has no shape but model requires batch dimension
        zero:
          inputs: {DATA: {dtype: UINT8, shape: [0, 3], data: []}}
          says: input byte size mismatch for input 'DATA' for model 'actor_batched'. Expected 3, got 0
    steps:
      - infer: actor_batched
        inputs: $fault.inputs
        expect: {error: {code: INVALID_ARG, contains: $fault.says}}

  - id: req/validation/byte-size
    title: Raw data must have the size that its shape and datatype give
    covers: [REQ-10, REQ-12]
    since: byte-size-check
    matrix:
      data:
        none: {raw: "", size: 0}
        short: {raw: "000000000000000000000000000000", size: 15}
        long: {raw: "0000000000000000000000000000000000", size: 17}
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four, INPUT1: {dtype: FP32, shape: [4], raw: $data.raw}}
        expect:
          error:
            code: INVALID_ARG
            message: >-
              [request id: <id_unknown>] input byte size mismatch for input 'INPUT1' for model
              'add_sub'. Expected 16, got ${data.size}

  - id: req/validation/malformed-bytes
    title: Malformed BYTES data is refused, and the instance goes on
    covers: [REQ-11]
    matrix:
      data:
        none:
          raw: ""
          says: expected 2 string elements for inference input 'TEXT' for model 'actor', got 0
        too-few:
          raw: 01000000 61
          says: expected 2 string elements for inference input 'TEXT' for model 'actor', got 1
        too-many:
          raw: 01000000 61 01000000 62 01000000 63
          says: unexpected number of string elements 3 for inference input 'TEXT'
        cut-length:
          raw: 01000000 61 0100
          says:
            - incomplete string length indicator for inference input 'TEXT'
            - expecting 4 bytes but only 2 bytes available
        stray-byte:
          raw: 01000000 61 01000000 62 00
          says: incomplete string length indicator for inference input 'TEXT'
        cut-element:
          raw: 01000000 61 09000000 6263
          says: >-
            incomplete string data for inference input 'TEXT', expecting string of length 9 but only
            2 bytes available
    steps:
      - infer: actor
        inputs: {TEXT: {dtype: BYTES, shape: [2], raw: $data.raw}}
        script: [reply: {}]
        expect: {error: {code: INVALID_ARG, contains: $data.says}}
      - infer: actor
        inputs: {TEXT: {dtype: BYTES, shape: [2], raw: 01000000 61 01000000 62}}
        script: [reply: {outputs: {TEXT: {ref: inputs.TEXT}}}]
        expect: {outputs: {TEXT: [a, b]}}

  - id: req/validation/element-count-overflows
    title: A BYTES shape whose product wraps around to zero is not taken for an empty tensor
    covers: [REQ-11]
    since: element-count-check
    server: {load: [board]}
    timeout: 10
    models:
      m: {from: actor, config: 'input [{name: "GRID" data_type: TYPE_STRING dims: [-1, -1]}]'}
    steps:
      - load: m
      - infer: m
        inputs: {GRID: {dtype: BYTES, shape: [4294967296, 4294967296], raw: ""}}
        script: [reply: {}]
        expect: {error: {lacks: [Stub process, Failed to process]}}
      - {infer: m, inputs: {GRID: [[a]]}, script: [reply: {}]}
      - discard: server

  - id: req/validation/undeclared-output
    title: An undeclared output is refused, before the inputs are looked at
    covers: [REQ-14]
    steps:
      - infer: add_sub
        outputs: [OUTPUT0, OTHER]
        expect:
          error: {code: INVALID_ARG, message: unexpected inference output 'OTHER' for model 'add_sub'}

  - id: req/validation/output-twice
    title: An output cannot be asked for twice
    covers: [REQ-15]
    since: output-twice-check
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four, INPUT1: *four}
        outputs: [OUTPUT0, OUTPUT0]
        expect:
          error: {code: INVALID_ARG, contains: output 'OUTPUT0' already exists in request}

  - id: req/validation/output-twice-merged
    title: Older servers take an output that is asked for twice as one
    covers: [REQ-14, REQ-15]
    until: output-twice-check
    steps:
      - infer: add_sub
        inputs: {INPUT0: *four, INPUT1: *four}
        outputs: [OUTPUT0, OUTPUT0]
        expect: {output_names: [OUTPUT0], outputs: {OUTPUT0: [2, 4, 6, 8]}}
