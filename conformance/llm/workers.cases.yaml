kind: conformance
devices: [cpu, gpu]
shared:
  - &server {load: [llm], shm_slack: 1024}
  - &hi {input_ids: [[104, 105]], request_output_len: [[2]], streaming: [[true]]}
  - &held {token_interval_ms: 600000}
  - &first [outputs: {output_ids: [[[110]]]}]
  - &proxied
    from: llm
    config: 'parameters { key: "worker" value { string_value: "process" } }'

cases:
  - id: llm/workers/metrics
    title: Gauges follow the engine's iterations, and histograms count each request's tokens
    covers: [LLM-13]
    server: *server
    since: histogram
    timeout: 120
    # A copy, since a model's metrics count on from case to case.
    models: {metered: {from: llm}}
    steps:
      - load: metered
      - stream: metered
        inputs: {input_ids: [[104, 105]], request_output_len: [[12]]}
        expect: [outputs: {sequence_length: [[14]]}]
      - metrics: _sum{model="metered"
        expect:
          any_order:
            - matches: "^nv_llm_input_token_len_sum{.*} 2$"
            - matches: "^nv_llm_output_token_len_sum{.*} 12$"
      - metrics: nv_llm_output_token_len_bucket{model="metered"
        expect:
          - ends_with: 'le="10"} 0'
          - ends_with: 'le="50"} 1'
          - ends_with: 'le="100"} 1'
          - ends_with: 'le="500"} 1'
          - ends_with: 'le="1000"} 1'
          - ends_with: 'le="+Inf"} 1'
      - metrics: nv_trt_llm_general_metrics{general_type="iteration_counter",model="metered"
        expect: [ends_with: "} 12"]
        eventually: true
      - {stream: metered, as: held, inputs: *hi, parameters: *held}
      - metrics: nv_trt_llm_request_metrics{model="metered",model_instance="metered_0_0",request_type="active"
        expect: [ends_with: "} 1"]
        eventually: true
      - {receive: held, expect: [{}], then: more}
      - cancel: held

  - id: llm/workers/process
    title: Tables and logits cross to and from a worker process, which ends with the model
    covers: [LLM-07, LLM-08, LLM-14]
    server: *server
    timeout: 120
    models: {proxied: *proxied}
    steps:
      - load: proxied
      - logged: {matches: "proxied_0_0 generates with (numpy|cupy) in a worker process"}
      - stream: proxied
        inputs:
          input_ids: {ramp: 400, shape: [1, 400]}
          request_output_len: [[100]]
          return_context_logits: [[true]]
          return_generation_logits: [[true]]
          beam_width: [[8]]
        expect:
          - outputs:
              context_logits: {dtype: FP32, shape: [1, 400, 257]}
              generation_logits: {dtype: FP32, shape: [1, 8, 100, 257]}
      - stream: proxied
        inputs:
          input_ids: [[104, 16637]]
          request_output_len: [[4]]
          exclude_input_in_output: [[true]]
          prompt_embedding_table: {ramp: 524288, shape: [1, 16384, 32]}
        expect: [outputs: {output_ids: [[[107, 107, 108, 122]]]}]

  - id: llm/workers/death
    title: The worker's death fails every open request at once, and every later one
    covers: [LLM-14]
    server: *server
    timeout: 120
    models: {doomed: *proxied}
    steps:
      - load: doomed
      - {stream: doomed, as: one, inputs: *hi, parameters: *held}
      - {stream: doomed, as: two, inputs: *hi, parameters: *held}
      - {receive: one, expect: *first, then: more}
      - {receive: two, expect: *first, then: more}
      - kill_children: doomed_0_0
      - receive: one
        expect: &ended [error: {message: the generation worker ended with status -9}]
        takes: {at_most: 5}
      - {receive: two, expect: *ended}
      - {stream: doomed, inputs: *hi, expect: *ended}

  - id: llm/workers/not-ready-after-death
    title: A model whose worker has died is not ready
    covers: [LLM-14]
    server: *server
    since: [is-ready, instance-readiness]
    timeout: 120
    models: {doomed: *proxied}
    steps:
      - load: doomed
      - ready: doomed
      - kill_children: doomed_0_0
      - {ready: doomed, expect: false, eventually: true}

  - id: llm/workers/on-the-gpu
    title: With a GPU, the engine runs on CuPy in either worker, and gives the same tokens
    covers: [LLM-03]
    server: *server
    needs: [gpu, cuda]
    timeout: 300
    matrix: {worker: [thread, process]}
    models:
      device_${worker}:
        from: llm
        config: 'parameters { key: "worker" value { string_value: "${worker}" } }'
    steps:
      - load: device_${worker}
      - logged: generates with cupy in a worker ${worker}
      - stream: device_${worker}
        inputs: *hi
        expect: [outputs: {output_ids: [[[110]]]}, outputs: {output_ids: [[[122]]]}]

  - id: llm/workers/stub-death
    title: The worker does not outlive a stub that is killed
    covers: [LLM-14]
    timeout: 120
    server: {own_process: true}
    models: {orphaning: *proxied}
    steps:
      - load: orphaning
      - kill: orphaning_0_0
      - {stop: server, expect: {has: {processes: 0}}}

  - id: llm/workers/several-ranks
    title: A config that asks for several ranks fails the load by name
    covers: [LLM-10]
    server: {}
    models:
      ranks:
        from: llm
        config: 'parameters { key: "gpu_device_ids" value { string_value: "0,1" } }'
    steps:
      - load: ranks
        expect: {error: {contains: "UNSUPPORTED: the parameter gpu_device_ids is not supported"}}
