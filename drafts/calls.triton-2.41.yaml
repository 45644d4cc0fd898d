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
    kind: [crashed, timeout]
    intermittent: true
    reason: &refused >-
      A refused metric call can abort the server, which still waits on a message that the stub has
      freed.
  - case: met/refusals/counter
    kind: [crashed, timeout]
    intermittent: true
    reason: *refused
  - case: met/refusals/labels
    kind: [crashed, timeout]
    intermittent: true
    reason: *refused
  - case: met/refusals/family
    kind: [crashed, timeout]
    intermittent: true
    reason: *refused
