kind: conformance

cases:
  - id: sched/ensembles-limited/one-request
    title: The responses of a decoupled step reach the next step one at a time, and all in order
    covers: [SCHED-36]
    since: max-inflight-requests
    models:
      pairing:
        from: actor
        # Without the limit, its first batch would hold two requests.
        config: "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 50000 }"
        hooks:
          execute:
            - {value: {ref: batch_size}, note: batch}
            - reply: {outputs: {DATA: {ref: inputs.DATA}}}
      flow:
        files:
          1/: ""
          config.pbtxt: |
            platform: "ensemble"
            input { name: "SCRIPT" data_type: TYPE_STRING dims: 1 }
            output { name: "RESULT" data_type: TYPE_UINT8 dims: -1 }
            ensemble_scheduling {
              max_inflight_requests: 1
              step {
                model_name: "actor_decoupled" model_version: -1
                input_map { key: "SCRIPT" value: "SCRIPT" }
                output_map { key: "DATA" value: "ITEM" }
              }
              step {
                model_name: "pairing" model_version: -1
                input_map { key: "DATA" value: "ITEM" }
                output_map { key: "DATA" value: "RESULT" }
              }
            }
    steps:
      - load: flow
      - stream: flow
        script:
          - send: {outputs: {DATA: {dtype: UINT8, data: [1]}}}
          - send: {outputs: {DATA: {dtype: UINT8, data: [2]}}}
          - send: {outputs: {DATA: {dtype: UINT8, data: [3]}}, final: true}
        expect: [outputs: {RESULT: [1]}, outputs: {RESULT: [2]}, outputs: {RESULT: [3]}]
      - {noted: batch, count: 3, expect: [1, 1, 1]}

  - id: sched/ensembles-limited/shared
    title: A step's limit is shared by all requests, and a place is free again at the final flag
    covers: [SCHED-37]
    since: shared-inflight-limit
    models:
      gated:
        files:
          1/: ""
          # Triton waits on the thread that has a step ready. For a first step that is the one
          # which reads all streams, so the step that waits here is the second.
          config.pbtxt: |
            platform: "ensemble"
            input [{ name: "SCRIPT" data_type: TYPE_STRING dims: 1 }, { name: "DATA" data_type: TYPE_UINT8 dims: -1 }]
            output { name: "OUT" data_type: TYPE_INT32 dims: -1 }
            ensemble_scheduling {
              max_inflight_requests: 1
              step {
                model_name: "front" model_version: -1
                input_map { key: "DATA" value: "DATA" }
                output_map { key: "DATA" value: "PASSED" }
              }
              step {
                model_name: "actor_decoupled" model_version: -1
                input_map [{ key: "SCRIPT" value: "SCRIPT" }, { key: "DATA" value: "PASSED" }]
                output_map { key: "OUT" value: "OUT" }
              }
            }
      front:
        from: actor
        hooks: {execute: [signal: passing, reply: {outputs: {DATA: {ref: inputs.DATA}}}]}
    steps:
      - load: gated
      - stream: gated
        as: holder
        inputs: {DATA: [1]}
        style: thread
        script: [send: {outputs: {OUT: [1]}}, wait: go, send: {final: true}]
      - {receive: holder, expect: [outputs: {OUT: [1]}], then: more}
      - stream: gated
        as: waiter
        inputs: {DATA: [1]}
        script: [send: {outputs: {OUT: [2]}, final: true}]
      - {wait: passing, count: 2}
      - {receive: waiter, expect: [], then: silence}
      - signal: go
      - {receive: holder, expect: []}
      - {receive: waiter, expect: [outputs: {OUT: [2]}]}
