kind: conformance

axes:
  def: {def: false, async-def: true}

shared:
  since: &is_ready [is-ready, instance-readiness]
  server: &verbose {log_verbose: 1, load: [board, caller]}
  # Answers with the value that the case signalled last.
  as_told: &as_told
    - {wait: answer, as: answer}
    - return: {ref: answer}

cases:
  - id: ready/is-ready/every-check
    title: Every check calls is_ready, and the answer can change without a reload
    covers: [READY-04, READY-08]
    since: *is_ready
    matrix: [def]
    models:
      moody:
        from: actor
        async_hooks: $def
        hooks:
          is_ready:
            - signal: called
            - {wait: answer, as: answer}
            - return: {ref: answer}
    steps:
      - load: moody
      - {signal: answer, value: true}
      - {ready: moody, expect: true}
      - {signal: answer, value: false}
      - {ready: moody, expect: false}
      - {signal: answer, value: true}
      - {ready: moody, expect: true}
      - {noted: called, count: 3, expect: {length: 3}}

  - id: ready/is-ready/all-instances
    title: A model is ready only if all its instances are
    covers: [READY-04]
    since: *is_ready
    models:
      pair:
        from: actor
        config: "instance_group { count: 2 }"
        hooks:
          is_ready: [{wait: "answer of {instance}", as: answer}, return: {ref: answer}]
    steps:
      - load: pair
      - {signal: answer of pair_0_0, value: true}
      - {signal: answer of pair_0_1, value: false}
      - {ready: pair, expect: false}
      - {signal: answer of pair_0_1, value: true}
      - {ready: pair, expect: true}
      - {signal: answer of pair_0_0, value: false}
      - {ready: pair, expect: false}

  - id: ready/is-ready/looked-up-after-initialize
    title: is_ready counts only if the object has it when initialize returns
    covers: [READY-04]
    since: *is_ready
    models:
      late_ready: {from: late_is_ready}
      flag_ready:
        from: late_is_ready
        config: 'parameters { key: "attribute" value { string_value: "in initialize" } }'
    steps:
      - load: [late_ready, flag_ready]
      - infer: late_ready
      - {ready: late_ready, expect: true}
      # `self.is_ready = True` counts, and cannot be called.
      - {ready: flag_ready, expect: false}

  - id: ready/is-ready/false-stops-only-bls
    title: A model that says False still serves clients, but BLS calls to it are refused
    covers: [READY-05]
    since: *is_ready
    server: *verbose
    models:
      moody: {from: actor, hooks: {is_ready: *as_told}}
    steps:
      - load: moody
      - {signal: answer, value: false}
      - {ready: moody, expect: false}
      - logged: Model 'moody_0' is not ready (user-defined check failed).
      - infer: moody
        script: &answer_one [reply: {outputs: {OUT: [1]}}]
        expect: {outputs: {OUT: [1]}}
      - infer: moody
        route: bls
        script: *answer_one
        expect:
          error: {code: INTERNAL, contains: Model 'moody' is not ready}
      - {signal: answer, value: true}
      - {infer: moody, route: bls, script: *answer_one, expect: {outputs: {OUT: [1]}}}

  - id: ready/is-ready/raises
    title: An exception fails that check alone
    covers: [READY-06, READY-08]
    since: *is_ready
    matrix: [def]
    models:
      moody:
        from: actor
        async_hooks: $def
        hooks:
          is_ready:
            - {wait: answer, as: text}
            - {python: import json; answer = json.loads(text), uncaught: true}
            - return: {ref: answer}
    steps:
      - load: moody
      - {signal: answer, value: not JSON}
      - {ready: moody, expect: false}
      - {ready: actor, expect: true}
      - {infer: moody, script: *answer_one, expect: {outputs: {OUT: [1]}}}
      - {signal: answer, value: "true"}
      - {ready: moody, expect: true}

  - id: ready/is-ready/not-a-bool
    title: Any result but a Python bool is not ready, however true it looks
    covers: [READY-07, READY-08]
    since: *is_ready
    matrix: [def]
    models:
      moody: {from: actor, async_hooks: $def, hooks: {is_ready: *as_told}}
      numpy_bool:
        from: actor
        async_hooks: $def
        hooks:
          is_ready: [{value: {dtype: BOOL, data: [true]}, as: array}, return: {ref: array.0}]
    steps:
      - load: [moody, numpy_bool]
      - {ready: numpy_bool, expect: false}
      - {signal: answer, value: 1}
      - {ready: moody, expect: false}
      - {signal: answer, value: ready}
      - {ready: moody, expect: false}
      - {signal: answer, value: null}
      - {ready: moody, expect: false}
      - {signal: answer, value: true}
      - {ready: moody, expect: true}

  - id: ready/is-ready/on-the-event-loop
    title: An async is_ready runs on the same event loop as an async execute
    covers: [READY-08]
    since: *is_ready
    models:
      moody:
        from: actor
        async_hooks: true
        hooks:
          is_ready:
            - python: import asyncio; note("loop of is_ready", id(asyncio.get_running_loop()))
            - return: false
    steps:
      - load: moody
      - {ready: moody, expect: false}
      - infer: moody
        style: async
        script:
          - python: import asyncio; note("loop of execute", id(asyncio.get_running_loop()))
          - reply: {}
      - {noted: loop of execute, expect: {at_least: 1}, as: loop}
      - {noted: loop of is_ready, expect: {same_as: loop}}

  - id: ready/is-ready/five-second-limit
    title: A check gives up after 5 s, and the next one shares the call that is still running
    covers: [READY-09]
    since: *is_ready
    server: *verbose
    models:
      slow:
        from: actor
        hooks: {is_ready: [signal: called, python: import time; time.sleep(6.5), return: true]}
    steps:
      - load: slow
      - {ready: slow, expect: false, takes: {at_least: 5.0}}
      - {ready: slow, expect: true}
      - logged: Timed out waiting for user-defined is_ready() response
      # A second call would begin only as the first one ends, so the count must come later.
      - unload: slow
      - {noted: called, count: 1, expect: {length: 1}}

  - id: ready/is-ready/stuck-call
    title: A stuck call is neither aborted nor repeated, and later checks time out waiting for it
    covers: [READY-09]
    since: *is_ready
    matrix: [def]
    server: {log_verbose: 1, load: [board], readiness_timeout: 0.25}
    models:
      stuck:
        from: actor
        async_hooks: $def
        hooks: {is_ready: [signal: called, wait: release, signal: finished, return: true]}
    steps:
      - load: stuck
      - {ready: stuck, expect: false}
      - {ready: stuck, expect: false}
      - {logged: Timed out waiting for user-defined is_ready() response, count: 1}
      - {logged: Timed out waiting for in-flight is_ready() response, count: 1}
      - {noted: called, count: 1, expect: {length: 1}}
      - signal: release
      - wait: finished
      - {ready: stuck, expect: true, eventually: true}

  - id: ready/is-ready/beside-execute
    title: is_ready runs off the main thread, so it answers while execute waits or streams
    covers: [READY-10]
    since: *is_ready
    matrix: {decoupled: [false, true]}
    models:
      busy:
        from: actor
        config: "model_transaction_policy { decoupled: $decoupled }"
        hooks:
          is_ready:
            - python: |
                import threading

                note("on main thread", threading.current_thread() is threading.main_thread())
            - {wait: answer, as: answer}
            - return: {ref: answer}
    steps:
      - load: busy
      - stream: busy
        script:
          - send: {outputs: {OUT: [1]}}
          - signal: executing
          - wait: checked
          - send: {final: true}
        as: request
      - wait: executing
      - {signal: answer, value: false}
      - {ready: busy, expect: false}
      - {signal: answer, value: true}
      - {ready: busy, expect: true}
      - {noted: on main thread, count: 2, expect: [false, false]}
      - signal: checked
      - {receive: request, expect: [outputs: {OUT: [1]}]}

  - id: ready/is-ready/many-at-once
    title: Simultaneous checks and inferences all get their own right answer
    covers: [READY-10]
    since: *is_ready
    models:
      willing: {from: actor, hooks: {is_ready: [return: true]}}
      unwilling: {from: actor, hooks: {is_ready: [return: false]}}
    steps:
      - load: [willing, unwilling]
      - parallel:
          - - repeat: 10
              steps:
                - {ready: unwilling, expect: false}
                - {ready: willing, expect: true}
          - - repeat: 10
              steps:
                - {infer: unwilling, script: *answer_one, expect: {outputs: {OUT: [1]}}}
                - {infer: willing, route: bls, script: *answer_one, expect: {outputs: {OUT: [1]}}}
        copies: 4

  - id: ready/is-ready/removed
    title: A model that deletes its is_ready is ready from then on
    covers: [READY-04]
    since: *is_ready
    models:
      fickle:
        from: bare
        files:
          1/model.py: |
            class TritonPythonModel:
                def is_ready(self):
                    del TritonPythonModel.is_ready
                    return False
    steps:
      - load: fickle
      - {ready: fickle, expect: false}
      - {ready: fickle, expect: true}
