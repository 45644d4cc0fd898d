kind: conformance

shared:
  more: &more {triton_final_response: false}
  last: &last {triton_final_response: true}

cases:
  - id: send/wire/final-parameter
    title: Only the response that was sent with the final flag says that it is the last
    covers: [SEND-19]
    steps:
      - open: line
      - write: actor_decoupled
        to: line
        script:
          - send: {outputs: {OUT: [1]}}
          - send: {outputs: {OUT: [2]}, final: true}
      - close: line
      - receive: line
        expect:
          - {outputs: {OUT: [1]}, parameters: *more}
          - {outputs: {OUT: [2]}, parameters: *last}

  - id: send/wire/bare-final-flag
    title: A bare final flag is shown only on request, but a response without tensors always is
    covers: [SEND-19]
    matrix:
      flag:
        hidden: {asked: false, shown: [&empty {output_names: [], parameters: *more}]}
        shown: {asked: true, shown: [*empty, {output_names: [], parameters: *last, id: mine}]}
    steps:
      - open: line
      - write: actor_decoupled
        to: line
        request_id: mine
        parameters: {triton_enable_empty_final_response: $flag.asked}
        script:
          - send: {outputs: {}}
          - send: {final: true}
      - close: line
      - {receive: line, expect: $flag.shown}

  - id: send/wire/not-decoupled
    title: The one response of a model that is not decoupled is the last, and nothing follows it
    covers: [SEND-19]
    steps:
      - open: line
      - write: actor
        to: line
        parameters: {triton_enable_empty_final_response: true}
        script: [reply: {outputs: {OUT: [1]}}]
      - close: line
      - {receive: line, expect: [{outputs: {OUT: [1]}, parameters: *last}]}
