kind: conformance
devices: [cpu, gpu]
shared:
  - &server {load: [llm], shm_slack: 1024}
  - &hi {input_ids: [[104, 105]], request_output_len: [[2]]}
  - &still-serves
    {stream: llm, inputs: *hi, expect: [outputs: {output_ids: [[[104, 105, 110, 122]]]}]}

cases:
  - id: llm/refusals/unsupported-input
    title: An input for a feature that the engine lacks is refused by name
    covers: [LLM-10]
    server: *server
    matrix:
      input:
        guided: {name: guided_decoding_guide, given: {<<: *hi, guided_decoding_guide: [["a+"]]}}
        speculative: {name: draft_input_ids, given: {<<: *hi, draft_input_ids: [[1, 2]]}}
        retention:
          name: retention_decode_priority
          given: {<<: *hi, retention_decode_priority: [[1]]}
        encoder: {name: encoder_input_features, given: {<<: *hi, encoder_input_features: [[[1]]]}}
    steps:
      - stream: llm
        inputs: $input.given
        expect: [error: {message: "the input ${input.name} is not supported"}]

  - id: llm/refusals/invalid
    title: A request that cannot be served gets one error, before any of its rows starts
    covers: [LLM-09]
    server: *server
    matrix:
      fault:
        no-length:
          inputs: {input_ids: [[1]]}
          text: A value is required for request_output_len
        too-long:
          inputs: {<<: *hi, request_output_len: [[511]]}
          text: exceed the model's 512 positions
        second-row:
          inputs: {input_ids: [[1], [257]], request_output_len: [[1], [1]]}
          text: input_ids holds 257
        word-list:
          inputs: {<<: *hi, stop_words_list: [[[1, 2], [3, -1]]]}
          text: Invalid format for word list
    steps:
      - {stream: llm, inputs: $fault.inputs, expect: [error: {contains: $fault.text}]}
      - *still-serves

  - id: llm/refusals/fails-in-flight
    title: A row that fails in the engine ends its request, and another request goes on
    covers: [LLM-09]
    server: *server
    steps:
      - stream: llm
        as: other
        parameters: {token_interval_ms: 50}
        inputs: {<<: *hi, request_output_len: [[3]], streaming: [[true]]}
      - {receive: other, expect: [outputs: {output_ids: [[[110]]]}], then: more}
      - stream: llm
        inputs:
          input_ids: [[104, 105], [104, 257]]
          request_output_len: [[400], [400]]
          streaming: [[true], [true]]
          prompt_embedding_table: {dtype: FP16, shape: [2, 1, 32], raw: "007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e007e"}
        expect:
          - outputs: {batch_index: [[0]], output_ids: [[[110]]]}
          - error: {message: the logits are not finite}
      - receive: other
        expect: [outputs: {output_ids: [[[122]]]}, outputs: {output_ids: [[[108]]]}]
      - *still-serves
