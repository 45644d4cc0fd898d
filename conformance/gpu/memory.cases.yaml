# `scripted.devices` uses CuPy, or stand-ins on the simulated device:
#   upload(array)     copies a NumPy array to the device; `download` copies one back
#   view(source)      `cupy.from_dlpack`
#   elements(tensor)  a tensor's values as a NumPy array, wherever the tensor is
kind: conformance

shared:
  small-pool: &small-pool {load: [board, actor, caller], cuda_pool_size: 8388608}
  warning: &warning Failed to allocate memory from CUDA memory pool
  fetch: &fetch
    bls:
      model: actor
      outputs: [DATA]
      script: [reply: {outputs: {DATA: {on_device: {dtype: UINT8, ramp: 3000000}}}}]
    as: answer

cases:
  - id: gpu/memory/released
    title: Dropped tensors give their memory back, so a pool serves many times its size
    covers: [GPU-08, GPU-10]
    needs: [gpu]
    server: *small-pool
    steps:
      - repeat: 12
        steps:
          - infer: caller
            script:
              - *fetch
              - python: |
                  from scripted import devices

                  tensor = pb_utils.get_output_tensor_by_name(answer, "DATA")
                  unused_capsule = tensor.to_dlpack()
                  note("intact", np.array_equal(devices.elements(tensor), ramp(3000000)))
              - reply: {}
      - {noted: intact, count: 12, expect: {each: true}}
      - {logged: *warning, count: 0}

  - id: gpu/memory/held-by-a-view
    title: A capsule or an array keeps its memory after its tensor and its request have gone
    covers: [GPU-08]
    needs: [gpu]
    matrix:
      holder: {capsule: tensor.to_dlpack(), array: devices.view(tensor)}
    steps:
      - infer: caller
        script:
          - {bls: {model: actor, outputs: [OUT], script: [reply: {outputs: {OUT: {on_device: [1, 2]}}}]}, as: answer}
          - python: |
              from scripted import devices

              tensor = pb_utils.get_output_tensor_by_name(answer, "OUT")
              self.held = $holder
          - reply: {}
      - infer: caller
        script:
          - request: {model: actor, outputs: [OUT], script: [reply: {outputs: {OUT: {on_device: [8, 9]}}}]}
            as: call
          - python: |
              from scripted import devices

              for _ in range(5):
                  call.exec()
              note("held", devices.download(devices.view(self.held)))
              del self.held
          - reply: {}
      - {noted: held, expect: {has: {data: [1, 2]}}}

  - id: gpu/memory/past-the-pool
    title: Tensors that do not fit the pool still arrive on the device, with one warning
    covers: [GPU-10]
    needs: [gpu]
    server: {<<: *small-pool, own_process: true}
    steps:
      - infer: caller
        script:
          # This request's one input is the callee's script, which the calls below pass on.
          - {request: {model: actor, script: [reply: {outputs: {DATA: {ref: inputs.DATA}}}]}, as: echo}
          - python: |
              from scripted import devices

              for _ in range(3):
                  answer = pb_utils.InferenceRequest(
                      model_name="actor",
                      inputs=[pb_utils.Tensor.from_dlpack("DATA", devices.upload(ramp(20000000))), *echo.inputs()],
                      requested_output_names=["DATA"],
                  ).exec()
                  (tensor,) = answer.output_tensors()
                  note("place", {tensor.name(): "host" if tensor.is_cpu() else tensor.__dlpack_device__()[1]})
                  note("intact", np.array_equal(devices.elements(tensor), ramp(20000000)))
          - reply: {}
      - {noted: place, count: 3, expect: {each: {DATA: 0}}}
      - {noted: intact, count: 3, expect: {each: true}}
      - {logged: *warning, count: 1}
      - kill: server

  - id: gpu/memory/no-pool
    title: With a pool of size 0, every tensor travels by a handle of its own
    covers: [GPU-19]
    needs: [gpu]
    server: {load: [board, actor, caller], cuda_pool_size: 0, own_process: true}
    steps:
      - infer: caller
        script:
          - *fetch
          - python: |
              (tensor,) = answer.output_tensors()
              note("place", {tensor.name(): "host" if tensor.is_cpu() else tensor.__dlpack_device__()[1]})
          - reply: {response: {ref: answer}}
        expect: {outputs: {DATA: {ramp: 3000000}}}
      - {noted: place, expect: {DATA: 0}}

  - id: gpu/memory/outlives-its-maker
    title: A tensor stays valid after the stub that made it has died
    covers: [GPU-08]
    needs: [gpu]
    server: {load: [board, actor, caller], own_process: true}
    steps:
      - infer: caller
        script: [*fetch, python: self.kept = answer, reply: {}]
      - kill: actor_0
      - infer: caller
        script: [reply: {response: {ref: self.kept}}, python: del self.kept]
        expect: {outputs: {DATA: {ramp: 3000000}}}
      - kill: server

  - id: gpu/memory/holder-dies
    title: What a dead stub held goes back to the pool
    covers: [GPU-14]
    needs: [gpu]
    server: {<<: *small-pool, load: [board, actor, caller, caller_decoupled], own_process: true}
    steps:
      - stream: caller_decoupled
        script:
          - {<<: *fetch, keep: first}
          - {<<: *fetch, keep: second}
          - reply: {outputs: {OUT: [1]}}
        expect: [outputs: {OUT: [1]}]
      - kill: caller_decoupled_0
      - infer: caller
        script: [*fetch, reply: {}]
      - {logged: *warning, count: 0}
      - kill: server

  - id: gpu/memory/out-of-bounds
    title: A device tensor that lies past its pool fails its request alone
    covers: [GPU-15]
    needs: [gpu]
    models:
      victim: {from: actor}
    steps:
      - load: victim
      - {corrupt: tensor-size, instance: victim_0, direction: to-stub}
      - infer: caller
        script:
          - &echo
            bls:
              model: victim
              inputs: {DATA: {on_device: {dtype: UINT8, data: [1]}}}
              outputs: [DATA]
              script: [reply: {outputs: {DATA: {ref: inputs.DATA}}}]
            note: answer
          - *echo
          - reply: {}
      - noted: answer
        count: 2
        expect:
          - error: {code: INTERNAL, message: {contains: out of bounds device address}}
          - outputs: {DATA: [1]}
