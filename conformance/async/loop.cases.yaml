kind: conformance

axes:
  model: [actor, actor_decoupled]

cases:
  - id: async/loop/one-per-instance
    title: Coroutines of every request run on one loop, in a daemon thread that is not the main one
    covers: [ASYNC-06]
    matrix: [model]
    steps:
      - stream: $model
        style: async
        script: &look
          - python: |
              import asyncio
              import threading

              note("loop", id(asyncio.get_running_loop()))
              note("main", threading.current_thread() is threading.main_thread())
              note("daemon", threading.current_thread().daemon)
          - reply: {}
        expect: [{}]
      - {noted: loop, expect: {at_least: 1}, as: first loop}
      - {stream: $model, style: async, script: *look, expect: [{}]}
      - {noted: loop, count: 2, expect: {each: {same_as: first loop}}}
      - {noted: main, count: 2, expect: [false, false]}
      - {noted: daemon, count: 2, expect: [true, true]}

  - id: async/loop/created-on-first-use
    title: The loop's thread does not exist until execute has returned a coroutine
    covers: [ASYNC-06]
    since: one-execute-path
    models: {fresh: {from: actor}}
    steps:
      - load: fresh
      - infer: fresh
        script: &count
          - python: |
              import threading

              note("threads", threading.active_count())
          - reply: {}
      - {infer: fresh, style: async, script: *count}
      - {infer: fresh, script: *count}
      - {noted: threads, count: 3, expect: [1, 2, 2]}

  - id: async/loop/tasks-outlive-their-request
    title: A task goes on after its request has completed, while no other is being served
    covers: [ASYNC-06]
    matrix: [model]
    steps:
      - stream: $model
        style: async
        script:
          - python: |
              import asyncio
              import threading

              event = threading.Event()

              async def log_later():
                  while not event.is_set():
                      await asyncio.sleep(0.002)
                  pb_utils.Logger.log_info("the task has run")

              # The loop refers to a task only weakly.
              self.task = asyncio.create_task(log_later())
          - background: [wait: request is over, python: event.set()]
          - reply: {}
        expect: [{}]
      - {logged: the task has run, count: 0}
      - signal: request is over
      - logged: the task has run

  - id: async/loop/blocking-stalls-the-others
    title: A blocking call in one coroutine holds up the other requests of its instance
    covers: [ASYNC-06]
    since: async-decoupled
    steps:
      - stream: actor_decoupled
        style: async
        script:
          - python: |
              import threading

              event = threading.Event()
          - background: [wait: unblock, python: event.set()]
          - send: {outputs: {OUT: [0]}}
          - python: event.wait(30)
          - reply: {outputs: {OUT: [1]}}
        as: blocker
      - {receive: blocker, expect: [outputs: {OUT: [0]}], then: more}
      - {stream: actor_decoupled, style: async, script: [reply: {outputs: {OUT: [2]}}], as: stalled}
      - {receive: stalled, expect: [], then: silence}
      - signal: unblock
      - {receive: blocker, expect: [outputs: {OUT: [1]}]}
      - {receive: stalled, expect: [outputs: {OUT: [2]}]}
