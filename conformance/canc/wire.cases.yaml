kind: conformance

cases:
  - id: canc/wire/whole-stream
    title: Cancelling a stream cancels each of its unfinished requests, under one status
    covers: [CANC-12]
    timeout: 10
    steps:
      - open: line
      - {write: count, to: line, inputs: {N: [1]}}
      - {receive: line, expect: [outputs: {OUT: [0]}], then: more}
      - repeat: 3
        steps:
          - write: actor_decoupled
            to: line
            style: thread
            script:
              - signal: running
              - {call: sender.is_cancelled, until: true, note: cancelled}
              - send: {final: true}
      - {wait: running, count: 3}
      - cancel: line
      - {receive: line, expect: [error: {code: CANCELLED}]}
      - {noted: cancelled, count: 3, expect: [true, true, true]}
