kind: conformance
devices: [cpu, gpu]

cases:
  - id: send/failures/decoupled-returns-a-value
    title: A decoupled execute that returns anything but None fails its open requests
    covers: [SEND-08]
    matrix:
      value: {empty-list: [], list-of-none: [null], zero: 0, list-of-response: [ref: response]}
    steps:
      - stream: actor_decoupled
        script:
          - {response: {outputs: {OUT: [1]}}, as: response}
          - return: $value
        expect:
          - error:
              contains: >-
                Python model 'actor_decoupled_0' is using the decoupled mode and the execute
                function must return None.

  - id: send/failures/decoupled-returns-a-value-code
    title: That failure has the code INTERNAL
    covers: [SEND-08]
    steps:
      - infer: caller
        script:
          - {bls: {model: actor_decoupled, decoupled: true, script: [return: []]}, as: responses}
          - {drain: responses, note: responses}
          - reply: {}
      - noted: responses
        expect:
          - error: {code: INTERNAL, message: {contains: must return None}}

  - id: send/failures/error-after-responses
    title: When execute raises, an open request gets one final error after what was sent
    covers: [SEND-10]
    steps:
      - &raises_after_two
        stream: actor_decoupled
        script:
          - send: {outputs: {OUT: [1]}}
          - send: {outputs: {OUT: [2]}}
          - raise: out of ideas
        expect:
          - outputs: {OUT: [1]}
          - outputs: {OUT: [2]}
          - error: {contains: "ValueError: out of ideas"}
      - ready: actor_decoupled

  - id: send/failures/beside-a-finished-request
    title: The same holds in a batch whose other request has had its final flag
    covers: [SEND-10]
    server: &batching {load: [board, actor_decoupled_batched], exit_timeout: 4}
    steps:
      - {<<: *raises_after_two, batching: batch}
      - ready: actor_decoupled_batched
      # Whether it could shut down is the next case's question.
      - discard: server

  - id: send/failures/shutdown-after-a-partly-finished-batch
    title: Shutdown is clean after such a batch
    covers: [SEND-25]
    server: *batching
    steps:
      - {<<: *raises_after_two, batching: batch}
      - {stop: server, expect: {status: 0, regions: [], processes: 0}}

  - id: send/failures/unload-after-send-and-raise
    title: A model whose execute has sent a tensor and then raised can be unloaded
    covers: [SEND-29]
    server: {}
    timeout: 12
    models: {raiser: {from: raises_after_send}}
    steps:
      - load: raiser
      - repeat: 50
        steps:
          - stream: raiser
            expect: [output_names: [OUT], error: {contains: "ValueError: out of ideas"}]
      - unload: raiser

  - id: send/failures/whole-batch
    title: Every open request of the batch gets the error
    covers: [SEND-10]
    matrix:
      model:
        plain: {name: actor_batched, style: plain}
        async: {name: actor_batched, style: async}
        decoupled: {name: actor_decoupled_batched, style: plain}
    steps:
      - {stream: $model.name, rows: 1, script: [], as: innocent}
      - stream: $model.name
        style: $model.style
        rows: 1
        script: [raise: out of ideas]
        expect:
          - error: {contains: "ValueError: out of ideas"}
      - receive: innocent
        expect:
          - error: {contains: "ValueError: out of ideas"}
      - ready: $model.name

  - id: send/failures/already-final
    title: A request that had its final flag before execute raised gets nothing more
    covers: [SEND-10]
    steps:
      - stream: actor_decoupled
        script:
          - send: {outputs: {OUT: [1]}, final: true}
          - raise: too late to matter
        expect:
          - outputs: {OUT: [1]}
      - logged: "ValueError: too late to matter"
      - ready: actor_decoupled
      - stream: actor_decoupled
        script:
          - reply: {outputs: {OUT: [2]}}
        expect:
          - outputs: {OUT: [2]}

  - id: send/failures/already-final-non-decoupled
    title: The same holds for a model that is not decoupled, and the server survives
    covers: [SEND-23]
    since: plain-sender
    # A double free does not always crash at once, so no other case may use this server.
    server: {load: [board, actor]}
    steps:
      - stream: actor
        script:
          - send: {outputs: {OUT: [1]}, final: true}
          - raise: too late to matter
        expect:
          - outputs: {OUT: [1]}
      - logged: "ValueError: too late to matter"
      - ready: actor
      - stream: actor
        script:
          - reply: {outputs: {OUT: [2]}}
        expect:
          - outputs: {OUT: [2]}
      - discard: server

  - id: send/failures/after-a-response-without-its-flag
    title: A model that is not decoupled then has two replies, of which no client gets both
    covers: [SEND-10]
    since: plain-sender
    steps:
      - infer: actor
        script: &responds_then_raises [send: {outputs: {OUT: [1]}}, raise: out of ideas]
        expect:
          error: {code: INTERNAL, contains: "expected a single response, got 2"}
      - stream: actor
        script: *responds_then_raises
        expect:
          - outputs: {OUT: [1]}

  - id: send/failures/ends-a-stream-that-stops-on-errors
    title: A stream that stops on errors gets only the error, which then has its code
    covers: [SEND-10, RESP-16]
    since: grpc-error-header
    server: {load: [board, actor]}
    matrix:
      script: {raises: [raise: out of ideas], responds-first: *responds_then_raises}
    steps:
      - stream: actor
        stop_on_error: true
        script: $script
        expect:
          - error: {code: INTERNAL, contains: "ValueError: out of ideas"}
      - discard: server

  - id: send/failures/senders-are-closed
    title: After a failed execute, a background thread's send raises and delivers nothing
    covers: [SEND-11]
    matrix:
      model: [actor, actor_decoupled]
      failure: {raises: {raise: out of ideas}, returns-a-number: {return: 7}}
    steps:
      - stream: $model
        script:
          - background:
              - wait: failure seen
              - {send: {outputs: {OUT: [1]}, final: true}, note: late send}
          - $failure
        expect:
          - error: {contains: Failed to process the request(s)}
      - signal: failure seen
      - noted: late send
        expect:
          raised: TritonModelException
          message: Unable to send response. Response sender has been closed.
