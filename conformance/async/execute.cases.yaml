kind: conformance

cases:
  - id: async/execute/async-def
    title: execute may be an async def
    covers: [ASYNC-01, ASYNC-07]
    models: {doubler: {from: async_def}}
    steps:
      - load: doubler
      - infer: doubler
        inputs: {IN: [1, 2, 3, 4]}
        expect: {outputs: {OUTPUT0: [2, 4, 6, 8]}}

  - id: async/execute/awaited-to-the-end
    title: A model that is not decoupled takes no batch while its coroutine waits
    covers: [ASYNC-01]
    steps:
      - infer: actor
        style: async
        script:
          - signal: waiting
          - wait: go on
          - {value: first ends, note: events}
          - reply: {outputs: {OUT: [1]}}
        as: first
      - wait: waiting
      - infer: actor
        style: async
        script: [{value: second begins, note: events}, reply: {outputs: {OUT: [2]}}]
        as: second
      - {receive: second, expect: [], then: silence}
      - signal: go on
      - {receive: first, expect: {outputs: {OUT: [1]}}}
      - {receive: second, expect: {outputs: {OUT: [2]}}}
      - {noted: events, count: 2, expect: [first ends, second begins]}

  - id: async/execute/return-rules
    title: A coroutine's result is held to the rules for what execute returns
    covers: [ASYNC-01]
    matrix:
      result:
        number: {value: 7, error: Expected a list in the execute return}
        too-few: {value: [], error: Number of InferenceResponse objects do not match}
        wrong-item: {value: [7], error: Expected an 'InferenceResponse' object}
    steps:
      - infer: actor
        style: async
        script: [return: $result.value]
        expect:
          error: {code: INTERNAL, contains: $result.error}

  - id: async/execute/raises
    title: An exception from the coroutine fails the batch as one from a plain execute does
    covers: [ASYNC-02]
    matrix: {style: [plain, async]}
    steps:
      - {infer: actor_batched, rows: 1, script: [reply: {}], as: innocent}
      - infer: actor_batched
        rows: 1
        style: $style
        script: [raise: out of ideas]
        expect: &failure
          error:
            code: INTERNAL
            message:
              starts_with: Failed to process the request(s) for model
              contains: ["', message: ValueError: out of ideas\n\nAt:\n", "): _do_raise\n"]
      - {receive: innocent, expect: *failure}
      - infer: actor_batched
        rows: 2
        style: $style
        script: [reply: {}]

  - id: async/execute/decoupled-overlaps
    title: On one decoupled instance, a short request overtakes a long one that waits
    covers: [ASYNC-03]
    since: async-decoupled
    steps:
      - stream: actor_decoupled
        style: async
        script: [send: {outputs: {OUT: [0]}}, wait: go on, reply: {outputs: {OUT: [1]}}]
        as: long
      - {receive: long, expect: [outputs: {OUT: [0]}], then: more}
      - stream: actor_decoupled
        style: async
        script: [reply: {outputs: {OUT: [2]}}]
        expect: [outputs: {OUT: [2]}]
      - signal: go on
      - {receive: long, expect: [outputs: {OUT: [1]}]}

  - id: async/execute/decoupled-raises
    title: An exception from a decoupled coroutine is only logged, and its sender stays open
    covers: [ASYNC-04]
    since: async-decoupled
    steps:
      - stream: actor_decoupled
        style: async
        script:
          - {value: {ref: sender}, keep: orphan}
          - send: {outputs: {OUT: [0]}}
          - raise: nobody hears this
        as: failed
      - {receive: failed, expect: [outputs: {OUT: [0]}], then: more}
      - logged: {matches: "^E.*Traceback \\(most recent call last\\)"}
      - logged: in _do_raise
      - logged: "ValueError: nobody hears this"
      - {receive: failed, expect: [], then: silence}
      - stream: actor_decoupled
        style: async
        script:
          - send: {sender: {ref: orphan}, outputs: {OUT: [1]}, final: true}
          - drop: orphan
          - reply: {outputs: {OUT: [2]}}
        expect: [outputs: {OUT: [2]}]
      - {receive: failed, expect: [outputs: {OUT: [1]}]}

  - id: async/execute/decoupled-is-cancelled
    title: A decoupled coroutine whose task is cancelled is logged as an error too
    covers: [ASYNC-04]
    since: async-decoupled
    steps:
      - stream: actor_decoupled
        style: async
        script:
          - reply: {}
          - python: |
              import asyncio

              asyncio.current_task().cancel()
        expect: [{}]
      - logged: {matches: "^E.*CancelledError"}

  - id: async/execute/decoupled-result-is-ignored
    title: A decoupled coroutine may return a value
    covers: [ASYNC-05]
    since: async-decoupled
    steps:
      - stream: actor_decoupled
        style: async
        script:
          - background: [wait: go on, reply: {outputs: {OUT: [1]}}]
          - send: {outputs: {OUT: [0]}}
          - return: [7]
        as: returned
      - {receive: returned, expect: [outputs: {OUT: [0]}], then: silence}
      - signal: go on
      - {receive: returned, expect: [outputs: {OUT: [1]}]}
      - {logged: must return None, count: 0}
