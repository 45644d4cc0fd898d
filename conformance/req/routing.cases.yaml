kind: conformance

cases:
  - id: req/routing/unknown-model
    title: A model that does not exist is not found
    covers: [REQ-01]
    unknown_models: [nobody]
    steps:
      - infer: nobody
        expect:
          error: {code: NOT_FOUND, message: "Request for unknown model: 'nobody' is not found"}

  - id: req/routing/unknown-version
    title: A version that does not exist is not found
    covers: [REQ-01]
    steps:
      - infer: add_sub
        version: 7
        expect:
          error:
            code: NOT_FOUND
            message: "Request for unknown model: 'add_sub' version 7 is not found"

  - id: req/routing/failed-load
    title: A model whose load failed has no versions
    covers: [REQ-01]
    models:
      broken: {from: actor, hooks: {initialize: [raise: unwilling]}}
    steps:
      - {load: broken, expect: {error: {contains: unwilling}}}
      - infer: broken
        expect:
          error:
            code: NOT_FOUND
            message: "Request for unknown model: 'broken' has no available versions"

  - id: req/routing/highest-version
    title: The highest version serves unless one is named, and the response says which did
    covers: [REQ-02, REQ-05]
    models:
      versioned: {from: versioned, config: "version_policy { all {} }"}
    steps:
      - load: versioned
      - infer: versioned
        expect: {model: versioned, version: 10, outputs: {VERSION: [10]}}
      - infer: versioned
        version: 1
        expect: {model: versioned, version: 1, outputs: {VERSION: [1]}}

  - id: req/routing/unary-call-to-decoupled
    title: A decoupled model refuses a unary call
    covers: [REQ-20]
    needs: [grpc-rules]
    steps:
      - infer: actor_decoupled
        script: [reply: {}]
        expect:
          error:
            code: UNSUPPORTED
            message: ModelInfer RPC doesn't support models with decoupled transaction policy
