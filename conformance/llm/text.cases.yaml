kind: conformance

# The seeded vocabulary has a token for each byte of UTF-8, and 256 ends a text.
devices: [cpu, gpu]
shared:
  - &chain {load: [llm, llm_tokenizer, llm_detokenizer, llm_bls], shm_slack: 1024}
  - &hi {text_input: [hi], max_tokens: [3]}
  - &slots 'kv_cache_block_type="used",model="llm",'

cases:
  - id: llm/text/tokenizer
    title: The tokenizer pads its rows, and writes words in TensorRT-LLM's format
    covers: [LLM-17]
    server: *chain
    steps:
      - infer: llm_tokenizer
        inputs: {QUERY: [[hé], [a]], STOP_WORDS_DICT: [[ab, c], [d, ""]]}
        expect:
          outputs:
            INPUT_ID: [[104, 195, 169], [97, -1, -1]]
            REQUEST_INPUT_LEN: [[3], [1]]
            OUT_END_ID: [[256], [256]]
            STOP_WORDS_IDS: [[[97, 98, 99], [2, 3, -1]], [[100, -1, -1], [1, -1, -1]]]
      - infer: llm_tokenizer
        inputs: {QUERY: [[{hex: ff}]]}
        expect: {error: {code: INVALID_ARG, contains: QUERY is not UTF-8}}

  - id: llm/text/detokenizer
    title: The detokenizer gives a text for each beam, up to its length
    covers: [LLM-17]
    server: *chain
    steps:
      - infer: llm_detokenizer
        inputs: {TOKENS_BATCH: [[[104, 195, 169], [97, -1, -1]]], SEQUENCE_LENGTH: [[3, 1]]}
        expect: {outputs: {OUTPUT: [[hé, a]]}}
      - infer: llm_detokenizer
        inputs: {TOKENS_BATCH: [[[97, -1]]], SEQUENCE_LENGTH: [[2]]}
        expect: {error: {code: INVALID_ARG, message: token ids run from 0 to 256}}

  - id: llm/text/chain
    title: The chain turns text into text, whole, piece by piece or as beams
    covers: [LLM-17]
    server: *chain
    steps:
      - stream: llm_bls
        inputs: *hi
        expect: [outputs: {text_output: [nzl], finish_reason: [length]}]
      - stream: llm_bls
        inputs: {<<: *hi, stream: [true]}
        expect:
          - outputs: {text_output: [n]}
          - outputs: {text_output: [z]}
          - outputs: {text_output: [l], finish_reason: [length]}
      - stream: llm_bls
        inputs: {<<: *hi, max_tokens: [4], beam_width: [3]}
        expect: [outputs: {text_output: [ggjj, nzlj, nzly]}]
      - stream: llm_bls
        inputs: {<<: *hi, max_tokens: [9], bad_words: [zl], stop_words: [jj, xyz]}
        expect: [outputs: {text_output: [nzjj], finish_reason: [stop_words]}]

  - id: llm/text/error
    title: An error of the language model reaches the chain's client
    covers: [LLM-17]
    server: *chain
    steps:
      - stream: llm_bls
        inputs: {<<: *hi, max_tokens: [0]}
        expect: [error: {contains: request_output_len must be at least 1}]

  - id: llm/text/cancel
    title: Cancelling the chain stops the generation, also before its first response
    covers: [LLM-11, LLM-17]
    since: request-parameters
    server: *chain
    matrix: {stream: [true, false]}
    steps:
      - stream: llm_bls
        as: mine
        parameters: {token_interval_ms: 600000}
        inputs: {<<: *hi, stream: [$stream]}
      - {metrics: *slots, expect: [ends_with: "} 1"], eventually: true}
      - cancel: mine
      - {metrics: *slots, expect: [ends_with: "} 0"], eventually: true}

  - id: llm/text/crowd
    title: Concurrent texts keep their pieces apart while some are cancelled
    covers: [LLM-16, LLM-17]
    since: request-parameters
    server: *chain
    timeout: 90
    steps:
      - crowd: llm_bls
        streams: 24
        cancelling: 8
        output: text_output
        may_keep: 1024
        parameters: {token_interval_ms: 20}
        requests:
          - inputs: {text_input: [hi], max_tokens: [8], stream: [true]}
            expect: [n, z, l, j, g, i, j, j]
          - inputs: {text_input: [abc], max_tokens: [12], stream: [true]}
            expect: [k, j, j, k, n, n, l, t, t, z, n, n]
      - {metrics: *slots, expect: [ends_with: "} 0"], eventually: true}
      # Triton may be unable to stop now (LLM-18).
      - discard: server
