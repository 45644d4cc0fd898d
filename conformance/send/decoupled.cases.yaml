kind: conformance
devices: [cpu, gpu]

axes:
  style: [plain, async, thread]
  batching: [alone, batch]
  route: [direct, bls]

cases:
  - id: send/decoupled/as-they-are-sent
    title: Each response reaches the client while the model is still at work
    covers: [SEND-04]
    matrix: [style, batching, route]
    steps:
      - stream: actor_decoupled
        style: $style
        batching: $batching
        route: $route
        script:
          - send: {outputs: {OUT: [1]}}
          - wait: first seen
          - send: {outputs: {OUT: [2]}}
          - send: {outputs: {OUT: [3]}}
          - wait: all seen
          - send: {final: true}
        as: request
      - receive: request
        expect: [outputs: {OUT: [1]}]
        then: more
      - signal: first seen
      - receive: request
        expect: [outputs: {OUT: [2]}, outputs: {OUT: [3]}]
        then: more
      - signal: all seen
      - {receive: request, expect: []}

  - id: send/decoupled/long-stream
    title: A thousand responses arrive in the order in which they were sent
    covers: [SEND-04]
    steps:
      - stream: actor_decoupled
        script:
          - python: |
              def send(**outputs):
                  tensors = [make_tensor(name, values) for name, values in outputs.items()]
                  sender.send(pb_utils.InferenceResponse(tensors))

              for _ in range(250):
                  send(OUT=[1], DATA=ramp(4000))
                  send(OUT=[2], DATA=ramp(40000))
                  send(OUT=[3])
                  send(OUT=[4])
          - send: {final: true}
        as: request
      - repeat: 250
        steps:
          - receive: request
            expect:
              - outputs: {OUT: [1], DATA: {ramp: 4000}}
              - outputs: {OUT: [2], DATA: {ramp: 40000}}
              - outputs: {OUT: [3]}
              - outputs: {OUT: [4]}
            then: more
      - {receive: request, expect: []}

  - id: send/decoupled/final-flag
    title: The final flag ends the stream, with the last response, after it or alone
    covers: [SEND-05]
    matrix:
      - style
      - batching
      - route
      - flag:
          with-last:
            script: [send: {outputs: {OUT: [1]}}, send: {outputs: {OUT: [2]}, final: true}]
            replies: [outputs: {OUT: [1]}, outputs: {OUT: [2]}]
          after-last:
            script: [send: {outputs: {OUT: [1]}}, send: {final: true}]
            replies: [outputs: {OUT: [1]}]
          alone:
            script: [send: {final: true}]
            replies: []
    steps:
      - stream: actor_decoupled
        style: $style
        batching: $batching
        route: $route
        script: $flag.script
        expect: $flag.replies

  - id: send/decoupled/closed
    title: After the final flag every send raises, and the client sees none of it
    covers: [SEND-06]
    matrix: [style, batching, route]
    steps:
      - stream: actor_decoupled
        style: $style
        batching: $batching
        route: $route
        script:
          - send: {outputs: {OUT: [1]}, final: true}
          - {send: {outputs: {OUT: [2]}}, note: refusal}
          - {send: {outputs: {OUT: [3]}, final: true}, note: refusal}
          - {send: {final: true}, note: refusal}
        expect:
          - outputs: {OUT: [1]}
      - noted: refusal
        count: 3
        expect:
          each:
            raised: TritonModelException
            message: Unable to send response. Response sender has been closed.

  - id: send/decoupled/closed-by-a-bare-flag
    title: A final flag without a response closes the sender too
    covers: [SEND-06]
    steps:
      - stream: actor_decoupled
        script:
          - send: {final: true}
          - {send: {outputs: {OUT: [1]}}, note: refusal}
        expect: []
      - noted: refusal
        expect:
          raised: TritonModelException
          message: Unable to send response. Response sender has been closed.

  - id: send/decoupled/interleaved
    title: Open requests on one instance interleave, and a later one can finish first
    covers: [SEND-07]
    matrix: [{style: [async, thread]}, route]
    steps:
      - stream: actor_decoupled
        style: $style
        route: $route
        script:
          - send: {outputs: {OUT: [1]}}
          - wait: overtaken
          - send: {outputs: {OUT: [2]}, final: true}
        as: earlier
      - receive: earlier
        expect: [outputs: {OUT: [1]}]
        then: more
      - stream: actor_decoupled
        script:
          - reply: {outputs: {OUT: [9]}}
        expect: [outputs: {OUT: [9]}]
      - signal: overtaken
      - receive: earlier
        expect: [outputs: {OUT: [2]}]

  - id: send/decoupled/many-threads
    title: Threads that send for different requests at once lose nothing
    covers: [SEND-18]
    steps:
      - parallel:
          - - stream: actor_decoupled
              style: thread
              script:
                - signal: waiting
                - wait: go
                - python: |
                    for index in range(5):
                        sender.send(pb_utils.InferenceResponse(
                            [make_tensor("OUT", [index]), make_tensor("DATA", ramp(100000))]
                        ))
                - send: {final: true}
              expect:
                - outputs: {OUT: [0], DATA: {ramp: 100000}}
                - outputs: {OUT: [1], DATA: {ramp: 100000}}
                - outputs: {OUT: [2], DATA: {ramp: 100000}}
                - outputs: {OUT: [3], DATA: {ramp: 100000}}
                - outputs: {OUT: [4], DATA: {ramp: 100000}}
          - - {wait: waiting, count: 16}
            - signal: go
        copies: 16

  - id: send/decoupled/other-threads-run
    title: send lets the instance's other threads run
    covers: [SEND-18]
    steps:
      - stream: actor_decoupled
        style: thread
        script:
          - python: |
              import sys
              import threading

              array, go, ran = ramp(20000), threading.Event(), threading.Event()
              threading.Thread(target=lambda: go.wait() and ran.set()).start()
              # With so long an interval, only a call that gives the lock up lets that thread run.
              interval = sys.getswitchinterval()
              sys.setswitchinterval(60)
              try:
                  go.set()
                  for _ in range(5000):
                      sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("DATA", array)]))
                      if others_ran := ran.is_set():
                          break
              finally:
                  sys.setswitchinterval(interval)
          - send: {final: true}
          - python: note("others ran", others_ran)
        as: request
      - {noted: others ran, expect: true}
      - {receive: request, expect: [outputs: {DATA: {ramp: 20000}}], then: more}

  - id: send/decoupled/error-in-stream
    title: An error without the final flag reaches the client and leaves the request open
    covers: [SEND-09]
    matrix:
      - style
      - batching
      - route:
          direct: {name: direct, since: null}
          bls: {name: bls, since: bls-stream-error}
    since: $route.since
    steps:
      - stream: actor_decoupled
        style: $style
        batching: $batching
        route: $route.name
        script:
          - send: {outputs: {OUT: [1]}}
          - send: {error: {message: one went wrong}}
          - send: {outputs: {OUT: [2]}, final: true}
        expect:
          - outputs: {OUT: [1]}
          - error: {message: one went wrong}
          - outputs: {OUT: [2]}

  - id: send/decoupled/dropped-sender
    title: A sender dropped without the final flag completes nothing, and the instance serves on
    covers: [SEND-20]
    matrix: {model: [actor, actor_decoupled]}
    # Triton would wait for the dropped request at shutdown, so this server is discarded.
    server: {load: [board, $model]}
    steps:
      - stream: $model
        script:
          - signal: dropped
        as: forgotten
      - wait: dropped
      - stream: $model
        script:
          - reply: {outputs: {OUT: [1]}}
        expect: [outputs: {OUT: [1]}]
      - {receive: forgotten, expect: [], then: silence}
      - ready: $model
      - discard: server
