kind: conformance

axes:
  size: {small: 4, large: 100000}

cases:
  - id: tens/dlpack-export/no-copy
    title: Both ways of exporting show the array's own memory
    covers: [TENS-15]
    matrix:
      dtype: [bool, uint8, uint16, uint32, uint64, int8, int16, int32, int64, float16, float32, float64]
    steps:
      - infer: actor
        script:
          - {value: {dtype: $dtype, data: [[1, 0, 1]]}, as: array}
          - {call: pb_utils.Tensor, args: [OUT, ref: array], as: tensor}
          - {call: tensor.to_dlpack, as: capsule}
          - {call: tools.capsule_name, args: [ref: capsule], note: name}
          - {call: tools.consume, args: [ref: capsule], as: first, note: exported}
          - {call: tools.numpy_from_dlpack, args: [ref: tensor], as: second, note: exported}
          - {call: tools.shares_memory, args: [ref: array, ref: first], note: shared}
          - {call: tools.shares_memory, args: [ref: array, ref: second], note: shared}
          - reply: {}
      - {noted: name, expect: dltensor}
      - {noted: exported, count: 2, expect: {each: {has: {dtype: $dtype, shape: [1, 3]}}}}
      - {noted: shared, count: 2, expect: [true, true]}

  - id: tens/dlpack-export/odd-arrays
    title: Empty, 0-d and read-only arrays are exported too
    covers: [TENS-15]
    matrix:
      array:
        empty: {dtype: int32, shape: [2, 0], data: [[], []]}
        scalar: {dtype: int32, shape: [], data: 7}
        plain: {dtype: int32, shape: [2], data: [1, 2]}
    steps:
      - infer: actor
        script:
          - {value: $array, as: array}
          - {call: array.setflags, kwargs: {write: false}}
          - {call: pb_utils.Tensor, args: [OUT, ref: array], as: tensor}
          - {call: tools.numpy_from_dlpack, args: [ref: tensor], note: exported}
          - reply: {}
      - {noted: exported, expect: $array}

  - id: tens/dlpack-export/protocol
    title: The protocol is the old one, which has only a stream argument
    covers: [TENS-15]
    steps:
      - infer: actor
        inputs: {DATA: [1]}
        script:
          - {call: inputs.DATA.__dlpack_device__, note: device}
          - {call: inputs.DATA.__dlpack__, kwargs: {stream: null}, as: capsule}
          - {call: tools.capsule_name, args: [ref: capsule], note: name}
          - {call: inputs.DATA.__dlpack__, kwargs: {max_version: {tuple: [1, 0]}}, note: newer}
          - reply: {}
      - {noted: device, expect: {tuple: [1, 0]}}
      - {noted: name, expect: dltensor}
      - {noted: newer, expect: {has: {raised: TypeError}}}

  - id: tens/dlpack-export/write-to-an-input
    title: A consumer's write shows in other exports and in a reply, but not in as_numpy()
    covers: [TENS-05, TENS-15]
    matrix: [size]
    steps:
      - infer: caller
        inputs: {DATA: {ramp: $size}}
        script:
          - bls:
              model: actor
              inputs: {DATA: {ref: inputs.DATA}}
              outputs: [DATA, OUT]
              script:
                - {call: tools.numpy_from_dlpack, args: [ref: inputs.DATA], as: earlier}
                - {call: tools.write_through_dlpack, args: [ref: inputs.DATA, 9]}
                - {call: inputs.DATA.as_numpy, as: array}
                - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [ref: earlier.0, ref: array.0]}}
            as: response
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: response, OUT], as: seen}
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: response, DATA], as: returned}
          - {call: returned.as_numpy, as: returned}
          - reply: {outputs: {OUT: {ref: seen}, EXTRA: [ref: returned.0], DATA: {ref: inputs.DATA}}}
        expect:
          # The caller's own input is as it was.
          outputs: {OUT: [9, 0], EXTRA: [9], DATA: {ramp: $size}}

  - id: tens/dlpack-export/write-to-a-response
    title: A caller's write to a BLS output does not reach the callee that kept the tensor
    covers: [TENS-15]
    matrix: [size]
    steps:
      - infer: caller
        script:
          - bls:
              model: actor
              outputs: [DATA]
              script:
                - {call: pb_utils.Tensor, args: [DATA, {dtype: UINT8, ramp: $size}], keep: answer}
                - reply: {outputs: {DATA: {ref: answer}}}
            as: response
          - {call: response.output_tensors, as: tensors}
          - {call: tools.write_through_dlpack, args: [ref: tensors.0, 9]}
          - reply: {}
      - infer: actor
        script: [reply: {outputs: {DATA: {ref: answer}}}, drop: answer]
        expect: {outputs: {DATA: {ramp: $size}}}

  - id: tens/dlpack-export/write-after-a-send
    title: Once sent, a tensor exports its copy in shared memory, and writes show in later sends
    covers: [TENS-06, TENS-15]
    steps:
      - stream: actor_decoupled
        script:
          - {value: {dtype: INT32, data: [1]}, as: array}
          - {call: pb_utils.Tensor, args: [OUT, ref: array], as: tensor}
          - {call: tools.write_through_dlpack, args: [ref: tensor, 2]}
          - send: {outputs: {OUT: {ref: tensor}}}
          - {call: tools.write_through_dlpack, args: [ref: tensor, 3]}
          - send: {outputs: {OUT: {ref: tensor}}}
          - {call: tools.write_through_dlpack, args: [ref: tensor, 4]}
          - reply: {outputs: {OUT: {ref: tensor}, EXTRA: {ref: array}}}
        expect:
          - outputs: {OUT: [2]}
          - outputs: {OUT: [3]}
          - outputs: {OUT: [4], EXTRA: [2]}

  - id: tens/dlpack-export/one-reference
    title: A capsule, and then its consumer, holds one reference to the tensor
    covers: [TENS-16]
    steps:
      - infer: actor
        script:
          - {call: pb_utils.Tensor, args: [OUT, {dtype: INT32, data: [1]}], as: tensor}
          - {call: tools.references, args: [ref: tensor], as: before}
          - {call: tensor.to_dlpack, as: capsule}
          - &count {call: tools.references, args: [ref: tensor], as: now}
          - &note {call: tools.subtract, args: [ref: now, ref: before], note: more}
          - drop: capsule
          - *count
          - *note
          - {call: tools.numpy_from_dlpack, args: [ref: tensor], as: consumer}
          - *count
          - *note
          - drop: consumer
          - *count
          - *note
          - reply: {}
      - {noted: more, count: 4, expect: [1, 0, 1, 0]}

  - id: tens/dlpack-export/outlives-the-request
    title: Exported data stays valid when its request is gone and others have come
    covers: [TENS-16]
    matrix: [size]
    steps:
      - infer: actor
        inputs: {DATA: {ramp: $size}}
        script: [{call: inputs.DATA.to_dlpack, keep: capsule}, reply: {}]
      - infer: actor
        inputs: {DATA: [7, 7, 7, 7]}
        script: [reply: {outputs: {OUT: {dtype: INT32, ramp: $size}}}]
      - infer: actor
        script:
          - {call: tools.consume, args: [ref: capsule], as: array}
          - drop: capsule
          - reply: {outputs: {DATA: {ref: array}}}
        expect: {outputs: {DATA: {ramp: $size}}}

  - id: tens/dlpack-export/outlives-the-response
    title: Exported data stays valid when its BLS response is gone
    covers: [TENS-16]
    matrix: [size]
    steps:
      - infer: caller
        script:
          - bls:
              model: actor
              script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: $size}}}]
            as: response
          - {call: response.output_tensors, as: tensors}
          - {call: tools.numpy_from_dlpack, args: [ref: tensors.0], as: array}
          - drop: tensors
          - drop: response
          - bls: {model: actor, script: [reply: {outputs: {OUT: {dtype: INT32, ramp: $size}}}]}
          - reply: {outputs: {DATA: {ref: array}}}
        expect: {outputs: {DATA: {ramp: $size}}}

  - id: tens/dlpack-export/bytes
    title: A BYTES tensor cannot be exported
    covers: [TENS-20]
    matrix:
      method: [to_dlpack, __dlpack__]
    steps:
      - infer: actor
        inputs: {TEXT: [one]}
        script: [{call: "inputs.TEXT.${method}", note: exported}, reply: {}]
      - noted: exported
        expect: {raised: TritonModelException, message: DLPack does not have support for string tensors.}

  - id: tens/dlpack-export/bf16
    title: BF16 has no array, but passes through DLPack bit for bit
    covers: [TENS-14]
    since: bf16
    models:
      brain:
        from: actor
        config: |
          input [{ name: "IN" data_type: TYPE_BF16 dims: [3] }]
          output [{ name: "SAME" data_type: TYPE_BF16 dims: [3] }]
    steps:
      - load: brain
      - infer: brain
        inputs:
          # 1.0, negative zero, and a signalling NaN.
          IN: &bits {dtype: BF16, shape: [3], raw: 803f 0080 817f}
        script:
          - {call: inputs.IN.as_numpy, note: array}
          - {call: inputs.IN.to_dlpack, as: capsule}
          - {call: tools.type_code_and_bits, args: [ref: capsule], note: exported}
          - {call: pb_utils.Tensor.from_dlpack, args: [SAME, ref: inputs.IN], as: same}
          - {call: same.as_numpy, note: array}
          - reply: {outputs: {SAME: {ref: same}}}
        expect: {outputs: {SAME: *bits}}
      - noted: array
        count: 2
        expect:
          each:
            raised: TritonModelException
            message: {starts_with: Tensor dtype is BF16 and cannot be converted to NumPy.}
      # DLPack's code for bfloat is 4.
      - {noted: exported, expect: [4, [16256, 32768, 32641]]}
