# `scripted.devices` uses CuPy, or stand-ins on the simulated device:
#   upload(array)             copies a NumPy array to the device; `download` copies one back
#   view(tensor)              `cupy.from_dlpack`
#   overwrite(array, values)  writes NumPy's values into a device array
#   elements(tensor)          a tensor's values as a NumPy array, wherever the tensor is
kind: conformance

axes:
  given: &places
    host: {form: on_host, place: host}
    cupy: {form: on_device, place: 0}
  made: *places
  call:
    exec: {style: plain, awaited: false}
    async_exec: {style: async, awaited: true}

shared:
  # These note where each tensor is: `host`, or the number of its device.
  inputs: &note-input-places
    python: |
      note("inputs", {t.name(): "host" if t.is_cpu() else t.__dlpack_device__()[1]
                      for t in inputs.values()})
  outputs: &note-output-places
    python: |
      note("outputs", {t.name(): "host" if t.is_cpu() else t.__dlpack_device__()[1]
                       for t in answer.output_tensors()})
  placing: &placing |
    backend: "python"
    input [
      { name: "SCRIPT" data_type: TYPE_STRING dims: [1] },
      { name: "DATA" data_type: TYPE_UINT8 dims: [-1] }
    ]
    output [{ name: "DATA" data_type: TYPE_UINT8 dims: [-1] }]
    instance_group { kind: KIND_GPU gpus: 0 }

cases:
  - id: gpu/bls/inputs-go-to-the-host
    title: Unless a model opts out, even a KIND_GPU instance gets a device input in host memory
    covers: [GPU-02]
    needs: [gpu]
    matrix:
      setting:
        absent: {from: actor, files: {config.pbtxt: *placing}}
        "yes":
          from: actor
          config: 'parameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "yes" } }'
      size: [3, 100000]
    models: {m: $setting}
    steps:
      - load: m
      - infer: caller
        script:
          - bls:
              model: m
              inputs: {DATA: {on_device: {dtype: UINT8, ramp: $size}}}
              outputs: [DATA]
              script:
                - *note-input-places
                - reply: {outputs: {DATA: {ref: inputs.DATA}}}
            as: answer
          - reply: {response: {ref: answer}}
        expect: {outputs: {DATA: {ramp: $size}}}
      - {noted: inputs, expect: {DATA: host, SCRIPT: host}}

  - id: gpu/bls/any-mix
    title: Inputs stay where the caller has them, and outputs where the callee left them
    covers: [GPU-02, GPU-08]
    needs: [gpu]
    matrix: [given, made, call]
    steps:
      - infer: caller
        style: $call.style
        script:
          - bls:
              model: actor
              awaited: $call.awaited
              inputs: {DATA: {$given.form: {dtype: UINT8, ramp: 50000}}, TEXT: [a]}
              outputs: [DATA, OUT, EXTRA]
              script:
                - *note-input-places
                - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: {$made.form: [1, 2]}, EXTRA: [3]}}
            as: answer
          - *note-output-places
          - reply: {response: {ref: answer}}
        expect: {outputs: {DATA: {ramp: 50000}, OUT: [1, 2], EXTRA: [3]}}
      - {noted: inputs, expect: {DATA: $given.place, TEXT: host, SCRIPT: host}}
      - {noted: outputs, expect: {DATA: $given.place, OUT: $made.place, EXTRA: host}}

  - id: gpu/bls/between-libraries
    title: What PyTorch sends CuPy reads, and the other way round
    covers: [GPU-04, GPU-08]
    needs: [gpu, cuda, torch]
    steps:
      - infer: caller
        script:
          - bls:
              model: actor
              inputs: {DATA: {on_torch: {dtype: UINT8, data: [1, 2]}}}
              outputs: [OUT]
              script:
                - python: |
                    from scripted import devices

                    note("by cupy", devices.elements(inputs["DATA"]))
                - reply: {outputs: {OUT: {on_device: [3, 4]}}}
            as: answer
          - python: |
              import torch

              tensor = pb_utils.get_output_tensor_by_name(answer, "OUT")
              note("by torch", torch.from_dlpack(tensor).tolist())
          - reply: {}
      - {noted: by cupy, expect: {has: {data: [1, 2]}}}
      - {noted: by torch, expect: [3, 4]}

  - id: gpu/bls/stream
    title: Each response of a stream keeps its own place and values
    covers: [GPU-08]
    needs: [gpu]
    matrix: [call]
    steps:
      - infer: caller
        style: $call.style
        script:
          - bls:
              model: actor_decoupled
              decoupled: true
              awaited: $call.awaited
              outputs: [OUT]
              script:
                - send: {outputs: {OUT: {on_device: [1]}}}
                - send: {outputs: {OUT: [2]}}
                - send: {outputs: {OUT: {on_device: [3]}}, final: true}
            as: stream
          - {drain: stream, as: items, note: items}
          - python: |
              for response in items:
                  note("place", {t.name(): "host" if t.is_cpu() else t.__dlpack_device__()[1]
                                 for t in response.output_tensors()})
          - reply: {}
      - {noted: items, expect: [outputs: {OUT: [1]}, outputs: {OUT: [2]}, outputs: {OUT: [3]}]}
      - {noted: place, count: 3, expect: [OUT: 0, OUT: host, OUT: 0]}

  - id: gpu/bls/empty-output
    title: An empty output in device memory arrives or fails the call, and the server goes on
    covers: [GPU-18]
    needs: [gpu]
    server: {load: [board, actor, caller], own_process: true}
    matrix:
      how:
        made: {form: on_device, options: {}}
        preferred: {form: on_host, options: {preferred_memory: {ref: memory}}}
    steps:
      - infer: caller
        script:
          - python: memory = pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_GPU)
          - bls:
              model: actor
              outputs: [DATA]
              options: $how.options
              script: [reply: {outputs: {DATA: {$how.form: {dtype: UINT8, ramp: 0}}}}]
            note: answer
          - reply: {}
      - noted: answer
        expect: {one_of: [outputs: {DATA: []}, error: {has: {code: INTERNAL}}]}
      - {infer: actor, script: [reply: {outputs: {OUT: [1]}}], expect: {outputs: {OUT: [1]}}}

  - id: gpu/bls/empty-input
    title: An empty device input reaches the callee as a host tensor
    covers: [GPU-02]
    needs: [gpu]
    steps:
      - infer: caller
        script:
          - bls:
              model: actor
              inputs: {DATA: {on_device: {dtype: UINT8, ramp: 0}}}
              outputs: [OUT]
              script:
                - {call: inputs.DATA.shape, note: shape}
                - *note-input-places
                - reply: {outputs: {OUT: [1]}}
            note: answer
          - reply: {}
      - {noted: answer, expect: {outputs: {OUT: [1]}}}
      - {noted: shape, expect: [0]}
      - {noted: inputs, expect: {DATA: host, SCRIPT: host}}

  - id: gpu/bls/writes-stay-private
    title: What a callee writes into its input, or a caller into an output, the other never sees
    covers: [GPU-08]
    needs: [gpu]
    steps:
      - infer: caller
        script:
          - {value: {on_device: {dtype: UINT8, data: [1, 2]}}, as: given}
          - bls:
              model: actor
              inputs: {DATA: {ref: given}}
              outputs: [OUT]
              script:
                - python: |
                    from scripted import devices

                    devices.overwrite(devices.view(inputs["DATA"]), np.array([8, 9], np.uint8))
                    note("written", devices.elements(inputs["DATA"]))
                    self.made = devices.upload(np.array([3, 4], np.int32))
                - reply: {outputs: {OUT: {ref: self.made}}}
            as: answer
          - python: |
              from scripted import devices

              note("given", devices.download(given))
              tensor = pb_utils.get_output_tensor_by_name(answer, "OUT")
              devices.overwrite(devices.view(tensor), np.array([8, 9], np.int32))
          - reply: {}
      - {noted: written, expect: {has: {data: [8, 9]}}}
      - {noted: given, expect: {has: {data: [1, 2]}}}
      - infer: actor
        script:
          - reply: {outputs: {OUT: {ref: self.made}}}
          - python: del self.made
        expect: {outputs: {OUT: [3, 4]}}

  - id: gpu/bls/forked-child
    title: A process that the model forks cannot take a device output
    covers: [GPU-21]
    needs: [gpu]
    server: {load: [board, actor, caller], own_process: true}
    steps:
      - infer: caller
        script:
          - {request: {model: actor, script: [reply: {outputs: {OUT: {on_device: [1]}}}]}, as: call}
          - python: |
              from scripted.forks import in_children

              # This forks once for each function, and lists what each returned or raised.
              note("children", in_children(call.exec))
          - reply: {}
      - noted: children
        expect: [{raised: TritonModelException, message: CUDA pool address for device 0 is not set.}]
      - kill: server

  - id: gpu/bls/preferred-memory
    title: PreferredMemory places the outputs, wherever the callee made them
    covers: [GPU-09]
    needs: [gpu]
    matrix:
      - made
      - wish:
          cpu: {args: pb_utils.TRITONSERVER_MEMORY_CPU, place: host}
          gpu: {args: pb_utils.TRITONSERVER_MEMORY_GPU, place: 0}
          gpu-0: {args: "pb_utils.TRITONSERVER_MEMORY_GPU, 0", place: 0}
    steps:
      - infer: caller
        script:
          - python: memory = pb_utils.PreferredMemory($wish.args)
          - bls:
              model: actor
              outputs: [OUT, DATA]
              options: {preferred_memory: {ref: memory}}
              script:
                - reply: {outputs: {OUT: {$made.form: [1, 2]}, DATA: {$made.form: {dtype: UINT8, ramp: 70000}}}}
            as: answer
          - *note-output-places
          - reply: {response: {ref: answer}}
        expect: {outputs: {OUT: [1, 2], DATA: {ramp: 70000}}}
      - {noted: outputs, expect: {OUT: $wish.place, DATA: $wish.place}}

  - id: gpu/bls/preferred-second-gpu
    title: PreferredMemory can name another GPU than the callee's
    covers: [GPU-09]
    needs: [gpu, two-gpus]
    matrix: [made]
    steps:
      - infer: caller
        script:
          - python: memory = pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_GPU, 1)
          - bls:
              model: actor
              outputs: [OUT]
              options: {preferred_memory: {ref: memory}}
              script: [reply: {outputs: {OUT: {$made.form: [1, 2]}}}]
            as: answer
          - *note-output-places
          - reply: {response: {ref: answer}}
        expect: {outputs: {OUT: [1, 2]}}
      - {noted: outputs, expect: {OUT: 1}}

  - id: gpu/bls/preferred-absent-gpu
    title: PreferredMemory for a GPU that is not there fails the call
    covers: [GPU-09]
    needs: [gpu]
    server: {load: [board, actor, caller], own_process: true}
    steps:
      - infer: caller
        script:
          - python: memory = pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_GPU, 99)
          - bls:
              model: actor
              outputs: [OUT]
              options: {preferred_memory: {ref: memory}}
              script: [reply: {outputs: {OUT: [1, 2]}}]
            note: answer
          - reply: {}
      - noted: answer
        expect: {error: {code: INTERNAL, message: {contains: invalid device ordinal}}}
      - kill: server

  - id: gpu/bls/text-on-the-device
    title: A BYTES output can be placed on the device, and is on the host again as an input
    covers: [GPU-02, GPU-09]
    needs: [gpu]
    steps:
      - infer: caller
        script:
          - python: memory = pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_GPU)
          - bls:
              model: actor
              outputs: [TEXT]
              options: {preferred_memory: {ref: memory}}
              script: [reply: {outputs: {TEXT: [one, two]}}]
            as: answer
          - *note-output-places
          - python: text = pb_utils.get_output_tensor_by_name(answer, "TEXT")
          - bls:
              model: actor
              inputs: {TEXT: {ref: text}}
              outputs: [TEXT]
              script:
                - *note-input-places
                - reply: {outputs: {TEXT: {ref: inputs.TEXT}}}
            as: second
          - reply: {response: {ref: second}}
        expect: {outputs: {TEXT: [one, two]}}
      - {noted: outputs, expect: {TEXT: 0}}
      - {noted: inputs, expect: {TEXT: host, SCRIPT: host}}
