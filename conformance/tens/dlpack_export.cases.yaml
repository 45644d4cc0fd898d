# NumPy alone cannot do all that a DLPack consumer does, so these come from `scripted.capsules`:
#   capsule_name(capsule)           the name of a PyCapsule
#   consume(capsule)                a NumPy array that takes the capsule over
#   type_code_and_bits(capsule)     DLPack's type code, and the elements as unsigned integers
#   write_through_dlpack(tensor, n) exports the tensor, and sets the export's first element to n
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
          - python: |
              from scripted.capsules import capsule_name, consume

              array = np.array([[1, 0, 1]], "$dtype")
              tensor = pb_utils.Tensor("OUT", array)
              capsule = tensor.to_dlpack()
              note("name", capsule_name(capsule))
              for exported in (consume(capsule), np.from_dlpack(tensor)):
                  note("exported", exported)
                  note("shared", bool(np.shares_memory(array, exported)))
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
          - python: |
              array.setflags(write=False)
              tensor = pb_utils.Tensor("OUT", array)
              note("exported", np.from_dlpack(tensor))
          - reply: {}
      - {noted: exported, expect: $array}

  - id: tens/dlpack-export/protocol
    title: The protocol is the old one, which has only a stream argument
    covers: [TENS-15]
    steps:
      - infer: actor
        inputs: {DATA: [1]}
        script:
          - python: |
              from scripted.capsules import capsule_name

              tensor = inputs["DATA"]
              note("device", tensor.__dlpack_device__())
              note("name", capsule_name(tensor.__dlpack__(stream=None)))
              with note_exception("newer"):
                  tensor.__dlpack__(max_version=(1, 0))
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
                - python: |
                    from scripted.capsules import write_through_dlpack

                    earlier = np.from_dlpack(inputs["DATA"])
                    write_through_dlpack(inputs["DATA"], 9)
                    array = inputs["DATA"].as_numpy()
                    first_elements = [earlier[0], array[0]]
                - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: {ref: first_elements}}}
            as: response
          - python: |
              seen = pb_utils.get_output_tensor_by_name(response, "OUT")
              returned = pb_utils.get_output_tensor_by_name(response, "DATA").as_numpy()[0]
          - reply: {outputs: {OUT: {ref: seen}, EXTRA: [ref: returned], DATA: {ref: inputs.DATA}}}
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
                - python: self.answer = pb_utils.Tensor("DATA", ramp($size))
                - reply: {outputs: {DATA: {ref: self.answer}}}
            as: response
          - python: |
              from scripted.capsules import write_through_dlpack

              write_through_dlpack(response.output_tensors()[0], 9)
          - reply: {}
      - infer: actor
        script:
          - reply: {outputs: {DATA: {ref: self.answer}}}
          - python: del self.answer
        expect: {outputs: {DATA: {ramp: $size}}}

  - id: tens/dlpack-export/write-after-a-send
    title: Once sent, a tensor exports its copy in shared memory, and writes show in later sends
    covers: [TENS-06, TENS-15]
    steps:
      - stream: actor_decoupled
        script:
          - python: |
              from scripted.capsules import write_through_dlpack

              array = np.array([1], np.int32)
              tensor = pb_utils.Tensor("OUT", array)
              write_through_dlpack(tensor, 2)
              sender.send(pb_utils.InferenceResponse([tensor]))
              write_through_dlpack(tensor, 3)
              sender.send(pb_utils.InferenceResponse([tensor]))
              write_through_dlpack(tensor, 4)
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
          - python: |
              from sys import getrefcount

              tensor = pb_utils.Tensor("OUT", np.array([1], np.int32))
              before = getrefcount(tensor)
              capsule = tensor.to_dlpack()
              note("more", getrefcount(tensor) - before)
              del capsule
              note("more", getrefcount(tensor) - before)
              consumer = np.from_dlpack(tensor)
              note("more", getrefcount(tensor) - before)
              del consumer
              note("more", getrefcount(tensor) - before)
          - reply: {}
      - {noted: more, count: 4, expect: [1, 0, 1, 0]}

  - id: tens/dlpack-export/outlives-the-request
    title: Exported data stays valid when its request is gone and others have come
    covers: [TENS-16]
    matrix: [size]
    steps:
      - infer: actor
        inputs: {DATA: {ramp: $size}}
        script:
          - python: self.capsule = inputs["DATA"].to_dlpack()
          - reply: {}
      - infer: actor
        inputs: {DATA: [7, 7, 7, 7]}
        script: [reply: {outputs: {OUT: {dtype: INT32, ramp: $size}}}]
      - infer: actor
        script:
          - python: |
              from scripted.capsules import consume

              array = consume(self.capsule)
              del self.capsule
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
          - python: |
              array = np.from_dlpack(response.output_tensors()[0])
              del response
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
          - python: |
              from scripted.capsules import type_code_and_bits

              with note_exception("array"):
                  inputs["IN"].as_numpy()
              note("exported", type_code_and_bits(inputs["IN"].to_dlpack()))
              same = pb_utils.Tensor.from_dlpack("SAME", inputs["IN"])
              with note_exception("array"):
                  same.as_numpy()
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
