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
                - {call: tools.places, args: [ref: inputs], note: inputs}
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
                - {call: tools.places, args: [ref: inputs], note: inputs}
                - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: {$made.form: [1, 2]}, EXTRA: [3]}}
            as: answer
          - {call: tools.places, args: [ref: answer], note: outputs}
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
                - {call: tools.elements, args: [ref: inputs.DATA], note: by cupy}
                - reply: {outputs: {OUT: {on_device: [3, 4]}}}
            as: answer
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, OUT], as: tensor}
          - {call: tools.device_view, args: [ref: tensor, torch], as: array}
          - {call: array.tolist, note: by torch}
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
          - {call: tools.places, args: [ref: items.0], note: place}
          - {call: tools.places, args: [ref: items.1], note: place}
          - {call: tools.places, args: [ref: items.2], note: place}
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
          - {call: pb_utils.PreferredMemory, args: [ref: pb_utils.TRITONSERVER_MEMORY_GPU], as: memory}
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
                - {call: tools.places, args: [ref: inputs], note: inputs}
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
                - {call: tools.device_view, args: [ref: inputs.DATA], as: view}
                - {call: tools.overwrite, args: [ref: view, {dtype: UINT8, data: [8, 9]}]}
                - {call: tools.elements, args: [ref: inputs.DATA], note: written}
                - {value: {on_device: [3, 4]}, keep: made}
                - reply: {outputs: {OUT: {ref: made}}}
            as: answer
          - {call: tools.download, args: [ref: given], note: given}
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, OUT], as: tensor}
          - {call: tools.device_view, args: [ref: tensor], as: view}
          - {call: tools.overwrite, args: [ref: view, {dtype: INT32, data: [8, 9]}]}
          - reply: {}
      - {noted: written, expect: {has: {data: [8, 9]}}}
      - {noted: given, expect: {has: {data: [1, 2]}}}
      - infer: actor
        script: [reply: {outputs: {OUT: {ref: made}}}, drop: made]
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
          - {call: tools.exec_in_forks, args: [ref: call], note: children}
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
          cpu: {args: [ref: pb_utils.TRITONSERVER_MEMORY_CPU], place: host}
          gpu: {args: [ref: pb_utils.TRITONSERVER_MEMORY_GPU], place: 0}
          gpu-0: {args: [ref: pb_utils.TRITONSERVER_MEMORY_GPU, 0], place: 0}
    steps:
      - infer: caller
        script:
          - {call: pb_utils.PreferredMemory, args: $wish.args, as: memory}
          - bls:
              model: actor
              outputs: [OUT, DATA]
              options: {preferred_memory: {ref: memory}}
              script:
                - reply: {outputs: {OUT: {$made.form: [1, 2]}, DATA: {$made.form: {dtype: UINT8, ramp: 70000}}}}
            as: answer
          - {call: tools.places, args: [ref: answer], note: outputs}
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
          - {call: pb_utils.PreferredMemory, args: [ref: pb_utils.TRITONSERVER_MEMORY_GPU, 1], as: memory}
          - bls:
              model: actor
              outputs: [OUT]
              options: {preferred_memory: {ref: memory}}
              script: [reply: {outputs: {OUT: {$made.form: [1, 2]}}}]
            as: answer
          - {call: tools.places, args: [ref: answer], note: outputs}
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
          - {call: pb_utils.PreferredMemory, args: [ref: pb_utils.TRITONSERVER_MEMORY_GPU, 99], as: memory}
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
          - {call: pb_utils.PreferredMemory, args: [ref: pb_utils.TRITONSERVER_MEMORY_GPU], as: memory}
          - bls:
              model: actor
              outputs: [TEXT]
              options: {preferred_memory: {ref: memory}}
              script: [reply: {outputs: {TEXT: [one, two]}}]
            as: answer
          - {call: tools.places, args: [ref: answer], note: outputs}
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, TEXT], as: text}
          - bls:
              model: actor
              inputs: {TEXT: {ref: text}}
              outputs: [TEXT]
              script:
                - {call: tools.places, args: [ref: inputs], note: inputs}
                - reply: {outputs: {TEXT: {ref: inputs.TEXT}}}
            as: second
          - reply: {response: {ref: second}}
        expect: {outputs: {TEXT: [one, two]}}
      - {noted: outputs, expect: {TEXT: 0}}
      - {noted: inputs, expect: {TEXT: host, SCRIPT: host}}
