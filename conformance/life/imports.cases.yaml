kind: conformance

cases:
  - id: life/imports/module-and-path
    title: The model is a module of its version's package, and its folders come last on the path
    covers: [LIFE-05]
    models:
      witness:
        from: witness
        files:
          1/sibling.py: ORIGIN = "version folder"
          sibling.py: ORIGIN = "model folder"
          cousin.py: ORIGIN = "model folder"
          1/colorsys.py: ORIGIN = "version folder"
    steps:
      - load: witness
      - infer: witness
        inputs: {ASK: [module, path -3, path -2, path -1]}
        expect:
          outputs: {ANSWER: ["1.model", <repository>/witness/1, <repository>/witness, <backend>]}
      - infer: witness
        inputs: {ASK: [origin sibling, origin .sibling, origin cousin, origin colorsys, origin .colorsys]}
        expect:
          outputs: {ANSWER: [version folder, version folder, model folder, installed, version folder]}

  - id: life/imports/native-names-come-later
    title: At module level pb_utils has its Python names, and none of the native ones
    covers: [LIFE-06]
    models:
      early:
        from: actor
        hooks:
          import:
            - &names
              as: names
              value: [
                Tensor, InferenceRequest, InferenceResponse, TritonError, TritonModelException, Logger,
                MetricFamily, PreferredMemory, TRITONSERVER_MEMORY_CPU, TRITONSERVER_MEMORY_GPU,
                load_model, unload_model, is_model_ready, get_model_dir,
                ModelConfig, get_input_tensor_by_name, TRITONSERVER_RESPONSE_COMPLETE_FINAL]
            - python: note("importing", [name for name in names if hasattr(pb_utils, name)])
          __init__:
            - *names
            - python: note("constructing", [name for name in names if hasattr(pb_utils, name)])
    steps:
      - load: early
      - noted: importing
        expect: [ModelConfig, get_input_tensor_by_name, TRITONSERVER_RESPONSE_COMPLETE_FINAL]
      - {noted: constructing, expect: {length: 17}}

  - id: life/imports/broken-module
    title: What goes wrong in the import fails the load, and is the reason in the index
    covers: [LIFE-06, LIFE-08]
    matrix:
      module:
        no-class:
          text: "class Model: pass"
          error: "AttributeError: module '1.model' has no attribute 'TritonPythonModel'"
        syntax:
          text: "class class"
          error: "SyntaxError: invalid syntax (model.py, line 1)"
        missing-package:
          text: "import not_installed"
          error: "ModuleNotFoundError: No module named 'not_installed'"
        native-name:
          text: "import triton_python_backend_utils as pb_utils; pb_utils.Logger"
          error: "AttributeError: module 'triton_python_backend_utils' has no attribute 'Logger'"
        native-annotation:
          text: "import triton_python_backend_utils as pb_utils; last: pb_utils.Tensor"
          error: "AttributeError: module 'triton_python_backend_utils' has no attribute 'Tensor'"
        native-import:
          text: "from triton_python_backend_utils import Tensor"
          error: "ImportError: cannot import name 'Tensor'"
    # Up to 2.41 a failure in auto-complete hangs the load if any other stub is running.
    server: {}
    models:
      broken: {from: bare, files: {1/model.py: $module.text}}
    steps:
      - load: broken
        expect:
          error: {code: INVALID_ARG, contains: "Internal: ${module.error}"}
      - index: broken
        expect:
          - {name: broken, version: "1", state: UNAVAILABLE, reason: {starts_with: "Internal: ${module.error}"}}

  - id: life/imports/other-file-name
    title: default_model_filename chooses the file, which must be a Python file
    covers: [LIFE-07]
    server: {}
    models:
      chosen:
        from: bare
        config: 'default_model_filename: "other.py"'
        files: {1/other.py: "class TritonPythonModel: execute = lambda *_: exit(__name__)"}
      text:
        from: bare
        config: 'default_model_filename: "model.txt"'
        files: {1/model.txt: ""}
    steps:
      - load: text
        expect:
          error: {contains: "Model name must end with '.py'. Model name is \"model.txt\"."}
      - load: chosen
      - {infer: chosen, expect: {error: {contains: "SystemExit: 1.other"}}}

  - id: life/imports/missing-file
    title: A missing model file fails the load, and only the log says why
    covers: [LIFE-09]
    since: model-file-check
    matrix:
      auto_complete:
        completing: {enabled: true, stub: "", soak: false}
        not-completing: {enabled: false, stub: hollow_0, soak: true}
    # Triton gives up after 10 s.
    timeout: 14
    soak: $auto_complete.soak
    server: {auto_complete: $auto_complete.enabled}
    models:
      hollow: {from: bare, files: {1/model.py: null}}
    steps:
      - load: hollow
        expect:
          error: {contains: "Stub process '${auto_complete.stub}' is not healthy."}
      - logged: {matches: "Failed to preinitialize Python stub: Python model file not found in '/.*/hollow/1/model\\.py'"}
      - logged: failed to load 'hollow'
