kind: conformance

axes:
  error:
    unknown: {code: UNKNOWN, http: 400}
    internal: {code: INTERNAL, http: 500}
    not-found: {code: NOT_FOUND, http: 404}
    invalid-arg: {code: INVALID_ARG, http: 400}
    unavailable: {code: UNAVAILABLE, http: 503}
    unsupported: {code: UNSUPPORTED, http: 501}
    already-exists: {code: ALREADY_EXISTS, http: 400}
    cancelled: {code: CANCELLED, http: 400}

shared:
  stopping: &stopping {triton_grpc_error: "true"}

cases:
  - id: resp/wire/grpc-status
    title: A unary gRPC call ends with the status that stands for the model's error code
    covers: [RESP-09]
    needs: [grpc]
    matrix: [error]
    steps:
      - infer: actor
        script:
          - reply: {error: {message: refused, code: $error.code}}
        expect:
          error: {code: $error.code, message: refused}

  - id: resp/wire/http-status
    title: Over HTTP each error code has its status, and the text is in a JSON body
    covers: [RESP-10]
    matrix: [error]
    steps:
      - http: POST /v2/models/mirror/infer
        body: {inputs: [], parameters: {fail: $error.code}}
        expect: {status: $error.http, body: {error: "it \"failed\"\né"}}

  - id: resp/wire/http-decoupled
    title: HTTP refuses a decoupled model
    covers: [RESP-10]
    since: http-statuses
    steps:
      - http: POST /v2/models/count/infer
        body: {inputs: [{name: N, datatype: INT32, shape: [1], data: [1]}]}
        expect:
          status: 501
          body: {error: HTTP end point doesn't support models with decoupled transaction policy}

  - id: resp/wire/stream-outlives-errors
    title: On a stream an error is a message, and responses and requests go on after it
    covers: [RESP-15]
    unknown_models: [nobody]
    steps:
      - open: line
      - write: actor_decoupled
        to: line
        script:
          - send: {error: {message: refused, code: NOT_FOUND}}
          - send: {outputs: {OUT: [1]}, final: true}
      - receive: line
        expect: [error: {message: refused}, outputs: {OUT: [1]}]
        then: more
      - {write: nobody, to: line}
      - {write: actor, to: line, script: [reply: {outputs: {OUT: [2]}}]}
      - close: line
      - receive: line
        expect: [error: {contains: unknown model}, outputs: {OUT: [2]}]

  - id: resp/wire/stream-keeps-order
    title: On a stream, models that are not decoupled answer in the order of the requests
    covers: [RESP-15]
    steps:
      - open: line
      - {write: actor, to: line, script: [wait: go, reply: {error: {message: first}}]}
      - {write: caller, to: line, script: [reply: {outputs: {OUT: [2]}}, signal: overtaken]}
      - close: line
      - wait: overtaken
      - {receive: line, expect: [], then: silence}
      - signal: go
      - receive: line
        expect: [error: {message: first}, outputs: {OUT: [2]}]

  - id: resp/wire/error-ends-the-stream
    title: With triton_grpc_error, the first error ends its own stream with a status, and no other
    covers: [RESP-16, RESP-17]
    server: {load: [board, actor_decoupled, count]}
    timeout: 10
    steps:
      - {open: strict, headers: *stopping}
      - {open: other, headers: *stopping}
      - write: actor_decoupled
        to: strict
        script:
          - send: {outputs: {OUT: [1]}}
          - wait: read
          - send: {error: {message: refused, code: NOT_FOUND}, final: true}
      - {receive: strict, expect: [outputs: {OUT: [1]}], then: more}
      - signal: read
      - {receive: strict, expect: [error: {code: NOT_FOUND, message: refused}]}
      - {write: count, to: other, inputs: {N: [2]}}
      - close: other
      - {receive: other, expect: [outputs: {OUT: [0]}, outputs: {OUT: [1]}]}
      - discard: server

  - id: resp/wire/nothing-after-the-status
    title: With a late final flag or none, nothing follows such an error and the server stays live
    covers: [RESP-17]
    since: nothing-after-stream-error
    server: {load: [board, actor_decoupled, count]}
    timeout: 10
    matrix:
      flag:
        later: {send: {final: true}}
        never: {value: null}
    steps:
      - {open: strict, headers: *stopping}
      - write: actor_decoupled
        to: strict
        style: thread
        script:
          - send: {error: {message: refused, code: NOT_FOUND}}
          - wait: ended
          - send: {outputs: {OUT: [2]}}
          - $flag
          - signal: done
      - {receive: strict, expect: [error: {code: NOT_FOUND, message: refused}]}
      - signal: ended
      - wait: done
      - {stream: count, inputs: {N: [1]}, expect: [outputs: {OUT: [0]}]}
      - discard: server
