format: 1
known_failures:
  - case: life/backends/runtime
    kind: failed
    reason: &no-runtime The config has no runtime field yet.
  - {case: life/backends/unknown, where: {runtime: named}, kind: failed, reason: *no-runtime}
  - case: life/backends/unknown
    where: {runtime: inferred}
    kind: failed
    reason: The error names the files that were looked for, in other words.
  - case: life/methods/execute-raises
    kind: failed
    reason: The error says "for model instance" where later releases say "for model".
  - case: proc/stubs/arguments
    kind: failed
    reason: A region's name ends in a counter, not in a UUID.
  - case: proc/stubs/death-in-auto-complete
    kind: timeout
    reason: The server waits for the auto-complete reply without watching the stub.
  - case: proc/stubs/death-in-a-stream
    kind: timeout
    reason: The server waits for a decoupled execute without watching the stub.
  - case: proc/stubs/death-in-execute
    kind: failed
    reason: &prefixed The error about a dead stub has the prefix of a failed execute.
  - {case: proc/stubs/no-restart, kind: failed, reason: *prefixed}
  - {case: proc/stubs/unload-after-a-lost-request, kind: failed, reason: *prefixed}
  - case: proc/options/thread-pool
    kind: timeout
    reason: A waiting send holds the GIL, so the BLS call that would free a thread never ends.
