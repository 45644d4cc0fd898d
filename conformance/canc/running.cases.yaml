kind: conformance
devices: [cpu, gpu]

axes:
  call:
    unary: {verb: infer, model: actor, has_sender: plain-sender}
    stream: {verb: stream, model: actor, has_sender: plain-sender}
    decoupled: {verb: stream, model: actor_decoupled, has_sender: null}

shared:
  until_cancelled: &until_cancelled {call: request.is_cancelled, until: true}
  cancelled: &cancelled [{error: {code: CANCELLED}}]

cases:
  - id: canc/running/is-cancelled
    title: is_cancelled() turns True during execute, and stays so
    covers: [CANC-01]
    since: $call.since
    timeout: 10
    matrix:
      call:
        unary: {verb: infer, model: actor, style: plain, since: null}
        stream: {verb: stream, model: actor, style: plain, since: null}
        decoupled: {verb: stream, model: actor_decoupled, style: plain, since: null}
        async: {verb: infer, model: actor, style: async, since: null}
        async-decoupled: {verb: stream, model: actor_decoupled, style: async, since: async-decoupled}
    steps:
      - $call.verb: $call.model
        style: $call.style
        script:
          - {call: request.is_cancelled, note: request}
          - *until_cancelled
          - {call: request.is_cancelled, note: request}
          - {call: request.is_cancelled, note: request}
          - reply: {}
        as: call
      - wait: request
      - cancel: call
      - {noted: request, count: 3, expect: [false, true, true]}

  - id: canc/running/sender-agrees
    title: During execute, the sender says what its request says
    covers: [CANC-02]
    since: $call.has_sender
    matrix: [call]
    steps:
      - $call.verb: $call.model
        script:
          - {call: sender.is_cancelled, note: sender}
          - *until_cancelled
          - {call: sender.is_cancelled, note: sender}
          - reply: {}
        as: call
      - wait: sender
      - cancel: call
      - {noted: sender, count: 2, expect: [false, true]}

  - id: canc/running/after-execute
    title: A thread learns of it from the sender after execute has returned
    covers: [CANC-02]
    since: $call.has_sender
    matrix: [call]
    steps:
      - $call.verb: $call.model
        style: thread
        script:
          - wait: released
          - {call: sender.is_cancelled, note: sender}
          - {call: sender.is_cancelled, until: true, note: sender}
          - {call: request.is_cancelled, note: request}
          - {reply: {}, note: answered}
        as: call
      # The one instance has left the first execute by the time that it answers this.
      - {$call.verb: $call.model, script: [reply: {}], as: next}
      - {receive: next, expect: [{}]}
      - signal: released
      - wait: sender
      - cancel: call
      - {noted: sender, count: 2, expect: [false, true]}
      - {noted: request, expect: true}
      - {noted: answered, expect: null}

  - id: canc/running/cooperative
    title: The model runs to its end, the client sees CANCELLED whatever it answers, and service goes on
    covers: [CANC-03]
    matrix:
      verb: [infer, stream]
      answer:
        response: {reply: {outputs: {OUT: [1]}}}
        error: {reply: {error: {message: gave up, code: UNAVAILABLE}}}
        exception: {raise: gave up}
    steps:
      - $verb: actor
        script: [signal: running, *until_cancelled, signal: went on, $answer]
        as: call
      - wait: running
      - cancel: call
      - wait: went on
      - {receive: call, expect: *cancelled}
      - infer: actor
        script: [{call: request.is_cancelled, note: next}, reply: {outputs: {OUT: [2]}}]
        expect: {outputs: {OUT: [2]}}
      - {noted: next, expect: false}

  - id: canc/running/later-sends
    title: After a stream is cancelled, sends go nowhere and do not raise
    covers: [CANC-04]
    steps:
      - stream: actor_decoupled
        style: thread
        script:
          - send: {outputs: {OUT: [1]}}
          - {call: sender.is_cancelled, until: true}
          - {send: {outputs: {OUT: [2]}}, note: sent}
          - {send: {error: {message: too late}}, note: sent}
          - {send: {final: true}, note: sent}
        as: call
      - {receive: call, expect: [outputs: {OUT: [1]}], then: more}
      - cancel: call
      - {noted: sent, count: 3, expect: [null, null, null]}
      - {receive: call, expect: *cancelled}

  - id: canc/running/final-flag-releases
    title: A cancelled request keeps its model loaded until its final flag
    covers: [CANC-04]
    models:
      m:
        from: actor
        config: "model_transaction_policy {decoupled: true}"
        hooks: {finalize: [{value: finalized, note: event}]}
    steps:
      - load: m
      - stream: m
        style: thread
        script:
          - signal: running
          - {call: sender.is_cancelled, until: true, note: seen}
          - wait: unloading
          - {value: final flag, note: event}
          - send: {final: true}
        as: call
      - wait: running
      - cancel: call
      - wait: seen
      - parallel:
          - [unload: m]
          - - {index: m, eventually: true, expect: [{has: {state: UNLOADING}}]}
            - signal: unloading
      - {noted: event, count: 2, expect: [final flag, finalized]}

  - id: canc/running/others-unaffected
    title: Neither the rest of its batch nor another client's request is cancelled with a request
    covers: [CANC-05]
    matrix:
      call:
        unary: {verb: infer, model: actor_batched}
        decoupled: {verb: stream, model: actor_decoupled_batched}
    steps:
      - infer: actor
        script: [signal: running, wait: seen, {call: request.is_cancelled, note: others}, reply: {}]
        as: stranger
      - $call.verb: $call.model
        rows: 1
        script: [signal: running, *until_cancelled, signal: seen, reply: {}]
        as: victim
      - $call.verb: $call.model
        rows: 1
        script: [{call: request.is_cancelled, note: others}, reply: {outputs: {OUT: [{ref: batch_size}]}}]
        as: neighbour
      - {wait: running, count: 2}
      - cancel: victim
      - {receive: neighbour, expect: [outputs: {OUT: [2]}]}
      - {receive: stranger, expect: [{}]}
      - {noted: others, count: 2, expect: [false, false]}

  - id: canc/running/after-the-final-flag
    title: A finished request can still be asked, and is not cancelled when a later one is
    covers: [CANC-13]
    server: {load: [board, actor_decoupled]}
    steps:
      - stream: actor_decoupled
        script: [{value: {ref: sender}, keep: earlier}, reply: {}]
        expect: [{}]
      - stream: actor_decoupled
        script:
          - signal: running
          - *until_cancelled
          - {call: earlier.is_cancelled, note: earlier}
          - drop: earlier
          - reply: {}
        as: later
      - wait: running
      - cancel: later
      - {noted: earlier, expect: false}
      - discard: server

  - id: canc/running/not-passed-to-bls
    title: A callee is not cancelled with the request that called it
    covers: [CANC-10]
    matrix:
      call:
        unary: {verb: infer, caller: caller, callee: actor, decoupled: false, finish: drop}
        decoupled:
          {verb: stream, caller: caller_decoupled, callee: actor_decoupled, decoupled: true, finish: drain}
    steps:
      - $call.verb: $call.caller
        script:
          - together:
              - [*until_cancelled, signal: caller saw it]
              - - bls:
                    model: $call.callee
                    decoupled: $call.decoupled
                    script:
                      - signal: running
                      - wait: caller saw it
                      - {call: request.is_cancelled, note: callee}
                      - reply: {}
                  as: result
                - $call.finish: result
          - reply: {}
          - signal: done
        as: call
      - wait: running
      - cancel: call
      - {noted: callee, expect: false}
      - wait: done
