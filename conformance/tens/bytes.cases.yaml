kind: conformance

cases:
  - id: tens/bytes/input
    title: Every element of an input arrives as bytes, unchanged
    covers: [TENS-08]
    steps:
      - infer: actor_batched
        rows: 2
        inputs:
          TEXT: &awkward [["", hex: "610062", hex: "610000"], [é€, hex: "ff80", plain]]
        script:
          - python: |
              array = inputs["TEXT"].as_numpy()
              note("array", array)
              note("type", type(array[1, 0]))
          - reply: {outputs: {TEXT: {ref: array}}}
        expect: {outputs: {TEXT: *awkward}}
      - noted: array
        expect:
          dtype: object
          shape: [2, 3]
          data: [["", "a\0b", "a\0\0"], [é€, '\xff\x80', plain]]
      - {noted: type, expect: {class: bytes}}

  - id: tens/bytes/object-output
    title: Bytes go out as they are, and any other object as its str()
    covers: [TENS-09]
    steps:
      - infer: actor
        script:
          - reply: {outputs: {TEXT: {dtype: object, data: [hex: "ff00", é, 1, null, 1.5]}}}
        expect:
          outputs: {TEXT: {dtype: BYTES, data: [hex: "ff00", hex: "c3a9", "1", "None", "1.5"]}}

  - id: tens/bytes/fixed-width-output
    title: A fixed-width array loses trailing NULs only
    covers: [TENS-10]
    steps:
      - infer: actor
        script:
          - reply: {outputs: {TEXT: {dtype: S4, data: [hex: "610000", hex: "610062", hex: "00"]}}}
        expect:
          outputs: {TEXT: {dtype: BYTES, data: [a, hex: "610062", ""]}}

  - id: tens/bytes/serialize
    title: serialize_byte_tensor puts each element behind its length, in row-major order
    covers: [TENS-12]
    matrix:
      array:
        text:
          given: {dtype: object, data: [[a, ""], [bc, d]]}
          result: {bytes: "\x01\0\0\0a\x02\0\0\0bc\0\0\0\0\x01\0\0\0d"}
        empty: {given: {dtype: object, data: []}, result: {tuple: []}}
        numeric: {given: {dtype: INT32, data: [1]}, result: {is: null}}
    steps:
      - infer: actor
        script:
          - {value: $array.given, as: array}
          - python: note("result", pb_utils.serialize_byte_tensor(array.T))
          - reply: {}
      - {noted: result, expect: $array.result}

  - id: tens/bytes/deserialize
    title: deserialize_bytes_tensor gives a flat object array
    covers: [TENS-12]
    steps:
      - infer: actor
        script:
          - python: |
              whole = bytes.fromhex("01000000 61 00000000 02000000 6263")
              note("result", pb_utils.deserialize_bytes_tensor(whole))
              with note_exception("cut"):
                  pb_utils.deserialize_bytes_tensor(bytes.fromhex("09000000 61"))
          - reply: {}
      - {noted: result, expect: {dtype: object, shape: [3], data: [a, "", bc]}}
      - {noted: cut, expect: {raised: error, message: {contains: requires a buffer}}}

  - id: tens/bytes/damaged-in-shared-memory
    title: A buffer that is damaged on its way to the stub is not read past its end
    covers: [TENS-13]
    since: bytes-bounds-check
    matrix:
      damage:
        length: {kind: bytes-length, says: "Invalid bytes tensor data: string extends beyond buffer"}
        tail: {kind: bytes-tail, says: "Invalid bytes tensor data: incomplete length field"}
    models:
      victim: {from: actor}
    steps:
      - load: victim
      - {corrupt: $damage.kind, instance: victim_0, direction: to-stub}
      - infer: victim
        inputs: {TEXT: [one, two]}
        script: [{call: inputs.TEXT.as_numpy, uncaught: true}, reply: {}]
        expect: {error: {code: INTERNAL, contains: $damage.says}}

  - id: tens/bytes/damaged-by-a-callee
    title: A BLS output that its callee serialized wrongly is not read past its end
    covers: [TENS-13]
    since: bytes-bounds-check
    matrix:
      damage:
        length: {buffer: "090000006162", says: "Invalid bytes tensor data: string extends beyond buffer"}
        tail: {buffer: "010000006100", says: "Invalid bytes tensor data: incomplete length field"}
    steps:
      - infer: caller
        script:
          - request:
              model: actor
              script:
                - python: |
                    from unittest.mock import patch

                    damaged = np.array(bytes.fromhex("${damage.buffer}"))
                    with patch.object(pb_utils, "serialize_byte_tensor", return_value=damaged):
                        tensor = pb_utils.Tensor("TEXT", np.array([b"a"], object))
                - reply: {outputs: {TEXT: {ref: tensor}}}
            as: call
          - python: |
              with note_exception("read"):
                  call.exec().output_tensors()[0].as_numpy()
          - reply: {}
      - {noted: read, expect: {raised: TritonModelException, message: $damage.says}}
