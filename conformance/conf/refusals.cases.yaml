kind: conformance

shared:
  # A failed load leaves a server not ready for good, so these keep off the shared one.
  server: &spare {load: [board]}

cases:
  - id: conf/refusals/at-poll
    title: A config that the server refuses fails the poll, with the cause in the log
    covers: [CONF-06, CONF-13]
    server: *spare
    matrix:
      fault:
        other-name: {config: 'name: "other"', expect: directory name must equal model name}
        negative-batch:
          config: "max_batch_size: -1"
          expect: "'max_batch_size' must be non-negative value"
        preferred-too-large:
          config: "max_batch_size: 2 dynamic_batching { preferred_batch_size: 3 }"
          expect: dynamic batching preferred size must be <= max batch size
        platform-alone: {config: 'platform: "python"', expect: unexpected platform type 'python'}
        syntax: {config: "input {", expect: failed to read text proto from}
        unknown-field: {config: "colour: 1", expect: has no field named}
    models:
      faulty: {from: add_sub, files: {config.pbtxt: $fault.config}}
    steps:
      - load: faulty
        expect:
          error:
            code: INTERNAL
            message: failed to load 'faulty', failed to poll from model repository
      - logged: $fault.expect
      - infer: faulty
        expect: {error: {code: NOT_FOUND, contains: "'faulty' is not found"}}
      - ready: board

  - id: conf/refusals/tensors
    title: An input or output must have a name, a type and possible dims
    covers: [CONF-12]
    server: *spare
    matrix:
      fault:
        no-name:
          config: "input { data_type: TYPE_FP32 dims: 1 }"
          expect: model input must specify 'name'
        no-type: {config: 'output { name: "X" dims: 1 }', expect: must specify 'data_type'}
        no-dims: {config: 'input { name: "X" data_type: TYPE_FP32 }', expect: must specify 'dims'}
        zero:
          config: 'input { name: "X" data_type: TYPE_FP32 dims: 0 }'
          expect: dimension must be integer >= 1, or -1
        minus-two:
          config: 'output { name: "X" data_type: TYPE_FP32 dims: -2 }'
          expect: dimension must be integer >= 1, or -1
        reshape:
          config: 'input { name: "X" data_type: TYPE_FP32 dims: 4 reshape { shape: [2, 3] } }'
          expect: has different size for dims and reshape
        scalar:
          config: 'input { name: "X" data_type: TYPE_FP32 dims: 1 reshape {} }'
          expect: scalar tensors are not supported
        shape-tensor:
          config: 'input { name: "X" data_type: TYPE_INT32 dims: 1 is_shape_tensor: true }'
          expect: shape tensors are only supported for TensorRT platform
    models:
      malformed: {from: add_sub, config: $fault.config}
    steps:
      - load: malformed
        expect: {error: {code: INVALID_ARG, contains: $fault.expect}}

  - id: conf/refusals/at-load
    title: Devices, labels and the input placement are checked when a version loads
    covers: [CONF-09, CONF-14]
    server: *spare
    matrix:
      fault:
        gpu-group:
          config: "instance_group { kind: KIND_GPU }"
          expect:
            one_of:
              - contains: has kind KIND_GPU but no GPUs are available
              - contains: has kind KIND_GPU but server does not support GPUs
        cpu-group-with-gpus:
          config: "instance_group { kind: KIND_CPU gpus: 0 }"
          expect: {contains: has kind KIND_CPU but specifies one or more GPUs}
        missing-labels:
          config: 'output { name: "X" data_type: TYPE_FP32 dims: 1 label_filename: "labels.txt" }'
          expect: {contains: [failed to open text file for read, labels.txt]}
        placement:
          config: 'parameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "Yes" } }'
          expect: {contains: "Unsupported: Incorrect value for FORCE_CPU_ONLY_INPUT_TENSORS: Yes"}
    models:
      unfit: {from: add_sub, config: $fault.config}
    steps:
      - load: unfit
        expect: {error: {code: INVALID_ARG, message: $fault.expect}}

  - id: conf/refusals/text
    title: Text that protobuf's C++ parser refuses fails the poll, and the log gives the line
    covers: [CONF-27]
    server: *spare
    matrix:
      form:
        byte-order-mark: {text: "\uFEFFmax_batch_size: 1", line: 1}
        no-break-space: {text: "\nmax_batch_size:\u00A01", line: 2}
        curly-quotes: {text: "\nbackend: \u201Cpython\u201D", line: 2}
        slash-comment: {text: "\n// note", line: 2}
        capital-field: {text: "\nBackend: 'python'", line: 2}
        lower-case-enum: {text: "\ninstance_group { kind: kind_cpu }", line: 2}
        windows-path: {text: "\n\ndefault_model_filename: 'C:\\dir'", line: 3}
        plus-sign: {text: "\nmax_batch_size: +1", line: 2}
        underscore: {text: "\nmax_batch_size: 1_0", line: 2}
        trailing-comma: {text: "\ninstance_group [{},]", line: 2}
        field-twice: {text: "max_batch_size: 1\nmax_batch_size: 2", line: 2}
    models:
      saved: {from: add_sub, files: {config.pbtxt: $form.text}}
    steps:
      - load: saved
        expect: {error: {contains: failed to poll from model repository}}
      - logged: {contains: [failed to read text proto from, saved/config.pbtxt]}
      - logged: {matches: '(ModelConfig: |pbtxt:)${form.line}:\d+'}

  - id: conf/refusals/tolerated-text
    title: CRLF, tabs, comments and UTF-8 in strings are read
    covers: [CONF-27]
    server: *spare
    models:
      typed:
        from: add_sub
        files:
          config.pbtxt: "# modèle\r\n\tmax_batch_size:\t010; # \"octal\r\nparameters <\r\n
            key: 'é#' value { string_value: \"日本\\t\\?\" '\\303\\251' } >\r\n
            model_transaction_policy { decoupled: True }"
    steps:
      - load: typed
      - config: typed
        expect:
          has:
            max_batch_size: 8
            parameters: {"é#": {string_value: "日本\t?é"}}
            model_transaction_policy: {decoupled: true}

  - id: conf/refusals/no-version
    title: A policy that selects no version fails the load
    covers: [CONF-10]
    server: *spare
    models:
      unversioned: {from: add_sub, config: "version_policy { specific { versions: 2 } }"}
    steps:
      - load: unversioned
        expect:
          error:
            code: INVALID_ARG
            contains: at least one version must be available under the version policy
      - infer: unversioned
        expect: {error: {code: NOT_FOUND, contains: "'unversioned' has no available versions"}}

  - id: conf/refusals/failure-is-remembered
    title: The server is not ready while a model loads, nor after a failed one is unloaded
    covers: [CONF-29]
    server: {load: [board, add_sub]}
    models:
      doomed: {from: actor, hooks: {initialize: [signal: initializing, wait: go, raise: no luck]}}
    steps:
      - unload: add_sub
      - server_ready: true
      - parallel:
          - [{load: doomed, expect: {error: {contains: no luck}}}]
          - - wait: initializing
            - {index: doomed, expect: [has: {state: LOADING}]}
            - server_ready: false
            - signal: go
      - unload: doomed
      - index: doomed
        expect: [has: {version: "1", state: UNAVAILABLE, reason: {contains: no luck}}]
      - server_ready: false
      - infer: doomed
        version: 1
        expect: {error: {code: UNAVAILABLE, contains: "'doomed' version 1 is not at ready state"}}
