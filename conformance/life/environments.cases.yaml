kind: conformance

shared:
  - &in_folder
    from: witness
    config: 'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/env" } }'
  - &in_archive
    from: witness
    config: 'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/env.tar.gz" } }'

cases:
  - id: life/environments/folder
    title: A folder is used in place, and its packages are the only ones that the model has
    covers: [LIFE-21]
    models:
      housed: *in_folder
    steps:
      - {environment: housed/env, packages: {extra.py: ORIGIN = "environment"}}
      - load: housed
      - infer: housed
        inputs: {ASK: [prefix, origin extra, origin yaml]}
        expect: {outputs: {ANSWER: [<repository>/housed/env, environment, ModuleNotFoundError]}}

  - id: life/environments/archive
    title: An archive is unpacked once for all its users, until its time changes or the server stops
    covers: [LIFE-21, LIFE-23]
    server: {own_process: true, log_verbose: 1}
    models:
      housed: *in_archive
      lodger:
        from: witness
        config: |
          instance_group { count: 2 }
          parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/../housed/env.tar.gz" } }
    steps:
      - {environment: housed/env.tar.gz, packages: {extra.py: ORIGIN = "first"}, modified: 1700000000}
      - load: [housed, lodger]
      - {infer: lodger, inputs: &origin {ASK: [origin extra]}, expect: {outputs: {ANSWER: [first]}}}
      - unload: housed
      - {environment: housed/env.tar.gz, packages: {extra.py: ORIGIN = "at the same time"}, modified: 1700000000}
      - load: housed
      - {infer: housed, inputs: *origin, expect: {outputs: {ANSWER: [first]}}}
      - {logged: Extracting Python execution env, count: 1}
      - unload: housed
      - {environment: housed/env.tar.gz, packages: {extra.py: ORIGIN = "later"}, modified: 1700000001}
      - load: housed
      - {infer: housed, inputs: *origin, expect: {outputs: {ANSWER: [later]}}}
      - {logged: Extracting Python execution env, count: 2}
      - {process: housed_0, see: environment, as: unpacked}
      - {exists: unpacked, expect: true}
      - {stop: server, expect: {status: 0, regions: [], processes: 0}}
      - {exists: unpacked, expect: false}

  - id: life/environments/unusable
    title: An environment that is missing, has no activate script or is no archive fails the load
    covers: [LIFE-22]
    models:
      homeless: *in_folder
      inactive: *in_folder
      garbled: {<<: *in_archive, files: {env.tar.gz: no archive}}
    steps:
      - load: homeless
        expect:
          error: {message: {matches: "Failed to get the canonical path for /.*/homeless/env\\."}}
      - {environment: inactive/env, activate: null}
      - load: inactive
        expect:
          error: {contains: "/bin/activate does not exist. The Python environment should contain an 'activate' script."}
      - {load: garbled, expect: {error: {contains: archive_read_open_filename() failed.}}}

  - id: life/environments/without-numpy
    title: An environment must bring NumPy, even for a model that does not use it
    covers: [LIFE-21]
    server: {}
    models:
      housed: {<<: *in_folder, files: {1/model.py: "class TritonPythonModel: pass"}}
    steps:
      - {environment: housed/env, numpy: false}
      - {load: housed, expect: {error: {contains: "ModuleNotFoundError: No module named 'numpy'"}}}

  - id: life/environments/activate-is-not-run
    title: The backend sets the environment's variables itself
    covers: [LIFE-24]
    since: launch-without-shell
    # Empty, since Python would not start from a wrong one.
    server: {environment: {PYTHONHOME: ""}}
    models:
      housed: *in_folder
    steps:
      - {environment: housed/env, activate: export ACTIVATED=yes}
      - load: housed
      - infer: housed
        inputs:
          ASK: [variable ACTIVATED, variable VIRTUAL_ENV, variable PATH, variable LD_LIBRARY_PATH, variable PYTHONHOME]
        expect: {outputs: {ANSWER: [unset, <prefix>, <prefix>/bin, <prefix>/lib, unset]}}

  - id: life/environments/hostile-archive
    title: An entry that leads out of the unpacking folder fails the load, and writes nothing
    covers: [LIFE-25]
    since: archive-escape-check
    matrix:
      entry:
        dot-dot: {escape: dot-dot, error: "Path contains '..'"}
        absolute: {escape: absolute, error: Path is absolute}
        symlink: {escape: symlink, error: Cannot extract through symlink}
    # After a failed unpacking Triton can unpack no other archive, so the server is not used again.
    server: {own_process: true}
    models:
      housed:
        from: witness
        config: 'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$$$TRITON_MODEL_DIRECTORY/env.tar.gz" } }'
    steps:
      - {environment: housed/env.tar.gz, escape: $entry.escape}
      - load: housed
        expect:
          error: {contains: ["archive_write_header() failed with error code = ", $entry.error]}
      - escaped: {victim: untouched}
      - kill: server

  - id: life/environments/truncated-archive
    title: An archive that ends too soon fails the load, although all that the model needs is in it
    covers: [LIFE-38]
    matrix:
      end:
        in-a-header: {truncate: header, error: "archive_read_next_header() failed with error code = -30"}
        in-a-file: {truncate: file, error: "archive_read_data_block() failed with error code = -30"}
    server: {own_process: true}
    models:
      housed:
        from: witness
        config: 'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$$$TRITON_MODEL_DIRECTORY/env.tar.gz" } }'
    steps:
      - {environment: housed/env.tar.gz, truncate: $end.truncate}
      - {load: housed, expect: {error: {contains: $end.error}}}
      - discard: server

  - id: life/environments/mended-archive
    title: A model loads once its damaged archive has been replaced
    covers: [LIFE-39]
    server: {own_process: true}
    models:
      housed: {<<: *in_archive, files: {env.tar.gz: no archive}}
    steps:
      - {load: housed, expect: {error: {contains: archive_read_open_filename() failed.}}}
      - environment: housed/env.tar.gz
      - load: housed
      - discard: server
