kind: conformance

axes:
  model: [actor, actor_decoupled]

cases:
  - id: resp/outputs/unwanted-are-removed
    title: Outputs that are undeclared or were not asked for vanish, wherever they stand
    covers: [RESP-11]
    matrix:
      - model
      - outputs:
          all: {asked: [], delivered: [OUT, EXTRA, TEXT]}
          one: {asked: [OUT], delivered: [OUT]}
    steps:
      - stream: $model
        outputs: $outputs.asked
        script:
          - reply:
              outputs: {A: [1], B: [2], EXTRA: [3], OUT: [4], TEXT: [five], C: [6], D: [7]}
        expect:
          - {output_names: $outputs.delivered, outputs: {OUT: [4]}}

  - id: resp/outputs/not-checked
    title: An output reaches the client as it was built, whatever the config declares
    covers: [RESP-12]
    matrix:
      batching: [alone, batch]
      built:
        datatype: {dtype: FP64, data: [1.5]}
        text: {dtype: BYTES, data: [one]}
        rank: {dtype: INT32, data: [[[1, 2], [3, 4]]]}
    steps:
      - infer: actor
        batching: $batching
        script: [reply: {outputs: {OUT: $built}}]
        expect: {outputs: {OUT: $built}}

  - id: resp/outputs/fixed-size-not-checked
    title: A fixed dimension is not checked either
    covers: [RESP-12]
    models:
      fixed: {from: actor, config: 'output [{ name: "PAIR" data_type: TYPE_INT32 dims: [2] }]'}
    steps:
      - load: fixed
      - infer: fixed
        script: [reply: {outputs: {PAIR: [1, 2, 3]}}]
        expect: {outputs: {PAIR: [1, 2, 3]}}

  - id: resp/outputs/left-out
    title: An output that the model leaves out is missing from a successful response
    covers: [RESP-13]
    matrix:
      - model
      - given:
          one: {outputs: {OUT: [1]}, delivered: [OUT]}
          none: {outputs: {}, delivered: []}
    steps:
      - stream: $model
        outputs: [OUT, EXTRA]
        script: [reply: {outputs: $given.outputs}]
        expect: [output_names: $given.delivered]

  - id: resp/outputs/one-name-twice
    title: Two outputs of one name fail the request, instead of garbling the response
    covers: [RESP-18]
    steps:
      - infer: actor
        script:
          - python: |
              one = pb_utils.Tensor("OUT", np.array([1], np.int32))
              two = pb_utils.Tensor("OUT", np.array([2, 3], np.int32))
              response = pb_utils.InferenceResponse([one, two])
          - reply: {response: {ref: response}}
        expect: {error: {lacks: the server sent}}
