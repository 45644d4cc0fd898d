- id: LIFE-29
  says: >-
    A model name may hold letters, digits and any of - _ . + = , @ % : ^
  needs: [model-control]
- id: LIFE-30
  says: >-
    The locale and default encoding of model code follow the server's, so under LC_ALL=C.UTF-8 a
    model with a name outside ASCII loads. Earlier stubs are always in the C locale.
  needs: [process-control]
  since: "2.52"
- id: PROC-12
  says: >-
    A file named triton_python_backend_stub in the model's directory is launched instead of the
    backend's own stub.
  needs: [process-control, triton-binary]
  set_aside: >-
    Such a file speaks Triton's own protocol. The reference warns if it is built for the same Python
    as pbconform runs on, and otherwise fails the load.
- id: PROC-13
  says: >-
    The stub takes nine arguments: model file, region name, initial size, growth size, parent
    process id, backend directory, control handle, instance name, and runtime directory or
    "DEFAULT". Started with fewer than eight it logs "Expected 9 arguments, found <n> arguments."
    and exits with status 1.
  needs: [process-control, triton-binary]
  set_aside: A fact about Triton's own stub executable.
- id: PROC-14
  says: >-
    If the stub dies during auto-complete, the load fails with "is not healthy." On Triton the load
    hangs.
  needs: [process-control]
  level: should
- id: PROC-15
  says: >-
    After finalize a stub ends quietly. From 2.68 each of Triton's stubs instead logs "Fatal Python
    error" and aborts.
  needs: [process-control, server-log]
  level: should
- id: PROC-16
  says: >-
    A server that is killed leaves no region, since each stub removes its own. From 2.68 Triton
    leaves one per instance.
  needs: [process-control]
  level: should
- id: LIFE-18
  says: >-
    Model code inherits the server's environment variables, working directory, stdout and stderr.
    Under an invalid LC_ALL its locale is C.
  needs: [process-control]
- id: LIFE-14
  says: >-
    An exception escaping execute fails every unfinished request of that batch with INTERNAL and
    "Failed to process the request(s) for model '<instance>', message: <ExceptionType>: <text>",
    followed by a blank line, "At:" and "<file>(<line>): <function>" frames, from the innermost
    outwards and no further than a coroutine that has ended. The same text is logged as an error
    and the instance serves the next request normally.
- id: LIFE-21
  says: >-
    The config parameter EXECUTION_ENV_PATH names a directory or a gzip tar archive whose packages,
    NumPy among them, the model then imports instead of the usual ones. A leading
    $$TRITON_MODEL_DIRECTORY in it stands for the model's directory. A directory is used in place
    and an archive is unpacked to a temporary directory that is removed at shutdown.
- id: PROC-06
  says: >-
    A dead stub is not restarted: every later request routed to that instance fails with the same
    "is not healthy" error. A load after a file has changed brings the model back, as do an unload
    and a load (but see PROC-17).
  needs: [process-control, model-control]
- id: PROC-17
  says: >-
    A model can be unloaded after a request has failed on its dead stub. Triton never releases that
    request, so the model stays UNLOADING.
  needs: [process-control, model-control]
  level: should
- id: LIFE-03
  says: >-
    In args, model_repository is the model's own directory (<repository>/<name>, without the
    version), model_version is a decimal string such as "1", model_instance_kind is the group's kind
    without its KIND_ prefix, such as "CPU" or "MODEL", and model_instance_device_id is "0" for a
    CPU instance.
