format: 1
known_failures:
  - case: proc/stubs/death-in-auto-complete
    kind: timeout
    reason: The server waits for the auto-complete reply without watching the stub.
  - case: proc/stubs/death-in-execute
    kind: timeout
    reason: &unanswered A request that meets a dead stub is never answered.
  - {case: proc/stubs/death-in-a-stream, kind: timeout, reason: *unanswered}
  - {case: proc/stubs/no-restart, kind: timeout, reason: *unanswered}
  - {case: proc/stubs/unload-after-a-lost-request, kind: timeout, reason: *unanswered}
  - case: proc/stubs/dead-at-unload
    kind: crashed
    reason: &aborts The server aborts when it unloads an instance whose stub is dead or stopped.
  - {case: proc/stubs/stopped-at-unload, kind: crashed, reason: *aborts}
  - {case: proc/shutdown/on-a-signal, kind: failed, reason: *aborts}
