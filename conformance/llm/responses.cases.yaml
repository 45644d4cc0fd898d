kind: conformance

# The seeded model has a token for each byte. Greedily, "hi" goes on as "nzljgi" and "abc" as "kjjknn".
devices: [cpu, gpu]
shared:
  - &server {load: [llm], shm_slack: 1024}
  - &hi {input_ids: [[104, 105]], request_output_len: [[3]]}
  - &rows
    input_ids: [[104, 105, 0], [97, 98, 99]]
    input_lengths: [[2], [3]]
    request_output_len: [[2], [1]]

cases:
  - id: llm/responses/streaming
    title: A stream has a response for each token, and the last says why it ends
    covers: [LLM-01]
    server: *server
    steps:
      - stream: llm
        request_id: mine
        inputs: {<<: *hi, streaming: [[true]]}
        expect:
          - outputs: {output_ids: [[[110]]], sequence_length: [[1]]}
            output_names: [output_ids, sequence_length]
            id: mine
          - outputs: {output_ids: [[[122]]]}
          - outputs: {output_ids: [[[108]]], finish_reason: [[length]]}

  - id: llm/responses/whole
    title: Without streaming there is one response, which begins with the prompt unless told not to
    covers: [LLM-01]
    server: *server
    steps:
      - stream: llm
        inputs: *hi
        expect:
          - outputs: {output_ids: [[[104, 105, 110, 122, 108]]], sequence_length: [[5]]}
            output_names: [output_ids, sequence_length, finish_reason]
      - stream: llm
        inputs: {<<: *hi, exclude_input_in_output: [[true]]}
        expect: [outputs: {output_ids: [[[110, 122, 108]]], sequence_length: [[3]]}]

  - id: llm/responses/rows
    title: The rows of a request stream side by side, and it ends with the last of them
    covers: [LLM-02]
    server: *server
    steps:
      - stream: llm
        inputs: {<<: *rows, streaming: [[true], [true]]}
        expect:
          - outputs: {batch_index: [[0]], output_ids: [[[110]]]}
          - outputs: {batch_index: [[1]], output_ids: [[[107]]], finish_reason: [[length]]}
          - outputs: {batch_index: [[0]], output_ids: [[[122]]], finish_reason: [[length]]}

  - id: llm/responses/short-row-overtakes
    title: A row is answered as soon as it has finished
    covers: [LLM-02]
    server: *server
    steps:
      - stream: llm
        inputs: *rows
        expect:
          - outputs: {batch_index: [[1]], output_ids: [[[97, 98, 99, 107]]]}
          - outputs: {batch_index: [[0]], output_ids: [[[104, 105, 110, 122]]]}

  - id: llm/responses/joins-a-running-batch
    title: A request starts and ends while another is in the middle of its generation
    covers: [LLM-03]
    server: *server
    steps:
      - stream: llm
        as: slow
        parameters: {token_interval_ms: 600000}
        inputs: {<<: *hi, streaming: [[true]]}
      - {receive: slow, expect: [outputs: {output_ids: [[[110]]]}], then: more}
      - stream: llm
        inputs: {input_ids: [[97, 98, 99]], request_output_len: [[2]]}
        expect: [outputs: {output_ids: [[[97, 98, 99, 107, 106]]]}]
      - {receive: slow, expect: [], then: silence}
      - cancel: slow

  - id: llm/responses/log-probabilities-and-logits
    title: Each streamed response has the numbers for its token, and the first those of the prompt
    covers: [LLM-07]
    server: *server
    steps:
      - stream: llm
        inputs:
          input_ids: [[104, 105]]
          request_output_len: [[2]]
          streaming: [[true]]
          return_log_probs: [[true]]
          return_context_logits: [[true]]
          return_generation_logits: [[true]]
        expect:
          - outputs:
              output_log_probs: {data: [[[-1.766]]], tolerance: 0.002}
              cum_log_probs: {data: [[-1.766]], tolerance: 0.002}
              context_logits: {dtype: FP32, shape: [1, 2, 257]}
              generation_logits: {dtype: FP32, shape: [1, 1, 1, 257]}
          - outputs:
              output_log_probs: {data: [[[-1.819]]], tolerance: 0.002}
              cum_log_probs: {data: [[-3.584]], tolerance: 0.002}
            output_names:
              - output_ids
              - sequence_length
              - finish_reason
              - output_log_probs
              - cum_log_probs
              - generation_logits

  - id: llm/responses/only-requested-outputs
    title: A client can ask for some of the outputs
    covers: [LLM-01]
    since: sender-prunes
    server: *server
    steps:
      - stream: llm
        inputs: *hi
        outputs: [sequence_length]
        expect: [{outputs: {sequence_length: [[5]]}, output_names: [sequence_length]}]

  - id: llm/responses/not-decoupled
    title: The same model serves unary calls, and then refuses what needs several responses
    covers: [LLM-08, LLM-09, LLM-10, LLM-15]
    server: *server
    since: plain-sender
    timeout: 120
    models:
      unary:
        from: llm
        config: |
          model_transaction_policy { decoupled: false }
          parameters { key: "exclude_input_in_output" value { string_value: "true" } }
    steps:
      - load: unary
      - {infer: unary, inputs: *hi, expect: {outputs: {output_ids: [[[110, 122, 108]]]}}}
      - infer: unary
        inputs: {<<: *hi, streaming: [[true]]}
        expect:
          error: {code: INVALID_ARG, message: Streaming is only supported in decoupled mode.}
      - infer: unary
        inputs: *rows
        expect: {error: {code: INVALID_ARG, contains: need a response each}}
      # The codes are checked here, since `stop_on_error` can crash the gRPC front of Triton 2.51.
      - infer: unary
        inputs: {<<: *hi, draft_input_ids: [[1]]}
        expect: {error: {code: UNSUPPORTED}}
      - {infer: unary, inputs: {<<: *hi, lora_task_id: [[8]]}, expect: {error: {code: NOT_FOUND}}}
