format: 1
known_failures:
  - case: send/failures/already-final-non-decoupled
    kind: crashed
    intermittent: true
    reason: The response factory is freed twice, which usually segfaults the server.
  - case: send/failures/decoupled-returns-a-value-code
    kind: failed
    intermittent: true
    reason: >-
      The caller's stub can keep a BLS stream that holds only an error, and so about 370 bytes of its
      region.
  - case: send/non-decoupled/separate-flag-through-bls
    kind: [crashed, timeout]
    intermittent: true
    reason: The bare final flag reaches a BLS call that has been freed, and the server segfaults.
  - case: shm/growth/shutdown-after-capped-input
    kind: failed
    reason: The request whose input did not fit is never released, so the exit timeout expires.
  - case: shm/regions/none-after-death-in-flight
    kind: failed
    reason: The request that the stub died with is never released, so the exit timeout expires.
