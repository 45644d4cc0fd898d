kind: conformance
devices: [cpu, gpu]

axes:
  direction: [to-stub, to-host]

shared:
  echo: &echo
    infer: victim
    inputs: {DATA: {ramp: 100000}}
    script: [reply: {outputs: {DATA: {ref: inputs.DATA}}}]
    expect: {outputs: {DATA: {ramp: 100000}}}

cases:
  - id: shm/corruption/ring-index
    title: A queue index past the end is reported instead of followed, and other models go on
    covers: [SHM-13]
    since: region-bounds-check
    matrix: [direction]
    models:
      victim: {from: actor}
    steps:
      - load: victim
      - *echo
      - {corrupt: ring-index, instance: victim_0, direction: $direction}
      - logged: message queue head index out of bounds
      - {<<: *echo, expect: {error: {code: INTERNAL}}}
      - {<<: *echo, infer: actor}

  - id: shm/corruption/tensor-size
    title: A tensor that extends past its memory fails its request alone
    covers: [SHM-13]
    since: region-bounds-check
    matrix: [direction]
    models:
      victim: {from: actor}
    steps:
      - load: victim
      - {corrupt: tensor-size, instance: victim_0, direction: $direction}
      - <<: *echo
        expect:
          error: {code: INTERNAL, contains: Attempted to access out of bounds memory address}
      - *echo

  - id: shm/corruption/bytes-length
    title: A BYTES length past the end of its tensor fails its request alone
    covers: [SHM-13, TENS-13]
    since: bytes-bounds-check
    matrix: [direction]
    models:
      victim: {from: actor}
    steps:
      - load: victim
      - {corrupt: bytes-length, instance: victim_0, direction: $direction}
      - infer: victim
        inputs: {TEXT: [one, two]}
        script:
          - {call: inputs.TEXT.as_numpy, as: words, uncaught: true}
          - reply: {outputs: {TEXT: {ref: words}}}
        expect:
          error: {code: INTERNAL, contains: "Invalid bytes tensor data: string extends beyond buffer"}
      - *echo

  # The `corrupt` step knows only the reference's memory, so on Triton the model does the damage.
  - id: shm/corruption/stray-write
    title: A size that a model has overwritten fails its request alone
    covers: [SHM-13]
    since: region-bounds-check
    needs: [triton-binary]
    devices: [cpu]
    matrix:
      tensor:
        input: 'inputs["DATA"]'
        bls-output: answer.output_tensors()[0]
    server: {load: [board, actor, caller]}
    steps:
      - infer: caller
        inputs: {DATA: {ramp: 100003}}
        script:
          - bls: {model: actor, script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: 100003}}}]}
            as: answer
          - python: |
              import ctypes

              # Triton keeps a tensor's size in the few bytes before its data.
              tensor = $tensor
              header = np.from_dlpack(tensor).ctypes.data - 64
              offset = ctypes.string_at(header, 64).rindex((100003).to_bytes(8, "little"))
              ctypes.c_uint64.from_address(header + offset).value = 2**40
          - reply: {outputs: {DATA: {ref: tensor}}}
        expect:
          error: {code: INTERNAL, contains: Attempted to access out of bounds memory address}
      - {<<: *echo, infer: caller}
