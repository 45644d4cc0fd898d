kind: conformance

axes:
  model: [actor, actor_decoupled]
  style: [plain, async, thread]
  batching: [alone, batch]
  route: [direct, bls]

cases:
  - id: parm/response/third-argument
    title: InferenceResponse takes parameters third, and copies them at once
    covers: [PARM-08, PARM-11]
    since: response-parameters
    steps:
      - infer: actor
        script:
          - python: |
              given = {"flag": True, "text": "é"}
              response = pb_utils.InferenceResponse([], None, given)
              given.clear()
              note("text", response.parameters())
          - reply: {response: {ref: response}}
        expect:
          parameters: {flag: true, text: é}
      - {noted: text, expect: '{"flag": true, "text": "\u00e9"}'}

  - id: parm/response/checked-at-construction
    title: Keys, values and the dict itself are checked when the response is built
    covers: [PARM-08]
    since: response-parameters
    matrix:
      parameters:
        int-key:
          given: {pairs: [[1, one]]}
          message: Expect parameters keys to have type str, found type <class 'int'>
        float-value:
          given: {k: 1.5}
          message: Expect parameters values to have type bool/int/str, found type <class 'float'>
        none-value:
          given: {k: null}
          message: Expect parameters values to have type bool/int/str, found type <class 'NoneType'>
        list:
          given: [1]
          message: {starts_with: "Expect ", ends_with: ", got <class 'list'>"}
        json-text:
          given: "{}"
          message: {starts_with: "Expect ", ends_with: ", got <class 'str'>"}
    steps:
      - infer: actor
        script:
          - {response: {parameters: $parameters.given}, note: construction}
          - reply: {}
      - noted: construction
        expect: {raised: TritonModelException, message: $parameters.message}

  - id: parm/response/reach-the-client
    title: Values arrive with their types, false and empty ones included
    covers: [PARM-09]
    since: response-parameters
    matrix: [model, style, batching]
    steps:
      - stream: $model
        style: $style
        batching: $batching
        script:
          - reply:
              outputs: {OUT: [1]}
              parameters: &every_type
                yes: true
                no: false
                zero: 0
                lowest: -9223372036854775808
                highest: 9223372036854775807
                text: é x
                empty: ""
        expect:
          - {outputs: {OUT: [1]}, parameters: *every_type}

  - id: parm/response/unary-and-passed-on
    title: A unary client gets them, also from a BLS response that a model passes on
    covers: [PARM-09]
    since: response-parameters
    matrix: [route]
    steps:
      - infer: actor
        route: $route
        script:
          - reply: {outputs: {OUT: [1]}, parameters: *every_type}
        expect: {outputs: {OUT: [1]}, parameters: *every_type}

  - id: parm/response/nothing-added
    title: None or an empty dict adds nothing
    covers: [PARM-09]
    since: response-parameters
    matrix: {parameters: {none: null, empty: {}}}
    steps:
      - infer: actor
        script:
          - reply: {outputs: {OUT: [1]}, parameters: $parameters}
        expect: {outputs: {OUT: [1]}, parameters: {}}

  - id: parm/response/error-carries-none
    title: An error response loses its parameters on the way, though the object keeps them
    covers: [PARM-09, PARM-11]
    since: response-parameters
    steps:
      - infer: caller
        script:
          - bls:
              model: actor
              script:
                - {response: {error: {message: refused}, parameters: {k: 1}}, as: response}
                - {call: response.parameters, note: callee sees}
                - reply: {response: {ref: response}}
            as: response
            note: response
          - {call: response.parameters, note: caller sees}
          - reply: {}
      - {noted: response, expect: {error: {code: INTERNAL, message: refused}}}
      - {noted: callee sees, expect: '{"k": 1}'}
      - {noted: caller sees, expect: ""}

  - id: parm/response/each-its-own
    title: Nothing carries over from one response of a stream to the next
    covers: [PARM-10]
    since: response-parameters
    matrix: [style, route]
    steps:
      - stream: actor_decoupled
        style: $style
        route: $route
        script: &three_responses
          - send: {outputs: {OUT: [1]}, parameters: {first: 1, both: é}}
          - send: {outputs: {OUT: [2]}}
          - send: {parameters: {both: b}}
          - send: {final: true}
        expect:
          - {outputs: {OUT: [1]}, parameters: {first: 1, both: é}}
          - {outputs: {OUT: [2]}, parameters: {}}
          - {output_names: [], parameters: {both: b}}

  - id: parm/response/text-without-any
    title: A response without parameters has the text {}, built locally or received
    covers: [PARM-11]
    since: read-response-parameters
    steps:
      - infer: caller
        script:
          - {response: {}, as: local}
          - {call: local.parameters, note: text}
          - {bls: {model: actor, script: [reply: {}]}, as: received}
          - {call: received.parameters, note: text}
          - reply: {}
      - {noted: text, count: 2, expect: ["{}", "{}"]}

  - id: parm/response/text-through-bls
    title: A BLS response has the callee's parameters, as compact JSON
    covers: [PARM-11]
    since: read-response-parameters
    steps:
      - infer: caller
        script:
          - bls: {model: actor, script: [reply: {parameters: {b: true, i: -3, s: é y}}]}
            as: response
          - {call: response.parameters, note: text}
          - reply: {}
      - {noted: text, expect: '{"b":true,"i":-3,"s":"é y"}'}

  - id: parm/response/text-in-a-bls-stream
    title: Each item has its own text, and the item for a bare final flag an empty one
    covers: [PARM-11]
    since: read-response-parameters
    steps:
      - infer: caller
        script:
          - {response: {parameters: {}}}
          - {bls: {model: actor_decoupled, decoupled: true, script: *three_responses}, as: responses}
          - python: |
              for response in list(responses):
                  note("text", response.parameters())
          - reply: {}
      - noted: text
        count: 4
        expect: ['{"first":1,"both":"é"}', "{}", '{"both":"b"}', ""]
