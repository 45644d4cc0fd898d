kind: conformance

shared:
  - &unhealthy
    error: {code: INTERNAL, message: Stub process 'victim_0' is not healthy.}

cases:
  - id: proc/stubs/one-per-instance
    title: Each instance has one process below the server, which is reaped at unload
    covers: [PROC-01, PROC-03]
    models:
      pair:
        from: actor
        config: "instance_group { count: 2 }"
        hooks:
          initialize:
            - python: import os; note(instance, os.getpid())
    steps:
      - load: pair
      - stubs: pair
        as: both
        expect:
          - has: {instance: pair_0_0, below_server: true}
          - has: {instance: pair_0_1, below_server: true}
      - {process: pair_0_0, see: pid, as: first}
      - {noted: pair_0_0, expect: {same_as: first}}
      - {noted: pair_0_1, expect: {differs_from: first}}
      - {remains: both, expect: [pair_0_0, pair_0_1]}
      - unload: pair
      - {remains: both, expect: []}

  - id: proc/stubs/ignores-signals
    title: A stub goes on serving after SIGINT or SIGTERM, whether idle or busy
    covers: [PROC-02]
    matrix: {signal: [SIGINT, SIGTERM]}
    steps:
      - {kill: actor_0, with: $signal}
      - {infer: actor, as: busy, script: [signal: running, wait: go, reply: {outputs: {OUT: [1]}}]}
      - wait: running
      - {kill: actor_0, with: $signal}
      - signal: go
      - {receive: busy, expect: [outputs: {OUT: [1]}]}

  - id: proc/stubs/death-in-execute
    title: A stub that dies in execute fails its requests until the model is loaded again
    covers: [PROC-05, PROC-06]
    since: no-stub-restart
    timeout: 20
    # Triton never releases the request, so this server cannot stop in good order (SHM-14).
    server: {load: [board, add_sub, caller]}
    models:
      victim: {from: actor}
    steps:
      - load: victim
      - infer: victim
        script: [python: import os; os._exit(3)]
        expect: *unhealthy
        takes: {at_most: 10}
      - {infer: add_sub, inputs: {INPUT0: [1, 2, 3, 4], INPUT1: [1, 1, 1, 1]}, expect: {outputs: {OUTPUT0: [2, 3, 4, 5]}}}
      - {infer: victim, script: [reply: {}], expect: *unhealthy}
      - infer: caller
        script: [{bls: {model: victim, script: [reply: {}]}, note: through BLS}, reply: {}]
      - {noted: through BLS, expect: {error: {has: {code: INTERNAL}}}}
      - {stubs: victim, expect: []}
      - discard: server

  - id: proc/stubs/death-in-a-stream
    title: A stream gets what was sent before its stub died, and then the error
    covers: [PROC-05]
    timeout: 20
    server: {load: [board]}
    models:
      victim: {from: actor, config: "model_transaction_policy { decoupled: true }"}
    steps:
      - load: victim
      - {stream: victim, as: cut, script: [send: {outputs: {OUT: [1]}}, wait: never]}
      - {receive: cut, expect: [outputs: {OUT: [1]}], then: more}
      - kill: victim_0
      - {receive: cut, expect: [error: {message: Stub process 'victim_0' is not healthy.}]}
      - discard: server

  - id: proc/stubs/no-restart
    title: A dead stub is not restarted, but a load after a change brings the model back
    covers: [PROC-06]
    since: no-stub-restart
    timeout: 20
    server: {}
    models:
      victim: {from: witness}
    steps:
      - load: victim
      - kill: victim_0
      - repeat: 2
        steps:
          - {infer: victim, inputs: &ask {ASK: [module]}, expect: *unhealthy}
      - {stubs: victim, expect: []}
      - {rewrite: victim/1/model.py, old: EDITION = "first", new: EDITION = "second"}
      - load: victim
      - {infer: victim, inputs: *ask, expect: {outputs: {ANSWER: ["1.model"]}}}
      - discard: server

  - id: proc/stubs/dead-at-unload
    title: A model with a dead stub can be unloaded, and loaded again
    covers: [PROC-06, PROC-09]
    server: {}
    models:
      victim: {from: witness}
    steps:
      - load: victim
      - kill: victim_0
      - unload: victim
      - load: victim
      - {infer: victim, inputs: *ask, expect: {outputs: {ANSWER: ["1.model"]}}}

  - id: proc/stubs/unload-after-a-lost-request
    title: A model can be unloaded after a request has met its dead stub
    covers: [PROC-17]
    timeout: 10
    server: {}
    models:
      victim: {from: witness}
    steps:
      - load: victim
      - kill: victim_0
      - {infer: victim, inputs: *ask, expect: *unhealthy}
      - unload: victim
      - discard: server

  - id: proc/stubs/death-in-initialize
    title: A stub that dies in initialize fails the load
    covers: [PROC-07]
    models:
      victim: {from: actor, hooks: {initialize: [python: import os; os._exit(3)]}}
    steps:
      - {load: victim, expect: {error: {contains: Stub process 'victim_0' is not healthy.}}}

  - id: proc/stubs/death-in-auto-complete
    title: A stub that dies while it is imported for auto-complete fails the load
    covers: [PROC-14]
    timeout: 7
    server: {}
    models:
      victim: {from: bare, files: {1/model.py: "import os; os._exit(3)"}}
    steps:
      - {load: victim, expect: {error: {contains: is not healthy.}}}
      - discard: server

  - id: proc/stubs/busy-execute
    title: An execute that holds the interpreter lock past the heartbeat is not taken for dead
    covers: [PROC-08]
    steps:
      - infer: actor
        script:
          - python: |
              import ctypes

              ctypes.PyDLL(None).usleep(2_500_000)  # A call through PyDLL keeps the lock.
          - reply: {outputs: {OUT: [1]}}
        expect: {outputs: {OUT: [1]}}
        takes: {at_least: 2.5}

  - id: proc/stubs/busy-initialize
    title: An initialize that holds the interpreter lock past every poll is not taken for dead
    covers: [PROC-08]
    soak: true
    models:
      slow:
        from: actor
        hooks:
          initialize:
            - python: |
                import ctypes

                ctypes.PyDLL(None).usleep(12_000_000)  # A call through PyDLL keeps the lock.
    steps:
      - {load: slow, takes: {at_least: 12}}
      - {infer: slow, script: [reply: {}]}

  - id: proc/stubs/stopped-at-unload
    title: A stub that has stopped responding is killed at unload, without finalize
    covers: [PROC-09]
    server: {}
    models:
      frozen: {from: witness}
    steps:
      - load: frozen
      - {stubs: frozen, as: stub, expect: {length: 1}}
      - {kill: frozen_0, with: SIGSTOP}
      - {unload: frozen, takes: {at_most: 10}}
      - {remains: stub, expect: []}
      - {logged: finalized, count: 0}

  - id: proc/stubs/own-executable
    title: A stub executable in the model's folder is launched instead of the backend's
    covers: [PROC-12]
    needs: [triton-binary]
    models:
      particular:
        from: witness
        files:
          triton_python_backend_stub: |
            #!/bin/sh
            [ $# -gt 0 ] || exit 1
            LAUNCHED_BY=own-stub exec "$6/triton_python_backend_stub" "$@"
    steps:
      - load: particular
      - {infer: particular, inputs: {ASK: [variable LAUNCHED_BY]}, expect: {outputs: {ANSWER: [own-stub]}}}

  - id: proc/stubs/arguments
    title: The stub executable takes nine arguments, and refuses too few
    covers: [PROC-13]
    since: region-uuid
    needs: [triton-binary]
    steps:
      - run_stub: [one, two]
        expect: {status: 1, output: {contains: "Expected 9 arguments, found 3 arguments."}}
      - process: actor_0
        see: arguments
        expect:
          - ends_with: /actor/1/model.py
          - matches: "[0-9a-f-]{36}$"
          - "1048576"
          - "1048576"
          - matches: "^\\d+$"
          - ends_with: /python
          - matches: "^\\d+$"
          - actor_0
          - DEFAULT

  - id: proc/stubs/own-executable-without-permission
    title: A model's own stub is made executable if it is not
    covers: [PROC-12]
    needs: [triton-binary]
    models:
      particular:
        from: witness
        files:
          triton_python_backend_stub: |
            #!/bin/sh
            LAUNCHED_BY=own-stub exec "$6/triton_python_backend_stub" "$@"
    steps:
      # The step writes the file anew, without the permission to execute it.
      - {rewrite: particular/triton_python_backend_stub, old: own-stub, new: permitted-stub}
      - load: particular
      - {infer: particular, inputs: {ASK: [variable LAUNCHED_BY]}, expect: {outputs: {ANSWER: [permitted-stub]}}}

  - id: proc/stubs/own-executable-cannot-run
    title: A model's own stub that is no program fails the load, and the log names it
    covers: [PROC-20]
    since: launch-without-shell
    needs: [triton-binary]
    # Triton gives up after 10 s.
    soak: true
    server: {}
    models:
      plain: {from: witness, files: &no_program {triton_python_backend_stub: no program}}
      housed:
        from: witness
        files: *no_program
        config: 'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/env" } }'
    steps:
      - environment: housed/env
      - {load: plain, expect: &never_started {error: {contains: is not healthy.}}}
      - logged: [Failed to run python backend stub. Errno = 8, /plain/triton_python_backend_stub]
      - {load: housed, expect: *never_started}
      - logged: [Failed to run python backend stub with custom environment., /housed/triton_python_backend_stub]
