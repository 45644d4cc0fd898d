kind: conformance

shared:
  group: &group
    {kind: KIND_CPU, count: 1, gpus: [], secondary_devices: [], profile: [], passive: false, host_policy: ""}
  input: &input
    format: FORMAT_NONE
    is_shape_tensor: false
    allow_ragged_batch: false
    optional: false
    is_non_linear_format_io: false
  report: &report
    - {value: {ref: args.model_config}, note: "config of {instance}"}
    - {value: {ref: args.model_instance_kind}, note: "kind of {instance}"}
    - {value: {ref: instance}, note: name}

cases:
  - id: conf/contents/json
    title: The model gets compact JSON that describes what the endpoint does
    covers: [CONF-01]
    since: non-linear-format
    steps:
      - {config: actor_batched, as: endpoint, expect: {has: {name: actor_batched}}}
      - infer: actor
        batching: batch
        script:
          - {value: {ref: args}, note: args}
          - {value: {ref: args.model_config}, note: config}
          - reply: {}
      - {noted: args, expect: {has: {model_config: {json: {same_as: endpoint}}}}}
      - noted: config
        expect:
          contains: ['"data_type":"TYPE_STRING"', '"kind":"KIND_CPU"', '"dims":[-1]']
          lacks: [" ", "\n"]
          matches: '"max_queue_delay_microseconds":[1-9]'

  - id: conf/contents/defaults
    title: Every field but an unset sub-message is there, and normalisation fills in the rest
    covers: [CONF-02, CONF-04, CONF-07]
    since: runtime-field
    steps:
      - infer: actor
        script:
          - {value: {ref: args.model_config}, note: config}
          - {value: {ref: instance}, note: instance}
          - reply: {}
      - {config: add_sub, expect: {has: {parameters: {}}}}
      - noted: config
        expect:
          json:
            has:
              platform: ""
              runtime: ""
              max_batch_size: 0
              batch_input: []
              batch_output: []
              cc_model_filenames: {}
              metric_tags: {}
              model_warmup: []
              default_model_filename: model.py
              version_policy: {latest: {num_versions: 1}}
              optimization:
                priority: PRIORITY_DEFAULT
                input_pinned_memory: {enable: true}
                output_pinned_memory: {enable: true}
                gather_kernel_buffer_threshold: 0
                eager_batching: false
              instance_group: [{<<: *group, name: actor}]
      - noted: config
        expect: {lacks: [dynamic_batching, sequence_batching, model_transaction_policy, reshape]}
      - {noted: instance, expect: actor_0}

  - id: conf/contents/tensors
    title: Inputs and outputs show their defaults, and dims leave out the batch
    covers: [CONF-01, CONF-03]
    since: non-linear-format
    models:
      typed:
        from: actor
        files:
          config.pbtxt: |
            max_batch_size: 8
            input { name: "X" data_type: TYPE_FP32 dims: [2, 5000000000] }
            output { name: "Y" data_type: TYPE_FP32 dims: [-1] }
        hooks: {initialize: *report}
    steps:
      - load: typed
      - noted: config of typed_0
        expect:
          json:
            has:
              input: [{<<: *input, name: X, data_type: TYPE_FP32, dims: [2, 5000000000]}]
              output:
                - name: Y
                  data_type: TYPE_FP32
                  dims: [-1]
                  label_filename: ""
                  is_shape_tensor: false
                  is_non_linear_format_io: false

  - id: conf/contents/parameters-and-inference
    title: Parameters are strings, and a missing name and backend come from the folder
    covers: [CONF-05, CONF-06, CONF-14]
    models:
      terse:
        from: actor
        files:
          config.pbtxt: |
            parameters { key: "size" value { string_value: "3" } }
            parameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "yes" } }
            parameters { key: "blank" value {} }
        hooks: {initialize: *report}
    steps:
      - load: terse
      - noted: config of terse_0
        expect:
          json:
            has:
              name: terse
              backend: python
              parameters:
                size: {string_value: "3"}
                FORCE_CPU_ONLY_INPUT_TENSORS: {string_value: "yes"}
                blank: {string_value: ""}

  - id: conf/contents/instance-groups
    title: Groups are named by position, instances by group, and KIND_MODEL needs no GPU
    covers: [CONF-08, CONF-09]
    models:
      crew:
        from: actor
        config: 'instance_group [{}, { name: "night" count: 2 }, { kind: KIND_MODEL }]'
        hooks: {initialize: *report}
    steps:
      - load: crew
      - noted: config of crew_0_0
        expect:
          json:
            has:
              instance_group:
                - {<<: *group, name: crew_0}
                - {<<: *group, name: night, count: 2}
                - {<<: *group, name: crew_2, kind: KIND_MODEL}
      - {noted: name, count: 4, expect: {any_order: [crew_0_0, night_0, night_1, crew_2_0]}}
      - {noted: kind of night_0, expect: CPU}
      - {noted: kind of night_1, expect: CPU}
      - {noted: kind of crew_2_0, expect: MODEL}
      # Triton takes a second for each instance, which is more than a case's clean-up allows.
      - unload: crew

  - id: conf/contents/scheduler-defaults
    title: The batchers gain their defaults
    covers: [CONF-11]
    since: iterative-sequence
    models:
      dynamic:
        from: actor
        config: "max_batch_size: 8 dynamic_batching {}"
        hooks: {initialize: *report}
      sequence:
        from: actor
        config: "max_batch_size: 8 sequence_batching { direct { minimum_slot_utilization: 0.3 } }"
        hooks: {initialize: *report}
    steps:
      - load: [dynamic, sequence]
      - noted: config of dynamic_0
        expect:
          json:
            has:
              dynamic_batching:
                preferred_batch_size: [8]
                max_queue_delay_microseconds: 0
                preserve_ordering: false
                priority_levels: 0
                default_priority_level: 0
                priority_queue_policy: {}
      - noted: config of sequence_0
        expect:
          json:
            has:
              sequence_batching:
                direct: {max_queue_delay_microseconds: 0, minimum_slot_utilization: 0.3}
                max_sequence_idle_microseconds: 1000000
                control_input: []
                state: []
                iterative_sequence: false

  - id: conf/contents/settings-without-effect
    title: Settings for other backends and for unused server features change nothing
    covers: [CONF-14, CONF-28]
    models:
      ornate:
        from: actor
        config: |
          max_batch_size: 4
          platform: "anything"
          parameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "no" } }
          batch_input { kind: BATCH_ELEMENT_COUNT target_name: "N" data_type: TYPE_INT32 source_input: "DATA" }
          batch_output { kind: BATCH_SCATTER_WITH_INPUT_SHAPE target_name: "OUT" source_input: "DATA" }
          optimization { priority: PRIORITY_MAX graph { level: 1 } cuda { graphs: true } }
          cc_model_filenames { key: "7.5" value: "absent.py" }
          model_operations { op_library_filename: "absent.so" }
          response_cache { enable: true }
          instance_group { host_policy: "none" rate_limiter { resources { name: "r" count: 1 } } }
        hooks:
          execute:
            - {value: {ref: inputs}, note: inputs}
            - reply: {outputs: {OUT: [[7]]}}
    steps:
      - load: ornate
      - repeat: 2
        steps:
          - {infer: ornate, inputs: {DATA: [[1, 2]]}, expect: {outputs: {OUT: [[7]]}}}
      - {noted: inputs, count: 2, expect: {each: {DATA: {tensor: DATA, shape: [1, 2]}}}}
