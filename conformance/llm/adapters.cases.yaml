kind: conformance

# Each table and adapter here has 1 MiB, so the instance's region has to grow for it.
devices: [cpu, gpu]
shared:
  - &server {load: [llm], shm_slack: 1024}
  - &hi {input_ids: [[104, 105]], request_output_len: [[4]], exclude_input_in_output: [[true]]}
  - &adapted
    - outputs:
        output_ids: [[[106, 106, 106, 106]]]
        cum_log_probs: {data: [[-2.779]], tolerance: 0.002}

cases:
  - id: llm/adapters/prompt-table
    title: An id beyond the vocabulary is a row of the request's table, near its start or its end
    covers: [LLM-08]
    server: *server
    matrix:
      row:
        early: {id: 260, tokens: [115, 120, 117, 122]}
        late: {id: 16637, tokens: [107, 107, 108, 122]}
    steps:
      - stream: llm
        inputs:
          <<: *hi
          input_ids: [[104, $row.id]]
          prompt_embedding_table: {ramp: 524288, shape: [1, 16384, 32]}
        expect: [outputs: {output_ids: [[$row.tokens]]}]

  - id: llm/adapters/lora
    title: An adapter changes its own requests only, and its task id is enough the second time
    covers: [LLM-08]
    server: *server
    steps:
      - stream: llm
        inputs:
          <<: &task {<<: *hi, lora_task_id: [[7]], return_log_probs: [[true]]}
          lora_config: [[[4, 0, 2], [6, 1, 2]]]
          lora_weights: {ramp: 524288, shape: [1, 2, 262144]}
        expect: *adapted
      - {stream: llm, inputs: *hi, expect: [outputs: {output_ids: [[[110, 122, 108, 106]]]}]}
      - {stream: llm, inputs: *task, expect: *adapted}

  - id: llm/adapters/unknown-task
    title: A task id that has never come with weights is not found
    covers: [LLM-08]
    server: *server
    steps:
      - stream: llm
        inputs: {<<: *hi, lora_task_id: [[8]]}
        expect: [error: {contains: LoRA task 8 is not in the cache}]
