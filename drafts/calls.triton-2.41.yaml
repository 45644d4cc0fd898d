format: 1
known_failures:
  - case: bls/iterator/back-to-back
    kind: [failed, crashed, timeout]
    intermittent: true
    reason: The stub's clean-up thread frees a finished iterator without the GIL, and corrupts the heap.
  - case: bls/iterator/dropped-is-freed
    kind: failed
    reason: The stub's table of iterators holds each one until it has been read to its end.
  - case: bls/request/is-cancelled
    kind: crashed
    reason: The server aborts on an uncaught exception, as it has no request to ask.
  - case: met/refusals/in-auto-complete
    kind: timeout
    reason: Nothing answers the stub's metric messages during auto-complete.
  - case: met/series/shared-by-two-family-objects
    kind: failed
    reason: Each family object counts its own references to a series, so the first to go removes it.
  - case: met/refusals/server-survives
    kind: [failed, crashed, timeout]
    intermittent: true
    reason: &refused >-
      A refused metric call can abort the stub or the server, which still waits on a message that the
      stub has freed.
  - case: met/refusals/counter
    kind: [failed, crashed, timeout]
    intermittent: true
    reason: *refused
  - case: met/refusals/labels
    kind: [failed, crashed, timeout]
    intermittent: true
    reason: *refused
  - case: met/refusals/family
    kind: [failed, crashed, timeout]
    intermittent: true
    reason: *refused
  - case: async/async-exec/blocking-exec-in-a-coroutine
    where: {model: caller_decoupled}
    kind: failed
    reason: &no-coroutines A decoupled model's execute cannot return a coroutine yet.
  - case: async/async-exec/gathered-calls-overlap
    where: {model: caller_decoupled}
    kind: failed
    reason: *no-coroutines
  - case: async/async-exec/gives-what-exec-gives
    where: {model: caller_decoupled}
    kind: failed
    reason: *no-coroutines
  - case: async/loop/created-on-first-use
    kind: failed
    reason: &no-loop >-
      Each batch has an event loop of its own on the main thread, and a decoupled model has none.
  - case: async/loop/one-per-instance
    kind: failed
    reason: *no-loop
  - case: async/loop/tasks-outlive-their-request
    kind: failed
    reason: *no-loop
  - case: bls/exec/refused
    where: {call: long-correlation-id}
    kind: failed
    reason: &int-id A BLS request's correlation id can only be an int.
  - case: bls/request/bad-correlation-id
    kind: failed
    reason: A correlation id that is not an unsigned int raises TypeError.
  - case: bls/request/correlation-id
    where: {id: [text, digits]}
    kind: failed
    reason: *int-id
  - case: bls/exec/stages
    kind: timeout
    reason: A model that is not decoupled has its BLS calls served only while execute runs.
  - case: bls/request/trace
    kind: failed
    reason: A trace has no get_context().
  - case: met/series/family-deleted
    where: {operation: observe}
    kind: failed
    reason: A metric has no observe().
  - case: async/execute/raises
    where: {style: async}
    kind: failed
    intermittent: true
    reason: The exception that leaves asyncio.run keeps the batch alive until the collector next runs.
