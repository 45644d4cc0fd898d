kind: conformance

cases:
  - id: req/reshape/inputs-and-outputs
    title: The model sees the reshaped form and the client the declared dims, with any batch dimension
    covers: [REQ-13]
    models:
      batching:
        from: actor
        config: |
          max_batch_size: 2
          input [{ name: "ONE" data_type: TYPE_INT32 dims: [1] reshape { shape: [] } }]
          output [{ name: "ONE" data_type: TYPE_INT32 dims: [1] reshape { shape: [] } }]
      plain:
        from: actor
        config: |
          input [{ name: "GRID" data_type: TYPE_INT32 dims: [-1, 4] reshape { shape: [-1, 2, 2] } }]
          output [{ name: "ROW" data_type: TYPE_INT32 dims: [1, -1] reshape { shape: [-1] } }]
    steps:
      - load: [batching, plain]
      - infer: batching
        rows: 2
        inputs: {ONE: [[5], [6]]}
        script:
          - {call: inputs.ONE.as_numpy, note: one}
          - reply: {outputs: {ONE: [7, 8]}}
        expect: {outputs: {ONE: [[7], [8]]}}
      - {noted: one, expect: {dtype: int32, shape: [2], data: [5, 6]}}
      - infer: plain
        inputs: {GRID: [[1, 2, 3, 4]]}
        script: &see_grid
          - {call: inputs.GRID.as_numpy, note: grid}
          - reply: {outputs: {ROW: [1, 2, 3]}}
        expect: {outputs: {ROW: [[1, 2, 3]]}}
      - infer: caller
        script:
          - bls:
              model: plain
              inputs: {GRID: [[5, 6, 7, 8]]}
              outputs: [ROW]
              script: *see_grid
            note: through bls
          - reply: {}
      - {noted: through bls, expect: {outputs: {ROW: [[1, 2, 3]]}}}
      - noted: grid
        count: 2
        expect:
          - {dtype: int32, shape: [1, 2, 2], data: [[[1, 2], [3, 4]]]}
          - {dtype: int32, shape: [1, 2, 2], data: [[[5, 6], [7, 8]]]}
      # The client is held to the declared dims, not to the reshaped ones.
      - infer: plain
        inputs: {GRID: [[[1, 2], [3, 4]]]}
        expect: {error: {code: INVALID_ARG, contains: "Expected [-1,4], got [1,2,2]"}}

  - id: req/reshape/output-does-not-fit
    title: An output with too few elements for its declared dims fails its request
    covers: [RESP-19]
    models:
      square:
        from: actor
        config: 'output [{ name: "GRID" data_type: TYPE_INT32 dims: [2, 2] reshape { shape: [4] } }]'
    steps:
      - load: square
      - infer: square
        script: [reply: {outputs: {GRID: [1, 2, 3]}}]
        expect: {error: {contains: GRID, lacks: the server sent}}
