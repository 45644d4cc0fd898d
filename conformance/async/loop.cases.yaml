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
          - {call: tools.running_loop, note: loop}
          - {call: tools.on_main_thread, note: main}
          - {call: tools.on_daemon_thread, note: daemon}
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
      - {infer: fresh, script: &count [{call: tools.running_threads, note: threads}, reply: {}]}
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
          - {call: tools.new_event, as: event}
          - call: tools.call_in_task
            args: [ref: event, ref: pb_utils.Logger.log_info, the task has run]
          - background: [wait: request is over, call: event.set]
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
          - {call: tools.new_event, as: event}
          - background: [wait: unblock, call: event.set]
          - send: {outputs: {OUT: [0]}}
          - {call: event.wait, args: [30]}
          - reply: {outputs: {OUT: [1]}}
        as: blocker
      - {receive: blocker, expect: [outputs: {OUT: [0]}], then: more}
      - {stream: actor_decoupled, style: async, script: [reply: {outputs: {OUT: [2]}}], as: stalled}
      - {receive: stalled, expect: [], then: silence}
      - signal: unblock
      - {receive: blocker, expect: [outputs: {OUT: [1]}]}
      - {receive: stalled, expect: [outputs: {OUT: [2]}]}
