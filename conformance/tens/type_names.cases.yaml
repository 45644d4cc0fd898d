kind: conformance

cases:
  - id: tens/type-names/known
    title: Config names, numbers and NumPy types map to each other
    covers: [TENS-21]
    matrix:
      type:
        uint8: {config: TYPE_UINT8, number: 2, numpy: uint8}
        uint16: {config: TYPE_UINT16, number: 3, numpy: uint16}
        uint32: {config: TYPE_UINT32, number: 4, numpy: uint32}
        uint64: {config: TYPE_UINT64, number: 5, numpy: uint64}
        int8: {config: TYPE_INT8, number: 6, numpy: int8}
        int16: {config: TYPE_INT16, number: 7, numpy: int16}
        int32: {config: TYPE_INT32, number: 8, numpy: int32}
        int64: {config: TYPE_INT64, number: 9, numpy: int64}
        float16: {config: TYPE_FP16, number: 10, numpy: float16}
        float32: {config: TYPE_FP32, number: 11, numpy: float32}
        float64: {config: TYPE_FP64, number: 12, numpy: float64}
        object: {config: TYPE_STRING, number: 13, numpy: object_}
    steps:
      - infer: actor
        script:
          - python: |
              numpy_type = pb_utils.triton_string_to_numpy("$type.config")
              note("seen", numpy_type)
              note("seen", pb_utils.triton_to_numpy_type($type.number))
              note("seen", pb_utils.numpy_to_triton_type(numpy_type))
          - reply: {}
      - {noted: seen, count: 3, expect: [class: $type.numpy, class: $type.numpy, $type.number]}

  - id: tens/type-names/bool
    title: TYPE_BOOL is the builtin bool, but number 1 is NumPy's
    covers: [TENS-21]
    steps:
      - infer: actor
        script:
          - python: |
              note("seen", pb_utils.triton_string_to_numpy("TYPE_BOOL") is bool)
              note("seen", pb_utils.triton_to_numpy_type(1) is np.bool_)
              note("seen", pb_utils.numpy_to_triton_type(np.bool_))
              note("seen", pb_utils.numpy_to_triton_type(bool))
          - reply: {}
      - {noted: seen, count: 4, expect: [true, true, 1, null]}

  - id: tens/type-names/unknown
    title: BF16 has no NumPy type, and other types have no number
    covers: [TENS-21]
    steps:
      - infer: actor
        script:
          - python: |
              with note_exception("seen"):
                  pb_utils.triton_string_to_numpy("TYPE_BF16")
              note("seen", pb_utils.triton_to_numpy_type(14))
              note("seen", pb_utils.triton_to_numpy_type(0))
              note("seen", pb_utils.numpy_to_triton_type(np.complex64))
          - reply: {}
      - noted: seen
        count: 4
        expect: [{raised: KeyError, message: "'TYPE_BF16'"}, null, null, null]
