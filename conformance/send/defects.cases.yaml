kind: conformance

cases:
  - id: send/defects/error-then-flag
    title: A unary client gets an error whose final flag followed in a call of its own
    covers: [SEND-26]
    since: plain-sender
    steps:
      - infer: actor
        script:
          - send: {error: {message: no such thing, code: NOT_FOUND}}
          - send: {final: true}
        expect:
          error: {code: NOT_FOUND, message: no such thing}

  - id: send/defects/threads-share-a-request
    title: Threads that send for one request at once lose nothing
    covers: [SEND-27]
    server: {load: [board, actor_decoupled]}
    steps:
      - repeat: 100
        steps:
          - stream: actor_decoupled
            script:
              - together: [&one [send: {outputs: {OUT: [1]}}], *one, *one]
              - send: {final: true}
            expect: [outputs: {OUT: [1]}, outputs: {OUT: [1]}, outputs: {OUT: [1]}]
      - discard: server

  - id: send/defects/separate-flag-after-a-cancellation
    title: The server survives a response and then its flag for a unary call that was cancelled
    covers: [SEND-28]
    since: plain-sender
    server: {load: [board, actor]}
    steps:
      - infer: actor
        script:
          - signal: running
          - {call: request.is_cancelled, until: true}
          - send: {outputs: {OUT: [1]}}
          - signal: sent
          - wait: go on
          - {send: {final: true}, note: flag}
        as: call
      - wait: running
      - cancel: call
      - wait: sent
      - signal: go on
      - {noted: flag, expect: null}
      - {infer: actor, script: [reply: {}]}
      - discard: server
