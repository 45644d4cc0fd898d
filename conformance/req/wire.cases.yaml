kind: conformance

cases:
  - id: req/wire/deep-data
    title: JSON data that is nested 100 deep is refused
    covers: [REQ-23]
    since: json-depth-limit
    steps:
      - http: POST /v2/models/mirror/infer
        body: >-
          {"inputs": [{"name": "INT32", "datatype": "INT32", "shape": [1], "data":
            [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[
            [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[
            1
            ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]
            ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]
          }]}
        expect:
          status: 400
          body: {error: {contains: JSON nesting depth exceeds maximum allowed limit (100)}}

  - id: req/wire/overflowing-shape
    title: A JSON input with more elements than 63 bits can count is refused
    covers: [REQ-24]
    since: shape-overflow-check
    steps:
      - http: POST /v2/models/mirror/infer
        body: {inputs: [{name: INT32, datatype: INT32, shape: [4294967296, 4294967296], data: [1]}]}
        expect:
          status: 400
          body: {error: {contains: causes total element count to exceed maximum size}}

  - id: req/wire/decoded-size
    title: A JSON input that would decode to more than 64 MiB is refused, however short its text
    covers: [REQ-25]
    since: http-input-limit
    steps:
      - http: POST /v2/models/mirror/infer
        body: {inputs: [{name: UINT8, datatype: UINT8, shape: [67108865], data: [1]}]}
        expect:
          status: 400
          body:
            error:
              contains: [JSON input 'UINT8' has a byte_size (67108865 bytes), value of 67108864 bytes]

  - id: req/wire/too-little-data
    title: JSON data that does not fill its shape has an error of its own
    covers: [REQ-26]
    since: too-little-data-text
    steps:
      - http: POST /v2/models/mirror/infer
        body: {inputs: [{name: INT32, datatype: INT32, shape: [3], data: [1, 2]}]}
        expect:
          status: 500
          body: {error: "Failed to parse 'data' field: shape does not match true shape"}

  - id: req/wire/empty-list-in-generate
    title: An empty list in a generate request has no dimensions, and so fails the shape check
    covers: [REQ-27]
    since: shapeless-empty-list
    steps:
      - http: POST /v2/models/mirror/generate
        body: {INT32: []}
        expect:
          status: 400
          body: {error: {contains: "Expected [-1], got []"}}

  - id: req/wire/too-many-classes
    title: An output of a million elements can be classified, and a larger one cannot
    covers: [REQ-28]
    since: classification-limit
    steps:
      - {register: zeros, size: 1000001}
      - http: POST /v2/models/mirror/infer
        body:
          inputs:
            - name: UINT8
              datatype: UINT8
              shape: [1000000]
              parameters: {shared_memory_region: zeros, shared_memory_byte_size: 1000000}
          outputs: &classified [{name: UINT8, parameters: {classification: 1}}]
        expect: {has: {status: 200}}
      - http: POST /v2/models/mirror/infer
        body:
          inputs:
            - name: UINT8
              datatype: UINT8
              shape: [1000001]
              parameters: {shared_memory_region: zeros, shared_memory_byte_size: 1000001}
          outputs: *classified
        expect:
          status: 400
          body: {error: classification output tensor too large}

  - id: req/wire/index-filter
    title: An index request whose ready is no boolean is the client's mistake
    covers: [REQ-29]
    since: index-filter-check
    steps:
      - http: POST /v2/repository/index
        body: {ready: 1}
        expect:
          status: 400
          body: {error: "Invalid value for 'ready': expected a boolean"}
