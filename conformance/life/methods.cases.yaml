kind: conformance

cases:
  - id: life/methods/only-execute
    title: execute is the only method that a model needs, and without it only requests fail
    covers: [LIFE-01, LIFE-12]
    models:
      bare: {from: bare}
      idle: {from: no_execute}
    steps:
      - load: [bare, idle]
      - {infer: bare, expect: {outputs: {OUT: [1]}}}
      - ready: idle
      - repeat: 2
        steps:
          - infer: idle
            inputs: {ASK: [module]}
            expect:
              error:
                code: INTERNAL
                message: {matches: "Python model /.*/idle/1/model\\.py does not implement `execute` method\\."}

  - id: life/methods/order-and-reload
    title: Each load builds and initializes one fresh object from the file as it is then
    covers: [LIFE-01, LIFE-02, LIFE-13, LIFE-16, LIFE-17]
    models:
      witness: {from: witness}
    steps:
      - load: witness
      - ready: witness
      - infer: witness
        inputs: {ASK: [edition]}
        expect: {outputs: {ANSWER: [first]}}
      - infer: witness
        inputs: {ASK: [history]}
        expect:
          outputs:
            ANSWER: ["__init__ with 0 arguments, initialize, execute 1 with list, execute 2 with list"]
      - {logged: finalized 'witness_0', count: 0}
      - unload: witness
      - {ready: witness, expect: false}
      - {logged: finalized 'witness_0', count: 1}
      - {rewrite: witness/1/model.py, old: EDITION = "first", new: EDITION = "second"}
      - load: witness
      - ready: witness
      - infer: witness
        inputs: {ASK: [edition, history]}
        expect:
          outputs: {ANSWER: [second, "__init__ with 0 arguments, initialize, execute 1 with list"]}

  - id: life/methods/reload-under-an-ensemble
    title: A model is loaded and unloaded again and again with its ensemble
    covers: [LIFE-17]
    models:
      witness: {from: witness}
      outer:
        files: {1/: ""}
        config: |
          platform: "ensemble"
          input { name: "ASK" data_type: TYPE_STRING dims: [-1] }
          output { name: "ANSWER" data_type: TYPE_STRING dims: [-1] }
          ensemble_scheduling {
            step {
              model_name: "witness" model_version: -1
              input_map { key: "ASK" value: "ASK" } output_map { key: "ANSWER" value: "ANSWER" }
            }
          }
    steps:
      - repeat: 2
        steps:
          - load: outer
          - ready: outer
          - ready: witness
          - infer: outer
            inputs: {ASK: [history]}
            expect:
              outputs: {ANSWER: ["__init__ with 0 arguments, initialize, execute 1 with list"]}
          - unload: outer
          - unload: witness
          - {ready: outer, expect: false}
          - {ready: witness, expect: false}

  - id: life/methods/initialize-arguments
    title: initialize gets seven strings that describe its instance, and get_model_dir works throughout
    covers: [LIFE-01, LIFE-02, LIFE-03, LIFE-04]
    models:
      told:
        from: actor
        config: |
          instance_group { name: "cpu" kind: KIND_CPU }
          instance_group { name: "own" kind: KIND_MODEL }
        hooks:
          auto_complete_config: [{call: pb_utils.get_model_dir, note: completing}]
          __init__: [{call: pb_utils.get_model_dir, note: constructing}]
          initialize:
            - python: |
                note("initializing", pb_utils.get_model_dir())
                note(instance, args)
                note("type", type(args))
    steps:
      - load: told
      - {noted: type, count: 2, expect: [class: dict, class: dict]}
      - noted: cpu_0
        count: 1
        expect:
          - model_config: {json: {has: {name: told}}}
            model_instance_kind: CPU
            model_instance_name: cpu_0
            model_instance_device_id: "0"
            model_repository: {matches: "^/.*/told$"}
            model_version: "1"
            model_name: told
      - {noted: own_0, expect: {has: {model_instance_kind: MODEL}}}
      - {noted: completing, expect: &version_folder {matches: "^/.*/told/1$"}}
      - {noted: constructing, count: 2, expect: {each: *version_folder}}
      - {noted: initializing, count: 2, expect: {each: *version_folder}}
      - {infer: told, script: [{call: pb_utils.get_model_dir, note: executing}, reply: {}]}
      - {noted: executing, expect: *version_folder}

  - id: life/methods/execute-gets-separate-requests
    title: A batch arrives on the main thread as separate request objects
    covers: [LIFE-13]
    steps:
      - infer: actor
        batching: batch
        script:
          - python: |
              import threading

              note("batch size", batch_size)
              note("type", type(request))
              note("shape", inputs["SCRIPT"].shape())
              note("main thread", threading.current_thread() is threading.main_thread())
          - reply: {}
      - {noted: batch size, expect: 2}
      - {noted: type, expect: {class: InferenceRequest}}
      - {noted: shape, expect: [1, 1]}
      - {noted: main thread, expect: true}

  - id: life/methods/execute-one-at-a-time
    title: An instance starts no call while another is running
    covers: [LIFE-13]
    steps:
      - infer: actor
        as: first
        script: [signal: running, wait: go, {value: first, note: order}, reply: {}]
      - wait: running
      - {stream: actor, as: second, script: [{value: second, note: order}, reply: {}]}
      - {receive: second, expect: [], then: silence}
      - signal: go
      - {noted: order, count: 2, expect: [first, second]}
      - {receive: first, expect: {}}

  - id: life/methods/execute-raises
    title: An exception fails the request with its type, text and frames, and the instance goes on
    covers: [LIFE-14, LIFE-15]
    since: one-execute-path
    matrix:
      exception:
        ordinary: {action: {raise: no luck}, text: "ValueError: no luck"}
        exit: {action: {raise: 3, class: SystemExit}, text: "SystemExit: 3"}
        triton:
          action: {raise: no luck, class: TritonModelException}
          text: "TritonModelException: no luck"
    steps:
      - {process: actor_0, see: pid, as: before}
      - infer: actor
        script: [$exception.action]
        expect:
          error:
            code: INTERNAL
            message:
              starts_with: "Failed to process the request(s) for model 'actor_0', message: ${exception.text}\n\nAt:\n"
              matches: "At:\n(  /.*\\.py\\(\\d+\\): \\w+\n)+$$"
      - logged:
          starts_with: E
          contains: "Failed to process the request(s) for model 'actor_0', message: ${exception.text}"
      - infer: actor
        script:
          - python: import os; note("pid", os.getpid())
          - reply: {}
      - {noted: pid, expect: {same_as: before}}

  - id: life/methods/frames
    title: The frames run from the innermost outwards, to execute
    covers: [LIFE-14]
    models:
      witness: {from: witness}
    steps:
      - load: witness
      - infer: witness
        inputs: {ASK: [nonsense]}
        expect:
          error:
            message:
              matches: "KeyError: 'nonsense'\n\nAt:\n  /.*/1/model\\.py\\(\\d+\\): answer\n(.*<listcomp>\n)?  /.*/1/model\\.py\\(\\d+\\): execute\n$"
      - infer: actor
        script: [raise: no luck]
        # Whether the callers of a finished coroutine follow depends on the Python version.
        expect: {error: {message: {matches: "At:\n  [^\n]*: _do_raise\n"}}}

  - id: life/methods/execute-raises-in-a-batch
    title: An exception fails every request of the batch
    covers: [LIFE-14]
    steps:
      - {infer: actor_batched, rows: 1, as: innocent, script: [reply: {}]}
      - infer: actor_batched
        rows: 1
        script: [raise: no luck]
        expect: &failed
          error: {code: INTERNAL, contains: "message: ValueError: no luck"}
      - {receive: innocent, expect: [*failed]}

  - id: life/methods/exception-class
    title: TritonModelException derives directly from Exception
    covers: [LIFE-15]
    steps:
      - infer: actor
        script:
          - python: note("bases", list(pb_utils.TritonModelException.__bases__))
          - reply: {}
      - {noted: bases, expect: [class: Exception]}

  - id: life/methods/start-raises
    title: An exception in __init__ or initialize fails the load, and finalize is not called
    covers: [LIFE-10]
    matrix:
      failure:
        init: {hook: __init__, action: {raise: no weights}, text: "ValueError: no weights"}
        initialize: {hook: initialize, action: {raise: no weights}, text: "ValueError: no weights"}
        exit: {hook: initialize, action: {raise: 3, class: SystemExit}, text: "SystemExit: 3"}
    models:
      failer:
        from: actor
        hooks:
          $failure.hook: [$failure.action]
          finalize: [{value: finalized, note: events}]
    steps:
      - load: failer
        expect:
          error:
            code: INVALID_ARG
            message:
              starts_with: "load failed for model 'failer': version 1 is at UNAVAILABLE state: Internal: ${failure.text}\n\nAt:\n"
      - {stubs: failer, expect: []}
      - {signal: events, value: load failed}
      - {noted: events, count: 1, expect: [load failed]}

  - id: life/methods/one-instance-fails
    title: When one instance fails the load, the stubs of the others end too
    covers: [LIFE-10]
    matrix: {failing: [0, 2]}
    models:
      trio:
        from: actor
        config: "instance_group {count: 3}"
        hooks:
          initialize:
            - {wait: "{instance}", as: text}
            - {python: import json; json.loads(text), uncaught: true}
    steps:
      - {signal: trio_0_0, value: "{}"}
      - {signal: trio_0_1, value: "{}"}
      - {signal: trio_0_2, value: "{}"}
      - {signal: "trio_0_${failing}", value: not JSON}
      - {load: trio, expect: {error: {contains: JSONDecodeError}}}
      - {stubs: trio, expect: [], eventually: true}

  - id: life/methods/finalize-raises
    title: An exception in finalize is logged, and the unload or shutdown completes
    covers: [LIFE-16]
    server: {}
    models:
      unloaded: {from: witness, config: "instance_group { count: 2 }"}
      stopped: {from: witness}
    steps:
      - {rewrite: unloaded/1/model.py, old: "print(f\"finalized", new: "raise ValueError(self.name)  #"}
      - {rewrite: stopped/1/model.py, old: "print(f\"finalized", new: "raise ValueError(self.name)  #"}
      - load: [unloaded, stopped]
      - unload: unloaded
      - {logged: "ValueError: unloaded_0_0", count: 1}
      - {logged: "ValueError: unloaded_0_1", count: 1}
      - {index: unloaded, expect: [has: {state: UNAVAILABLE, reason: unloaded}]}
      - {stop: server, expect: {status: 0, regions: [], processes: 0}}
      - {logged: "ValueError: stopped_0", count: 1}

  - id: life/methods/lookups
    title: The lookup functions give the first match, or None
    covers: [LIFE-28]
    steps:
      - infer: actor
        script:
          - python: |
              tensors = [pb_utils.Tensor("T", np.array(data, np.int32)) for data in ([1], [1, 2])]
              built = pb_utils.InferenceRequest(model_name="actor", inputs=tensors, requested_output_names=[])
              response = pb_utils.InferenceResponse(output_tensors=tensors)
              note("tensors", pb_utils.get_input_tensor_by_name(built, "T"))
              note("tensors", pb_utils.get_input_tensor_by_name(built, "U"))
              note("tensors", pb_utils.get_output_tensor_by_name(response, "T"))
              note("tensors", pb_utils.get_output_tensor_by_name(response, "U"))

              config = {
                  "input": [{"name": "T", "dims": [1]}, {"name": "T", "dims": [2]}],
                  "output": [{"name": "T", "dims": [3]}, {"name": "T", "dims": [4]}],
              }
              note("entries", pb_utils.get_input_config_by_name(config, "T"))
              note("entries", pb_utils.get_input_config_by_name(config, "U"))
              note("entries", pb_utils.get_output_config_by_name(config, "T"))
              note("entries", pb_utils.get_output_config_by_name({}, "T"))

              is_decoupled = pb_utils.using_decoupled_model_transaction_policy
              note("policy", is_decoupled({}))
              note("policy", is_decoupled({"model_transaction_policy": {"decoupled": True}}))
              note("policy", is_decoupled({"model_transaction_policy": {"decoupled": False}}))
          - reply: {}
      - noted: tensors
        count: 4
        expect: [{tensor: T, shape: [1]}, null, {tensor: T, shape: [1]}, null]
      - {noted: entries, count: 4, expect: [{name: T, dims: [1]}, null, {name: T, dims: [3]}, null]}
      - {noted: policy, count: 3, expect: [false, true, false]}
