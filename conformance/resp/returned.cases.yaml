kind: conformance

shared:
  # Two requests make a batch.
  first: &first {infer: actor_batched, rows: 1, as: first}
  second: &second {infer: actor_batched, rows: 1, as: second}

cases:
  - id: resp/returned/one-entry-each
    title: Each entry of the returned list answers the request at its position
    covers: [RESP-01]
    steps:
      - <<: *first
        inputs: {DATA: [[1]]}
        script: &echo [reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [ref: batch_size]}}]
      - {<<: *second, inputs: {DATA: [[2]]}, script: *echo}
      - {receive: first, expect: {outputs: {DATA: [[1]], OUT: [2]}}}
      - {receive: second, expect: {outputs: {DATA: [[2]], OUT: [2]}}}

  - id: resp/returned/wrong-value
    title: A wrong return value fails the whole batch
    covers: [RESP-02, RESP-03, RESP-04]
    since: one-execute-path
    matrix:
      returned:
        tuple:
          value: {tuple: [ref: good, ref: other]}
          says: Expected a list in the execute return, found type '<class 'tuple'>'.
        response:
          value: {ref: good}
          says: >-
            Expected a list in the execute return, found type
            '<class 'c_python_backend_utils.InferenceResponse'>'.
        too-few:
          value: [ref: good]
          says: >-
            Number of InferenceResponse objects do not match the number of InferenceRequest objects.
            InferenceRequest(s) size is:2, and InferenceResponse(s) size is:1
        too-many:
          value: [ref: good, ref: other, ref: other]
          says: >-
            Number of InferenceResponse objects do not match the number of InferenceRequest objects.
            InferenceRequest(s) size is:2, and InferenceResponse(s) size is:3
        wrong-entry:
          value: [7, ref: good]
          says: >-
            Expected an 'InferenceResponse' object in the execute function return list, found type
            '<class 'int'>'.
    steps:
      - {<<: *first, script: [reply: {}]}
      - <<: *second
        script:
          - {response: {outputs: {OUT: [1]}}, as: good}
          - {response: {outputs: {OUT: [2]}}, as: other}
          - return: $returned.value
      - receive: first
        expect: &failed
          error:
            code: INTERNAL
            message:
              starts_with: >-
                Failed to process the request(s) for model 'actor_batched_0', message: ${returned.says}
      - {receive: second, expect: *failed}

  - id: resp/returned/none
    title: None is no error and no response, and the sender can still answer
    covers: [RESP-05]
    since: plain-sender
    matrix:
      returned: {alone: null, entry: [null]}
    steps:
      - infer: actor
        as: waiting
        script:
          - {value: {ref: sender}, keep: unanswered}
          - signal: returning
          - return: $returned
      - wait: returning
      - infer: actor
        script: [reply: {outputs: {OUT: [1]}}]
        expect: {outputs: {OUT: [1]}}
      - {receive: waiting, expect: [], then: silence}
      - infer: actor
        script:
          - send: {sender: {ref: unanswered}, outputs: {OUT: [2]}, final: true}
          - drop: unanswered
          - reply: {}
      - {receive: waiting, expect: {outputs: {OUT: [2]}}}

  - id: resp/returned/error-is-its-own
    title: An error fails its own request with exactly its message, and its tensors are dropped
    covers: [RESP-07]
    matrix:
      message: {text: no such thing, empty: ""}
    steps:
      - infer: actor
        batching: batch
        script:
          - reply: {outputs: {OUT: [1]}, error: {message: $message, code: NOT_FOUND}}
        expect:
          error: {code: NOT_FOUND, message: $message}
      - infer: caller
        script:
          - bls:
              model: actor
              script: [reply: {outputs: {OUT: [1]}, error: {message: $message}}]
            note: response
          - reply: {}
      - {noted: response, expect: {error: {code: INTERNAL, message: $message}}}

  - id: resp/returned/error-ends-at-nul
    title: The text of an error or an exception is cut at its first NUL
    covers: [RESP-07]
    matrix:
      - failure: {error: {reply: {error: {message: "one\0two"}}}, exception: {raise: "one\0two"}}
      - route: [direct, bls]
    steps:
      - infer: actor
        route: $route
        script: [$failure]
        expect:
          error: {message: {ends_with: one}}
