kind: conformance
devices: [cpu, gpu]

shared:
  data: &data {dtype: UINT8, ramp: 200000}
  measure: &measure
    - python: |
        from c_python_backend_utils import shared_memory

        self.free_before = shared_memory.free_memory()
    - reply: {}
  compare: &compare
    - python: |
        from c_python_backend_utils import shared_memory

        note("bytes lost", self.free_before - shared_memory.free_memory())
    - reply: {}
  # A model can only measure during a request, beside messages of some hundred bytes that come and
  # go. The check after every case is exact.
  none_lost: &none_lost {noted: bytes lost, expect: {at_least: -2048, at_most: 2048}}

cases:
  - id: shm/release/after-a-request
    title: Free memory is back to what it was once a request is over
    covers: [SHM-10]
    matrix:
      request:
        success:
          script: [reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [1]}}]
          replies: [{}]
        error-response:
          script: [reply: {outputs: {DATA: *data}, error: {message: refused}}]
          replies: [error: {message: refused}]
        exception:
          script: [raise: out of ideas]
          replies: [error: {contains: out of ideas}]
        stream:
          script: [send: {outputs: {DATA: *data}}, send: {outputs: {DATA: *data}}, send: {final: true}]
          replies: [{}, {}]
        bls:
          script:
            - bls: {model: actor, inputs: {DATA: *data}, script: [reply: {outputs: {DATA: *data}}]}
            - bls: {model: nobody, inputs: {DATA: *data}}
            - reply: {}
          replies: [{}]
        bls-stream:
          script:
            - bls:
                model: caller_decoupled
                decoupled: true
                script: [send: {outputs: {DATA: *data}}, send: {final: true}]
              as: responses
            - drain: responses
            - reply: {}
          replies: [{}]
        metrics:
          script:
            - python: |
                family = pb_utils.MetricFamily("shm_release_gauge", "A gauge", pb_utils.MetricFamily.GAUGE)
                gauge = family.Metric({"kind": "test"})
                gauge.set(1)
                gauge.value()
                del gauge, family
            - reply: {}
          replies: [{}]
    steps:
      - {stream: actor_decoupled, script: *measure, expect: [{}]}
      - {regions: actor_decoupled, as: size}
      - stream: actor_decoupled
        inputs: {DATA: *data}
        script: $request.script
        expect: $request.replies
      - {stream: actor_decoupled, script: *compare, expect: [{}]}
      - {regions: actor_decoupled, expect: {same_as: size}}
      - *none_lost

  - id: shm/release/after-a-cancellation
    title: Free memory is back to what it was after a cancelled request
    covers: [SHM-10]
    steps:
      - {stream: actor_decoupled, script: *measure, expect: [{}]}
      - stream: actor_decoupled
        inputs: {DATA: *data}
        script:
          - signal: running
          - {call: request.is_cancelled, until: true}
          - send: {outputs: {DATA: *data}, final: true}
        as: request
      - wait: running
      - cancel: request
      - {receive: request, expect: [error: {code: CANCELLED}]}
      - {stream: actor_decoupled, script: *compare, expect: [{}]}
      - *none_lost

  - id: shm/release/held-tensor
    title: A tensor that the model keeps holds its room until it is dropped
    covers: [SHM-10]
    steps:
      - infer: actor
        inputs: {DATA: *data}
        script:
          - python: self.held = inputs["DATA"]
          - reply: {}
      - infer: actor
        script:
          - python: |
              from c_python_backend_utils import shared_memory

              while_held = shared_memory.free_memory()
              del self.held
              note("freed", shared_memory.free_memory() - while_held)
          - reply: {}
      - {noted: freed, expect: {at_least: 200000, at_most: 201000}}

  - id: shm/release/outputs-reuse-memory
    title: Large outputs use the same pages again, so the memory of a stub does not grow with them
    covers: [SHM-10]
    devices: [cpu]
    models:
      own: {from: actor}
    steps:
      - load: own
      - repeat: 40
        steps:
          - {infer: own, script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: 1000000}}}]}
      - infer: own
        script:
          - python: |
              # The shared memory that this process has touched and still maps, in KiB.
              with open("/proc/self/status") as status:
                  (line,) = [line for line in status if line.startswith("RssShmem")]
              note("bytes", int(line.split()[1]) * 1024)
          - reply: {}
      - {noted: bytes, expect: {at_least: 1000000, at_most: 10000000}}

  - id: shm/release/bls-loop
    title: A loop of large BLS calls in one execute does not keep growing the region
    covers: [SHM-11]
    models:
      looper: {from: actor}
    steps:
      - load: looper
      - infer: looper
        script:
          - request: {model: actor, script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: 3000000}}}]}
            as: call
          - python: |
              for _ in range(30):
                  note("response", call.exec())
          - reply: {}
      - {noted: response, count: 30, expect: {each: {outputs: {DATA: {elements: 3000000}}}}}
      # Room for three of them: the server may not have let go of one when the next arrives.
      - {regions: looper, expect: [has: {size: {at_most: 10485760}}]}
