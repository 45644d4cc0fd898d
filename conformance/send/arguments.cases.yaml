kind: conformance
devices: [cpu, gpu]

axes:
  model: [actor, actor_decoupled]
  style: [plain, async, thread]
  batching: [alone, batch]
  route: [direct, bls]

cases:
  - id: send/arguments/one-sender
    title: Every call to get_response_sender gives the same sender
    covers: [SEND-01]
    matrix: [model, style, batching]
    steps:
      - stream: $model
        style: $style
        batching: $batching
        script:
          - python: |
              first, second = request.get_response_sender(), request.get_response_sender()
              final = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL
              first.send(pb_utils.InferenceResponse([make_tensor("OUT", [1])]), flags=final)
              with note_exception("again"):
                  second.send(None, flags=final)
        expect:
          - outputs: {OUT: [1]}
      - noted: again
        expect:
          raised: TritonModelException
          message: Unable to send response. Response sender has been closed.

  - id: send/arguments/signature
    title: send takes response and flags by name or position, and the final flag is 1
    covers: [SEND-01]
    steps:
      - stream: actor_decoupled
        script:
          - python: |
              note("final", pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
              one = pb_utils.InferenceResponse([make_tensor("OUT", [1])])
              note("returned", sender.send(one))
              sender.send(one, 0)
              sender.send(response=one)
              sender.send(flags=1)
        expect:
          - outputs: {OUT: [1]}
          - outputs: {OUT: [1]}
          - outputs: {OUT: [1]}
      - {noted: final, expect: 1}
      - {noted: returned, expect: null}

  - id: send/arguments/wrong-types
    title: Arguments of another type raise TypeError and send nothing
    covers: [SEND-01]
    matrix:
      args:
        list-as-response: [[]]
        flag-as-response: [1]
        negative-flags: [null, -1]
        float-flags: [null, 1.0]
        none-flags: [null, null]
    steps:
      - stream: actor_decoupled
        script:
          - {call: sender.send, args: $args, note: send}
          - reply: {outputs: {OUT: [1]}}
        expect:
          - outputs: {OUT: [1]}
      - noted: send
        expect: {raised: TypeError, message: {contains: incompatible function arguments}}

  - id: send/arguments/flags-like-integers
    title: A bool or a NumPy integer serves as flags
    covers: [SEND-01]
    steps:
      - stream: actor_decoupled
        script:
          - {value: {dtype: UINT32, data: [0]}, as: numbers}
          - send: {outputs: {OUT: [1]}, flags: false}
          - send: {outputs: {OUT: [2]}, flags: {ref: numbers.0}}
          - send: {outputs: {OUT: [3]}, flags: true}
        expect: [outputs: {OUT: [1]}, outputs: {OUT: [2]}, outputs: {OUT: [3]}]

  - id: send/arguments/unsupported-flags
    title: Flags other than 0 and 1 raise, and leave the sender as it was
    covers: [SEND-02]
    matrix: [model, style, {flags: [2, 3]}]
    steps:
      - stream: $model
        style: $style
        script:
          - {send: {outputs: {OUT: [1]}, flags: $flags}, note: refusal}
          - {send: {flags: $flags}, note: refusal}
          - send: {outputs: {OUT: [2]}, final: true}
          # On a closed sender too, since this check comes first.
          - {send: {outputs: {OUT: [3]}, flags: $flags}, note: refusal}
        expect:
          - outputs: {OUT: [2]}
      - noted: refusal
        count: 3
        expect:
          each:
            raised: TritonModelException
            message: Unable to send response. Unsupported flag provided.

  - id: send/arguments/nothing-to-send
    title: No response and no flag raises, whether the sender is open or closed
    covers: [SEND-03]
    matrix: [model, style]
    steps:
      - stream: $model
        style: $style
        script:
          - {call: sender.send, note: refusal}
          - send: {outputs: {OUT: [1]}, final: true}
          - {call: sender.send, note: refusal}
        expect:
          - outputs: {OUT: [1]}
      - noted: refusal
        count: 2
        expect:
          each:
            raised: TritonModelException
            message: Inference Response object must be provided when the response flags is set to zero.

  - id: send/arguments/prunes-in-place
    title: send drops unrequested and undeclared tensors, from the response object too
    covers: [SEND-17]
    matrix: [model, style, route]
    steps:
      - stream: $model
        style: $style
        route: $route
        outputs: [OUT]
        script:
          - {response: {outputs: {EXTRA: [1], OUT: [2], UNDECLARED: [3]}}, as: response, note: object}
          - send: {response: {ref: response}, final: true}
          - {value: {ref: response}, note: object}
        expect:
          - {outputs: {OUT: [2]}, output_names: [OUT]}
      - noted: object
        count: 2
        expect:
          - outputs: {EXTRA: [1], OUT: [2], UNDECLARED: [3]}
          - outputs: {OUT: [2]}

  - id: send/arguments/copies-before-returning
    title: The source array can be overwritten as soon as send returns
    covers: [SEND-18]
    matrix: [style, route, {size: [8, 300000]}]
    timeout: 10
    steps:
      - stream: actor_decoupled
        style: $style
        route: $route
        script:
          - python: array = ramp($size)
          - send: {outputs: {DATA: {ref: array}}}
          - python: array.fill(255)
          - send: {final: true}
          - signal: overwritten
        as: request
      - wait: overwritten
      - receive: request
        expect:
          - outputs: {DATA: {ramp: $size}}

  - id: send/arguments/own-request
    title: The sender of a request that the model built cannot send
    covers: [SEND-21]
    matrix: [model]
    steps:
      - stream: $model
        script:
          - python: |
              own = pb_utils.InferenceRequest(model_name="add_sub", inputs=[], requested_output_names=[])
              own_sender = own.get_response_sender()
              with note_exception("refusal"):
                  own_sender.send(pb_utils.InferenceResponse([make_tensor("OUT", [1])]), flags=0)
              with note_exception("refusal"):
                  own_sender.send(None, flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
          - reply: {outputs: {OUT: [2]}}
        expect:
          - outputs: {OUT: [2]}
      - noted: refusal
        count: 2
        expect:
          each:
            raised: TritonModelException
            message: >-
              Unable to send response. Response sender has no reference to the decoupled state of
              the model.

  - id: send/arguments/server-refuses
    title: send raises with the server's message, or a general one when there is none
    covers: [SEND-22]
    matrix:
      - style
      - send: {response: {outputs: {OUT: [1]}}, bare-flag: {final: true}}
      - server_says:
          message: {given: out of buffers, raised: out of buffers}
          nothing: {given: "", raised: An error occurred while sending a response.}
    steps:
      - {refuse_send: actor_decoupled_0, message: $server_says.given}
      - stream: actor_decoupled
        style: $style
        script:
          - {send: $send, note: send}
        as: refused
      - noted: send
        expect: {raised: TritonModelException, message: $server_says.raised}
      - stream: actor_decoupled
        script:
          - reply: {outputs: {OUT: [2]}}
        expect:
          - outputs: {OUT: [2]}
      - cancel: refused
