kind: conformance

axes:
  library:
    cupy: {name: cupy, form: on_device, needs: [gpu]}
    torch: {name: torch, form: on_torch, needs: [gpu, cuda, torch]}

cases:
  - id: gpu/tensors/is-on-device
    title: A device tensor says where it is, and is no NumPy array
    covers: [GPU-03]
    matrix: [library]
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, $library.form: [1, 2, 3]], as: tensor}
          - {call: tensor.is_cpu, note: is_cpu}
          - {call: tensor.__dlpack_device__, note: device}
          - {call: tensor.shape, note: shape}
          - {call: tensor.as_numpy, note: as_numpy}
          - reply: {}
      - {noted: is_cpu, expect: false}
      - {noted: device, expect: {tuple: [2, 0]}}
      - {noted: shape, expect: [3]}
      - noted: as_numpy
        expect:
          raised: TritonModelException
          message: Tensor is stored in GPU and cannot be converted to NumPy.

  - id: gpu/tensors/second-gpu
    title: A tensor keeps the number of its device, also through BLS
    covers: [GPU-03, GPU-08]
    needs: [gpu, two-gpus]
    steps:
      - infer: caller
        script:
          - {call: tools.upload, args: [{dtype: UINT8, data: [4, 5]}], kwargs: {device: 1}, as: array}
          - bls:
              model: actor
              inputs: {DATA: {ref: array}}
              outputs: [DATA]
              script:
                - {call: inputs.DATA.__dlpack_device__, note: input}
                - reply: {outputs: {DATA: {ref: inputs.DATA}}}
            as: answer
          - {call: tools.places, args: [ref: answer], note: output}
          - reply: {response: {ref: answer}}
        expect: {outputs: {DATA: [4, 5]}}
      - {noted: input, expect: {tuple: [2, 1]}}
      - {noted: output, expect: {DATA: 1}}

  - id: gpu/tensors/round-trip
    title: Every numeric dtype goes in and out at the same address, with the same values
    covers: [GPU-04]
    matrix:
      - library
      - way:
          object: {into: tools.same_object, out: tools.same_object}
          capsule: {into: tools.as_capsule, out: pb_utils.Tensor.to_dlpack}
        type:
          BOOL: {name: BOOL, numpy: bool, data: [[true, false], [false, true]]}
          UINT8: {name: UINT8, numpy: uint8, data: [[0, 255], [1, 2]]}
          UINT16: {name: UINT16, numpy: uint16, data: [[0, 65535], [1, 2]]}
          UINT32: {name: UINT32, numpy: uint32, data: [[0, 4294967295], [1, 2]]}
          UINT64: {name: UINT64, numpy: uint64, data: [[0, 18446744073709551615], [1, 2]]}
          INT8: {name: INT8, numpy: int8, data: [[-128, 127], [1, 2]]}
          INT16: {name: INT16, numpy: int16, data: [[-32768, 32767], [1, 2]]}
          INT32: {name: INT32, numpy: int32, data: [[-2147483648, 2147483647], [1, 2]]}
          INT64: {name: INT64, numpy: int64, data: [[-9223372036854775808, 3], [1, 2]]}
          FP16: {name: FP16, numpy: float16, data: [[-0.5, 65504.0], [1.0, 2.0]]}
          FP32: {name: FP32, numpy: float32, data: [[-0.25, 16777216.0], [1.0, 2.0]]}
          FP64: {name: FP64, numpy: float64, data: [[-0.1, 1.0e+300], [1.0, 2.0]]}
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - {value: {$library.form: {dtype: $type.name, data: $type.data}}, as: array}
          - {call: $way.into, args: [ref: array], as: offered}
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: offered], as: tensor}
          - {call: $way.out, args: [ref: tensor], as: exported}
          - {call: tools.device_view, args: [ref: exported, $library.name], as: back}
          - {call: tools.device_address, args: [ref: array], as: first}
          - {call: tools.device_address, args: [ref: back], as: second}
          - {call: tools.equal, args: [ref: first, ref: second], note: same address}
          - {call: tools.download, args: [ref: back], note: values}
          - reply: {outputs: {OUT: {ref: tensor}}}
        expect: {outputs: {OUT: {dtype: $type.name, data: $type.data}}}
      - {noted: same address, expect: true}
      - {noted: values, expect: {dtype: $type.numpy, shape: [2, 2], data: $type.data}}

  - id: gpu/tensors/bfloat16
    title: A BF16 tensor of PyTorch's reaches the client from the device
    covers: [GPU-04]
    since: bf16
    needs: [gpu, cuda, torch]
    steps:
      - infer: actor
        script:
          - {value: {on_torch: {dtype: FP32, data: [1.5, -2.0]}}, as: wide}
          - {call: wide.bfloat16, as: narrow}
          - reply: {outputs: {OUT: {ref: narrow}}}
        expect: {outputs: {OUT: {dtype: BF16, shape: [2], raw: c03f00c0}}}

  - id: gpu/tensors/not-contiguous
    title: A transposed device array is refused
    covers: [GPU-04]
    matrix:
      library:
        cupy: {form: on_device, needs: [gpu, cuda]}
        torch: {form: on_torch, needs: [gpu, cuda, torch]}
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - {value: {$library.form: [[1, 2, 3], [4, 5, 6]]}, as: array}
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: array.T], note: refusal}
          - reply: {}
      - noted: refusal
        expect: {raised: TritonModelException, message: {contains: DLPack tensor is not contiguous}}

  - id: gpu/tensors/empty-rows
    title: CuPy gives an empty array strides of 0, so one with empty rows is refused too
    covers: [GPU-04]
    needs: [gpu, cuda]
    steps:
      - infer: actor
        script:
          - {value: {on_device: {dtype: INT32, ramp: 0, shape: [1, 0]}}, as: array}
          - {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: array], note: refusal}
          - reply: {}
      - noted: refusal
        expect: {raised: TritonModelException, message: {contains: DLPack tensor is not contiguous}}

  - id: gpu/tensors/waits-for-the-producer
    title: from_dlpack returns only when the work on the producer's stream is done
    covers: [GPU-05]
    matrix:
      library:
        cupy: {name: cupy, needs: [gpu, cuda]}
        torch: {name: torch, needs: [gpu, cuda, torch]}
      stream: {blocking: false, non-blocking: true}
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - {call: tools.after_pending_work, args: [$library.name, $stream], note: seen}
          - reply: {}
      - noted: seen
        expect: {was_pending: true, is_done: true, current_device: 0, holds: [7, 7, 7, 7]}

  - id: gpu/tensors/waits-on-another-device
    title: It also waits for a stream of another device, and leaves the current device alone
    covers: [GPU-05]
    needs: [gpu, cuda, two-gpus]
    steps:
      - infer: actor
        script: [{call: tools.after_pending_work, args: [cupy, true, 1], note: seen}, reply: {}]
      - noted: seen
        expect: {was_pending: true, is_done: true, current_device: 0, holds: [7, 7, 7, 7]}
