kind: conformance

cases:
  - id: parm/ensembles/passed-to-each-step
    title: Every step gets the request's parameters, id and correlation id
    covers: [PARM-12]
    matrix: {sequence: {number: 42, text: forty-two}}
    models: {chain: {from: actor_chain}}
    steps:
      - load: chain
      - infer: chain
        request_id: order-7
        parameters: {colour: red, sequence_id: $sequence, sequence_start: true}
        script:
          - {call: request.parameters, note: parameters}
          - {call: request.request_id, note: id}
          - {call: request.correlation_id, note: correlation id}
          - {call: request.flags, note: flags}
          - reply: {outputs: {DATA: {dtype: UINT8, data: [1]}, OUT: [1]}}
        expect:
          id: order-7
          parameters: {sequence_id: $sequence, sequence_start: true, sequence_end: false}
      - {noted: parameters, count: 2, expect: {each: {json: {colour: red}}}}
      - {noted: id, count: 2, expect: [order-7, order-7]}
      - {noted: correlation id, count: 2, expect: [$sequence, $sequence]}
      - {noted: flags, count: 2, expect: [1, 1]}

  - id: parm/ensembles/step-parameters-are-lost
    title: A step's response parameters do not reach the ensemble's client
    covers: [PARM-12]
    since: response-parameters
    models: {chain: {from: actor_chain}}
    steps:
      - load: chain
      - infer: chain
        script:
          - reply: {outputs: {DATA: {dtype: UINT8, data: [1]}, OUT: [1]}, parameters: {score: 9}}
        expect: {parameters: {sequence_id: 0, sequence_start: false, sequence_end: false}}
