kind: conformance

axes:
  model: [actor, actor_decoupled]
  batching: [alone, batch]
  style: [plain, async, thread]

cases:
  - id: parm/request/none
    title: A request without parameters has the text {}
    covers: [PARM-01]
    matrix: [model, {route: [direct, bls]}]
    steps:
      - stream: $model
        route: $route
        script: &note_parameters
          - {call: request.parameters, note: parameters}
          - reply: {outputs: {OUT: [1]}}
        expect: [{}]
      - {noted: parameters, expect: "{}"}

  - id: parm/request/types
    title: A client's values keep their types, and belong to their own request
    covers: [PARM-01]
    matrix: [model, style, batching]
    steps:
      - stream: $model
        style: $style
        batching: $batching
        parameters: &every_type
          {yes: true, no: false, count: -3, big: 9223372036854775807, text: "é \"x\"", empty: "", ratio: 2.0}
        script: *note_parameters
        expect: [{}]
      - {noted: parameters, expect: {json: *every_type}}

  - id: parm/request/spelling
    title: The text is compact JSON, with numbers as Triton writes them
    covers: [PARM-01]
    matrix:
      value:
        whole-float: {sent: 2.0, text: '{"k":2.0}'}
        fraction: {sent: 0.1, text: '{"k":0.1}'}
        large: {sent: 1e20, text: '{"k":100000000000000000000.0}'}
        huge: {sent: 1e30, text: '{"k":1e30}'}
        small: {sent: 1e-5, text: '{"k":0.00001}'}
        tiny: {sent: 1e-7, text: '{"k":1e-7}'}
        not-a-number: {sent: .nan, text: '{"k":NaN}'}
        non-ascii: {sent: é, text: '{"k":"é"}'}
        cut-at-nul: {sent: "a\0b", text: '{"k":"a"}'}
    steps:
      - infer: actor
        parameters: {k: $value.sent}
        script: *note_parameters
      - {noted: parameters, expect: $value.text}

  - id: parm/request/taken-by-the-server
    title: The server takes the sequence, priority and timeout parameters for itself
    covers: [PARM-02]
    matrix: {id: [7, seven]}
    steps:
      - infer: actor
        parameters:
          {sequence_id: $id, sequence_start: true, sequence_end: true, priority: 1, timeout: 9000000, own: 1}
        script:
          - {call: request.parameters, note: parameters}
          - {call: request.correlation_id, note: taken}
          - {call: request.flags, note: taken}
          - {call: request.timeout, note: taken}
          - reply: {}
      - {noted: parameters, expect: '{"own":1}'}
      - {noted: taken, count: 3, expect: [$id, 3, 9000000]}

  - id: parm/request/wrong-type-for-the-server
    title: A parameter that the server takes must have its type
    covers: [PARM-02]
    needs: [grpc-rules]
    matrix:
      parameter:
        priority: {key: priority, value: high}
        timeout: {key: timeout, value: 1.5}
        sequence-id: {key: sequence_id, value: true}
        sequence-start: {key: sequence_start, value: 1}
    steps:
      - infer: actor
        parameters: {$parameter.key: $parameter.value}
        script: *note_parameters
        expect:
          error: {code: INVALID_ARG, contains: "invalid value type for '$parameter.key' parameter"}
      - {noted: parameters, count: 0, expect: []}

  - id: parm/request/reserved-prefix
    title: A key that starts with triton_ is refused before the model runs
    covers: [PARM-03]
    steps:
      - infer: actor
        parameters: {triton_mine: 1}
        script: *note_parameters
        expect:
          error:
            code: INVALID_ARG
            contains: parameter keys starting with 'triton_' are reserved for Triton usage
      - {noted: parameters, count: 0, expect: []}

  - id: parm/request/reserved-prefix-exception
    title: triton_enable_empty_final_response is allowed, and hidden from the model
    covers: [PARM-03]
    needs: [grpc-rules]
    steps:
      - infer: actor
        parameters: {triton_enable_empty_final_response: false}
        script: *note_parameters
      - {noted: parameters, expect: "{}"}

  - id: parm/request/through-bls
    title: A BLS request's parameters reach the callee intact, along a chain of calls too
    covers: [PARM-06]
    matrix: [style]
    steps:
      - infer: caller
        style: $style
        script:
          - request:
              model: actor
              parameters: {flag: true, count: -3, text: é}
              script:
                - python: |
                    import json

                    note("callees see", request.parameters())
                    passed_on = json.loads(request.parameters())
                - bls:
                    model: actor_decoupled
                    decoupled: true
                    parameters: {ref: passed_on}
                    script: [{call: request.parameters, note: callees see}, reply: {}]
                  as: responses
                - drain: responses
                - reply: {}
            as: call
          - python: |
              note("caller sees", call.parameters())
              call.exec()
          - reply: {}
      - {noted: caller sees, expect: '{"flag": true, "count": -3, "text": "\u00e9"}'}
      - noted: callees see
        count: 2
        expect: {each: '{"flag":true,"count":-3,"text":"é"}'}

  - id: parm/request/bls-keys-are-not-filtered
    title: Keys that the server takes from clients are ordinary keys in a BLS request
    covers: [PARM-06]
    since: request-parameters
    steps:
      - infer: caller
        script:
          - bls:
              model: actor
              parameters: &reserved {priority: 1, timeout: 2, sequence_id: 3, triton_mine: 4}
              script: *note_parameters
          - reply: {}
      - {noted: parameters, expect: {json: *reserved}}

  - id: parm/request/bls-integer-too-large
    title: An integer outside int64 fails the call, without an exception
    covers: [PARM-06]
    since: request-parameters
    steps:
      - infer: caller
        script:
          - {bls: {model: actor, parameters: {k: 9223372036854775808}, script: []}, note: response}
          - reply: {}
      - noted: response
        expect:
          error:
            code: INTERNAL
            message: "Model actor - Error when running inference: Unsupported value type on parameters"

  - id: parm/request/bls-key-type
    title: A key that is not a str raises
    covers: [PARM-07]
    since: request-parameters
    steps:
      - infer: actor
        script:
          - {request: {model: actor, parameters: {pairs: [[1, one]]}}, note: construction}
          - reply: {}
      - noted: construction
        expect:
          raised: TritonModelException
          message: Expect parameters keys to have type str, found type <class 'int'>

  - id: parm/request/bls-value-type
    title: A value that is not a bool, int or str raises, and its type is named
    covers: [PARM-07]
    since: request-parameters
    matrix:
      value:
        float: {given: 1.5, type: float}
        none: {given: null, type: NoneType}
        list: {given: [1], type: list}
        dict: {given: {a: 1}, type: dict}
        bytes: {given: {hex: "00"}, type: bytes}
    steps:
      - infer: actor
        script:
          - {request: {model: actor, parameters: {k: $value.given}}, note: construction}
          - reply: {}
      - noted: construction
        expect:
          raised: TritonModelException
          message: Expect parameters values to have type bool/int/str, found type <class '$value.type'>
