kind: conformance

axes:
  made:
    host: {form: on_host}
    device: {form: on_device}

shared:
  # CUDA opens no handle in the process that made it.
  server: &server {load: [board, actor, add_sub], own_process: true}
  # Notes where each input is: `host`, or the number of its device.
  inputs: &note-input-places
    python: |
      note("inputs", {t.name(): "host" if t.is_cpu() else t.__dlpack_device__()[1]
                      for t in inputs.values()})

cases:
  - id: gpu/regions/in-and-out
    title: An input in a client's CUDA region arrives on the device, and outputs go to their ranges
    covers: [GPU-02, GPU-17]
    needs: [gpu]
    server: *server
    matrix: [made]
    steps:
      - {register: pool, size: 16, cuda: true}
      - infer: actor
        inputs: {DATA: [1, 2, 3, 4]}
        inputs_in: {DATA: {region: pool, offset: 1}}
        outputs_in: {OUT: {region: pool, offset: 8, size: 6}}
        outputs: [DATA]
        script:
          - *note-input-places
          - reply: {outputs: {OUT: {$made.form: [258]}, DATA: {ref: inputs.DATA}}}
        expect:
          outputs: {OUT: [258], DATA: [1, 2, 3, 4]}
      - {noted: inputs, expect: {DATA: 0, SCRIPT: host}}
      - {peek: pool, expect: "00010203040000000201000000000000"}

  - id: gpu/regions/host-model
    title: A model that knows nothing of GPUs serves a client whose tensors are on one
    covers: [GPU-02, GPU-17]
    needs: [gpu]
    server: *server
    steps:
      - {register: pool, size: 64, cuda: true}
      - infer: add_sub
        inputs: {INPUT0: [1, 2, 3, 4], INPUT1: [1, 1, 1, 1]}
        inputs_in: {INPUT0: {region: pool}, INPUT1: {region: pool, offset: 16}}
        outputs_in: {OUTPUT0: {region: pool, offset: 32, size: 16}}
        expect: {outputs: {OUTPUT0: [2, 3, 4, 5]}}

  - id: gpu/regions/text
    title: BYTES in a CUDA region reach the model in host memory
    covers: [GPU-02]
    needs: [gpu]
    server: *server
    steps:
      - {register: pool, size: 64, cuda: true}
      - infer: actor
        inputs: {TEXT: [one, "", three]}
        inputs_in: {TEXT: {region: pool}}
        script: [*note-input-places, reply: {outputs: {TEXT: {ref: inputs.TEXT}}}]
        expect: {outputs: {TEXT: [one, "", three]}}
      - {noted: inputs, expect: {TEXT: host, SCRIPT: host}}

  - id: gpu/regions/device-output-to-system-memory
    title: A device output goes to a region of system memory too
    covers: [GPU-06]
    needs: [gpu]
    server: *server
    steps:
      - {register: pool, size: 4}
      - infer: actor
        outputs_in: {OUT: {region: pool}}
        script: [reply: {outputs: {OUT: {on_device: [258]}}}]
      - {peek: pool, expect: "02010000"}

  - id: gpu/regions/output-too-large
    title: An output that does not fit its CUDA region fails the request, and the instance goes on
    covers: [GPU-11]
    needs: [gpu]
    server: *server
    matrix: [made]
    steps:
      - {register: pool, size: 4, cuda: true}
      - infer: actor
        outputs_in: {OUT: {region: pool}}
        script: [reply: {outputs: {OUT: {$made.form: [1, 2]}}}]
        expect: {error: {contains: should be at least 8 bytes to hold the results}}
      - {peek: pool, expect: "00000000"}
      - infer: actor
        outputs_in: {OUT: {region: pool}}
        script: [reply: {outputs: {OUT: {$made.form: [3]}}}]
        expect: {outputs: {OUT: [3]}}

  - id: gpu/regions/out-of-bounds
    title: A range that leaves its CUDA region is refused before the model runs
    covers: [GPU-17]
    needs: [gpu]
    server: *server
    matrix:
      side: [inputs_in, outputs_in]
    steps:
      - {register: pool, size: 16, cuda: true}
      - infer: actor
        inputs: {DATA: [1, 2, 3, 4]}
        $side: {DATA: {region: pool, offset: 13, size: 4}}
        script: [signal: ran, reply: {}]
        expect: {error: {code: INVALID_ARG, contains: Invalid offset + byte size for shared memory region}}
      - {noted: ran, count: 0, expect: []}

  - id: gpu/regions/larger-than-its-allocation
    title: A CUDA region cannot be registered with more bytes than its allocation has
    covers: [GPU-17]
    needs: [gpu]
    server: *server
    steps:
      - register: pool
        size: 16
        claim: 1000000000
        cuda: true
        expect: {error: {code: INVALID_ARG, contains: "failed to register shared memory region 'pool': invalid args"}}
