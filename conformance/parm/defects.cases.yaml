kind: conformance

axes:
  bad:
    too-large: {parameters: {big: 9223372036854775808}}
    too-small: {parameters: {small: -9223372036854775809}}
    nul-in-key: {parameters: {"a\0b": 1}}
    high-surrogate: {parameters: {text: {code_point: 55296}}}

cases:
  - id: parm/defects/returned
    title: A returned parameter that the server cannot take fails its request alone
    covers: [PARM-13]
    since: response-parameters
    matrix: [bad]
    server: {load: [board, actor]}
    steps:
      - infer: actor
        script:
          - {response: {outputs: {OUT: [1]}, parameters: $bad.parameters}, as: response}
          - reply: {response: {ref: response}}
        expect: {error: {code: INTERNAL}}
      - infer: actor
        script: [reply: {parameters: {good: 1}}]
        expect: {parameters: {good: 1}}
      - discard: server

  - id: parm/defects/sent
    title: A sent parameter that the server cannot take is left out, and the stream goes on
    covers: [PARM-14]
    since: response-parameters
    matrix: [bad]
    steps:
      # The constructor accepts it. A backend without parameters fails here, before a stream is open.
      - {infer: actor, script: [response: {parameters: $bad.parameters}, reply: {}]}
      - stream: actor_decoupled
        script:
          - send: {outputs: {OUT: [1]}, parameters: $bad.parameters}
          - reply: {outputs: {OUT: [2]}, parameters: {good: 1}}
        expect:
          - {outputs: {OUT: [1]}, parameters: {length: 0}}
          - {outputs: {OUT: [2]}, parameters: {good: 1}}

  - id: parm/defects/sent-among-others
    title: The parameters before a number that is too large arrive
    covers: [PARM-14]
    since: response-parameters
    steps:
      - {infer: actor, script: [response: {parameters: {big: 9223372036854775808}}, reply: {}]}
      - stream: actor_decoupled
        script:
          - reply: {parameters: {before: 1, big: 9223372036854775808, after: 2}}
        expect:
          # Triton loses the later one too. A backend that keeps it is no worse.
          - parameters: {one_of: [{before: 1}, {before: 1, after: 2}]}

  - id: parm/defects/beside-an-error
    title: An error response drops its parameters, so a bad one does no harm
    covers: [PARM-13]
    since: response-parameters
    matrix: [bad]
    steps:
      - infer: actor
        script: [reply: {error: {message: why, code: NOT_FOUND}, parameters: $bad.parameters}]
        expect: {error: {code: NOT_FOUND, message: why}}

  - id: parm/defects/low-surrogate
    title: A lone low surrogate does not make a response that no client can read
    covers: [PARM-15]
    since: response-parameters
    steps:
      - infer: actor
        script: &low [reply: {outputs: {OUT: [1]}, parameters: {text: {code_point: 56448}}}]
        expect: {error: {code: INTERNAL, contains: surrogate}}
      - stream: actor_decoupled
        script: *low
        expect: [{outputs: {OUT: [1]}, parameters: {length: 0}}]
