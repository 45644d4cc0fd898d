# `scripted.devices` uses CuPy, or PyTorch if it is named, and stand-ins on the simulated device:
#   upload(array, library)  copies a NumPy array to the device; `download` copies one back
#   view(source, library)   the library's `from_dlpack`
#   address(array)          the device pointer
kind: conformance

axes:
  library:
    cupy: {name: cupy, needs: [gpu]}
    torch: {name: torch, needs: [gpu, cuda, torch]}

shared:
  # Each of these gives from_dlpack an array of zeros, while a slow stream has yet to fill it with
  # sevens. 500 million cycles last about a third of a second, far longer than any launch.
  cupy: &import-while-cupy-writes
    python: |
      import cupy
      from scripted import devices

      target = devices.upload(np.zeros(4, np.int32), "cupy", device)
      sevens = devices.upload(np.full(4, 7, np.int32), "cupy", device)
      spin = cupy.RawKernel("""
          extern "C" __global__ void spin(long long cycles) {
              long long start = clock64();
              while (clock64() - start < cycles) {}
          }""", "spin")
      current = cupy.cuda.Device()
      with cupy.cuda.Device(device), cupy.cuda.Stream(non_blocking=non_blocking) as stream:
          spin((1,), (1,), (np.int64(500_000_000),))
          target.data.copy_from_device_async(sevens.data, sevens.nbytes)
          seen = {"was_pending": not stream.done}
          with current:
              tensor = pb_utils.Tensor.from_dlpack("OUT", target)
              seen["current_device"] = cupy.cuda.Device().id
          seen["is_done"] = stream.done
      note("seen", {**seen, "holds": devices.download(devices.view(tensor)).tolist()})
  torch: &import-while-torch-writes
    python: |
      from torch import cuda
      from scripted import devices

      target = devices.upload(np.zeros(4, np.int32), "torch", device)
      sevens = devices.upload(np.full(4, 7, np.int32), "torch", device)
      # PyTorch's own streams are non-blocking.
      stream = cuda.Stream(device) if non_blocking else cuda.default_stream(device)
      with cuda.stream(stream):
          cuda._sleep(500_000_000)
          target.copy_(sevens)
          seen = {"was_pending": not stream.query()}
          tensor = pb_utils.Tensor.from_dlpack("OUT", target)
          seen["is_done"] = stream.query()
          seen["current_device"] = cuda.current_device()
      note("seen", {**seen, "holds": devices.download(devices.view(tensor)).tolist()})

cases:
  - id: gpu/tensors/is-on-device
    title: A device tensor says where it is, and is no NumPy array
    covers: [GPU-03]
    matrix: [library]
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - python: |
              from scripted import devices

              array = devices.upload(np.array([1, 2, 3], np.int32), "$library.name")
              tensor = pb_utils.Tensor.from_dlpack("OUT", array)
              del array
              note("is_cpu", tensor.is_cpu())
              note("device", tensor.__dlpack_device__())
              note("shape", tensor.shape())
              with note_exception("as_numpy"):
                  tensor.as_numpy()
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
          - python: |
              from scripted import devices

              array = devices.upload(np.array([4, 5], np.uint8), device=1)
          - bls:
              model: actor
              inputs: {DATA: {ref: array}}
              outputs: [DATA]
              script:
                - {call: inputs.DATA.__dlpack_device__, note: input}
                - reply: {outputs: {DATA: {ref: inputs.DATA}}}
            as: answer
          - python: |
              (output,) = answer.output_tensors()
              note("output", {output.name(): "host" if output.is_cpu() else output.__dlpack_device__()[1]})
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
          object: {into: array, out: tensor}
          capsule: {into: array.__dlpack__(), out: tensor.to_dlpack()}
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
          - python: |
              from scripted import devices

              array = devices.upload(np.array($type.data, "$type.numpy"), "$library.name")
              tensor = pb_utils.Tensor.from_dlpack("OUT", $way.into)
              back = devices.view($way.out, "$library.name")
              note("same address", devices.address(back) == devices.address(array))
              note("values", devices.download(back))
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
          - python: |
              import torch

              wide = torch.tensor([1.5, -2.0], dtype=torch.float32).to("cuda:0")
              narrow = wide.bfloat16()
          - reply: {outputs: {OUT: {ref: narrow}}}
        expect: {outputs: {OUT: {dtype: BF16, shape: [2], raw: c03f00c0}}}

  - id: gpu/tensors/not-contiguous
    title: A transposed device array is refused
    covers: [GPU-04]
    matrix:
      library:
        cupy: {name: cupy, needs: [gpu, cuda]}
        torch: {name: torch, needs: [gpu, cuda, torch]}
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - python: |
              from scripted import devices

              array = devices.upload(np.array([[1, 2, 3], [4, 5, 6]], np.int32), "$library.name")
              with note_exception("refusal"):
                  pb_utils.Tensor.from_dlpack("OUT", array.T)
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
          - python: |
              from scripted import devices

              array = devices.upload(np.zeros((1, 0), np.int32))
              with note_exception("refusal"):
                  pb_utils.Tensor.from_dlpack("OUT", array)
          - reply: {}
      - noted: refusal
        expect: {raised: TritonModelException, message: {contains: DLPack tensor is not contiguous}}

  - id: gpu/tensors/waits-for-the-producer
    title: from_dlpack returns only when the work on the producer's stream is done
    covers: [GPU-05]
    matrix:
      library:
        cupy: {action: *import-while-cupy-writes, needs: [gpu, cuda]}
        torch: {action: *import-while-torch-writes, needs: [gpu, cuda, torch]}
      stream: {blocking: false, non-blocking: true}
    needs: $library.needs
    steps:
      - infer: actor
        script:
          - python: device, non_blocking = 0, $stream
          - $library.action
          - reply: {}
      - noted: seen
        expect: {was_pending: true, is_done: true, current_device: 0, holds: [7, 7, 7, 7]}

  - id: gpu/tensors/waits-on-another-device
    title: It also waits for a stream of another device, and leaves the current device alone
    covers: [GPU-05]
    needs: [gpu, cuda, two-gpus]
    steps:
      - infer: actor
        script:
          - python: device, non_blocking = 1, True
          - *import-while-cupy-writes
          - reply: {}
      - noted: seen
        expect: {was_pending: true, is_done: true, current_device: 0, holds: [7, 7, 7, 7]}
