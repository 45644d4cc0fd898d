kind: conformance

cases:
  - id: resp/objects/empty-response
    title: A response needs no arguments
    covers: [RESP-06]
    steps:
      - infer: actor
        script:
          - python: |
              response = pb_utils.InferenceResponse()
              note("seen", response.output_tensors())
              note("seen", response.has_error())
              note("seen", response.error())
          - reply: {response: {ref: response}}
        expect: {output_names: []}
      - {noted: seen, count: 3, expect: [[], false, null]}

  - id: resp/objects/full-response
    title: A response gives back its tensors and its error
    covers: [RESP-06]
    steps:
      - infer: actor
        script:
          - {response: {outputs: {OUT: [1, 2]}, error: {message: why}}, as: response}
          - {call: response.output_tensors, note: seen}
          - {call: response.has_error, note: seen}
          - {call: response.error, note: seen}
          - reply: {}
      - noted: seen
        count: 3
        expect: [[{tensor: OUT, shape: [2]}], true, {code: INTERNAL, message: why}]

  - id: resp/objects/response-arguments
    title: Arguments of the wrong type are refused
    covers: [RESP-06]
    matrix:
      given:
        none-for-tensors: {kwargs: {output_tensors: null}, raised: TypeError, says: incompatible}
        text-for-error: {kwargs: {error: why}, raised: TypeError, says: incompatible}
        array-for-tensor:
          kwargs: {output_tensors: [{dtype: INT32, data: [1]}]}
          raised: TypeError
          says: incompatible
        none-for-tensor:
          kwargs: {output_tensors: [null]}
          raised: TritonModelException
          says: Output tensor for inference response should not be empty.
    steps:
      - infer: actor
        script: [{call: pb_utils.InferenceResponse, kwargs: $given.kwargs, note: built}, reply: {}]
      - {noted: built, expect: {raised: $given.raised, message: {contains: $given.says}}}

  - id: resp/objects/error-codes
    title: An error keeps its code, which equals its number but cannot be given as one
    covers: [RESP-08]
    matrix:
      code:
        UNKNOWN: {name: UNKNOWN, number: 0}
        INTERNAL: {name: INTERNAL, number: 1}
        NOT_FOUND: {name: NOT_FOUND, number: 2}
        INVALID_ARG: {name: INVALID_ARG, number: 3}
        UNAVAILABLE: {name: UNAVAILABLE, number: 4}
        UNSUPPORTED: {name: UNSUPPORTED, number: 5}
        ALREADY_EXISTS: {name: ALREADY_EXISTS, number: 6}
        CANCELLED: {name: CANCELLED, number: 7}
    steps:
      - infer: actor
        script:
          - python: |
              error = pb_utils.TritonError("why", pb_utils.TritonError.$code.name)
              note("error", error)
              note("equal", error.code() == $code.number)
              with note_exception("by number"):
                  pb_utils.TritonError("why", $code.number)
          - reply: {error: {message: why, code: $code.name}}
        expect: {error: {code: $code.name, message: why}}
      - {noted: error, expect: {code: $code.name, message: why}}
      - {noted: equal, expect: true}
      - {noted: by number, expect: {has: {raised: TypeError}}}

  - id: resp/objects/default-code
    title: The default code is INTERNAL
    covers: [RESP-08]
    steps:
      - infer: actor
        script: [{call: pb_utils.TritonError, kwargs: {message: why}, note: error}, reply: {}]
      - {noted: error, expect: {code: INTERNAL, message: why}}
