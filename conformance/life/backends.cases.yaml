kind: conformance

shared:
  - &server
    backend_directory: ../../fixtures/backends
    backend_config: {shm-region-prefix-name: null}

cases:
  - id: life/backends/shared-file
    title: One backend file serves several models and versions, each with its own state
    covers: [LIFE-19, LIFE-20, SHM-01]
    server: *server
    models:
      one:
        config: 'backend: "counting" version_policy { all {} }'
        files: {1/: "", 2/: ""}
      other:
        config: 'backend: "counting"'
        files: {7/model.py: "raise ValueError('never imported')"}
      bare: {from: bare}
    steps:
      - load: [one, other, bare]
      - {infer: one, version: 1, expect: {outputs: {COUNT: [1], FACTS: [model, one/1, one, one, "1"]}}}
      - {infer: one, version: 1, expect: {outputs: {COUNT: [2]}}}
      - {infer: one, version: 2, expect: {outputs: {COUNT: [1], FACTS: [model, one/2, one, one, "2"]}}}
      - {infer: other, expect: {outputs: {COUNT: [1], FACTS: [model, other/7, other, other, "7"]}}}
      - {infer: bare, expect: {outputs: {OUT: [1]}}}
      - config: one
        expect: &completed
          has: {backend: counting, output: [has: {name: COUNT}, has: {name: FACTS}]}
      - {config: other, expect: *completed}
      - regions: other
        expect: [has: {name: {starts_with: triton_counting_backend_shm_region_}}]
      - regions: bare
        expect: [has: {name: {starts_with: triton_python_backend_shm_region_}}]

  - id: life/backends/runtime
    title: The runtime of a Python-based backend is model.py, whether it is named or inferred
    covers: [LIFE-19]
    since: runtime-field
    server: *server
    models:
      named: {config: 'backend: "counting" runtime: "model.py"', files: {1/: ""}}
      inferred: {config: 'backend: "counting"', files: {1/: ""}}
    steps:
      - load: [named, inferred]
      - {infer: named, expect: {outputs: {COUNT: [1]}}}
      - {config: inferred, expect: {has: {runtime: model.py}}}

  - id: life/backends/unknown
    title: A backend with neither a library nor a model.py fails the load
    covers: [LIFE-20]
    since: runtime-field
    matrix:
      runtime:
        inferred:
          config: 'backend: "absent"'
          error: unable to find backend library for backend 'absent'
        named:
          config: 'backend: "absent" runtime: "model.py"'
          error: unable to find Python backend based backend library 'model.py' for model 'lost'
    server: *server
    models:
      lost: {from: bare, config: $runtime.config}
    steps:
      - {load: lost, expect: {error: {code: INVALID_ARG, contains: $runtime.error}}}
