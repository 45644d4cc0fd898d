kind: conformance
devices: [cpu, gpu]

shared:
  # For a case that leaves something in the caller's region on Triton, or may hang it there.
  - &alone {load: [board, caller, actor_decoupled]}

cases:
  - id: bls/iterator/as-they-arrive
    title: exec() waits for the first response, and the iterator yields each one as it comes
    covers: [BLS-15]
    matrix: {model: [caller, caller_decoupled]}
    steps:
      - stream: $model
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              script:
                - signal: called
                - wait: send the first
                - {value: first is sent, note: events}
                - send: {outputs: {OUT: [1]}}
                - wait: first
                - send: {outputs: {OUT: [2]}}
                - send: {outputs: {OUT: [3]}, final: true}
            as: responses
          - {value: exec returned, note: events}
          - {next: responses, note: first}
          - {drain: responses, note: rest}
          - reply: {}
        as: outer
      - wait: called
      - {receive: outer, expect: [], then: silence}
      - signal: send the first
      - {receive: outer, expect: [{}]}
      - {noted: events, count: 2, expect: [first is sent, exec returned]}
      - {noted: first, expect: {outputs: {OUT: [1]}}}
      - {noted: rest, expect: [outputs: {OUT: [2]}, outputs: {OUT: [3]}]}

  - id: bls/iterator/final-flag
    title: A bare final flag is one more item, with no tensors and no error
    covers: [BLS-15, BLS-16]
    matrix:
      callee:
        flag-alone:
          script: [send: {final: true}]
          items: [outputs: {}]
        flag-after-two:
          script: [send: {outputs: {OUT: [1]}}, send: {outputs: {OUT: [2]}}, send: {final: true}]
          items: [outputs: {OUT: [1]}, outputs: {OUT: [2]}, outputs: {}]
        flag-on-the-last:
          script: [send: {outputs: {OUT: [1]}}, send: {outputs: {OUT: [2]}, final: true}]
          items: [outputs: {OUT: [1]}, outputs: {OUT: [2]}]
    steps:
      - infer: caller
        script:
          - {bls: {model: actor_decoupled, decoupled: true, script: $callee.script}, as: responses}
          - {drain: responses, note: items}
          - reply: {}
      - {noted: items, expect: $callee.items}

  - id: bls/iterator/callee-is-not-decoupled
    title: A callee that is not decoupled gives exactly one item
    covers: [BLS-17]
    steps:
      - infer: caller
        script:
          - {bls: {model: actor, decoupled: true, script: [reply: {outputs: {OUT: [1]}}]}, as: responses}
          - {drain: responses, note: items}
          - reply: {}
      - {noted: items, expect: [outputs: {OUT: [1]}]}

  - id: bls/iterator/refused
    title: A refused call gives exactly one error response
    covers: [BLS-17]
    # Triton keeps the latest such iterator, so the caller is one that goes with the case.
    models: {own_caller: {from: actor}}
    steps:
      - load: own_caller
      - infer: own_caller
        script:
          - {bls: {model: nobody, decoupled: true}, as: responses}
          - {drain: responses, note: items}
          - {bls: {model: count, decoupled: true, inputs: {N: [1]}, outputs: [NOPE]}, as: responses}
          - {drain: responses, note: items}
          - reply: {}
      - noted: items
        count: 2
        expect:
          - [error: {code: INTERNAL, message: {ends_with: Model 'nobody' is not ready.}}]
          - [error: {code: INTERNAL, message: {contains: unexpected inference output 'NOPE'}}]

  - id: bls/iterator/error-in-the-middle
    title: An error between two responses is yielded in its place
    covers: [BLS-18]
    since: bls-stream-error
    server: *alone
    steps:
      - infer: caller
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              script:
                - send: {outputs: {OUT: [1]}}
                - send: {error: {message: a hiccup}}
                - send: {outputs: {OUT: [2]}, final: true}
            as: responses
          - {drain: responses, note: items}
          - reply: {}
      - noted: items
        expect:
          - outputs: {OUT: [1]}
          - error: {code: INTERNAL, message: a hiccup}
          - outputs: {OUT: [2]}

  - id: bls/iterator/error-at-either-end
    title: An error that ends a longer stream, or begins one, does not hang the caller
    covers: [BLS-26]
    since: bls-stream-error
    server: *alone
    timeout: 5
    matrix:
      error:
        last:
          script: [send: {outputs: {OUT: [1]}}, send: {error: {message: no luck}, final: true}]
          items: [outputs: {OUT: [1]}, error: {code: INTERNAL, message: no luck}]
        first:
          script: [send: {error: {message: no luck}}, send: {outputs: {OUT: [1]}, final: true}]
          items: [error: {code: INTERNAL, message: no luck}, outputs: {OUT: [1]}]
    steps:
      - infer: caller
        script:
          - {bls: {model: actor_decoupled, decoupled: true, script: $error.script}, as: responses}
          - {drain: responses, note: items}
          - reply: {}
      - {noted: items, expect: $error.items}

  - id: bls/iterator/replay
    title: A loop goes on from where reading stopped, and starts again once it has reached the end
    covers: [BLS-19]
    steps:
      - infer: caller
        script:
          - {bls: {model: count, decoupled: true, inputs: {N: [2]}}, as: responses}
          - python: |
              note("first", next(responses))
              note("rest", list(responses))
              with note_exception("past the end"):
                  next(responses)
              note("replay", list(responses))
              note("is itself", iter(responses) is responses)
              note("first", next(responses))
              note("rest", list(responses))
          - reply: {}
      - {noted: first, count: 2, expect: {each: {outputs: {OUT: [0]}}}}
      - {noted: rest, count: 2, expect: {each: [outputs: {OUT: [1]}, outputs: {}]}}
      - noted: past the end
        expect: {raised: StopIteration, message: Iteration is done for the responses.}
      - {noted: replay, expect: [outputs: {OUT: [0]}, outputs: {OUT: [1]}, outputs: {}]}
      - {noted: is itself, expect: true}

  - id: bls/iterator/dropped
    title: Dropping an iterator neither waits for the callee nor cancels it, and later calls work
    covers: [BLS-20]
    # Triton keeps what nobody read (BLS-28), so the caller is one that goes with the case.
    models: {own_caller: {from: actor}}
    steps:
      - load: own_caller
      - infer: own_caller
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              script:
                - send: {outputs: {OUT: [1]}}
                - wait: dropped
                - python: |
                    # More than fits in any queue between the two.
                    for _ in range(1500):
                        sender.send(pb_utils.InferenceResponse([make_tensor("DATA", ramp(1000))]))
                    cancelled = sender.is_cancelled()
                    sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
                    note("cancelled at the end", cancelled)
            as: responses
          - drop: responses
          - signal: dropped
          - wait: cancelled at the end
          - bls: {model: actor_decoupled, decoupled: true, script: [reply: {outputs: {OUT: [2]}}]}
            as: later
          - {drain: later, note: later call}
          - reply: {}
      - {noted: cancelled at the end, expect: false}
      - {noted: later call, expect: [outputs: {OUT: [2]}]}

  - id: bls/iterator/dropped-is-freed
    title: The responses of a dropped iterator do not stay in shared memory
    covers: [BLS-28]
    server: *alone
    steps:
      - infer: caller
        script:
          - python: |
              from c_python_backend_utils import shared_memory

              before = shared_memory.free_memory()
          - bls:
              model: actor_decoupled
              decoupled: true
              script:
                - send: {outputs: {DATA: {dtype: UINT8, ramp: 200000}}}
                - send: {final: true}
            as: responses
          - next: responses
          - drop: responses
          # The one instance takes this call only when it has finished the first.
          - {bls: {model: actor_decoupled, decoupled: true, script: [reply: {}]}, as: barrier}
          - drain: barrier
          - python: note("bytes held", before - shared_memory.free_memory())
          - reply: {}
      - {noted: bytes held, expect: {at_most: 100000}}

  - id: bls/iterator/back-to-back
    title: An instance makes thousands of decoupled calls in a row without dying or deadlocking
    covers: [BLS-27]
    soak: true
    server: {load: [board, caller, count]}
    timeout: 300
    steps:
      - infer: caller
        script:
          - {request: {model: count, inputs: {N: [4]}}, as: built}
          - python: |
              total = sum(
                  int(tensor.as_numpy().sum())
                  for _ in range(12000)
                  for response in built.exec(decoupled=True)
                  for tensor in response.output_tensors()
              )
              note("total", total)
          - reply: {}
      - {noted: total, expect: 72000}
      - discard: server

  - id: bls/iterator/two-refused-calls
    title: A refused call keeps its error when a second one is refused before it is read
    covers: [BLS-30]
    server: {load: [board, caller]}
    steps:
      - infer: caller
        script:
          - {bls: {model: nobody, decoupled: true}, as: first}
          - {bls: {model: nowhere, decoupled: true}, as: second}
          - {drain: second, note: second}
          - {drain: first, note: first}
          - reply: {}
      - {noted: second, expect: [error: {code: INTERNAL, message: {contains: nowhere}}]}
      - {noted: first, expect: [error: {code: INTERNAL, message: {contains: nobody}}]}
      - discard: server
