# `scripted.devices` uses CuPy, or stand-ins on the simulated device:
#   view(tensor)              `cupy.from_dlpack`
#   overwrite(array, values)  writes NumPy's values into a device array
#   elements(tensor)          a tensor's values as a NumPy array, wherever the tensor is
kind: conformance

axes:
  first: &places
    host: {form: on_host, place: host}
    device: {form: on_device, place: 0}
  second: *places
  kind: {unary: "", decoupled: "model_transaction_policy { decoupled: true }"}

shared:
  # Notes where each input is: `host`, or the number of its device.
  - &note-input-places
    python: |
      note("inputs", {t.name(): "host" if t.is_cpu() else t.__dlpack_device__()[1]
                      for t in inputs.values()})

cases:
  - id: gpu/ensembles/any-mix
    title: Steps hand tensors on where they are, and the last one's reach the client
    covers: [GPU-07]
    needs: [gpu]
    matrix: [first, second, kind]
    models:
      maker:
        from: actor
        config: $kind
        hooks:
          execute: [reply: {outputs: {DATA: {$first.form: {dtype: UINT8, ramp: 50000}}}}]
      taker:
        from: actor
        config: $kind
        hooks:
          execute:
            - *note-input-places
            - python: |
                from scripted import devices

                values = devices.elements(inputs["DATA"])
            - reply: {outputs: {DATA: {$second.form: {ref: values}}}}
      chain: &chain
        files: {1/: ""}
        config: |
          platform: "ensemble"
          input { name: "GO" data_type: TYPE_UINT8 dims: -1 }
          output { name: "RESULT" data_type: TYPE_UINT8 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "maker" model_version: -1
              input_map { key: "DATA" value: "GO" } output_map { key: "DATA" value: "made" }
            }
            step {
              model_name: "taker" model_version: -1
              input_map { key: "DATA" value: "made" } output_map { key: "DATA" value: "RESULT" }
            }
          }
    steps:
      - load: chain
      - {stream: chain, inputs: {GO: [1]}, expect: [outputs: {RESULT: {ramp: 50000}}]}
      - {noted: inputs, expect: {DATA: $first.place}}

  - id: gpu/ensembles/empty
    title: An empty device tensor passes from step to step, and arrives on the host
    covers: [GPU-02, GPU-07]
    needs: [gpu]
    models:
      maker:
        from: actor
        hooks: {execute: [reply: {outputs: {DATA: {on_device: {dtype: UINT8, ramp: 0}}}}]}
      taker: &echo
        from: actor
        hooks:
          execute:
            - *note-input-places
            - reply: {outputs: {DATA: {ref: inputs.DATA}}}
      chain: *chain
    steps:
      - load: chain
      - {infer: chain, inputs: {GO: [1]}, expect: {outputs: {RESULT: {ramp: 0}}}}
      - {noted: inputs, expect: {DATA: host}}

  - id: gpu/ensembles/past-the-pool
    title: A step's device output that is larger than the pool never arrives with other values
    covers: [GPU-20]
    needs: [gpu]
    server: {load: [board, caller], cuda_pool_size: 8388608, own_process: true}
    models:
      maker:
        from: actor
        hooks: {execute: [reply: {outputs: {DATA: {on_device: {dtype: UINT8, ramp: 20000000}}}}]}
      taker: *echo
      chain: *chain
    steps:
      - load: chain
      - infer: caller
        script:
          - {bls: {model: chain, inputs: {GO: {dtype: UINT8, data: [1]}}}, as: answer}
          - python: |
              from scripted import devices

              if answer.has_error():
                  note("result", "refused")
              else:
                  values = devices.elements(answer.output_tensors()[0])
                  note("result", "intact" if np.array_equal(values, ramp(20000000)) else "changed")
          - reply: {}
      - {noted: result, expect: {one_of: [intact, refused]}}
      - kill: server

  - id: gpu/ensembles/writes-stay-private
    title: A step that writes into its device input changes nothing for the tensor's other readers
    covers: [GPU-16]
    needs: [gpu]
    models:
      maker:
        from: actor
        hooks:
          execute: [reply: {outputs: {DATA: {on_device: {dtype: UINT8, data: [1, 2]}}}}]
      writer:
        from: actor
        hooks:
          execute:
            - python: |
                from scripted import devices

                devices.overwrite(devices.view(inputs["DATA"]), np.array([8, 9], np.uint8))
            - reply: {outputs: {DATA: {ref: inputs.DATA}}}
      fork:
        files: {1/: ""}
        config: |
          platform: "ensemble"
          input { name: "GO" data_type: TYPE_UINT8 dims: -1 }
          output { name: "MADE" data_type: TYPE_UINT8 dims: -1 }
          output { name: "WRITTEN" data_type: TYPE_UINT8 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "maker" model_version: -1
              input_map { key: "DATA" value: "GO" } output_map { key: "DATA" value: "MADE" }
            }
            step {
              model_name: "writer" model_version: -1
              input_map { key: "DATA" value: "MADE" } output_map { key: "DATA" value: "WRITTEN" }
            }
          }
    steps:
      - load: fork
      - {infer: fork, inputs: {GO: [1]}, expect: {outputs: {MADE: [1, 2], WRITTEN: [8, 9]}}}
