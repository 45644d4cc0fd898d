kind: conformance

axes:
  model: [caller, caller_decoupled]

cases:
  - id: async/async-exec/gives-what-exec-gives
    title: Awaiting async_exec() gives a response or an error response
    covers: [ASYNC-07]
    matrix: [model]
    steps:
      - stream: $model
        style: async
        script:
          - bls: {model: actor, awaited: true, script: [reply: {outputs: {OUT: [1]}}]}
            note: response
          - bls: {model: actor, awaited: true, script: [reply: {error: {message: no luck}}]}
            note: failure
          - reply: {}
        expect: [{}]
      - {noted: response, expect: {outputs: {OUT: [1]}}}
      - {noted: failure, expect: {error: {code: INTERNAL, message: no luck}}}

  - id: async/async-exec/gives-an-iterator
    title: Awaiting async_exec(decoupled=True) gives an ordinary iterator
    covers: [ASYNC-07]
    matrix: [model]
    timeout: 10
    steps:
      - stream: $model
        style: async
        script:
          - {bls: {model: count, awaited: true, decoupled: true, inputs: {N: [2]}}, as: responses}
          - python: note("is asynchronous", hasattr(responses, "__aiter__"))
          - {drain: responses, note: responses}
          - reply: {}
        expect: [{}]
      - {noted: is asynchronous, expect: false}
      - {noted: responses, expect: [outputs: {OUT: [0]}, outputs: {OUT: [1]}, outputs: {}]}

  - id: async/async-exec/gathered-calls-overlap
    title: Gathered calls are in flight together, and each gets its own result
    covers: [ASYNC-07]
    matrix: [model]
    steps:
      - stream: $model
        style: async
        script:
          # Each callee answers only once the other has begun.
          - together:
              - - bls:
                    model: actor
                    awaited: true
                    script: [signal: one began, wait: two began, reply: {outputs: {OUT: [1]}}]
                  note: one
              - - bls:
                    model: actor_batched
                    awaited: true
                    rows: 2
                    script: [signal: two began, wait: one began, reply: {outputs: {OUT: [[2], [2]]}}]
                  note: two
          - reply: {}
        expect: [{}]
      - {noted: one, expect: {outputs: {OUT: [1]}}}
      - {noted: two, expect: {outputs: {OUT: [[2], [2]]}}}

  - id: async/async-exec/needs-a-loop
    title: async_exec() outside a running event loop raises RuntimeError
    covers: [ASYNC-08]
    steps:
      - infer: caller
        script:
          - {request: {model: actor}, as: built}
          - {call: built.async_exec, note: attempt}
          - reply: {}
      - {noted: attempt, expect: {raised: RuntimeError, message: no running event loop}}

  - id: async/async-exec/blocking-exec-in-a-coroutine
    title: The blocking exec() works inside a coroutine
    covers: [ASYNC-08]
    matrix: [model]
    steps:
      - stream: $model
        style: async
        script:
          - {bls: {model: actor, script: [reply: {outputs: {OUT: [1]}}]}, as: response}
          - reply: {response: {ref: response}}
        expect: [outputs: {OUT: [1]}]
