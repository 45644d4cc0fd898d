format: 1
known_failures:
  - case: ctrl/errors/load
    kind: [crashed, timeout, failed]
    intermittent: true
    reason: &corrupts >-
      A model-control call that fails often corrupts the caller's region. The server then aborts
      with boost's lock_exception.
  - {case: ctrl/errors/version, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - {case: ctrl/errors/survived, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - {case: ctrl/mode/not-explicit, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - {case: ctrl/mode/during-start-up, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - case: ctrl/load/in-auto-complete
    kind: timeout
    reason: Nothing answers a model-control call from the auto-complete stub, so the load hangs.
  - case: ctrl/load/several-files
    kind: [failed, crashed, timeout]
    reason: >-
      The files pass through one buffer, so model.py is garbage and the load fails, which can in
      turn abort the server.
