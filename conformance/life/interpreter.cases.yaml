kind: conformance
shared:
  # A model that begins with the probe's code, and answers with what that code's `look` returns.
  - &reporter
    from: witness
    files:
      1/model.py: |
        ${probe.code}
        import numpy as np
        import triton_python_backend_utils as pb_utils

        class TritonPythonModel:
            def execute(self, requests):
                answer = pb_utils.Tensor("ANSWER", np.array([str(x) for x in look()], object))
                return [pb_utils.InferenceResponse([answer])]
      1/queue.py: ORIGIN = "own"
      1/typing_extensions.py: ORIGIN = "own"
      1/msgspec.py: ORIGIN = "own"
      1/copy.py: ORIGIN = "own"
      1/platform.py: ORIGIN = "own"
      1/keyword.py: ORIGIN = "own"
      1/stat.py: ORIGIN = "own"
  - &ask-the-reporter
    - load: reporter
    - {infer: reporter, inputs: {ASK: [""]}, expect: {outputs: {ANSWER: $probe.gives}}}

cases:
  - id: life/interpreter/hash-seed
    title: No two stubs hash strings alike, whether of one model, of a reload or of another model
    covers: [LIFE-32]
    matrix:
      fingerprint:
        hash: hash('label')
        set-order: "[*{str(number) for number in range(64)}]"
        key-order: "[*dict.fromkeys(map(str, range(64))).keys() - []]"
    # tox, for one, would fix the seed.
    server: {environment: {PYTHONHASHSEED: random}}
    models:
      first: &fingerprinted
        from: bare
        config: "instance_group { count: 2 }"
        files:
          1/model.py: |
            from pathlib import Path
            import numpy as np
            import triton_python_backend_utils as pb_utils

            FOLDER = Path(__file__).parents[2] / "first"

            class TritonPythonModel:
                def initialize(self, args):
                    with open(FOLDER / "seen.txt", "a") as seen:
                        seen.write(f"{${fingerprint}}\n")

                def execute(self, requests):
                    seen = (FOLDER / "seen.txt").read_text().splitlines()
                    different = np.array([len(dict.fromkeys(seen))], np.int32)
                    return [pb_utils.InferenceResponse([pb_utils.Tensor("OUT", different)])]
      second: *fingerprinted
    steps:
      - load: first
      - {infer: first, expect: {outputs: {OUT: [2]}}}
      - unload: first
      - load: [first, second]
      - {infer: first, expect: {outputs: {OUT: [6]}}}

  - id: life/interpreter/first-lines
    title: The first lines of a model run before NumPy and most of the standard library are imported
    covers: [LIFE-33]
    matrix:
      probe:
        modules:
          code: |
            import sys
            names = ["numpy", "json", "threading", "socket", "typing", "signal", "msgspec", "os"]
            loaded = [name for name in names if name in sys.modules]
            look = lambda: loaded
          gives: [os]
        numpy-settings:
          code: |
            import os
            os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"
            import numpy
            core = numpy._core if numpy.__version__ >= "2" else numpy.core
            look = lambda: [core.multiarray._get_madvise_hugepage()]
          gives: ["False"]
    models: {reporter: *reporter}
    steps: *ask-the-reporter

  - id: life/interpreter/own-modules
    title: With its folder first on the path, a model's module wins unless that name is imported already
    covers: [LIFE-34]
    matrix:
      probe:
        not-imported-yet:
          code: |
            import os, sys
            import triton_python_backend_utils
            sys.path.insert(0, os.path.dirname(__file__))
            import queue, typing_extensions, msgspec
            sys.path.pop(0)
            del sys.modules["queue"]
            look = lambda: [queue.ORIGIN, typing_extensions.ORIGIN, msgspec.ORIGIN]
          gives: [own, own, own]
        imported-already:
          code: |
            import os, sys
            import triton_python_backend_utils
            sys.path.insert(0, os.path.dirname(__file__))
            import stat, platform, keyword
            sys.path.pop(0)
            look = lambda: [hasattr(module, "ORIGIN") for module in (stat, platform, keyword)]
          gives: ["False", "False", "False"]
        for-libraries-too:
          code: |
            import inspect, os, sys
            sys.path.insert(0, os.path.dirname(__file__))
            import dataclasses
            sys.path.pop(0)
            del sys.modules["copy"], sys.modules["dataclasses"]
            look = lambda: [dataclasses.copy.ORIGIN]
          gives: [own]
    models: {reporter: *reporter}
    steps: *ask-the-reporter

  - id: life/interpreter/shadowed-asyncio
    title: The backend imports asyncio after execute, so a module that breaks that fails the request
    covers: [LIFE-34]
    models:
      shadowing:
        from: bare
        files: {1/logging.py: ""}
    steps:
      - rewrite: shadowing/1/model.py
        old: "class TritonPythonModel"
        new: "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nclass TritonPythonModel"
      - load: shadowing
      - {infer: shadowing, expect: {error: {contains: "module 'logging' has no attribute 'getLogger'"}}}

  - id: life/interpreter/state
    title: The interpreter is an embedded one, in a program that had caught two signals before it started
    covers: [LIFE-35]
    matrix:
      probe:
        signal-handlers:
          code: |
            import signal
            # Whatever started the server may have had it ignore more.
            handled = lambda: [f"{int(number)} {handler}" for number in sorted(signal.valid_signals())
                               if (handler := signal.getsignal(number)) not in (signal.SIG_DFL, signal.SIG_IGN)]
            look = lambda: [*handled(), signal.getsignal(signal.SIGPIPE).name, signal.getsignal(signal.SIGXFSZ).name]
          gives: [2 None, 15 None, SIG_IGN, SIG_IGN]
        blocked-signals:
          code: |
            import signal
            look = lambda: [len(signal.pthread_sigmask(signal.SIG_BLOCK, [])), signal.set_wakeup_fd(-1)]
          gives: ["0", "-1"]
        program:
          code: |
            import sys, __main__
            names = [name for name in vars(__main__) if not name.startswith("__")]
            look = lambda: [sys.argv, sys.orig_argv, repr(sys.path[0]), sorted(names), __main__.__doc__]
          gives: ["['']", "[]", "''", "['os', 'sys']", None]
        threads:
          code: |
            import threading
            look = lambda: [[thread.name for thread in threading.enumerate()], threading.current_thread().name]
          gives: ["['MainThread']", MainThread]
        collector:
          code: |
            import gc
            # Python 3.12 freezes some 400 objects of its own.
            look = lambda: [gc.isenabled(), gc.get_freeze_count() < 1000, gc.callbacks]
          gives: ["True", "True", "[]"]
    models: {reporter: *reporter}
    steps: *ask-the-reporter

  - id: life/interpreter/restoring-a-handler
    title: The handler that SIGINT had cannot be put back
    covers: [LIFE-35]
    # A failed load leaves a server not ready for good.
    server: {}
    models:
      restoring: {from: bare}
    steps:
      - rewrite: restoring/1/model.py
        old: "    def execute"
        new: |2-
              def initialize(self, args):
                  import signal
                  signal.signal(signal.SIGINT, signal.signal(signal.SIGINT, print))

              def execute
      - load: restoring
        expect: {error: {contains: "TypeError: signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object"}}

  - id: life/interpreter/compiled-stub
    title: The stub is compiled code, which has no frames, modules or hooks in the interpreter
    covers: [LIFE-36]
    needs: [triton-binary]
    matrix:
      probe:
        all:
          code: |
            import faulthandler, sys, threading
            look = lambda: [
                sys._getframe(1).f_back,
                "c_python_backend_utils" in sys.builtin_module_names,
                faulthandler.is_enabled(),
                threading.excepthook is threading.__excepthook__,
            ]
          gives: [None, "True", "False", "True"]
    models: {reporter: *reporter}
    steps: *ask-the-reporter

  - id: life/interpreter/own-utils-module
    title: A copy of pb_utils beside the model takes the backend's place, and must have what that needs
    covers: [LIFE-37]
    matrix:
      lacking:
        deserialize:
          text: ""
          name: deserialize_bytes_tensor
        serialize:
          text: deserialize_bytes_tensor = None
          name: serialize_byte_tensor
        model-config:
          text: deserialize_bytes_tensor = serialize_byte_tensor = None
          name: ModelConfig
    # A failed load leaves a server not ready for good.
    server: {}
    models:
      copied:
        from: bare
        files: {1/triton_python_backend_utils.py: $lacking.text}
    steps:
      - load: copied
        expect:
          error:
            contains: "AttributeError: module 'triton_python_backend_utils' has no attribute '${lacking.name}'"

  - id: life/interpreter/replaced-serializer
    title: Strings are sent as the serialize_byte_tensor in pb_utils encodes them
    covers: [LIFE-37]
    matrix:
      probe:
        upper-case:
          code: |
            import triton_python_backend_utils as utils
            serialize = utils.serialize_byte_tensor
            utils.serialize_byte_tensor = lambda strings: serialize(strings).upper()
            look = lambda: ["quiet"]
          gives: [QUIET]
    models: {reporter: *reporter}
    steps: *ask-the-reporter
