# What becomes of an is_ready call that outlasts its check. Triton's checks wait for 5 s.
kind: conformance

shared:
  since: &is_ready [is-ready, instance-readiness]
  server: &impatient {log_verbose: 1, load: [board], readiness_timeout: 0.25}

cases:
  - id: ready/late/raises
    title: An exception that comes after its check has timed out does not stay with the model
    covers: [READY-11]
    since: *is_ready
    server: *impatient
    models:
      slow:
        from: actor
        hooks:
          is_ready:
            - wait: release
            - python: |
                if not hasattr(self, "has_raised"):
                    self.has_raised = True
                    raise ValueError("too late")
              uncaught: true
            - return: true
    steps:
      - load: slow
      - {ready: slow, expect: false}
      - logged: Timed out waiting for user-defined is_ready() response
      - signal: release
      - {ready: slow, expect: true, eventually: true}

  - id: ready/late/unload-after-a-death
    title: A model can be unloaded right after its stub has died in is_ready
    covers: [READY-13]
    since: *is_ready
    server: *impatient
    models:
      victim: &dying {from: actor, hooks: {is_ready: [python: import os; os._exit(3)]}}
    steps:
      - load: victim
      - {ready: victim, expect: false}
      - unload: victim
      - {ready: board, expect: true}

  - id: ready/late/stub-dies-beside-execute
    title: A death during both is_ready and execute fails the check and the request
    covers: [READY-12]
    since: *is_ready
    server: *impatient
    models:
      victim: *dying
    steps:
      - load: victim
      - {infer: victim, as: running, script: [signal: executing, wait: never]}
      - wait: executing
      - {ready: victim, expect: false}
      - {receive: running, expect: [error: {message: Stub process 'victim_0' is not healthy.}]}
      - {ready: victim, expect: false}
      - discard: server
