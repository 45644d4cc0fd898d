kind: conformance

shared:
  server: &spare {load: [board, actor]}
  # On Triton, a call that fails can corrupt the caller's region (CTRL-13).
  doomed: &doomed {load: [board, actor]}
  sum: &sum
    model: add_sub
    outputs: [OUTPUT0]
    inputs:
      INPUT0: {dtype: FP32, data: [1, 2, 3, 4]}
      INPUT1: {dtype: FP32, data: [1, 1, 1, 1]}
  pipeline: &pipeline
    files: {1/: ""}
    config: |
      platform: "ensemble"
      input { name: "A" data_type: TYPE_FP32 dims: 4 }
      output { name: "C" data_type: TYPE_FP32 dims: 4 }
      ensemble_scheduling {
        step {
          model_name: "hired" model_version: -1
          input_map [{ key: "INPUT0" value: "A" }, { key: "INPUT1" value: "A" }]
          output_map { key: "OUTPUT0" value: "B" }
        }
        step {
          model_name: "resident" model_version: -1
          input_map [{ key: "INPUT0" value: "B" }, { key: "INPUT1" value: "B" }]
          output_map { key: "OUTPUT0" value: "C" }
        }
      }

cases:
  - id: ctrl/load/in-execute
    title: load_model returns None once the model can be called
    covers: [CTRL-01]
    server: *spare
    steps:
      - infer: actor
        script:
          - {call: pb_utils.load_model, kwargs: {model_name: add_sub}, note: loaded}
          - {bls: *sum, note: sum}
          - reply: {}
      - {noted: loaded, expect: null}
      - {noted: sum, expect: {outputs: {OUTPUT0: [2.0, 3.0, 4.0, 5.0]}}}
      - unload: add_sub

  - id: ctrl/load/in-other-phases
    title: A model can load another in initialize, in warm-up and in finalize
    covers: [CTRL-01]
    server: *spare
    models:
      early: {from: add_sub}
      warm: {from: add_sub}
      late: {from: add_sub}
      host:
        from: actor
        config: |
          model_warmup {
            batch_size: 1
            inputs { key: "DATA" value { data_type: TYPE_UINT8 dims: 1 zero_data: true } }
          }
        hooks:
          initialize: [{call: pb_utils.load_model, args: [early]}]
          execute: [{call: pb_utils.load_model, args: [warm]}, reply: {}]
          finalize: [{call: pb_utils.load_model, args: [late]}]
    steps:
      - load: host
      - ready: early
      - ready: warm
      - {ready: late, expect: false}
      - unload: host
      - ready: late

  - id: ctrl/unload/not-ready-on-return
    title: unload_model does not wait for finalize, and accepts an unknown model
    covers: [CTRL-02]
    server: *spare
    models:
      guest: {from: actor, hooks: {finalize: [wait: go, signal: finalized]}}
    steps:
      - load: guest
      - infer: actor
        script:
          - {call: pb_utils.unload_model, args: [guest], note: unloaded}
          - {call: pb_utils.is_model_ready, args: [guest], note: ready}
          - {call: pb_utils.unload_model, args: [nobody], note: unknown}
          - reply: {}
      - {noted: unloaded, expect: null}
      - {noted: ready, expect: false}
      - {noted: unknown, expect: null}
      - {index: guest, expect: [has: {state: UNLOADING}]}
      - signal: go
      - wait: finalized
      - {index: guest, expect: [has: {state: UNAVAILABLE, reason: unloaded}], eventually: true}

  - id: ctrl/unload/dependents
    title: Only unload_dependents takes along the steps that were loaded for the ensemble alone
    covers: [CTRL-03]
    server: *spare
    models: {pipeline: *pipeline, hired: {from: add_sub}, resident: {from: add_sub}}
    steps:
      - load: resident
      - load: pipeline
      - {infer: actor, script: [{call: pb_utils.unload_model, args: [pipeline]}, reply: {}]}
      - {ready: pipeline, expect: false}
      - ready: hired
      - load: pipeline
      - infer: actor
        script:
          - {call: pb_utils.unload_model, args: [pipeline], kwargs: {unload_dependents: true}}
          - reply: {}
      - {ready: pipeline, expect: false}
      - {ready: hired, expect: false}
      - ready: resident
      - {index: hired, expect: [has: {reason: unloaded}], eventually: true}

  - id: ctrl/ready/versions
    title: is_model_ready answers for a version or the default, and False for the unknown
    covers: [CTRL-04, CTRL-05]
    server: *spare
    steps:
      - infer: actor
        script:
          - {call: pb_utils.is_model_ready, args: [board], note: known}
          - {call: pb_utils.is_model_ready, args: [board, ""], note: known}
          - {call: pb_utils.is_model_ready, args: [board], kwargs: {model_version: "1"}, note: known}
          - {call: pb_utils.is_model_ready, args: [board, "2"], note: unknown}
          - {call: pb_utils.is_model_ready, args: [add_sub], note: unknown}
          - {call: pb_utils.is_model_ready, args: [nobody], note: unknown}
          - reply: {}
      - {noted: known, count: 3, expect: [true, true, true]}
      - {noted: unknown, count: 3, expect: [false, false, false]}

  - id: ctrl/load/config
    title: JSON replaces config.pbtxt until the model's files change
    covers: [CTRL-08]
    since: config-override-kept
    server: *spare
    models: {switched: {from: versioned}}
    steps:
      - load: switched
      - infer: actor
        script:
          - python: |
              import json

              config = {
                  "version_policy": {"specific": {"versions": [2]}},
                  "output": [{"name": "VERSION", "data_type": "TYPE_INT32", "dims": [1]}],
              }
              pb_utils.load_model("switched", config=json.dumps(config))
          - reply: {}
      - {infer: switched, expect: {outputs: {VERSION: [2]}}}
      - {ready: switched, version: 10, expect: false}
      - {config: switched, expect: {has: {input: []}}}
      - load: switched
      - {infer: switched, expect: {outputs: {VERSION: [2]}}}
      - {rewrite: switched/1/model.py, old: Answers, new: Replies}
      - load: switched
      - {infer: switched, expect: {outputs: {VERSION: [10]}}}
      - {index: switched, expect: [has: {state: READY}, has: {reason: unloaded}], eventually: true}

  - id: ctrl/load/files
    title: files stand for the model's folder, under an existing name or a new one
    covers: [CTRL-09]
    server: *spare
    models: {guest: {from: versioned}}
    steps:
      - load: guest
      - infer: actor
        script:
          - python: |
              code = b"class TritonPythonModel: pass"
              pb_utils.load_model("newcomer", "{}", {"file:3/model.py": code})
              note("untouched", pb_utils.is_model_ready("guest", "10"))
              pb_utils.load_model(model_name="guest", config="{}", files={"file:4/model.py": code})
          - reply: {}
      - {ready: newcomer, version: 3}
      - {noted: untouched, expect: true}
      - {ready: guest, version: 4}
      - {ready: guest, version: 10, expect: false}
      # The index does not list it, so nothing else would unload it.
      - {infer: actor, script: [{call: pb_utils.unload_model, args: [newcomer]}, reply: {}]}
      - {regions: all, expect: {length: 3}, eventually: true}

  - id: ctrl/load/bad-files
    title: files must be a dict of bytes
    covers: [CTRL-09]
    server: *spare
    steps:
      - infer: actor
        script:
          - {call: pb_utils.load_model, args: [newcomer, "{}", [a list]], note: list}
          - {call: pb_utils.load_model, args: [newcomer, "{}", {"file:1/a": text}], note: text}
          - reply: {}
      - noted: list
        expect:
          raised: TritonModelException
          message: {contains: files should be a dictionary of file paths and file contents}
      - {noted: text, expect: {has: {raised: TypeError}}}

  - id: ctrl/errors/load
    title: A failed load raises with the server's reason, and leaves what was loaded
    covers: [CTRL-07, CTRL-08, CTRL-09]
    server: *doomed
    timeout: 10
    matrix:
      fault:
        unknown-model: {model: nobody, args: [nobody], expect: model not found in any model repository}
        malformed-json: {model: actor, args: [actor, "{"], expect: Invalid config override}
        files-without-config:
          model: actor
          args: [actor, "", {"file:1/model.py": {hex: "0a"}}]
          expect: Load parameter 'config' must be specified
    steps:
      - infer: actor
        script: [{call: pb_utils.load_model, args: $fault.args, note: load}, reply: {}]
      - logged: $fault.expect
      - {ready: actor, version: 1}
      # Last, and in two tests, since Triton can garble the server's part of the text (CTRL-13).
      - noted: load
        expect:
          raised: TritonModelException
          message:
            starts_with: "Failed to load model: Failed to process the request for model 'actor_0', message: "
            ends_with: "message: failed to load '${fault.model}', failed to poll from model repository"
      - discard: server

  - id: ctrl/errors/version
    title: A version that is no number, or is negative, raises
    covers: [CTRL-06]
    server: *doomed
    timeout: 10
    matrix: {version: [latest, "-1"]}
    steps:
      - infer: actor
        script: [{call: pb_utils.is_model_ready, args: [board, $version], note: ready}, reply: {}]
      - noted: ready
        expect:
          raised: TritonModelException
          message:
            starts_with: "Failed to check model readiness: "
            contains: failed to get model version from specified version string '${version}'
      - discard: server

  - id: ctrl/errors/survived
    title: A model goes on serving after many calls have failed
    covers: [CTRL-13]
    server: *doomed
    timeout: 10
    steps:
      - infer: actor
        script:
          - python: |
              for _ in range(200):
                  with note_exception("ready"):
                      pb_utils.is_model_ready("board", "latest")
          - reply: {}
      - {noted: ready, count: 200, expect: {each: {has: {raised: TritonModelException}}}}
      - discard: server

  - id: ctrl/load/several-files
    title: Each of several files gets its own contents
    covers: [CTRL-12]
    timeout: 12
    server: *doomed
    steps:
      - infer: actor
        script:
          - python: |
              files = {
                  "file:1/model.py": b"from base import TritonPythonModel",
                  "file:1/base.py": b"class TritonPythonModel: pass",
              }
              pb_utils.load_model("newcomer", '{"backend": "python"}', files)
          - reply: {}
      - ready: newcomer
      - discard: server

  - id: ctrl/load/in-auto-complete
    title: A call from auto_complete_config fails the load instead of hanging it
    covers: [CTRL-11]
    server: {load: [board]}
    timeout: 5
    models:
      eager:
        from: actor
        hooks: {auto_complete_config: [{call: pb_utils.load_model, args: [add_sub], uncaught: true}]}
    steps:
      - {load: eager, expect: {error: {contains: Failed to load model}}}
      - discard: server

  - id: ctrl/mode/during-start-up
    title: A model that is loaded at start-up cannot load another
    covers: [CTRL-01]
    needs: [server-flags]
    server: {load: [board]}
    models: {impatient: {from: loads_at_once}}
    steps:
      - start: {load: [impatient], at_start: true}
        expect: {error: {contains: ["Failed to load model: ", Server not ready]}}

  - id: ctrl/mode/not-explicit
    title: Without explicit control, loading and unloading are refused
    covers: [CTRL-10]
    needs: [server-flags]
    server: {<<: *doomed, explicit_control: false}
    timeout: 10
    matrix:
      action:
        load: {call: pb_utils.load_model, expect: "Failed to load model: "}
        unload: {call: pb_utils.unload_model, expect: "Failed to unload model: "}
    steps:
      - infer: actor
        script: [{call: $action.call, args: [board], note: outcome}, reply: {}]
      - noted: outcome
        expect:
          raised: TritonModelException
          message:
            starts_with: $action.expect
            ends_with: explicit model load / unload is not allowed if polling is enabled
      - discard: server
