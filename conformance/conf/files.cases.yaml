kind: conformance

shared:
  # A failed load leaves a server not ready for good, so these keep off the shared one.
  server: &spare {load: [board]}

cases:
  - id: conf/files/labels-outside
    title: A label file must lie in the model's folder once links are followed
    covers: [CONF-30]
    since: label-escape-check
    server: *spare
    matrix:
      labels:
        parent: {name: ../neighbour/labels.txt, links: {}}
        absent: {name: ../absent.txt, links: {}}
        linked-file: {name: labels.txt, links: {labels.txt: ../neighbour/labels.txt}}
        linked-folder: {name: lists/labels.txt, links: {lists: ../neighbour}}
    models:
      neighbour: {files: {labels.txt: "cat\n"}}
      borrower:
        from: bare
        config: 'output { name: "X" data_type: TYPE_FP32 dims: 1 label_filename: "${labels.name}" }'
        links: $labels.links
    steps:
      - load: borrower
        expect:
          error:
            code: INVALID_ARG
            contains:
              - "Unsupported: label file path '"
              - "/borrower/${labels.name}' for output 'X' in model 'borrower' is outside model directory"

  - id: conf/files/labels-inside
    title: A label file may be reached through a link that stays in the model's folder
    covers: [CONF-31]
    server: *spare
    models:
      owner:
        from: bare
        config: 'output { name: "X" data_type: TYPE_FP32 dims: 1 label_filename: "1/../labels.txt" }'
        files: {1/names.txt: "cat\n"}
        links: {labels.txt: 1/names.txt}
    steps:
      - load: owner
      - {infer: owner, outputs: [OUT], expect: {outputs: {OUT: [1]}}}

  - id: conf/files/dangling-link
    title: A dangling link fails the poll in the model's own folder, and is passed over below it
    covers: [CONF-35]
    server: *spare
    models:
      shallow: {from: bare, links: {weights.bin: ../absent.bin}}
      deep:
        from: bare
        config: 'output { name: "X" data_type: TYPE_FP32 dims: 1 label_filename: "1/labels.txt" }'
        links: {1/labels.txt: ../../absent.txt}
    steps:
      - {load: shallow, expect: {error: {code: INTERNAL, contains: failed to poll from model repository}}}
      - logged: {contains: [failed to stat file, /shallow/weights.bin]}
      - {load: deep, expect: {error: {code: INVALID_ARG, contains: failed to open text file for read}}}

  - id: conf/files/batching-library
    title: A custom batching library is looked for and opened, and cannot serve sequences
    covers: [CONF-32]
    server: *spare
    matrix:
      fault:
        in-version:
          config: ""
          files: {1/batchstrategy.so: "", batchstrategy.so: ""}
          expect: ["Not found: unable to load shared library: ", /custom/1/batchstrategy.so]
        in-model:
          config: ""
          files: {batchstrategy.so: ""}
          expect: ["Not found: unable to load shared library: ", /custom/batchstrategy.so]
        with-sequences:
          config: >-
            sequence_batching {}
            parameters { key: "TRITON_BATCH_STRATEGY_PATH" value { string_value: "absent.so" } }
          files: {}
          expect: "Invalid argument: TRITON_BATCH_STRATEGY_PATH cannot be specified with sequence batcher"
    models:
      custom: {from: bare, config: $fault.config, files: $fault.files}
    steps:
      - {load: custom, expect: {error: {code: INVALID_ARG, contains: $fault.expect}}}

  - id: conf/files/batching-library-unused
    title: A model with a sequence batcher does not look for a batching library
    covers: [CONF-32]
    server: *spare
    models:
      stateful: {from: bare, config: "sequence_batching {}", files: {batchstrategy.so: ""}}
    steps:
      - load: stateful
      - ready: stateful

  - id: conf/files/batching-library-outside
    title: A relative path to a batching library is not taken from the model's folder
    covers: [CONF-33]
    since: batching-library-check
    server: *spare
    models:
      custom:
        from: bare
        config: 'parameters { key: "TRITON_BATCH_STRATEGY_PATH" value { string_value: "own.so" } }'
        files: {own.so: ""}
    steps:
      - load: custom
        expect:
          error: {code: INVALID_ARG, contains: "Invalid argument: Batching library path escapes"}

  - id: conf/files/model-metrics
    title: A config may set the buckets of the server's histograms, and shows them
    covers: [CONF-34]
    since: model-metrics
    server: *spare
    models:
      bucketed:
        from: bare
        config: >-
          model_metrics { metric_control {
          metric_identifier { family: "nv_inference_first_response_histogram_ms" }
          histogram_options { buckets: [1.5, 2.5] } } }
    steps:
      - load: bucketed
      - config: bucketed
        expect:
          has:
            model_metrics:
              metric_control:
                - metric_identifier: {family: nv_inference_first_response_histogram_ms}
                  histogram_options: {buckets: [1.5, 2.5]}
