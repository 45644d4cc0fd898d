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
              - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, DATA], as: tensor}
              - {call: tensor.to_dlpack, as: unused capsule}
              - {call: tools.holds, args: [ref: tensor, {dtype: UINT8, ramp: 3000000}], note: intact}
              - reply: {}
      - {noted: intact, count: 12, expect: {each: true}}
      - {logged: *warning, count: 0}

  - id: gpu/memory/held-by-a-view
    title: A capsule or an array keeps its memory after its tensor and its request have gone
    covers: [GPU-08]
    needs: [gpu]
    matrix:
      holder: {capsule: pb_utils.Tensor.to_dlpack, array: tools.device_view}
    steps:
      - infer: caller
        script:
          - {bls: {model: actor, outputs: [OUT], script: [reply: {outputs: {OUT: {on_device: [1, 2]}}}]}, as: answer}
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, OUT], as: tensor}
          - {call: $holder, args: [ref: tensor], keep: held}
          - reply: {}
      - infer: caller
        script:
          - repeat: 5
            do: [bls: {model: actor, outputs: [OUT], script: [reply: {outputs: {OUT: {on_device: [8, 9]}}}]}]
          - {call: tools.device_view, args: [ref: held], as: array}
          - {call: tools.download, args: [ref: array], note: held}
          - drop: held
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
          - repeat: 3
            do:
              - bls:
                  model: actor
                  inputs: {DATA: {on_device: {dtype: UINT8, ramp: 20000000}}}
                  outputs: [DATA]
                  script: [reply: {outputs: {DATA: {ref: inputs.DATA}}}]
                as: answer
              - {call: tools.places, args: [ref: answer], note: place}
              - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, DATA], as: tensor}
              - {call: tools.holds, args: [ref: tensor, {dtype: UINT8, ramp: 20000000}], note: intact}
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
        script: [*fetch, {call: tools.places, args: [ref: answer], note: place}, reply: {response: {ref: answer}}]
        expect: {outputs: {DATA: {ramp: 3000000}}}
      - {noted: place, expect: {DATA: 0}}

  - id: gpu/memory/outlives-its-maker
    title: A tensor stays valid after the stub that made it has died
    covers: [GPU-08]
    needs: [gpu]
    server: {load: [board, actor, caller], own_process: true}
    steps:
      - infer: caller
        script: [*fetch, {value: {ref: answer}, keep: kept}, reply: {}]
      - kill: actor_0
      - infer: caller
        script: [reply: {response: {ref: kept}}, drop: kept]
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
          - repeat: 2
            do:
              - bls:
                  model: victim
                  inputs: {DATA: {on_device: {dtype: UINT8, data: [1]}}}
                  outputs: [DATA]
                  script: [reply: {outputs: {DATA: {ref: inputs.DATA}}}]
                note: answer
          - reply: {}
      - noted: answer
        count: 2
        expect:
          - error: {code: INTERNAL, message: {contains: out of bounds device address}}
          - outputs: {DATA: [1]}
