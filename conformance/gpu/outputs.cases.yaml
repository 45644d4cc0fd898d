kind: conformance

axes:
  library:
    cupy: {name: cupy, form: on_device, needs: [gpu]}
    torch: {name: torch, form: on_torch, needs: [gpu, cuda, torch]}
  model: [actor, actor_decoupled]

cases:
  - id: gpu/outputs/reach-the-client
    title: Device outputs of any size arrive beside host outputs, returned or sent
    covers: [GPU-06]
    matrix: [library, model, size: [0, 1, 70000, 5000000]]
    needs: $library.needs
    steps:
      - stream: $model
        script:
          - reply:
              outputs:
                DATA: {$library.form: {dtype: UINT8, ramp: $size}}
                OUT: [1, 2]
                EXTRA: {$library.form: [3]}
                TEXT: [a]
        expect:
          - outputs: {DATA: {ramp: $size}, OUT: [1, 2], EXTRA: [3], TEXT: [a]}

  - id: gpu/outputs/sizes-differ-in-a-batch
    title: Each request of a batch gets its own device output, whatever their sizes
    covers: [GPU-06]
    needs: [gpu]
    matrix:
      model: [actor_batched, actor_decoupled_batched]
      other: {empty: {size: 0, shape: [0]}, large: {size: 90000, shape: [1, 90000]}}
    steps:
      - stream: $model
        rows: 1
        as: first
        script:
          - reply:
              outputs: {DATA: {on_device: {dtype: UINT8, ramp: 3, shape: [1, 3]}}, OUT: [[ref: batch_size]]}
      - stream: $model
        rows: 1
        script: [reply: {outputs: {DATA: {on_device: {dtype: UINT8, ramp: $other.size, shape: $other.shape}}}}]
        expect: [outputs: {DATA: {ramp: $other.size, shape: $other.shape}}]
      - {receive: first, expect: [outputs: {DATA: [[0, 1, 2]], OUT: [[2]]}]}

  - id: gpu/outputs/each-send-copies
    title: A send takes the values of that moment, so the model may write to its array again
    covers: [GPU-06]
    matrix: [library]
    needs: $library.needs
    steps:
      - stream: actor_decoupled
        script:
          - python: |
              from scripted import devices

              array = devices.upload(np.array([1, 1], np.int32), "$library.name")
              tensor = pb_utils.Tensor.from_dlpack("OUT", array)
          - send: {outputs: {OUT: {ref: tensor}}}
          - python: devices.overwrite(array, np.array([2, 2], np.int32))
          - send: {outputs: {OUT: {ref: tensor}}, final: true}
        expect:
          - outputs: {OUT: [1, 1]}
          - outputs: {OUT: [2, 2]}

  - id: gpu/outputs/no-buffers
    title: A send for which the server has no device buffers raises, and later ones work
    covers: [GPU-12]
    needs: [gpu]
    matrix:
      fault:
        refused: {message: out of memory, expect: "Failed to load GPU buffers: out of memory"}
        missing:
          message: null
          expect: "GPU buffers size does not match the provided buffers: 2 != 0"
    steps:
      - {refuse_buffers: actor_decoupled_0, message: $fault.message}
      - stream: actor_decoupled
        script:
          - {send: {outputs: {OUT: {on_device: [1]}, EXTRA: {on_device: [1]}}}, note: send}
          - send: {outputs: {OUT: {on_device: [2]}}, final: true}
        expect:
          - outputs: {OUT: [2]}
      - {noted: send, expect: {raised: TritonModelException, message: $fault.expect}}
