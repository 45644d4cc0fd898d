# A NumPy array's own capsule can kill Triton's stub (TENS-22), so most cases wrap their array in
# `scripted.capsules.Producer`, which offers it through `__dlpack__` as other frameworks do. Its
# `code` and `device` replace the type code and the device type in the capsule.
kind: conformance

shared:
  grid: &grid {value: {dtype: INT32, data: [[1, 2], [3, 4], [5, 6]]}, as: array}
  reply: &reply {reply: {outputs: {OUT: {ref: tensor}}}}

cases:
  - id: tens/dlpack-import/from-a-producer
    title: Datatype, shape and values are kept
    covers: [TENS-17]
    matrix:
      array:
        bool: {dtype: BOOL, data: [true, false]}
        uint8: {dtype: UINT8, data: [255]}
        uint16: {dtype: UINT16, data: [65535]}
        uint32: {dtype: UINT32, data: [4294967295]}
        uint64: {dtype: UINT64, data: [18446744073709551615]}
        int8: {dtype: INT8, data: [-1]}
        int16: {dtype: INT16, data: [-1]}
        int32: {dtype: INT32, data: [[1, 2], [3, 4]]}
        int64: {dtype: INT64, data: [-1]}
        fp16: {dtype: FP16, data: [1.5]}
        fp32: {dtype: FP32, data: [1.5]}
        fp64: {dtype: FP64, data: [1.5]}
        scalar: {dtype: INT32, shape: [], data: 7}
        empty: {dtype: INT32, shape: [0, 2], data: []}
        large: {dtype: INT32, ramp: 100000}
    steps:
      - infer: actor
        script:
          - {value: $array, as: array}
          - python: |
              from scripted.capsules import Producer

              tensor = pb_utils.Tensor.from_dlpack("OUT", Producer(array))
          - *reply
        expect: {outputs: {OUT: $array}}

  - id: tens/dlpack-import/from-a-tensor
    title: A tensor or its capsule can be given another name
    covers: [TENS-17]
    matrix:
      source: {inputs.DATA: 'inputs["DATA"]', capsule: capsule}
    steps:
      - infer: actor
        inputs: {DATA: [1, 2]}
        script:
          - python: |
              capsule = inputs["DATA"].to_dlpack()
              tensor = pb_utils.Tensor.from_dlpack("OUT", $source)
              note("array", tensor.as_numpy())
          - *reply
        expect: {outputs: {OUT: {dtype: UINT8, data: [1, 2]}}}
      - {noted: array, expect: {dtype: uint8, shape: [2], data: [1, 2]}}

  - id: tens/dlpack-import/takes-over-the-capsule
    title: The capsule is renamed, and its producer is released with the tensor
    covers: [TENS-17]
    steps:
      - infer: actor
        script:
          - *grid
          - python: |
              from sys import getrefcount
              from scripted.capsules import Producer, capsule_name

              producer = Producer(array)
              before = getrefcount(array)
              capsule = producer.__dlpack__()
              tensor = pb_utils.Tensor.from_dlpack("OUT", capsule)
              note("name", capsule_name(capsule))
              del capsule
              note("more", getrefcount(array) - before)
              del tensor
              note("more", getrefcount(array) - before)
          - reply: {}
      - {noted: name, expect: {one_of: [used_dlpack, used_dltensor]}}
      - {noted: more, count: 2, expect: [1, 0]}

  - id: tens/dlpack-import/shares-memory
    title: The producer's later writes are sent, but do not show in as_numpy()
    covers: [TENS-17]
    steps:
      - infer: actor
        script:
          - python: |
              from scripted.capsules import Producer

              array = np.array([1], np.int32)
              tensor = pb_utils.Tensor.from_dlpack("OUT", Producer(array))
              array.fill(2)
              copy = tensor.as_numpy()
          - reply: {outputs: {OUT: {ref: tensor}, EXTRA: {ref: copy}}}
        expect: {outputs: {OUT: [2], EXTRA: [1]}}

  - id: tens/dlpack-import/bf16
    title: A producer's BF16 reaches the client
    covers: [TENS-14]
    since: bf16
    steps:
      - infer: actor
        script:
          - python: |
              from scripted.capsules import Producer

              bits = np.array([16256, 49152], np.uint16)
              tensor = pb_utils.Tensor.from_dlpack("OUT", Producer(bits, code=4))  # kDLBfloat
          - *reply
        expect: {outputs: {OUT: {dtype: BF16, data: [1.0, -2.0]}}}

  - id: tens/dlpack-import/from-numpy
    title: A NumPy array is taken or refused, and the instance goes on
    covers: [TENS-22]
    timeout: 20
    models:
      victim: {from: actor}
    server: {load: [board]}
    steps:
      - load: victim
      - infer: victim
        script:
          - *grid
          - python: |
              try:
                  note("imported", pb_utils.Tensor.from_dlpack("OUT", array))
              except BaseException as error:
                  note("imported", error)
          - reply: {}
      - noted: imported
        expect: {one_of: [{tensor: OUT, shape: [3, 2]}, has: {message: {contains: NumPy}}]}
      - discard: server

  - id: tens/dlpack-import/not-a-producer
    title: Anything else is refused, and so is an empty name
    covers: [TENS-18]
    matrix:
      given:
        none: {args: '"OUT", None', says: Provided tensor is not supported.}
        list: {args: '"OUT", [1]', says: Provided tensor is not supported.}
        no-name: {args: '"", inputs["DATA"]', says: Tensor name cannot be an empty string.}
    steps:
      - infer: actor
        inputs: {DATA: [1]}
        script:
          - python: |
              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack($given.args)
          - reply: {}
      - {noted: imported, expect: {raised: TritonModelException, message: {starts_with: $given.says}}}

  - id: tens/dlpack-import/other-device
    title: A device that Triton does not know is refused
    covers: [TENS-18]
    matrix:
      source: [producer, capsule]
    steps:
      - infer: actor
        script:
          - *grid
          - python: |
              from scripted.capsules import Producer

              producer = Producer(array, device=4)  # kDLOpenCL
              capsule = producer.__dlpack__()
              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack("OUT", $source)
          - reply: {}
      - noted: imported
        expect:
          raised: TritonModelException
          message: DLDevice type 4 is not support by Python backend.

  - id: tens/dlpack-import/pinned-memory
    title: CUDA host memory counts as the CPU's
    covers: [TENS-18]
    steps:
      - infer: actor
        script:
          - *grid
          - python: |
              from scripted.capsules import Producer

              tensor = pb_utils.Tensor.from_dlpack("OUT", Producer(array, device=3))  # kDLCUDAHost
              note("device", tensor.__dlpack_device__())
          - *reply
        expect: {outputs: {OUT: [[1, 2], [3, 4], [5, 6]]}}
      - {noted: device, expect: {tuple: [1, 0]}}

  - id: tens/dlpack-import/other-datatype
    title: A datatype that Triton does not have is refused
    covers: [TENS-18]
    steps:
      - infer: actor
        script:
          - python: |
              from scripted.capsules import Producer

              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack("OUT", Producer(np.array([1], np.complex64)))
          - reply: {}
      - {noted: imported, expect: {raised: TritonModelException, message: Dtype is invalid.}}

  - id: tens/dlpack-import/transposed
    title: A transposed tensor is refused
    covers: [TENS-19]
    steps:
      - infer: actor
        script:
          - *grid
          - python: |
              from scripted.capsules import Producer

              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack("OUT", Producer(array.T))
          - reply: {}
      - noted: imported
        expect:
          raised: TritonModelException
          message: >-
            DLPack tensor is not contiguous. Only contiguous DLPack tensors that are stored in C-Order
            are supported.

  - id: tens/dlpack-import/strides-not-examined
    title: The outermost stride and those of single elements are ignored, so rows are read as adjacent
    covers: [TENS-19]
    matrix:
      view:
        # Every second row of the grid, which holds 1, 2, 5 and 6.
        rows: {shape: [2, 2], strides: [4, 1], seen: [[1, 2], [3, 4]]}
        single-element: {shape: [2, 1, 2], strides: [2, 99, 1], seen: [[[1, 2]], [[3, 4]]]}
    steps:
      - infer: actor
        script:
          - *grid
          - python: |
              from scripted.capsules import Producer

              strides = [elements * array.itemsize for elements in $view.strides]
              view = np.lib.stride_tricks.as_strided(array, $view.shape, strides)
              tensor = pb_utils.Tensor.from_dlpack("OUT", Producer(view))
          - *reply
        expect: {outputs: {OUT: $view.seen}}

  - id: tens/dlpack-import/repeated-rows
    title: Rows that overlap are not read past the end of their memory
    covers: [TENS-23]
    steps:
      - infer: actor
        script:
          # One row three times, as from a broadcast. The rest of the grid stands for other memory.
          - *grid
          - python: |
              from scripted.capsules import Producer

              view = np.lib.stride_tricks.as_strided(array, [3, 2], [0, array.itemsize])
          - python: tensor = pb_utils.Tensor.from_dlpack("OUT", Producer(view))
            uncaught: true
          - *reply
        expect: {error: {code: INTERNAL}}

  - id: tens/dlpack-import/wide-bfloat
    title: A bfloat of any size but 16 bits is refused
    covers: [TENS-18]
    since: bf16
    steps:
      - infer: actor
        script:
          - python: |
              from scripted.capsules import Producer

              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack("OUT", Producer(np.array([1], np.float32), code=4))
          - reply: {}
      - noted: imported
        expect:
          raised: TritonModelException
          message: "Expected BF16 tensor to have 16 bits, but had: 32"
