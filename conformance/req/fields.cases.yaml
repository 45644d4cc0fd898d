kind: conformance

cases:
  - id: req/fields/requested-outputs
    title: The model sees the outputs that were asked for, or else all
    covers: [REQ-14]
    matrix:
      outputs:
        some: {asked: [TEXT, OUT], seen: [OUT, TEXT]}
        none: {asked: [], seen: [DATA, EXTRA, OUT, TEXT]}
    steps:
      - infer: actor
        outputs: $outputs.asked
        script: [{call: request.requested_output_names, note: names}, reply: {}]
      - {noted: names, expect: {set: $outputs.seen}}

  - id: req/fields/id
    title: The client's id reaches the model and comes back on every response
    covers: [REQ-16]
    matrix:
      id: {given: número 7, none: ""}
    steps:
      - infer: actor
        request_id: $id
        script: [{call: request.request_id, note: id}, reply: {}]
        expect: {id: $id}
      - {noted: id, expect: $id}
      - stream: actor_decoupled
        request_id: $id
        script: [send: {outputs: {OUT: [1]}}, reply: {outputs: {OUT: [2]}}]
        expect: [id: $id, id: $id]

  - id: req/fields/id-ends-at-nul
    title: An id is cut at its first NUL, from a client and from a model
    covers: [REQ-16, BLS-06]
    matrix: {id: [request_id, correlation_id]}
    steps:
      - infer: caller
        request_id: "one\0two"
        script:
          - {call: request.request_id, note: id}
          - bls:
              model: actor
              options: {$id: "three\0four"}
              script: [{call: "request.${id}", note: id}, reply: {}]
          - reply: {}
        expect: {id: one}
      - {noted: id, count: 2, expect: [one, three]}

  - id: req/fields/correlation-id
    title: A sequence id keeps its type, also without a sequence batcher
    covers: [REQ-17]
    matrix:
      sequence:
        number: {parameters: {sequence_id: 9007199254740993}, seen: 9007199254740993}
        text: {parameters: {sequence_id: "42"}, seen: "42"}
        unset: {parameters: {}, seen: 0}
    steps:
      - infer: actor
        parameters: $sequence.parameters
        script: [{call: request.correlation_id, note: id}, reply: {}]
      - {noted: id, expect: $sequence.seen}

  - id: req/fields/flags
    title: The start and end of a sequence are bits of flags()
    covers: [REQ-18]
    matrix:
      flags:
        neither: {parameters: {}, seen: 0}
        start: {parameters: {sequence_start: true, sequence_end: false}, seen: 1}
        end: {parameters: {sequence_end: true}, seen: 2}
        both: {parameters: {sequence_start: true, sequence_end: true}, seen: 3}
    steps:
      - infer: actor
        parameters: $flags.parameters
        script:
          - {call: request.flags, note: flags}
          - python: |
              note("constants", [pb_utils.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START,
                                 pb_utils.TRITONSERVER_REQUEST_FLAG_SEQUENCE_END])
          - reply: {}
      - {noted: flags, expect: $flags.seen}
      - {noted: constants, expect: [1, 2]}

  - id: req/fields/timeout
    title: The timeout arrives as 64 bits of microseconds, and does not interrupt execute
    covers: [REQ-18]
    matrix:
      timeout:
        unset: {parameters: {}, seen: 0}
        long: {parameters: {timeout: 11000000000}, seen: 11000000000}
        exceeded: {parameters: {timeout: 1000}, seen: 1000}
    steps:
      - infer: actor
        parameters: $timeout.parameters
        script:
          - {call: request.timeout, note: timeout}
          - python: import time; time.sleep(0.02)
          - reply: {outputs: {OUT: [1]}}
        expect: {outputs: {OUT: [1]}}
      - {noted: timeout, expect: $timeout.seen}

  - id: req/fields/inputs-and-trace
    title: inputs() is a list, and an untraced request has no context
    covers: [REQ-19]
    since: trace-context
    steps:
      - infer: actor
        inputs: {DATA: [1], TEXT: [a, b]}
        script:
          - python: |
              note("inputs", request.inputs())
              note("context", request.trace().get_context())
          - reply: {}
      - noted: inputs
        expect:
          any_order:
            - {tensor: SCRIPT, shape: [1]}
            - {tensor: DATA, shape: [1]}
            - {tensor: TEXT, shape: [2]}
      - {noted: context, expect: {is: null}}

  - id: req/fields/not-exposed
    title: A request does not tell its model, version or priority
    covers: [REQ-19]
    matrix:
      name: [model_name, model_version, priority]
    steps:
      - infer: actor
        script:
          - python: note("exposed", hasattr(request, "$name"))
          - reply: {}
      - {noted: exposed, expect: false}
