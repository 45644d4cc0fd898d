kind: conformance
devices: [cpu, gpu]

axes:
  style: [plain, async, thread]
  batching: [alone, batch]
  route: [direct, bls]

cases:
  - id: send/non-decoupled/answers-by-sender
    title: A response sent with the final flag is an ordinary answer
    covers: [SEND-12]
    since: plain-sender
    matrix: [style, batching, route]
    steps:
      - infer: actor
        style: $style
        batching: $batching
        route: $route
        script:
          - send: {outputs: {OUT: [1]}, final: true}
        expect:
          outputs: {OUT: [1]}

  - id: send/non-decoupled/separate-flag
    title: The final flag may follow the response in a call of its own
    covers: [SEND-12]
    since: plain-sender
    matrix: [style, batching]
    steps:
      - infer: actor
        style: $style
        batching: $batching
        script:
          - send: {outputs: {OUT: [1]}}
          - send: {final: true}
        expect:
          outputs: {OUT: [1]}

  - id: send/non-decoupled/held-until-the-flag
    title: A client gets the response only with the final flag, on a stream too
    covers: [SEND-12]
    since: plain-sender
    matrix: {call: [infer, stream]}
    steps:
      - $call: actor
        script:
          - send: {outputs: {OUT: [1]}}
          - signal: sent
          - wait: nothing seen
          - send: {final: true}
        as: request
      - wait: sent
      - {receive: request, expect: [], then: silence}
      - signal: nothing seen
      - {receive: request, expect: [outputs: {OUT: [1]}]}

  - id: send/non-decoupled/separate-flag-through-bls
    title: A BLS caller sees an ordinary response too, and the server survives the flag
    covers: [SEND-24]
    since: plain-sender
    matrix: {style: [plain, thread]}
    # A use after free does not always crash at once, so no other case may use this server.
    server: {load: [board, actor, caller]}
    steps:
      - infer: actor
        style: $style
        route: bls
        script:
          - send: {outputs: {OUT: [1]}}
          - wait: answer seen
          - {send: {final: true}, note: flag}
        expect:
          outputs: {OUT: [1]}
      - signal: answer seen
      - {noted: flag, expect: null}
      - discard: server

  - id: send/non-decoupled/overtaken
    title: The instance takes new requests while an earlier one waits for its sender
    covers: [SEND-07, SEND-12]
    since: plain-sender
    matrix: [route]
    steps:
      - infer: actor
        style: thread
        route: $route
        script:
          - signal: started
          - wait: overtaken
          - send: {outputs: {OUT: [1]}, final: true}
        as: earlier
      - wait: started
      - infer: actor
        script:
          - reply: {outputs: {OUT: [2]}}
        expect:
          outputs: {OUT: [2]}
      - signal: overtaken
      - receive: earlier
        expect:
          outputs: {OUT: [1]}

  - id: send/non-decoupled/mixed-batch
    title: One batch answers some requests by return value and others by sender
    covers: [SEND-13]
    since: plain-sender
    matrix:
      sender:
        before-return: {style: plain, first: {signal: sending}}
        after-return: {style: thread, first: {wait: returned one seen}}
    steps:
      - infer: actor_batched
        rows: 1
        style: $sender.style
        script:
          - $sender.first
          - send: {outputs: {OUT: [1]}, final: true}
        as: sent
      - infer: actor_batched
        rows: 1
        script:
          - reply: {outputs: {OUT: [2], EXTRA: [ref: batch_size]}}
        expect:
          outputs: {OUT: [2], EXTRA: [2]}
      - signal: returned one seen
      - receive: sent
        expect:
          outputs: {OUT: [1]}

  - id: send/non-decoupled/second-response
    title: A second response raises, and that message wins over the closed sender's
    covers: [SEND-14]
    since: plain-sender
    matrix: [style, batching]
    steps:
      - infer: actor
        style: $style
        batching: $batching
        script:
          - send: {outputs: {OUT: [1]}}
          - {send: {outputs: {OUT: [2]}}, note: second response}
          - send: {final: true}
          - {send: {outputs: {OUT: [3]}, final: true}, note: second response}
          - {send: {final: true}, note: second flag}
        expect:
          outputs: {OUT: [1]}
      - noted: second response
        count: 2
        expect:
          each:
            raised: TritonModelException
            message: Unable to send response. Non-decoupled model cannot send more than one response.
      - noted: second flag
        expect:
          raised: TritonModelException
          message: Unable to send response. Response sender has been closed.

  - id: send/non-decoupled/flag-before-response
    title: A bare final flag before any response raises, and leaves the sender open
    covers: [SEND-15]
    since: plain-sender
    matrix: [style, batching, route]
    steps:
      - infer: actor
        style: $style
        batching: $batching
        route: $route
        script:
          - {send: {final: true}, note: early flag}
          - send: {outputs: {OUT: [1]}, final: true}
        expect:
          outputs: {OUT: [1]}
      - noted: early flag
        expect:
          raised: TritonModelException
          message: >-
            Unable to send response. Non-decoupled model cannot send complete final before sending
            a response.

  - id: send/non-decoupled/sends-then-returns
    title: A response returned after one was sent is refused, and the refusal is logged
    covers: [SEND-16]
    since: plain-sender
    matrix: [{style: [plain, async]}]
    steps:
      - stream: actor
        style: $style
        script:
          - send: {outputs: {OUT: [1]}, final: true}
          - reply: {outputs: {OUT: [2]}}
        expect:
          - outputs: {OUT: [1]}
      - logged: Non-decoupled model cannot send more than one response.

  - id: send/non-decoupled/returns-then-sends
    title: A returned response is the one response and the final flag, so later sends raise
    covers: [SEND-16]
    since: plain-sender
    matrix: [{style: [plain, async]}, batching]
    steps:
      - stream: actor
        style: $style
        batching: $batching
        script:
          - background:
              - wait: answer seen
              - {send: {outputs: {OUT: [2]}}, note: late}
              - {send: {final: true}, note: late}
          - reply: {outputs: {OUT: [1]}}
        expect:
          - outputs: {OUT: [1]}
      - signal: answer seen
      - noted: late
        count: 2
        expect:
          - {raised: TritonModelException, message: {contains: cannot send more than one response}}
          - {raised: TritonModelException, message: {contains: Response sender has been closed}}
