kind: conformance

# Greedily, the seeded model continues "hi" with 110, 122, 108, 106, 103, 105, 106, 106, 106, 108.
# No choice here is so close that rounding could change it.
devices: [cpu, gpu]
shared:
  - &server {load: [llm], shm_slack: 1024}
  - &hi {input_ids: [[104, 105]], request_output_len: [[4]], exclude_input_in_output: [[true]]}
  - &sampled {<<: *hi, runtime_top_k: [[5]], random_seed: [[1]]}

cases:
  - id: llm/decoding/sampling
    title: The same seed draws the same tokens
    covers: [LLM-04]
    server: *server
    matrix:
      option:
        top-k: {inputs: *sampled, tokens: [97, 122, 108, 121]}
        other-seed: {inputs: {<<: *sampled, random_seed: [[2]]}, tokens: [121, 103, 106, 121]}
        temperature: {inputs: {<<: *sampled, temperature: [[4.0]]}, tokens: [108, 121, 106, 103]}
        top-p: {inputs: {<<: *hi, runtime_top_p: [[0.5]], random_seed: [[1]]}, tokens: [107, 110, 110, 103]}
    steps:
      - repeat: 2
        steps:
          - {stream: llm, inputs: $option.inputs, expect: [outputs: {output_ids: [[$option.tokens]]}]}

  - id: llm/decoding/penalties
    title: Penalties steer it away from tokens that it has seen
    covers: [LLM-04]
    server: *server
    matrix:
      penalty:
        repetition:
          inputs: {<<: &twelve {<<: *hi, request_output_len: [[12]]}, repetition_penalty: [[2.0]]}
          tokens: [110, 122, 108, 106, 103, 107, 101, 114, 110, 117, 115, 100]
        presence:
          inputs: {<<: *twelve, presence_penalty: [[1.0]]}
          tokens: [110, 122, 108, 106, 103, 107, 101, 106, 106, 110, 119, 110]
        frequency:
          inputs: {<<: *twelve, frequency_penalty: [[1.0]]}
          tokens: [110, 122, 108, 106, 103, 107, 101, 106, 106, 110, 119, 117]
    steps:
      - {stream: llm, inputs: $penalty.inputs, expect: [outputs: {output_ids: [[$penalty.tokens]]}]}

  - id: llm/decoding/several-sequences
    title: Each sequence has responses of its own, with its index
    covers: [LLM-05]
    server: *server
    steps:
      - stream: llm
        inputs:
          {<<: *sampled, num_return_sequences: [[2]], request_output_len: [[2]], streaming: [[true]]}
        expect:
          - outputs: {sequence_index: [[0]], output_ids: [[[97]]]}
          - outputs: {sequence_index: [[1]], output_ids: [[[103]]]}
          - outputs: {sequence_index: [[0]], output_ids: [[[122]]], finish_reason: [[length]]}
          - outputs: {sequence_index: [[1]], output_ids: [[[106]]], finish_reason: [[length]]}

  - id: llm/decoding/best-of
    title: Of four samples, the three likeliest are returned, in that order
    covers: [LLM-05]
    server: *server
    steps:
      - stream: llm
        inputs: {<<: *sampled, num_return_sequences: [[3]], best_of: [[4]]}
        expect:
          - outputs: {sequence_index: [[0]], output_ids: [[[97, 122, 108, 121]]]}
          - outputs: {sequence_index: [[1]], output_ids: [[[103, 106, 106, 103]]]}
          - outputs: {sequence_index: [[2]], output_ids: [[[110, 122, 121, 114]]]}

  - id: llm/decoding/beams
    title: A beam search finds a likelier sequence than the greedy one, and answers once
    covers: [LLM-05]
    server: *server
    matrix: {streaming: [false, true]}
    steps:
      - stream: llm
        inputs: {<<: *hi, beam_width: [[3]], return_log_probs: [[true]], streaming: [[$streaming]]}
        expect:
          - outputs:
              output_ids: [[[103, 103, 106, 106], [110, 122, 108, 106], [110, 122, 108, 121]]]
              cum_log_probs: {data: [[-6.832, -6.909, -7.017]], tolerance: 0.002}

  - id: llm/decoding/beams-of-different-lengths
    title: A beam that ended early is padded, and a length penalty ranks it out
    covers: [LLM-05]
    server: *server
    steps:
      - stream: llm
        inputs: &ending
          <<: *hi
          request_output_len: [[6]]
          beam_width: [[3]]
          num_return_sequences: [[2]]
          end_id: [[108]]
        expect:
          - outputs:
              output_ids: [[[110, 122, -1, -1, -1, -1], [103, 103, 121, 121, 103, 110]]]
              sequence_length: [[2, 6]]
              finish_reason: [[end_id, length]]
      - stream: llm
        inputs: {<<: *ending, len_penalty: [[2.0]], early_stopping: [[false]]}
        expect:
          - outputs:
              output_ids: [[[103, 103, 121, 121, 103, 110], [103, 103, 106, 106, 103, 110]]]

  - id: llm/decoding/end-id
    title: The end token is left out, so the last response of a stream has an empty tensor
    covers: [LLM-06]
    server: *server
    steps:
      - stream: llm
        inputs: {<<: *hi, end_id: [[122]], streaming: [[true]]}
        expect:
          - outputs: {output_ids: [[[110]]]}
          - outputs:
              output_ids: {dtype: INT32, shape: [1, 1, 0]}
              sequence_length: [[0]]
              finish_reason: [[end_id]]

  - id: llm/decoding/limits
    title: A minimum length, stop words, bad words and a bias change what comes and where it ends
    covers: [LLM-06]
    server: *server
    matrix:
      limit:
        min-length:
          inputs: {<<: *twelve, end_id: [[108]], min_length: [[3]]}
          tokens: [110, 122, 106, 106, 103, 110, 106, 106, 106]
          reason: end_id
        stop-words:
          inputs: {<<: *twelve, stop_words_list: [[[110, 108, 108, 106], [2, 4, -1, -1]]]}
          tokens: [110, 122, 108, 106]
          reason: stop_words
        bad-token:
          inputs: {<<: *hi, bad_words_list: [[[122], [1]]]}
          tokens: [110, 110, 106, 106]
          reason: length
        bad-words:
          inputs: {<<: *hi, bad_words_list: [[[122, 108, 99, 106], [2, 4, -1, -1]]]}
          tokens: [110, 122, 106, 106]
          reason: length
        bias:
          inputs: {<<: *hi, embedding_bias: {ramp: 257, shape: [1, 257]}}
          tokens: [201, 201, 201, 201]
          reason: length
    steps:
      - stream: llm
        inputs: $limit.inputs
        expect: [outputs: {output_ids: [[$limit.tokens]], finish_reason: [[$limit.reason]]}]
