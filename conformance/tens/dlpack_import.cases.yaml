kind: conformance

shared:
  grid: &grid {value: {dtype: INT32, data: [[1, 2], [3, 4], [5, 6]]}, as: array}
  offer: &offer {call: tools.producer, args: [ref: array], as: producer}
  import: &import {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: producer], as: tensor}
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
        script: [{value: $array, as: array}, *offer, *import, *reply]
        expect: {outputs: {OUT: $array}}

  - id: tens/dlpack-import/from-a-tensor
    title: A tensor or its capsule can be given another name
    covers: [TENS-17]
    matrix:
      source: [inputs.DATA, capsule]
    steps:
      - infer: actor
        inputs: {DATA: [1, 2]}
        script:
          - {call: inputs.DATA.to_dlpack, as: capsule}
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: $source], as: tensor}
          - {call: tensor.as_numpy, note: array}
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
          - *offer
          - {call: tools.references, args: [ref: array], as: before}
          - {call: producer.__dlpack__, as: capsule}
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: capsule], as: tensor}
          - {call: tools.capsule_name, args: [ref: capsule], note: name}
          - drop: capsule
          - &count {call: tools.references, args: [ref: array], as: now}
          - &note {call: tools.subtract, args: [ref: now, ref: before], note: more}
          - drop: tensor
          - *count
          - *note
          - reply: {}
      - {noted: name, expect: {one_of: [used_dlpack, used_dltensor]}}
      - {noted: more, count: 2, expect: [1, 0]}

  - id: tens/dlpack-import/shares-memory
    title: The producer's later writes are sent, but do not show in as_numpy()
    covers: [TENS-17]
    steps:
      - infer: actor
        script:
          - {value: {dtype: INT32, data: [1]}, as: array}
          - *offer
          - *import
          - {call: array.fill, args: [2]}
          - {call: tensor.as_numpy, as: copy}
          - reply: {outputs: {OUT: {ref: tensor}, EXTRA: {ref: copy}}}
        expect: {outputs: {OUT: [2], EXTRA: [1]}}

  - id: tens/dlpack-import/bf16
    title: A producer's BF16 reaches the client
    covers: [TENS-14]
    since: bf16
    steps:
      - infer: actor
        script:
          - {value: {dtype: UINT16, data: [16256, 49152]}, as: array}
          - {<<: *offer, kwargs: {code: 4}}
          - *import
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
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: array], note: imported}
          - reply: {}
      - noted: imported
        expect: {one_of: [{tensor: OUT, shape: [3, 2]}, has: {message: {contains: NumPy}}]}
      - discard: server

  - id: tens/dlpack-import/not-a-producer
    title: Anything else is refused, and so is an empty name
    covers: [TENS-18]
    matrix:
      given:
        none: {args: [OUT, null], says: Provided tensor is not supported.}
        list: {args: [OUT, [1]], says: Provided tensor is not supported.}
        no-name: {args: ["", ref: inputs.DATA], says: Tensor name cannot be an empty string.}
    steps:
      - infer: actor
        inputs: {DATA: [1]}
        script: [{call: pb_utils.Tensor.from_dlpack, args: $given.args, note: imported}, reply: {}]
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
          - {<<: *offer, kwargs: {device: 4}}
          - {call: producer.__dlpack__, as: capsule}
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: $source], note: imported}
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
          - {<<: *offer, kwargs: {device: 3}}
          - *import
          - {call: tensor.__dlpack_device__, note: device}
          - *reply
        expect: {outputs: {OUT: [[1, 2], [3, 4], [5, 6]]}}
      - {noted: device, expect: {tuple: [1, 0]}}

  - id: tens/dlpack-import/other-datatype
    title: A datatype that Triton does not have is refused
    covers: [TENS-18]
    steps:
      - infer: actor
        script:
          - {value: {dtype: complex64, data: [1]}, as: array}
          - *offer
          - {<<: *import, note: imported}
          - reply: {}
      - {noted: imported, expect: {raised: TritonModelException, message: Dtype is invalid.}}

  - id: tens/dlpack-import/transposed
    title: A transposed tensor is refused
    covers: [TENS-19]
    steps:
      - infer: actor
        script:
          - *grid
          - {value: {ref: array.T}, as: array}
          - *offer
          - {<<: *import, note: imported}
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
          - {call: tools.strided, args: [ref: array, $view.shape, $view.strides], as: producer}
          - *import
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
          - {call: tools.strided, args: [ref: array, [3, 2], [0, 1]], as: producer}
          - {<<: *import, uncaught: true}
          - *reply
        expect: {error: {code: INTERNAL}}
