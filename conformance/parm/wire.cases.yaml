kind: conformance

shared:
  request: &request {inputs: []}

cases:
  - id: parm/wire/taken-over-http
    title: Over HTTP the server also takes binary_data_output for itself
    covers: [PARM-02]
    steps:
      - http: POST /v2/models/mirror/infer
        body:
          inputs: []
          parameters:
            {sequence_id: 7, sequence_start: true, sequence_end: true, priority: 1, timeout: 9000000,
             binary_data_output: false, own: 1}
        expect:
          status: 200
          body: {has: {outputs: [{has: {data: ['{"own":1}']}}]}}

  - id: parm/wire/forwarded-over-http
    title: HTTP headers that match become parameters, as text and as they were spelt
    covers: [PARM-04]
    matrix:
      case:
        ignored: {pattern: "MY-.*", seen: {My-Number: "7", my-word: x}}
        exact: {pattern: "(?-i)My-.*", seen: {My-Number: "7"}}
    server: {load: [mirror], header_forward_pattern: $case.pattern}
    steps:
      - http: POST /v2/models/mirror/infer
        headers: {My-Number: "7", my-word: x, Other: y}
        body: *request
        expect:
          status: 200
          body: {has: {outputs: [{has: {data: [json: $case.seen]}}]}}

  - id: parm/wire/forwarded-over-grpc
    title: gRPC headers that match become parameters, on unary calls and on streams
    covers: [PARM-04]
    since: headers-in-any-case
    server: {load: [mirror], header_forward_pattern: "MY-.*"}
    steps:
      - infer: mirror
        headers: &headers {my-number: "7", other: y}
        expect: &forwarded {outputs: {PARAMETERS: ['{"my-number":"7"}']}}
      - {stream: mirror, headers: *headers, expect: [*forwarded]}

  - id: parm/wire/reserved-header-over-grpc
    title: A gRPC header that is named like a reserved parameter cannot be forwarded
    covers: [PARM-05]
    since: reserved-header-check
    matrix: &reserved {name: [priority, triton_mine]}
    server: &forwarding {load: [mirror], header_forward_pattern: "^(priority|triton_.*)"}
    steps:
      - infer: mirror
        headers: {$name: "1"}
        expect:
          error: {code: INVALID_ARG, contains: is reserved for Triton usage and cannot be forwarded}

  - id: parm/wire/reserved-header-over-http
    title: Nor can such an HTTP header
    covers: [PARM-05]
    since: reserved-header-check
    matrix: *reserved
    server: *forwarding
    steps:
      - http: POST /v2/models/mirror/infer
        headers: {$name: "1"}
        body: *request
        expect:
          status: 400
          body: {error: {contains: is reserved for Triton usage and cannot be forwarded}}
