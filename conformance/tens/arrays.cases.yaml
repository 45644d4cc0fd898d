kind: conformance

axes:
  size: {small: 4, large: 100000}

cases:
  - id: tens/arrays/every-datatype
    title: Every numeric datatype goes to the model and back bit for bit
    covers: [TENS-01]
    models:
      typed:
        from: actor
        config: |
          max_batch_size: 2
          input [
            { name: "BOOL" data_type: TYPE_BOOL dims: [1] },
            { name: "UINT8" data_type: TYPE_UINT8 dims: [1] },
            { name: "UINT16" data_type: TYPE_UINT16 dims: [1] },
            { name: "UINT32" data_type: TYPE_UINT32 dims: [1] },
            { name: "UINT64" data_type: TYPE_UINT64 dims: [1] },
            { name: "INT8" data_type: TYPE_INT8 dims: [1] },
            { name: "INT16" data_type: TYPE_INT16 dims: [1] },
            { name: "INT32" data_type: TYPE_INT32 dims: [1] },
            { name: "INT64" data_type: TYPE_INT64 dims: [1] },
            { name: "FP16" data_type: TYPE_FP16 dims: [1] },
            { name: "FP32" data_type: TYPE_FP32 dims: [1] },
            { name: "FP64" data_type: TYPE_FP64 dims: [1] }
          ]
          output [
            { name: "BOOL" data_type: TYPE_BOOL dims: [1] },
            { name: "UINT8" data_type: TYPE_UINT8 dims: [1] },
            { name: "UINT16" data_type: TYPE_UINT16 dims: [1] },
            { name: "UINT32" data_type: TYPE_UINT32 dims: [1] },
            { name: "UINT64" data_type: TYPE_UINT64 dims: [1] },
            { name: "INT8" data_type: TYPE_INT8 dims: [1] },
            { name: "INT16" data_type: TYPE_INT16 dims: [1] },
            { name: "INT32" data_type: TYPE_INT32 dims: [1] },
            { name: "INT64" data_type: TYPE_INT64 dims: [1] },
            { name: "FP16" data_type: TYPE_FP16 dims: [1] },
            { name: "FP32" data_type: TYPE_FP32 dims: [1] },
            { name: "FP64" data_type: TYPE_FP64 dims: [1] }
          ]
    steps:
      - load: typed
      - infer: typed
        rows: 2
        inputs: &extremes
          BOOL: {dtype: BOOL, data: [[true], [false]]}
          UINT8: {dtype: UINT8, data: [[0], [255]]}
          UINT16: {dtype: UINT16, data: [[0], [65535]]}
          UINT32: {dtype: UINT32, data: [[0], [4294967295]]}
          UINT64: {dtype: UINT64, data: [[0], [18446744073709551615]]}
          INT8: {dtype: INT8, data: [[-128], [127]]}
          INT16: {dtype: INT16, data: [[-32768], [32767]]}
          INT32: {dtype: INT32, data: [[-2147483648], [2147483647]]}
          INT64: {dtype: INT64, data: [[-9223372036854775808], [9223372036854775807]]}
          # Negative zero, and a signalling NaN with a payload.
          FP16: {dtype: FP16, shape: [2, 1], raw: 0080 017c}
          FP32: {dtype: FP32, shape: [2, 1], raw: 00000080 0100807f}
          FP64: {dtype: FP64, shape: [2, 1], raw: 0000000000000080 010000000000f07f}
        script:
          - python: |
              arrays = {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
              note("arrays", arrays)
              outputs = [pb_utils.Tensor(name, array) for name, array in arrays.items()]
              response = pb_utils.InferenceResponse(outputs)
          - reply: {response: {ref: response}}
        expect: {outputs: *extremes}
      - noted: arrays
        expect:
          has:
            BOOL: {has: {dtype: bool, shape: [2, 1]}}
            UINT8: {has: {dtype: uint8, shape: [2, 1]}}
            UINT16: {has: {dtype: uint16, shape: [2, 1]}}
            UINT32: {has: {dtype: uint32, shape: [2, 1]}}
            UINT64: {has: {dtype: uint64, shape: [2, 1]}}
            INT8: {has: {dtype: int8, shape: [2, 1]}}
            INT16: {has: {dtype: int16, shape: [2, 1]}}
            INT32: {has: {dtype: int32, shape: [2, 1]}}
            INT64: {has: {dtype: int64, shape: [2, 1]}}
            FP16: {has: {dtype: float16, shape: [2, 1]}}
            FP32: {has: {dtype: float32, shape: [2, 1]}}
            FP64: {has: {dtype: float64, shape: [2, 1]}}

  - id: tens/arrays/argument-types
    title: Tensor takes a str and an ndarray, by position
    covers: [TENS-02]
    matrix:
      arguments:
        none: '"OUT", None'
        list: '"OUT", [1]'
        scalar: '"OUT", array[0]'
        number-for-name: '1, array'
        keywords: 'name="OUT", array=array'
    steps:
      - infer: actor
        script:
          - python: |
              array = np.array([1], np.int32)
              with note_exception("built"):
                  pb_utils.Tensor($arguments)
          - reply: {}
      - {noted: built, expect: {has: {raised: TypeError}}}

  - id: tens/arrays/empty-name
    title: A tensor needs a name
    covers: [TENS-02]
    steps:
      - infer: actor
        script:
          - python: |
              with note_exception("built"):
                  pb_utils.Tensor("", np.array([1], np.int32))
          - reply: {}
      - noted: built
        expect: {raised: TritonModelException, message: Tensor name cannot be an empty string.}

  - id: tens/arrays/masked
    title: A masked array is refused
    covers: [TENS-02]
    steps:
      - infer: actor
        script:
          - python: |
              array = np.ma.array([1], np.int32)
              with note_exception("built"):
                  pb_utils.Tensor("OUT", array)
          - reply: {}
      - {noted: built, expect: {raised: AttributeError, message: {contains: c_contiguous}}}

  - id: tens/arrays/unsupported-dtype
    title: A dtype that Triton does not have is refused
    covers: [TENS-03]
    matrix:
      dtype: {unicode: U1, complex: complex64, byte-swapped: ">f4", datetime: "datetime64[s]"}
    steps:
      - infer: actor
        script:
          - python: |
              array = np.array([1], "$dtype")
              with note_exception("built"):
                  pb_utils.Tensor("OUT", array)
          - reply: {}
      - {noted: built, expect: {raised: TritonModelException, message: NumPy dtype is not supported.}}

  - id: tens/arrays/accessors
    title: A tensor tells its name, shape and place, but not its datatype
    covers: [TENS-04]
    matrix:
      array:
        matrix: {data: [[1, 2, 3], [4, 5, 6]], shape: [2, 3]}
        scalar: {data: 1, shape: []}
    steps:
      - infer: actor
        script:
          - python: |
              tensor = pb_utils.Tensor("OUT", np.array($array.data, np.int32))
              note("seen", tensor.name())
              note("seen", tensor.shape())
              note("seen", tensor.is_cpu())
              with note_exception("seen"):
                  tensor.triton_dtype()
          - reply: {}
      - noted: seen
        count: 4
        expect:
          - OUT
          - $array.shape
          - true
          - {raised: TypeError, message: {starts_with: Unable to convert function return value}}

  - id: tens/arrays/as-numpy-is-a-private-copy
    title: An input has one writable array, and writes to it show neither in DLPack nor in a reply
    covers: [TENS-05]
    matrix: [size]
    steps:
      - infer: actor
        inputs: {DATA: {ramp: $size}}
        script:
          - python: |
              array = inputs["DATA"].as_numpy()
              array[0] = 9
              again = inputs["DATA"].as_numpy()
              note("same", again is array)
              exported = np.from_dlpack(inputs["DATA"])
              first_elements = [again[0], exported[0]]
          - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: {ref: first_elements}}}
        expect:
          outputs: {DATA: {ramp: $size}, OUT: [9, 0]}
      - {noted: same, expect: true}

  - id: tens/arrays/as-numpy-outlives-the-request
    title: A kept array is not changed by later requests, and holds no shared memory
    covers: [TENS-05]
    matrix:
      size: [4, 3000000]
    steps:
      - infer: actor
        inputs: {DATA: {ramp: $size}}
        script:
          - python: self.kept_array = inputs["DATA"].as_numpy().view()
          - reply: {}
      - repeat: 3
        steps:
          - infer: actor
            inputs: {DATA: {ramp: $size}}
            script:
              - python: |
                  array = inputs["DATA"].as_numpy()
                  array.fill(7)
              - reply: {outputs: {DATA: {ref: array}}}
      - infer: actor
        script:
          - reply: {outputs: {DATA: {ref: self.kept_array}}}
          - python: del self.kept_array
        expect: {outputs: {DATA: {ramp: $size}}}

  - id: tens/arrays/shared-until-returned
    title: A write to the array counts until the response is returned
    covers: [TENS-06]
    matrix: [size]
    steps:
      - infer: actor
        script:
          - python: |
              array = ramp($size)
              array[0] = 9
          - reply: {outputs: {DATA: {ref: array}}}
          - python: array[0] = 0
        expect: {outputs: {DATA: {ramp: $size}}}

  - id: tens/arrays/shared-until-sent
    title: A write to the array counts until the tensor is first sent
    covers: [TENS-06]
    steps:
      - stream: actor_decoupled
        script:
          - python: |
              array = np.array([1], np.int32)
              tensor = pb_utils.Tensor("OUT", array)
              array.fill(2)
          - send: {outputs: {OUT: {ref: tensor}}}
          - python: array.fill(3)
          - reply: {outputs: {OUT: {ref: tensor}}}
        expect: [outputs: {OUT: [2]}, outputs: {OUT: [2]}]

  - id: tens/arrays/not-contiguous
    title: Any layout arrives in row-major order
    covers: [TENS-07]
    matrix:
      layout:
        transposed: {view: array.T, seen: [[1, 3, 5], [2, 4, 6]]}
        sliced: {view: "array[::2]", seen: [[1, 2], [5, 6]]}
        reversed: {view: "array[::-1]", seen: [[5, 6], [3, 4], [1, 2]]}
        fortran: {view: np.asfortranarray(array), seen: [[1, 2], [3, 4], [5, 6]]}
    steps:
      - infer: actor
        script:
          - python: |
              array = np.array([[1, 2], [3, 4], [5, 6]], np.int32)
              view = $layout.view
          - reply: {outputs: {OUT: {ref: view}}}
        expect: {outputs: {OUT: $layout.seen}}

  - id: tens/arrays/not-contiguous-is-copied
    title: An array that is not contiguous is copied at once, so later writes do not count
    covers: [TENS-06, TENS-07]
    steps:
      - infer: actor
        script:
          - python: |
              array = np.array([1, 2, 3], np.int32)
              view = array[::2]
          - reply: {outputs: {OUT: {ref: view}}}
          - python: array.fill(0)
        expect: {outputs: {OUT: [1, 3]}}

  - id: tens/arrays/empty-input
    title: An input with no elements keeps its shape and datatype, also through BLS
    covers: [TENS-11]
    steps:
      - infer: actor
        inputs: &empty
          DATA: {dtype: UINT8, shape: [0], data: []}
          TEXT: {dtype: BYTES, shape: [0], data: []}
        script: &echo_empty
          - python: |
              data, text = inputs["DATA"].as_numpy(), inputs["TEXT"].as_numpy()
              note("arrays", data)
              note("arrays", text)
          - reply: {outputs: {DATA: {ref: data}, TEXT: {ref: text}}}
        expect: {outputs: *empty}
      - infer: caller
        script:
          - {bls: {model: actor, inputs: *empty, script: *echo_empty}, as: response}
          - reply: {response: {ref: response}}
        expect: {outputs: *empty}
      - noted: arrays
        count: 4
        expect:
          - &no_numbers {dtype: uint8, shape: [0], data: []}
          - &no_text {dtype: object, shape: [0], data: []}
          - *no_numbers
          - *no_text

  - id: tens/arrays/empty-or-scalar-output
    title: An output with no elements or no dimensions keeps its shape and datatype
    covers: [TENS-11]
    matrix:
      output:
        empty: {dtype: FP32, shape: [2, 0], data: []}
        empty-bytes: {dtype: BYTES, shape: [2, 0], data: []}
        scalar: {dtype: INT32, shape: [], data: 7}
        scalar-bytes: {dtype: BYTES, shape: [], data: seven}
    steps:
      - infer: actor
        script: &answer [reply: {outputs: {OUT: $output}}]
        expect: {outputs: {OUT: $output}}
      - infer: caller
        script:
          - {bls: {model: actor, script: *answer}, as: response}
          - reply: {response: {ref: response}}
        expect: {outputs: {OUT: $output}}
