format: 1
known_failures:
  - case: proc/stubs/death-in-auto-complete
    kind: timeout
    reason: The server waits for the auto-complete reply without watching the stub.
  - case: proc/stubs/unload-after-a-lost-request
    kind: timeout
    reason: The request that met the dead stub is never released, so the model stays UNLOADING.
