kind: conformance
devices: [cpu, gpu]
shared:
  - &hi {input_ids: [[104, 105]], streaming: [[true]]}
  - &requests
    - inputs: {<<: *hi, request_output_len: [[16]]}
      expect: [110, 122, 108, 106, 103, 105, 106, 106, 106, 108, 105, 110, 105, 105, 108, 110]
    - inputs: {<<: *hi, input_ids: [[97, 98, 99]], request_output_len: [[24]]}
      expect: [107, 106, 106, 107, 110, 110, 108, 116, 116, 122, 110, 110,
               107, 104, 110, 121, 110, 110, 117, 121, 122, 110, 105, 122]
    - inputs: {<<: *hi, input_ids: [[120, 98, 99]], request_output_len: [[12]]}
      expect: [110, 97, 121, 107, 110, 122, 107, 110, 108, 105, 110, 110]
    - inputs: {<<: *hi, input_ids: [[1, 2, 3, 4, 5, 6, 7]], request_output_len: [[28]]}
      expect: [110, 110, 106, 110, 121, 122, 110, 110, 105, 110, 110, 110, 110, 105,
               110, 107, 122, 110, 110, 122, 118, 107, 122, 107, 110, 105, 108, 117]
    - inputs: {<<: *hi, input_ids: [[7]], request_output_len: [[32]]}
      expect: [120, 110, 107, 108, 106, 107, 110, 110, 107, 110, 122, 117, 110, 110, 105, 108,
               108, 108, 108, 108, 110, 117, 110, 118, 117, 122, 118, 97, 97, 108, 116, 106]

cases:
  - id: llm/crowds/tokens
    title: Of 200 streams a third are cancelled, and no token is lost, repeated or reordered
    covers: [LLM-03, LLM-11, LLM-16]
    server: {}
    timeout: 120
    matrix: {worker: [thread, process]}
    models:
      crowded:
        from: llm
        config: 'parameters { key: "worker" value { string_value: "${worker}" } }'
    steps:
      - load: crowded
      - crowd: crowded
        streams: 200
        cancelling: 67
        output: output_ids
        parameters: {token_interval_ms: 20}
        requests: *requests
        may_keep: 1024
      - metrics: 'kv_cache_block_type="free",model="crowded"'
        expect: [ends_with: "} 64"]
        eventually: true
      - metrics: 'finish_reason="cancelled",model="crowded"'
        expect: [matches: "} [1-9][0-9]?$$"]
      # Triton may be unable to stop now, which is the next case's subject.
      - discard: server

  - id: llm/crowds/unload
    title: After such a crowd the model unloads, which it can only once every request is released
    covers: [LLM-18]
    server: {}
    timeout: 120
    models: {crowded: {from: llm}}
    steps:
      - load: crowded
      - {crowd: crowded, streams: 200, cancelling: 67, output: output_ids, requests: *requests}
      # The case's end unloads it.
