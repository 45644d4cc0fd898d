kind: conformance
devices: [cpu, gpu]

axes:
  caller:
    plain: {style: plain, awaited: false}
    thread: {style: thread, awaited: false}
    async: {style: async, awaited: true}
  model: [caller, caller_decoupled]

cases:
  - id: blsc/cancel/reaches-the-callee
    title: cancel() returns None, and the running callee then sees is_cancelled() turn True
    covers: [BLSC-01]
    since: bls-cancel
    timeout: 10
    matrix: [caller, model]
    steps:
      - stream: $model
        style: $caller.style
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              awaited: $caller.awaited
              script:
                - {call: request.is_cancelled, note: callee sees}
                - send: {outputs: {OUT: [1]}}
                - wait: cancelled
                - {call: request.is_cancelled, note: callee sees}
                - {call: sender.is_cancelled, note: callee sees}
                - send: {final: true}
            as: responses
          - {call: responses.cancel, note: cancelled}
          - drain: responses
          - reply: {}
        expect: [{}]
      - {noted: cancelled, expect: null}
      - {noted: callee sees, count: 3, expect: [false, true, true]}

  - id: blsc/cancel/iteration-goes-on
    title: Queued and later responses are still yielded, and the callee's CANCELLED keeps its code
    covers: [BLSC-02]
    since: bls-cancel
    matrix: [caller]
    steps:
      - infer: caller
        style: $caller.style
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              awaited: $caller.awaited
              script:
                - send: {outputs: {OUT: [1]}}
                - send: {outputs: {OUT: [2]}}
                - signal: queued
                - {call: request.is_cancelled, until: true}
                - send: {outputs: {OUT: [3]}}
                - send: {error: {message: stopped on request, code: CANCELLED}, final: true}
            as: responses
          - wait: queued
          - call: responses.cancel
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect:
          - outputs: {OUT: [1]}
          - outputs: {OUT: [2]}
          - outputs: {OUT: [3]}
          - error: {code: CANCELLED, message: stopped on request}

  - id: blsc/cancel/callee-ignores-it
    title: A callee that never looks runs to its end, and no error is made up
    covers: [BLSC-03]
    since: bls-cancel
    matrix: [caller]
    steps:
      - infer: caller
        style: $caller.style
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              awaited: $caller.awaited
              script:
                - send: {outputs: {OUT: [1]}}
                - wait: cancelled
                - send: {outputs: {OUT: [2]}}
                - send: {outputs: {OUT: [3]}, final: true}
            as: responses
          - call: responses.cancel
          - signal: cancelled
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect: [outputs: {OUT: [1]}, outputs: {OUT: [2]}, outputs: {OUT: [3]}]

  - id: blsc/cancel/twice-and-after-the-end
    title: A repeated cancel(), or one on an exhausted iterator, does nothing
    covers: [BLSC-04]
    since: bls-cancel
    matrix: [caller]
    steps:
      - infer: caller
        style: $caller.style
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              awaited: $caller.awaited
              script:
                - send: {outputs: {OUT: [1]}}
                - wait: cancelled twice
                - send: {outputs: {OUT: [2]}, final: true}
            as: responses
          - call: responses.cancel
          - call: responses.cancel
          - signal: cancelled twice
          - {drain: responses, note: responses}
          - call: responses.cancel
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        count: 2
        expect:
          each: [outputs: {OUT: [1]}, outputs: {OUT: [2]}]

  - id: blsc/cancel/callee-has-finished
    title: cancel() after the callee has finished leaves the unread responses as they are
    covers: [BLSC-04]
    since: bls-cancel
    matrix: {callee: [actor, actor_decoupled]}
    steps:
      - infer: caller
        script:
          - bls: {model: $callee, decoupled: true, script: [reply: {outputs: {OUT: [1]}}]}
            as: responses
          # The one instance takes this call only when it has finished the first.
          - bls: {model: $callee, decoupled: true, script: [reply: {}]}
            as: barrier
          - drain: barrier
          - call: responses.cancel
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect: [outputs: {OUT: [1]}]

  - id: blsc/cancel/refused-call
    title: cancel() on a call that the server refused is harmless
    covers: [BLSC-04]
    since: bls-cancel
    server: &own_caller {load: [board, caller]}
    steps:
      - &cancel_a_refused_call
        infer: caller
        script:
          - {bls: {model: nobody, decoupled: true}, as: responses}
          - call: responses.cancel
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect:
          - error: {code: INTERNAL, message: {contains: Error when running inference}}
      # What it leaves behind is the next case's concern.
      - discard: server

  - id: blsc/cancel/refused-call-is-freed
    title: The iterator of a refused call gives back the memory of its cancellation
    covers: [BLSC-07]
    since: bls-cancel
    server: *own_caller
    steps: [*cancel_a_refused_call]

  - id: blsc/cancel/only-that-call
    title: The caller's own request and another call to the same model are not cancelled
    covers: [BLSC-05]
    since: bls-cancel
    steps:
      - infer: caller
        script:
          # The callee answers this one from a thread, and is then free for the next.
          - bls:
              model: actor_decoupled
              decoupled: true
              style: thread
              script:
                - send: {outputs: {OUT: [1]}}
                - wait: cancelled
                - {call: sender.is_cancelled, note: other call}
                - send: {final: true}
            as: other
          - bls:
              model: actor_decoupled
              decoupled: true
              script:
                - send: {outputs: {OUT: [1]}}
                - wait: cancelled
                - {call: sender.is_cancelled, note: cancelled call}
                - send: {final: true}
            as: cancelled
          - call: cancelled.cancel
          - signal: cancelled
          - drain: cancelled
          - drain: other
          - bls:
              model: actor_decoupled
              decoupled: true
              script: [{call: request.is_cancelled, note: later call}, reply: {}]
            as: later
          - drain: later
          - {call: request.is_cancelled, note: own request}
          - reply: {}
      - {noted: cancelled call, expect: true}
      - {noted: other call, expect: false}
      - {noted: later call, expect: false}
      - {noted: own request, expect: false}

  - id: blsc/cancel/only-that-call-of-a-batch
    title: Cancelling one call leaves the other in its batch alone
    covers: [BLSC-05]
    since: bls-cancel
    steps:
      - stream: actor_decoupled_batched
        rows: 1
        style: thread
        script:
          - wait: cancelled
          - {call: request.is_cancelled, note: neighbour}
          - send: {final: true}
        as: neighbour
      - infer: caller
        script:
          - bls:
              model: actor_decoupled_batched
              decoupled: true
              rows: 1
              script:
                - send: {outputs: {OUT: [ref: batch_size]}}
                - {call: request.is_cancelled, until: true}
                - signal: cancelled
                - send: {final: true}
            as: responses
          - call: responses.cancel
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect: [outputs: {OUT: [2]}, outputs: {}]
      - {noted: neighbour, expect: false}
      - {receive: neighbour, expect: []}

  - id: blsc/cancel/after-execute-returned
    title: Once the callee's execute has returned, cancel() is silent and the whole stream arrives
    covers: [BLSC-06]
    since: bls-cancel
    matrix: {callee: [thread, async]}
    steps:
      - infer: caller
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              style: $callee
              script:
                - send: {outputs: {OUT: [1]}}
                - wait: cancelled
                # It must not raise. Triton's False is a defect, so the answer is left open.
                - call: sender.is_cancelled
                - send: {outputs: {OUT: [2]}, final: true}
            as: responses
          # The one instance takes this call only after the first execute has returned.
          - {bls: {model: actor_decoupled, decoupled: true, script: [reply: {}]}, as: barrier}
          - drain: barrier
          - call: responses.cancel
          - signal: cancelled
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect: [outputs: {OUT: [1]}, outputs: {OUT: [2]}]
