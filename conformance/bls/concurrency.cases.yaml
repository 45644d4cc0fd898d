kind: conformance
devices: [cpu, gpu]

cases:
  - id: bls/concurrency/nested
    title: A callee may itself make a call
    covers: [BLS-22]
    steps:
      - stream: caller_decoupled
        script:
          - bls:
              model: caller
              script:
                - {bls: {model: actor, script: [reply: {outputs: {OUT: [3]}}]}, as: inner}
                - reply: {response: {ref: inner}}
            as: outer
          - reply: {response: {ref: outer}}
        expect: [outputs: {OUT: [3]}]

  - id: bls/concurrency/threads
    title: Calls from several threads are in flight together, and each gets its own result
    covers: [BLS-22]
    steps:
      - infer: caller
        script:
          # The call that begins first is answered last.
          - together:
              - - bls:
                    model: actor
                    script: [signal: one began, wait: two, reply: {outputs: {OUT: [1]}}]
                  note: one
              - - wait: one began
                - bls: {model: actor_batched, rows: 2, script: [reply: {outputs: {OUT: [[2], [2]]}}]}
                  note: two
          - reply: {}
      - {noted: one, expect: {outputs: {OUT: [1]}}}
      - {noted: two, expect: {outputs: {OUT: [[2], [2]]}}}

  - id: bls/concurrency/forked-processes
    title: Processes that the model forks make calls at once, and the model goes on making its own
    covers: [BLS-22]
    devices: [cpu]
    # On Triton, what a child holds when it exits stays in the region, so the caller is a copy.
    models: {forking: {from: actor}}
    steps:
      - load: forking
      - infer: forking
        inputs: {DATA: {ramp: 300000}}
        script:
          # Each callee answers only once the other has begun.
          - request:
              model: actor
              inputs: {DATA: {ref: inputs.DATA}}
              script:
                - signal: one began
                - wait: two began
                - reply: {outputs: {OUT: [1], DATA: {ref: inputs.DATA}}}
            as: one
          - request:
              model: actor_batched
              rows: 2
              script: [signal: two began, wait: one began, reply: {outputs: {OUT: [[2], [2]]}}]
            as: two
          - python: |
              from scripted.forks import in_children

              # This forks once for each function, and lists what each returned or raised.
              note("children", in_children(one.exec, two.exec))
              response = one.exec()
          - reply: {response: {ref: response}}
        expect: {outputs: {DATA: {ramp: 300000}}}
      - noted: children
        expect:
          - outputs: {OUT: [1], DATA: {elements: 300000}}
          - outputs: {OUT: [[2], [2]]}

  - id: bls/concurrency/self-call-from-a-thread
    title: A model's call to itself is served once its one instance is free
    covers: [BLS-22]
    steps:
      - stream: caller_decoupled
        script:
          - background:
              - bls: {model: caller_decoupled, decoupled: true, script: [reply: {outputs: {OUT: [1]}}]}
                as: responses
              - {drain: responses, as: items}
              - reply: {response: {ref: items.0}}
          - wait: execute may return
        as: outer
      - {receive: outer, expect: [], then: silence}
      - signal: execute may return
      - {receive: outer, expect: [outputs: {OUT: [1]}]}

  - id: bls/concurrency/self-call-deadlock
    title: A call to itself from execute takes another instance, and hangs when all of them wait
    covers: [BLS-22]
    server: {load: [board]}
    models:
      pair: {from: actor, config: "instance_group { count: 2 kind: KIND_CPU }"}
    steps:
      - load: pair
      - infer: pair
        script:
          - {bls: {model: pair, script: [reply: {outputs: {OUT: [1]}}]}, as: response}
          - reply: {response: {ref: response}}
        expect: {outputs: {OUT: [1]}}
      - infer: pair
        script:
          - bls:
              model: pair
              script: [signal: both are busy, bls: {model: pair, script: [reply: {}]}, reply: {}]
          - reply: {}
        as: stuck
      - wait: both are busy
      - {receive: stuck, expect: [], then: silence}
      - discard: server
