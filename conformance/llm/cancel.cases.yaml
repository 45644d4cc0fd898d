kind: conformance

# With a token interval of ten minutes, a request stays where it is after its first token.
devices: [cpu, gpu]
shared:
  - &server {load: [llm], shm_slack: 1024}
  - &hi {input_ids: [[104, 105]], request_output_len: [[8]], streaming: [[true]]}
  - &held {token_interval_ms: 600000}
  - &first [outputs: {output_ids: [[[110]]]}]
  - &stopped
    - outputs: {output_ids: {dtype: INT32, shape: [1, 1, 0]}, finish_reason: [[cancelled]]}
  - &slots 'kv_cache_block_type="used",model="llm",'
  - &none-used {metrics: *slots, expect: [ends_with: "} 0"], eventually: true}

cases:
  - id: llm/cancel/by-the-client
    title: The model notices a cancellation after execute has returned, and frees the slots
    covers: [LLM-11]
    server: *server
    steps:
      - {stream: llm, as: mine, inputs: *hi, parameters: *held}
      - {receive: mine, expect: *first, then: more}
      - {metrics: *slots, expect: [ends_with: "} 1"], eventually: true}
      - cancel: mine
      - {receive: mine, expect: [error: {code: CANCELLED}]}
      - *none-used

  - id: llm/cancel/stop-request
    title: A stop request ends the requests with its id, and no other
    covers: [LLM-12]
    server: *server
    steps:
      - {stream: llm, as: mine, request_id: a, inputs: *hi, parameters: *held}
      - {stream: llm, as: same id, request_id: a, inputs: *hi, parameters: *held}
      - {stream: llm, as: other, request_id: b, inputs: *hi, parameters: *held}
      - {receive: mine, expect: *first, then: more}
      - {receive: same id, expect: *first, then: more}
      - {receive: other, expect: *first, then: more}
      - {stream: llm, request_id: a, inputs: {stop: [[true]]}, expect: [output_names: []]}
      - {receive: mine, expect: *stopped}
      - {receive: same id, expect: *stopped}
      - {receive: other, expect: [], then: silence}
      - {stream: llm, request_id: b, inputs: {stop: [[true]]}, expect: [output_names: []]}
      - {receive: other, expect: *stopped}
      - *none-used

  - id: llm/cancel/stop-gives-what-there-is
    title: A stopped beam search answers with its beams so far, and a waiting request with none
    covers: [LLM-12]
    server: *server
    steps:
      - stream: llm
        as: beams
        request_id: a
        parameters: *held
        inputs: {<<: *hi, beam_width: [[64]], num_return_sequences: [[2]]}
      - {metrics: *slots, expect: [ends_with: "} 64"], eventually: true}
      - {stream: llm, as: waiting, request_id: b, inputs: *hi}
      - metrics: 'model="llm",model_instance="llm_0_0",request_type="waiting"'
        expect: [ends_with: "} 1"]
        eventually: true
      - {stream: llm, request_id: b, inputs: {stop: [[true]]}, expect: [output_names: []]}
      - {receive: waiting, expect: *stopped}
      - {stream: llm, request_id: a, inputs: {stop: [[true]]}, expect: [output_names: []]}
      - receive: beams
        expect: [outputs: {output_ids: [[[110], [103]]], finish_reason: [[cancelled, cancelled]]}]
      - *none-used

  - id: llm/cancel/stop-without-a-request
    title: A stop request needs an id, which need not be known
    covers: [LLM-12]
    server: *server
    steps:
      - stream: llm
        inputs: {stop: [[true]]}
        expect: [error: {message: A request id must be provided for request cancellation}]
      - {stream: llm, request_id: nobody, inputs: {stop: [[true]]}, expect: [output_names: []]}
