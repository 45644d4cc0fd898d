kind: conformance

shared:
  bytes: &bytes {DATA: [1, 2, 3, 4]}

cases:
  - id: req/shared-memory/in-and-out
    title: Tensors pass through ranges of a region, and its other bytes stay as they were
    covers: [REQ-21]
    steps:
      - {register: pool, size: 16}
      - infer: actor
        inputs: *bytes
        inputs_in: {DATA: {region: pool, offset: 1}}
        outputs_in: {OUT: {region: pool, offset: 8, size: 6}}
        outputs: [DATA]
        script:
          - reply: {outputs: {OUT: [258], DATA: {ref: inputs.DATA}}}
        expect:
          outputs: {OUT: [258], DATA: [1, 2, 3, 4]}
      - {peek: pool, expect: "00010203040000000201000000000000"}

  - id: req/shared-memory/contents
    title: Strings and large tensors come back from a region unchanged
    covers: [REQ-21]
    matrix:
      tensor:
        strings: {name: TEXT, value: [one, "", three]}
        large: {name: DATA, value: {ramp: 1000000}}
    steps:
      - {register: source, size: 1000000}
      - {register: sink, size: 1000000}
      - infer: actor
        inputs: {$tensor.name: $tensor.value}
        inputs_in: {$tensor.name: {region: source}}
        outputs_in: {$tensor.name: {region: sink}}
        script:
          - reply: {outputs: {$tensor.name: {ref: "inputs.${tensor.name}"}}}
        expect:
          outputs: {$tensor.name: $tensor.value}

  - id: req/shared-memory/out-of-bounds
    title: A range that leaves its region is refused before the model runs
    covers: [REQ-22]
    matrix:
      side: [inputs_in, outputs_in]
      range:
        begins-outside: {offset: 16, says: Invalid offset for shared memory region}
        ends-outside: {offset: 13, says: Invalid offset + byte size for shared memory region}
    steps:
      - {register: pool, size: 16}
      - infer: actor
        inputs: *bytes
        $side: {DATA: {region: pool, offset: $range.offset, size: 4}}
        script: [signal: ran, reply: {}]
        expect:
          error: {code: INVALID_ARG, contains: $range.says}
      - {noted: ran, count: 0, expect: []}

  - id: req/shared-memory/output-too-large
    title: An output that does not fit its range fails the request, and none of it is written
    covers: [REQ-22]
    steps:
      - {register: pool, size: 8}
      - infer: actor
        outputs_in: {OUT: {region: pool, size: 4}}
        script:
          - reply: {outputs: {OUT: [1, 2]}}
        expect:
          error: {contains: should be at least 8 bytes to hold the results}
      - {peek: pool, expect: "0000000000000000"}

  - id: req/shared-memory/claimed-too-large
    title: A region cannot be registered as larger than its object
    covers: [REQ-22]
    since: shm-size-check
    # Triton does not close the object that it refuses.
    keeps: [descriptors]
    server: {}
    steps:
      - register: large
        size: 8
        claim: 9
        expect:
          error: {code: INVALID_ARG, contains: "failed to register shared memory region 'large'"}

  - id: req/shared-memory/not-registered
    title: A region is gone once it is unregistered
    covers: [REQ-22]
    steps:
      - {register: pool, size: 8}
      - unregister: pool
      - infer: actor
        inputs: *bytes
        inputs_in: {DATA: {region: pool}}
        expect:
          error: {code: NOT_FOUND, message: "Unable to find shared memory region: 'pool'"}

  - id: req/shared-memory/empty-range
    title: A range of no bytes at the start of a region is within it, and too small for an output
    covers: [REQ-30]
    steps:
      - {register: pool, size: 8}
      - infer: actor
        outputs_in: {OUT: {region: pool, size: 0}}
        script:
          - reply: {outputs: {OUT: [1]}}
        expect:
          error: {contains: (0 bytes) should be at least}

  - id: req/shared-memory/refused-key
    title: A client cannot register a key with the backend's prefix, or one that names nothing
    covers: [REQ-31]
    needs: [shared-memory]
    since: $key.since
    matrix:
      key:
        reserved: {text: /triton_python_backend_shm_region_x, says: the key contains the reserved prefix 'triton_python_backend_shm_region_', since: reserved-shm-key}
        slashes: {text: //, says: invalid shm key '//', since: slash-shm-key}
    steps:
      - http: POST /v2/systemsharedmemory/region/theirs/register
        body: {key: $key.text, byte_size: 8}
        expect:
          status: 400
          body: {error: {contains: $key.says}}
