- id: CONF-27
  says: >-
    config.pbtxt may have CRLF line ends, tabs, # comments and UTF-8 inside strings. A byte order
    mark, other non-ASCII text outside strings and comments, // comments, names in another letter
    case, an unknown escape, a trailing comma and a repeated field fail the load. The log gives the
    line and says "failed to read text proto from <file>".
- id: CONF-28
  says: >-
    batch_input, batch_output, optimization, cc_model_filenames, model_operations and a platform
    beside the backend have no effect on a Python model. Nor do response_cache, rate_limiter and
    host_policy on a server that was started without those features.
- id: CONF-29
  says: >-
    Under strict readiness the server is not ready while a model is being loaded for the first time.
    A version that failed to load keeps it so, and keeps its reason in the index, even after an
    unload. A request for that version fails as UNAVAILABLE with "version <n> is not at ready state".
  needs: [model-control]
- id: CONF-16
  says: >-
    ModelConfig.as_dict() returns the already normalised configuration, with empty input and output
    lists when config.pbtxt is absent or empty. The tensors, batch limit, scheduler and transaction
    policy that the function adds are normalised again and are what args["model_config"], the config
    endpoint and request validation use, so a model can load with no config.pbtxt at all. Other
    edits to the dict, such as new parameters, are dropped.
- id: CTRL-01
  says: >-
    pb_utils.load_model(model_name, config="", files=None) blocks until the model is loaded and
    returns None, after which BLS calls to it succeed. It works in initialize, execute, warmup and
    finalize. While the server is starting it raises with "Server not ready".
  needs: [model-control]
- id: CTRL-04
  says: >-
    pb_utils.is_model_ready(model_name, model_version="") returns a bool for the given version
    string, or for the default version when it is empty.
- id: CTRL-05
  says: >-
    is_model_ready gives False, and does not raise, for a model or version that the server does not
    know.
- id: CTRL-09
  says: >-
    files maps keys of the form file:<version>/<name> to bytes and replaces the model's directory,
    under an existing or a new model name, without touching other models. It needs config as well,
    and a value that is not a dict raises TritonModelException with "files should be a dictionary of
    file paths and file contents".
  needs: [model-control]
- id: CTRL-11
  says: >-
    load_model, unload_model and is_model_ready fail clearly in auto_complete_config. Triton never
    answers them there, so the load hangs.
  needs: [model-control]
  level: should
- id: CTRL-12
  says: >-
    Each entry of load_model's files is written with its own contents. Triton's backend passes all
    of them through one buffer, so with two or more the files are corrupt.
  needs: [model-control]
  level: should
- id: CTRL-13
  says: >-
    A model goes on serving after load_model, unload_model or is_model_ready has raised the server's
    error. On Triton such an error often corrupts the instance's region, and the server then aborts.
  needs: [model-control]
  level: should
- id: SCHED-21
  says: >-
    An ensemble routes tensors between Python models by input_map and output_map, in chains,
    fan-outs and joins, running each step once its inputs exist. A step's requested_output_names()
    holds only the outputs that the ensemble maps. A step whose outputs are all unrequested outputs
    of the ensemble does not run, even if a later step reads them; the request then fails with
    "unexpected deadlock, at least one output is not set".
- id: SCHED-24
  says: >-
    A step may leave out a tensor that is only an ensemble output, and the ensemble then responds
    without it.
