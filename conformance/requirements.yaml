# What clients and model code can observe of Triton's Python backend.
#
# id         Stable identifier, FAMILY-NN.
# says       Quoted text is a literal message or a fragment of one. <Angle brackets> mark variable
#            parts (except <class '...'> and <id_unknown>, which are printed as shown), and concrete
#            shapes, types and numbers inside messages are examples. <instance> is an instance name
#            such as "m_0_0", not the model name. pb_utils is triton_python_backend_utils.
# needs      Capabilities that a target must have to show it; see docs/targets.md.
# since      The first Triton version with the behaviour, if that is later than 2.51. Its cases name
#            the feature, and a test holds the two together.
# level      `should` marks a defect of Triton itself. Absent: `must`.
# set_aside  Why the reference cannot be held to it.
#
# The catalogue is model-written from Triton's source and documentation. Entries that a case
# covers have been run on real Triton; where it disagrees with an entry, correct the entry.

- id: LIFE-01
  says: >-
    A model is <repository>/<name>/<version>/model.py defining a class TritonPythonModel, which is
    instantiated with no arguments once per model instance. Only execute is needed to serve;
    initialize, finalize, auto_complete_config and is_ready are each optional.
- id: LIFE-02
  says: >-
    initialize(args) runs once per instance before any execute, and args is a plain dict of exactly
    seven str values: model_config, model_instance_kind, model_instance_name,
    model_instance_device_id, model_repository, model_version and model_name.
- id: LIFE-03
  says: >-
    In args, model_repository is the model's own directory (<repository>/<name>, without the
    version), model_version is a decimal string such as "1", model_instance_kind is the group's kind
    without its KIND_ prefix, such as "CPU" or "MODEL", and model_instance_device_id is "0" for a
    CPU instance.
- id: LIFE-04
  says: >-
    pb_utils.get_model_dir() returns <repository>/<name>/<version> and works in
    auto_complete_config, __init__, initialize and execute.
- id: LIFE-05
  says: >-
    The model file is imported as module "<version>.<file stem>" (for example "1.model") after the
    version directory, the model directory and the backend directory have been appended, in that
    order, to the end of sys.path. Sibling files can therefore be imported both by bare name and
    relatively, and an installed package of the same name wins over a bare-name sibling.
- id: LIFE-06
  says: >-
    The native names (Tensor, InferenceRequest, InferenceResponse, TritonError,
    TritonModelException, Logger, MetricFamily, PreferredMemory, load_model, get_model_dir and the
    like) are attached to triton_python_backend_utils only after the model module has been imported.
    Touching one at module level, an evaluated type annotation included, fails the load with
    AttributeError, while the pure-Python functions and the flag constants are there from the start.
- id: LIFE-07
  says: >-
    default_model_filename selects another file in the version directory as the model. A name such
    as "model.txt" fails the load with "Model name must end with '.py'".
- id: LIFE-08
  says: >-
    A module without the class fails to load with "AttributeError: module '1.model' has no attribute
    'TritonPythonModel'", and an import-time exception such as a SyntaxError fails it with that
    exception's type and text. The repository index then shows the version as UNAVAILABLE with a
    reason starting "Internal: ".
- id: LIFE-09
  says: >-
    A missing model file fails the load in bounded time, with auto-complete on or off, and the log
    holds "Failed to preinitialize Python stub: Python model file not found in '<path>'" and "failed
    to load '<model>'".
  needs: [server-log]
  since: "2.60"
- id: LIFE-10
  says: >-
    An exception in __init__ or initialize fails the load with the exception's type and text in the
    reason, and finalize is not called for that instance. An explicit load call reports INVALID_ARG
    with "load failed for model '<model>': version <n> is at UNAVAILABLE state: Internal: ...".
- id: LIFE-11
  says: >-
    When a model named for start-up fails to load, the server exits with a non-zero status by
    default; with --exit-on-error=false it keeps serving the models that did load.
  needs: [process-control]
- id: LIFE-12
  says: >-
    A class without execute loads and reports ready. Each request to it then fails with INTERNAL and
    "Python model <path> does not implement `execute` method."
- id: LIFE-13
  says: >-
    execute receives a Python list of InferenceRequest objects, one per scheduled request and never
    merged into one tensor. A plain (non-async) execute runs on the process's main thread, one call
    at a time per instance, and attributes set on self persist between calls.
- id: LIFE-14
  says: >-
    An exception escaping execute fails every unfinished request of that batch with INTERNAL and
    "Failed to process the request(s) for model '<instance>', message: <ExceptionType>: <text>",
    followed by a blank line, "At:" and "<file>(<line>): <function>" frames, from the innermost
    outwards. The same text is logged as an error and the instance serves the next request normally.
- id: LIFE-15
  says: >-
    SystemExit raised in execute (sys.exit included) is handled like any other exception, giving
    "SystemExit: <code>" in the error, and does not end the stub. TritonModelException derives
    directly from Exception and gets no special status code when it escapes.
- id: LIFE-16
  says: >-
    finalize runs once per initialised instance on unload and on graceful shutdown. If it raises,
    the exception text is logged and the unload or shutdown still completes.
- id: LIFE-17
  says: >-
    A model can go through load, infer and unload repeatedly, alone or under an ensemble, and
    readiness follows each step. Every load starts from a fresh interpreter, so module globals and
    instance state do not survive and edits to model.py take effect.
  needs: [model-control]
- id: LIFE-18
  says: >-
    Model code inherits the server's environment variables, working directory, stdout and stderr.
    Under an invalid LC_ALL its locale is C.
  needs: [process-control]
- id: LIFE-19
  says: >-
    Python-based backend: with <backend-directory>/<b>/model.py present, a model whose config says
    backend "<b>" is served by that shared file, imported as module "model", and needs no model.py
    of its own. get_model_dir() and args still describe the served model and version.
  needs: [server-flags]
- id: LIFE-20
  says: >-
    Several models and versions using one Python-based backend run side by side with separate state,
    next to ordinary Python models, and the backend's auto_complete_config applies to each of them.
    A backend name that resolves to neither a library nor a model.py fails the load with "unable to
    find backend library for backend '<b>'".
  needs: [server-flags, model-control]
- id: LIFE-21
  says: >-
    The config parameter EXECUTION_ENV_PATH names a directory or a gzip tar archive whose packages,
    NumPy among them, the model then imports instead of the usual ones. A leading
    $$TRITON_MODEL_DIRECTORY in it stands for the model's directory. A directory is used in place
    and an archive is unpacked to a temporary directory that is removed at shutdown.
- id: LIFE-22
  says: >-
    An EXECUTION_ENV_PATH that does not exist fails the load with "Failed to get the canonical path
    for <path>.", and one without bin/activate fails it with "The Python environment should contain
    an 'activate' script."
- id: LIFE-23
  says: >-
    An environment archive is unpacked once per canonical path and reused by all instances and
    reloads; only a changed modification time of the archive unpacks it again. Each unpacking logs
    "Extracting Python execution env" at verbose level.
  needs: [server-log, model-control]
- id: LIFE-24
  says: >-
    With an execution environment the activate script has to exist but is not run. The stub gets
    VIRTUAL_ENV set to the environment root, its bin directory first on PATH, its lib directory on
    LD_LIBRARY_PATH and no PYTHONHOME.
  since: "2.60"
- id: LIFE-25
  says: >-
    An environment archive with an entry that climbs out through ".." or has an absolute name fails
    the load with "Path contains '..'" or "Path is absolute", and nothing is written outside the
    unpacking directory, through symbolic links either.
  since: "2.70"
- id: LIFE-26
  says: >-
    A model or instance name holding any of ; | & $ ` < > ( ) [ ] { } \ " ' * ? ~ # ! fails to load
    with "Invalid stub name: contains invalid characters". The model name is checked before
    auto-complete, and each instance name before that instance starts. Letters, digits, hyphens and
    underscores are accepted.
  needs: [model-control]
  since: "2.60"
- id: LIFE-27
  says: >-
    A load request whose model name would leave the repository is refused with INVALID_ARG and
    "invalid model name '<name>', model name must not contain path traversal characters".
  needs: [model-control]
  since: "2.67"
- id: LIFE-28
  says: >-
    The lookup functions get_input_tensor_by_name, get_output_tensor_by_name,
    get_input_config_by_name and get_output_config_by_name return the first match, or None instead
    of raising. using_decoupled_model_transaction_policy(config) returns the configured flag, or
    False when the config has no model_transaction_policy.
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
- id: LIFE-31
  says: >-
    The name in a load request is checked without the ASCII white space around it. If nothing is
    left, the request is refused with INVALID_ARG and "Model name cannot be empty."
  needs: [model-control]
  since: "2.68"
- id: LIFE-32
  says: >-
    Each stub has a hash seed of its own, so instances, reloads and models order a set of strings
    differently.
  needs: [model-control]
- id: LIFE-33
  says: >-
    A model's first line runs when only the modules that Python needs to start have been imported.
    So a variable that it sets before it imports NumPy or pb_utils, such as a number of threads,
    takes effect.
- id: LIFE-34
  says: >-
    Once a model has put a folder first on its path, a module there is used in place of an installed
    or standard one of that name, by libraries and the backend too, unless that was imported before.
- id: LIFE-35
  says: >-
    signal.getsignal gives None for SIGINT and SIGTERM, so restoring either raises TypeError with
    "signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object". SIGPIPE and
    SIGXFSZ are ignored, and no other signal is handled or blocked. There are no arguments, no other
    Python threads and no names in __main__ but os and sys.
- id: LIFE-36
  says: >-
    No Python frame lies below execute, c_python_backend_utils is built in, faulthandler is off, and
    threading.excepthook is Python's own.
  needs: [triton-binary]
  set_aside: The reference's stub is written in Python, and watches for crashes and dead threads.
- id: LIFE-37
  says: >-
    A triton_python_backend_utils.py in the model's folders is imported instead of the backend's. The
    load fails with "module 'triton_python_backend_utils' has no attribute '<name>'" if it lacks
    deserialize_bytes_tensor, serialize_byte_tensor or ModelConfig. Whatever serialize_byte_tensor
    that module has when a Tensor of strings is built encodes it.
- id: LIFE-38
  says: >-
    An environment archive that ends too soon fails the load: with "archive_read_next_header()
    failed" if it ends within an entry's header, and with "archive_read_data_block() failed" if it
    ends within a file.
  needs: [process-control]
- id: LIFE-39
  says: >-
    After an archive has failed to unpack, the server can still unpack a sound one. Triton keeps the
    folder of the failed attempt and picks its name again, so every archive that it has not yet
    unpacked fails until it is restarted.
  needs: [process-control]
  level: should

- id: CONF-01
  says: >-
    args["model_config"] is compact JSON with snake_case keys, enum values as names (TYPE_FP32,
    KIND_CPU) and 64-bit fields such as dims and the microsecond delays as numbers rather than
    strings. It describes the same configuration as the model-config endpoint.
- id: CONF-02
  says: >-
    Scalar, list and map fields are always present with their defaults: platform "", runtime "",
    max_batch_size 0, batch_input [], batch_output [], cc_model_filenames {}, metric_tags {},
    parameters {} and model_warmup []. Unset sub-messages (dynamic_batching, sequence_batching,
    model_transaction_policy, reshape) are absent keys.
- id: CONF-03
  says: >-
    Each input carries name, data_type, dims, format "FORMAT_NONE", and is_shape_tensor,
    allow_ragged_batch, optional and is_non_linear_format_io defaulting to false. Each output
    carries name, data_type, dims, label_filename "", is_shape_tensor and is_non_linear_format_io;
    dims never include the batch dimension.
- id: CONF-04
  says: >-
    Normalisation fills in default_model_filename "model.py", version_policy {"latest":
    {"num_versions": 1}}, and an optimization block with priority "PRIORITY_DEFAULT", input and
    output pinned memory enabled, gather_kernel_buffer_threshold 0 and eager_batching false.
- id: CONF-05
  says: >-
    Config parameters reach the model as {"<key>": {"string_value": "<text>"}}, always as strings.
- id: CONF-06
  says: >-
    A missing name is taken from the directory and a missing backend becomes "python" when the
    version directory holds model.py. A name that differs from the directory fails the load: the log
    says "directory name must equal model name" and an explicit load call gets "failed to poll from
    model repository".
- id: CONF-07
  says: >-
    Without instance_group on a host with no GPU, the config gains one KIND_CPU group of count 1
    named after the model, and its instance is called "<model>_0".
- id: CONF-08
  says: >-
    A declared instance group without a name is called "<model>_<group index>", count defaults to 1,
    and instances are called "<group name>_<index>", so the first one is "<model>_0_0". Each group
    shows name, kind, count, gpus, secondary_devices, profile, passive and host_policy.
- id: CONF-09
  says: >-
    KIND_MODEL groups load without a GPU. A KIND_GPU group on a host without one fails with "has
    kind KIND_GPU but no GPUs are available" ("but server does not support GPUs" on a CPU-only
    build), and a KIND_CPU group listing gpus fails with "has kind KIND_CPU but specifies one or
    more GPUs".
- id: CONF-10
  says: >-
    By default only the highest-numbered version directory is loaded; version_policy all, latest
    with num_versions, and specific choose others, each with its own instances. Directories whose
    names are not numbers or begin with a zero are ignored, and an empty selection fails with "at
    least one version must be available under the version policy".
- id: CONF-11
  says: >-
    dynamic_batching without preferred_batch_size gains [max_batch_size], and shows
    max_queue_delay_microseconds 0, preserve_ordering false, priority_levels 0,
    default_priority_level 0 and priority_queue_policy {}. sequence_batching without an idle limit
    gains max_sequence_idle_microseconds 1000000, and shows state [] and iterative_sequence false.
- id: CONF-12
  says: >-
    An input or output lacking a field fails the load with "must specify 'name'", "must specify
    'data_type'" or "must specify 'dims'". A dimension of 0 or below -1 fails it with "dimension
    must be integer >= 1, or -1", and a reshape of another element count with "has different size
    for dims and reshape".
- id: CONF-13
  says: >-
    A negative max_batch_size fails the load with "'max_batch_size' must be non-negative value", and
    a preferred batch size above it with "dynamic batching preferred size must be <= max batch
    size". Text that is not valid config syntax, or names an unknown field, fails only that model.
- id: CONF-14
  says: >-
    The config parameter FORCE_CPU_ONLY_INPUT_TENSORS accepts only "yes" (the default) and "no".
    Anything else fails the load as UNSUPPORTED with "Incorrect value for
    FORCE_CPU_ONLY_INPUT_TENSORS: <value>".
- id: CONF-15
  says: >-
    auto_complete_config is called on the class, not an instance, with one ModelConfig argument,
    before initialize and in a separate short-lived process. The module is thus imported one extra
    time, and nothing the function stores in globals or on the class reaches the instances.
- id: CONF-16
  says: >-
    ModelConfig.as_dict() returns the already normalised configuration, with empty input and output
    lists when config.pbtxt is absent or empty. The tensors, batch limit, scheduler and transaction
    policy that the function adds are normalised again and are what args["model_config"], the config
    endpoint and request validation use, so a model can load with no config.pbtxt at all. Other
    edits to the dict, such as new parameters, are dropped.
- id: CONF-17
  says: >-
    auto_complete_config must return a ModelConfig; otherwise the load fails with
    "auto_complete_config function in model '<model>' must return a valid pb.ModelConfig object." An
    exception inside it fails the load with that exception's text.
- id: CONF-18
  says: >-
    With --disable-auto-complete-config the function is never called and config.pbtxt has to be
    complete by itself.
  needs: [server-flags]
- id: CONF-19
  says: >-
    add_input and add_output append a tensor with a new name, and complete a declared tensor of the
    same name whose data_type or dims were left out. Declared tensors that the function does not
    mention are kept, and add_input also accepts an optional key.
- id: CONF-20
  says: >-
    add_input and add_output raise ValueError for a missing key, with "<input or output> '<name>' in
    auto-complete-config function for model '<model>' is missing 'data_type' property." and likewise
    for 'dims'. For a missing name the text is the same without the quoted tensor name and ends "is
    missing 'name' property."
- id: CONF-21
  says: >-
    An unknown key raises ValueError with "contains property other than 'name', 'data_type', 'dims'
    and 'optional'." from add_input and "contains property other than 'name', 'data_type' and
    'dims'." from add_output.
- id: CONF-22
  says: >-
    A data_type that contradicts the config raises ValueError with "unable to load model '<model>',
    configuration expects datatype <declared> for <input or output> '<name>', model provides
    <given>".
- id: CONF-23
  says: >-
    Contradicting dims raise ValueError with "model '<model>', tensor '<name>': the model expects
    dims [4] but the model configuration specifies dims [16]". A contradicting optional flag gives
    "the model expects optional True but the model configuration specifies optional False", even
    when config.pbtxt merely left optional out.
- id: CONF-24
  says: >-
    set_max_batch_size(n) sets the limit when n is at least the configured one and does not by
    itself switch on dynamic batching. A smaller n raises ValueError with "configuration specified
    max_batch_size <configured>, but in auto-complete-config function for model '<model>' specified
    max_batch_size <n>".
- id: CONF-25
  says: >-
    set_dynamic_batching() adds a default dynamic_batching block and leaves an existing one
    untouched. With sequence batching configured it raises ValueError with "Configuration specified
    scheduling_choice as 'sequence_batching'" and "tries to set scheduling_choice as
    'dynamic_batching'".
- id: CONF-26
  says: >-
    set_model_transaction_policy({"decoupled": flag}) sets the policy and the model then really
    behaves that way; repeating the configured value changes nothing. Another key raises ValueError
    with "contains property other than 'decoupled'", and contradicting the config raises it with
    "trying to change decoupled property in auto-complete-config for model '<model>', which is
    already set to '<True or False>'".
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
- id: CONF-30
  says: >-
    A label_filename that leads out of the model's folder, by ".." or through a link, fails the load
    as UNSUPPORTED with "is outside model directory", whether or not the file exists.
  needs: [model-control]
  since: "2.66"
- id: CONF-31
  says: >-
    A label_filename may step upwards and pass through links, if it ends in the model's folder.
  needs: [model-control]
- id: CONF-32
  says: >-
    A batchstrategy.so in the version's folder, or else in the model's, is opened as a custom
    batching library, and one that is no library fails the load with "unable to load shared
    library". With a sequence batcher the file is passed over, and the parameter
    TRITON_BATCH_STRATEGY_PATH fails the load with "cannot be specified with sequence batcher".
  needs: [model-control]
- id: CONF-33
  says: >-
    A TRITON_BATCH_STRATEGY_PATH outside the model's folder fails the load with "Batching library
    path escapes". A relative one is taken from the server's working directory.
  needs: [model-control]
  since: "2.70"
- id: CONF-34
  says: >-
    A config may have model_metrics, and the loaded model's config shows its families and buckets.
  needs: [model-control]
  since: "2.52"
- id: CONF-35
  says: >-
    A dangling link directly in a model's folder fails the poll, with "failed to stat file <link>" in
    the log. One further down counts as a missing file.
  needs: [model-control, server-log]
- id: CONF-36
  says: >-
    Text with a lone high surrogate in a completed config fails the load with "Failed to parse
    auto-complete JSON."

- id: REQ-01
  says: >-
    A request for an unknown model fails with NOT_FOUND and "Request for unknown model: '<model>' is
    not found". An unknown version gives "'<model>' version <n> is not found", and a model whose
    load failed gives "'<model>' has no available versions".
- id: REQ-02
  says: >-
    A request that names no version goes to the highest ready version, and the response reports the
    model name and the version that served it.
- id: REQ-03
  says: >-
    A missing required input fails with INVALID_ARG and "expected <n> inputs but got <k> inputs for
    model '<model>'. Got input(s) [...], but missing required input(s) ['<name>']. Please provide
    all required input(s)." Like every validation failure it never reaches execute.
- id: REQ-04
  says: >-
    When the model has optional inputs the count error reads "expected number of inputs between
    <required> and <all> but got <k> inputs for model '<model>'". Only the count is checked, so a
    request that lacks a required input is served if optional ones make up the number.
- id: REQ-05
  says: >-
    An omitted optional input is absent from request.inputs() and get_input_tensor_by_name gives
    None for it. A model whose inputs are all optional, or that declares none, accepts a request
    with no inputs when max_batch_size is 0. A batching model fails it with INVALID_ARG and "request
    has 0 inputs".
- id: REQ-06
  says: >-
    An undeclared input fails with INVALID_ARG and "unexpected inference input '<name>' for model
    '<model>'" when the input count is otherwise acceptable. An input given twice fails with "input
    '<name>' already exists in request".
- id: REQ-07
  says: >-
    A wrong datatype fails with INVALID_ARG and "inference input '<name>' data-type is '<given>',
    but model '<model>' expects '<declared>'", using wire names such as FP32; nothing is converted.
- id: REQ-08
  says: >-
    A wrong rank or fixed dimension fails with INVALID_ARG and "unexpected shape for input '<name>'
    for model '<model>'. Expected [4], got [3].", while a -1 dimension accepts any size, zero
    included. For a batching model the expected shape has a leading -1 and "NOTE: Setting a non-zero
    max_batch_size" follows.
- id: REQ-09
  says: >-
    For a batching model, a leading dimension above the limit fails with "inference request
    batch-size must be <= <max> for '<model>'", unequal leading dimensions with "input '<name>'
    batch size does not match other inputs", and a rank-0 input with "has no shape but model
    requires batch dimension", all INVALID_ARG. A leading dimension of zero counts as none, so the
    empty input fails with "input byte size mismatch".
- id: REQ-10
  says: >-
    Raw data whose length disagrees with shape and datatype fails with INVALID_ARG and "input byte
    size mismatch for input '<name>' for model '<model>'. Expected <n>, got <k>".
- id: REQ-11
  says: >-
    BYTES data with too few elements fails with INVALID_ARG and "expected <n> string elements for
    inference input '<name>'", and with too many with "unexpected number of string elements". A
    truncated length prefix or element is rejected with INVALID_ARG too, and the instance stays
    healthy. A truncated last element is found only by the backend, before execute: it fails its
    whole batch, and in an ensemble the step that takes it.
- id: REQ-12
  says: >-
    Errors about input counts, shapes, sizes and datatypes begin "[request id: <id>] ", with the
    literal <id_unknown> when the request has no id.
- id: REQ-13
  says: >-
    An input with reshape reaches the model in the reshaped form, batch dimension kept: dims [1]
    with reshape [] and a batch of 2 arrives with shape [2]. An output with reshape is produced in
    the reshaped form and delivered with the declared dims.
- id: REQ-14
  says: >-
    requested_output_names() is a set of str holding the outputs the client asked for, or every
    declared output when it asked for none. Asking for an undeclared one fails with INVALID_ARG and
    "unexpected inference output '<name>' for model '<model>'".
- id: REQ-15
  says: >-
    Asking for the same output twice fails with INVALID_ARG and "output '<name>' already exists in
    request"; earlier versions treat it as one.
  since: "2.69"
- id: REQ-16
  says: >-
    request_id() returns the client's id, or "" when there is none, and every response to that
    request carries the same id.
    An id is cut at its first NUL.
- id: REQ-17
  says: >-
    correlation_id() returns an int for a numeric sequence id, a str for a string one and 0 when
    unset. It is delivered even when the model has no sequence batcher.
- id: REQ-18
  says: >-
    flags() is the bitwise OR of TRITONSERVER_REQUEST_FLAG_SEQUENCE_START (1) and
    TRITONSERVER_REQUEST_FLAG_SEQUENCE_END (2), and 0 by default. timeout() is the client's timeout
    in microseconds as a 64-bit value (11000000000 survives), 0 when unset, and never interrupts a
    running execute.
- id: REQ-19
  says: >-
    inputs() returns a list in no guaranteed order, and trace().get_context() returns None when the
    request is not traced. A request exposes neither its model name, its version nor its priority.
- id: REQ-20
  says: >-
    A decoupled model refuses a unary call with UNSUPPORTED and "ModelInfer RPC doesn't support
    models with decoupled transaction policy".
- id: REQ-21
  says: >-
    An input may be read from, and an output written to, a range of a system shared-memory region
    that the client has registered. The model sees an ordinary tensor, and the region's other bytes
    do not change.
  needs: [shared-memory]
- id: REQ-22
  says: >-
    A range that leaves its region is refused with INVALID_ARG and "Invalid offset for shared memory
    region" or "Invalid offset + byte size for shared memory region", and a region that is not
    registered with NOT_FOUND. An output that does not fit its range fails with "should be at least
    <n> bytes to hold the results". A region cannot be registered as larger than its object.
  needs: [shared-memory]
- id: REQ-23
  says: >-
    Over HTTP, an input's JSON data may be nested 99 lists deep. Deeper data fails with status 400
    and "JSON nesting depth exceeds maximum allowed limit (100)".
  needs: [http]
  since: "2.58"
- id: REQ-24
  says: >-
    A JSON input whose element count does not fit a signed 64-bit integer fails with status 400 and
    "causes total element count to exceed maximum size".
  needs: [http]
  since: "2.58"
- id: REQ-25
  says: >-
    A JSON input whose decoded data is larger than --http-max-input-size, 64 MiB by default, fails
    with status 400 and "JSON input '<name>' has a byte_size (<n> bytes)". For numbers the size
    comes from the shape, before the data is read.
  needs: [http]
  since: "2.59"
- id: REQ-26
  says: >-
    JSON data with fewer numbers than its shape fails with status 500 and "Failed to parse 'data'
    field: shape does not match true shape"; earlier versions use the words for too many.
  needs: [http]
  since: "2.68"
- id: REQ-27
  says: >-
    An empty list in a generate request becomes an input with no dimensions, which the shape check
    refuses; earlier versions give it the shape [0].
  needs: [http]
  since: "2.68"
- id: REQ-28
  says: >-
    Classification of an output with more than 1,000,000 elements in a row of its batch fails with
    INVALID_ARG and "classification output tensor too large".
  needs: [http]
  since: "2.66"
- id: REQ-29
  says: >-
    An HTTP index request whose "ready" is no boolean fails with status 400 and "Invalid value for
    'ready': expected a boolean"; earlier versions give 500.
  needs: [http]
  since: "2.69"
- id: REQ-30
  says: >-
    A range of no bytes at offset 0 lies within its region, so it fails only if its tensor has data.
  needs: [shared-memory]
- id: REQ-31
  says: >-
    A key that begins "triton_python_backend_shm_region_", after any slashes, cannot be registered:
    INVALID_ARG, "the key contains the reserved prefix". From 2.60 a key of slashes alone gives
    "invalid shm key".
  needs: [shared-memory]
  since: "2.59.1"

- id: TENS-01
  says: >-
    BOOL, UINT8 to UINT64, INT8 to INT64, FP16, FP32 and FP64 tensors pass from client to model and
    back bit for bit. as_numpy() gives the matching NumPy dtype and the full shape, batch dimension
    included.
- id: TENS-02
  says: >-
    Tensor(name, array) takes two positional arguments, a str and a numpy.ndarray. None, a list, a
    NumPy scalar or keyword arguments raise TypeError, a masked array raises AttributeError, and an
    empty name raises TritonModelException with "Tensor name cannot be an empty string."
- id: TENS-03
  says: >-
    An array of unicode (U), complex, byte-swapped or any other unmapped dtype raises
    TritonModelException with "NumPy dtype is not supported."
- id: TENS-04
  says: >-
    name() returns a str, shape() a list of int ([] for a 0-d array) and is_cpu() True for host
    tensors. triton_dtype() exists but raises TypeError when called, because its result type is not
    exposed to Python.
- id: TENS-05
  says: >-
    as_numpy() on a numeric input returns the same writable array on every call. That array is a
    private copy, so writing to it does not change what DLPack exports from the tensor.
- id: TENS-06
  says: >-
    A Tensor built from a C-contiguous numeric array shares that array's memory until the response
    is returned or sent, so a write made in between is what the client receives.
- id: TENS-07
  says: >-
    Transposed, sliced and Fortran-ordered arrays are accepted by Tensor and reach the client with
    their logical values in row-major order.
- id: TENS-08
  says: >-
    A BYTES input (TYPE_STRING in the config) arrives as an object array of bytes, never str, in the
    request's shape. Empty elements, embedded and trailing NUL bytes, multi-byte UTF-8 and invalid
    UTF-8 all survive.
- id: TENS-09
  says: >-
    An object array becomes a BYTES tensor: bytes elements go out unchanged and every other element
    as the UTF-8 of its str(), so 1 becomes b"1" and None becomes b"None".
- id: TENS-10
  says: >-
    A fixed-width bytes (S) array also becomes a BYTES tensor, and each element loses its trailing
    NUL bytes.
- id: TENS-11
  says: >-
    Tensors with a zero dimension, numeric or BYTES, work as inputs, outputs and BLS tensors and
    keep their shape and datatype. A 0-d output is delivered with shape [].
- id: TENS-12
  says: >-
    serialize_byte_tensor returns bytes holding, for each element in row-major order, a 4-byte
    little-endian length and the content; it returns () for an empty array and None for a numeric
    one. deserialize_bytes_tensor turns such bytes back into a 1-D object array.
- id: TENS-13
  says: >-
    A malformed BYTES buffer that reaches the stub is reported as "Invalid bytes tensor data:
    incomplete length field" or "Invalid bytes tensor data: string extends beyond buffer" and is
    never read past its end.
  since: "2.62"
- id: TENS-14
  says: >-
    as_numpy() on a BF16 tensor raises TritonModelException with "Tensor dtype is BF16 and cannot be
    converted to NumPy." The data can still go through to_dlpack and from_dlpack and comes back to
    the client with datatype BF16.
- id: TENS-15
  says: >-
    Numeric and BOOL tensors export without a copy through to_dlpack() (a capsule named "dltensor")
    and through __dlpack__(stream=None), so numpy.from_dlpack(tensor) works. __dlpack_device__() is
    (1, 0) on the CPU, and __dlpack__ raises TypeError for newer keywords such as max_version. A
    consumer's write shows in the tensor's other exports and whenever the tensor is sent afterwards,
    and never reaches the model that it came from.
- id: TENS-16
  says: >-
    An exported capsule keeps its Tensor alive: the reference count rises by one and falls again
    when the capsule or its consumer is dropped. The data stays valid after the request or response
    that held the tensor is gone.
- id: TENS-17
  says: >-
    Tensor.from_dlpack(name, source) accepts a capsule or any object with __dlpack__ and
    __dlpack_device__, another Tensor included, and preserves dtype, shape and values. The tensor
    shares the producer's memory and releases it when dropped, while as_numpy() is a copy made at
    once. The consumed capsule is renamed "used_dlpack", which is not the standard's name.
- id: TENS-18
  says: >-
    from_dlpack raises TritonModelException with "Provided tensor is not supported." for None or any
    other object, "Tensor name cannot be an empty string." for an empty name, "Dtype is invalid."
    for a type that Triton lacks, "Expected BF16 tensor to have 16 bits" for a bfloat of another
    size, and "DLDevice type <n> is not support by Python backend." for a device other than CPU, CUDA
    or CUDA host memory.
- id: TENS-19
  says: >-
    from_dlpack of a transposed tensor raises TritonModelException with "DLPack tensor is not
    contiguous. Only contiguous DLPack tensors that are stored in C-Order are supported." Strides of
    size-1 dimensions and of the outermost dimension are not examined, so a view of every second row
    is read as adjacent rows.
- id: TENS-20
  says: >-
    Exporting a BYTES tensor through DLPack raises TritonModelException with "DLPack does not have
    support for string tensors."
- id: TENS-21
  says: >-
    triton_string_to_numpy maps config type names to NumPy types (TYPE_BOOL to the builtin bool,
    TYPE_STRING to numpy.object_) and raises KeyError for TYPE_BF16. triton_to_numpy_type and
    numpy_to_triton_type use codes 1 BOOL, 2-5 unsigned, 6-9 signed, 10-12 floating and 13 BYTES,
    and return None for anything else.
- id: TENS-22
  says: >-
    from_dlpack of a NumPy array or its capsule fails at most that request. NumPy rejects the name
    that Triton gives a consumed capsule, which kills the stub under NumPy before 2.1.
  level: should
- id: TENS-23
  says: >-
    from_dlpack of a tensor whose rows overlap or run backwards, such as a broadcast, fails its
    request. Triton reads past the tensor's memory and sends what it finds there.
  level: should
- id: TENS-24
  says: >-
    If the backend cannot use a GPU, because it was built for the CPU or there is no such device,
    from_dlpack raises TritonModelException for a producer on that GPU. For a capsule, either
    from_dlpack or as_numpy raises it. A BLS call that prefers that GPU either gives an error
    response or has its outputs in host memory.
- id: TENS-25
  says: >-
    An output or a BLS input on a GPU that the backend cannot copy from fails its request or call. A
    Triton that is built for the CPU instead sends the client stale memory for such an output, with
    no error, and aborts on such an input. In one that is built for GPUs but has none, the stub dies.
  level: should

- id: RESP-01
  says: >-
    A non-decoupled execute returns a list with one entry per request, and entry i answers request
    i.
- id: RESP-02
  says: >-
    A return value that is neither a list nor None, a tuple included, fails the whole batch with
    INTERNAL and "Expected a list in the execute return, found type '<class 'tuple'>'." This and the
    other return-value errors carry the "Failed to process the request(s) for model '<instance>',
    message: " prefix.
- id: RESP-03
  says: >-
    A list of the wrong length fails the whole batch with "Number of InferenceResponse objects do
    not match the number of InferenceRequest objects. InferenceRequest(s) size is:<n>, and
    InferenceResponse(s) size is:<k>".
- id: RESP-04
  says: >-
    A list entry that is neither an InferenceResponse nor None fails the whole batch with "Expected
    an 'InferenceResponse' object in the execute function return list, found type '<class 'int'>'."
- id: RESP-05
  says: >-
    Returning None, or None for one entry, is not an error and produces no response: the client
    keeps waiting unless the model answers through the response sender. The instance goes on to
    serve other requests.
- id: RESP-06
  says: >-
    InferenceResponse(output_tensors=[], error=None) may be built with no arguments and exposes
    output_tensors(), has_error() and error(), the last being None without an error. None as
    output_tensors or a str as error raises TypeError, and a None element raises
    TritonModelException with "Output tensor for inference response should not be empty."
- id: RESP-07
  says: >-
    A response carrying a TritonError fails only its own request, with exactly the given message and
    no prefix, even when the message is empty. Tensors in that response are dropped and the rest of
    the batch succeeds.
    A message is cut at its first NUL, and so is the text of an exception.
- id: RESP-08
  says: >-
    TritonError(message, code=TritonError.INTERNAL) exposes message() and code(). The codes are
    UNKNOWN 0, INTERNAL 1, NOT_FOUND 2, INVALID_ARG 3, UNAVAILABLE 4, UNSUPPORTED 5, ALREADY_EXISTS
    6 and CANCELLED 7; they compare equal to those integers, but passing a plain int as code raises
    TypeError.
- id: RESP-09
  says: >-
    On a unary gRPC call each error code becomes the status of the same name, except that
    INVALID_ARG becomes INVALID_ARGUMENT and UNSUPPORTED becomes UNIMPLEMENTED.
  needs: [grpc]
- id: RESP-10
  says: >-
    Over HTTP the body is {"error": "<message>"} and the status is 500 for INTERNAL, 404 for
    NOT_FOUND, 503 for UNAVAILABLE, 501 for UNSUPPORTED, and 400 for UNKNOWN, INVALID_ARG,
    ALREADY_EXISTS and CANCELLED. A request to a decoupled model gets 501 and "HTTP end point
    doesn't support models with decoupled transaction policy".
  needs: [http]
- id: RESP-11
  says: >-
    Output tensors that were not requested, and tensors whose names the config does not declare, are
    silently removed from a response, however many there are and wherever they stand in the list.
- id: RESP-12
  says: >-
    Outputs are not checked against the config: a tensor with a declared name but another datatype,
    rank or shape reaches the client as the model built it, whether or not the model batches.
- id: RESP-13
  says: >-
    A requested output that the model leaves out is simply missing from a successful response, and a
    response with no tensors at all is a success.
- id: RESP-14
  says: >-
    A batch failed by an exception or a bad return value counts as failed in the statistics and
    raises nv_inference_request_failure with reason "BACKEND". A returned TritonError response is
    counted as a success.
  needs: [metrics]
- id: RESP-15
  says: >-
    On a gRPC stream an error arrives as a message with error text and no status code, and the
    stream stays open for further responses and requests.
  needs: [grpc]
- id: RESP-16
  says: >-
    With the stream header triton_grpc_error set to true, the first error ends that stream with
    the mapped gRPC status, after any earlier responses. Other streams are unaffected.
  needs: [grpc]
- id: RESP-17
  says: >-
    On a stream ended by an error under triton_grpc_error, nothing more is delivered and the server
    stays live, whether a decoupled model's final flag comes with the error, later or never. Older
    Tritons can crash here.
  needs: [grpc]
  since: "2.68"
- id: RESP-18
  says: >-
    A response with two output tensors of one name fails its request. Over gRPC, Triton sends
    one output whose shape joins both shapes and does not fit its data.
  level: should
- id: RESP-19
  says: >-
    An output with reshape whose element count does not fit its declared dims fails its request.
    Triton sends the declared dims with data of another size.
  level: should

- id: SEND-01
  says: >-
    Every incoming request, decoupled or not, has one response sender, and repeated
    get_response_sender() calls share its state. Its method is send(response=None, flags=0), and
    TRITONSERVER_RESPONSE_COMPLETE_FINAL is 1.
- id: SEND-02
  says: >-
    Flags other than 0 and 1 raise TritonModelException with "Unable to send response. Unsupported
    flag provided." This check comes first and leaves the sender's state unchanged.
- id: SEND-03
  says: >-
    No response together with flags 0 raises TritonModelException with "Inference Response object
    must be provided when the response flags is set to zero.", even on a closed sender.
- id: SEND-04
  says: >-
    A decoupled model may send any number of responses for a request, and the client gets them as
    they are sent and in that order, without waiting for execute to return.
- id: SEND-05
  says: >-
    The final flag may accompany the last response or follow on its own. A decoupled model that
    sends only the flag completes the request with zero responses.
- id: SEND-06
  says: >-
    After the final flag, any further well-formed send by a decoupled model raises
    TritonModelException with exactly "Unable to send response. Response sender has been closed."
    and the client sees nothing of it.
- id: SEND-07
  says: >-
    A sender stays usable after execute has returned and from any thread, in both modes. The
    instance takes new requests meanwhile, so responses to different requests may interleave or
    overtake each other.
- id: SEND-08
  says: >-
    A decoupled execute that returns anything but None, a list of None included, fails its
    unfinished requests with INTERNAL and "Python model '<instance>' is using the decoupled mode and
    the execute function must return None."
- id: SEND-09
  says: >-
    An error response sent without the final flag reaches the client as an error and leaves the
    request open, so later responses from a decoupled model are still delivered.
- id: SEND-10
  says: >-
    When execute raises, each request of the batch that has not had its final flag gets one final
    error, after whatever was already sent. Requests that were already finalised get nothing more,
    and the model stays ready. If a non-decoupled model had sent its response without the flag, a
    unary call fails with "expected a single response, got 2", and a gRPC stream carries only the
    first of the two, or only the error if it has the header triton_grpc_error.
- id: SEND-11
  says: >-
    When execute raises or returns an invalid value, all senders of that batch are closed, so a
    background thread's later send raises TritonModelException and delivers nothing.
- id: SEND-12
  says: >-
    A non-decoupled model may answer through the sender instead of its return value, with the final
    flag on the response or in a separate call, during or after execute. Unary HTTP and gRPC clients
    and BLS callers see an ordinary response (but see SEND-24).
- id: SEND-13
  says: >-
    One non-decoupled batch may mix styles: some requests answered in the returned list and others,
    marked by None there, answered through their senders before or after the return.
- id: SEND-14
  says: >-
    A second response from a non-decoupled model raises TritonModelException with "Unable to send
    response. Non-decoupled model cannot send more than one response." This message wins over the
    closed-sender one, which is what a repeated bare final flag gets.
- id: SEND-15
  says: >-
    A bare final flag from a non-decoupled model that has sent nothing raises TritonModelException
    with "Unable to send response. Non-decoupled model cannot send complete final before sending a
    response." and leaves the sender open.
- id: SEND-16
  says: >-
    A returned response counts as the request's one response with the final flag. If the model
    already sent and finalised one, the client gets only that first response and the failure is
    logged; if it sends after returning, that send raises.
- id: SEND-17
  says: >-
    send removes unrequested and undeclared tensors just as a returned response does, and it does so
    in place: the response object's output_tensors() is shorter afterwards.
- id: SEND-18
  says: >-
    send copies the tensor data before it returns, so the source array may be reused at once. It
    does not block other Python threads, and many threads can send for different requests at the
    same time without loss or deadlock.
- id: SEND-19
  says: >-
    Each streamed response carries the boolean parameter triton_final_response, true only when it
    was sent with the final flag. A decoupled model's bare final flag is shown as an empty response
    only if the request set triton_enable_empty_final_response, whereas an InferenceResponse without
    tensors is always delivered.
  needs: [grpc]
- id: SEND-20
  says: >-
    A sender that is dropped without the final flag completes nothing: the client gets neither a
    response nor an error, and the instance keeps serving.
- id: SEND-21
  says: >-
    The sender of an InferenceRequest that model code built itself cannot send; it raises
    TritonModelException with "Unable to send response. Response sender has no reference to the
    decoupled state of the model."
- id: SEND-22
  says: >-
    When the server side cannot create a response or deliver a bare final flag, send raises
    TritonModelException with the server's message, or "An error occurred while sending a response."
    when there is none.
  needs: [server-fault]
- id: SEND-23
  says: >-
    The server survives a non-decoupled execute that raises after a sender of its batch has sent the
    final flag, and that request gets nothing more. Triton frees the request's response factory
    twice and crashes.
  level: should
- id: SEND-24
  says: >-
    A BLS caller gets an ordinary response from a non-decoupled callee that sends its final flag in
    a call of its own. Triton has freed the call by then, and crashes.
  level: should
- id: SEND-25
  says: >-
    Shutdown is clean after a decoupled execute has raised with some of its batch finished and some
    not. Triton then releases none of the open requests, and waits out its exit timeout.
  needs: [process-control]
  level: should
- id: SEND-26
  says: >-
    A unary client gets the error of a non-decoupled model that sends the final flag in a call of
    its own. Over gRPC, Triton forgets the error and answers with an empty success.
  level: should
- id: SEND-27
  says: >-
    Threads may send for one request at the same time. Over gRPC, Triton then mixes up the
    responses, and delivers errors in their place or aborts.
  level: should
- id: SEND-28
  says: >-
    The server survives a non-decoupled model that sends a response and then the final flag for a
    unary gRPC call that has been cancelled. Older Tritons crash.
  level: should
- id: SEND-29
  says: >-
    A model can be unloaded after its execute has failed. Triton decides whether to release such a
    batch by a flag that it never sets, so what shared memory held earlier can keep the model loaded.
  level: should

- id: ASYNC-01
  says: >-
    execute may be an async def, or any callable that returns a coroutine. For a non-decoupled model
    the coroutine is awaited to completion before the instance takes another batch, and its result
    obeys the usual return rules.
- id: ASYNC-02
  says: >-
    An exception from a non-decoupled coroutine fails the batch exactly as one from a plain execute
    does.
- id: ASYNC-03
  says: >-
    For a decoupled model the instance takes the next batch as soon as the coroutine is scheduled.
    Waiting requests overlap on one instance, and a short request submitted later finishes before a
    long earlier one.
- id: ASYNC-04
  says: >-
    An exception from a decoupled coroutine is logged as an error with its Python traceback. The
    client gets no error and no final flag, the senders stay open and the instance keeps serving.
  needs: [server-log]
- id: ASYNC-05
  says: >-
    The result of a decoupled coroutine is ignored, so returning a value from it does not cause the
    "must return None" error.
- id: ASYNC-06
  says: >-
    All coroutines of an instance run on one event loop, created on first use in a daemon thread
    other than the main one. Tasks started by one request keep running after it completes and
    between requests, and a blocking call in one coroutine stalls the others.
- id: ASYNC-07
  says: >-
    async_exec() returns an awaitable giving what exec() would give, the iterator included when
    decoupled=True, and works in both transaction modes. Several calls gathered together run
    concurrently and each gets its own result.
- id: ASYNC-08
  says: >-
    async_exec() outside a running event loop raises RuntimeError with "no running event loop". The
    blocking exec() remains usable inside a coroutine.

- id: CANC-01
  says: >-
    request.is_cancelled() is False until the client cancels the call and becomes True shortly
    afterwards, while execute is still running. Once True it stays True.
- id: CANC-02
  says: >-
    response_sender.is_cancelled() reports the same state as its request, also from another thread
    after execute has returned, as long as the final flag has not been sent.
- id: CANC-03
  says: >-
    Cancellation is cooperative: model code is not interrupted and may run to the end. The client
    sees CANCELLED whatever the model answers, and the instance serves later requests normally.
- id: CANC-04
  says: >-
    The client of a cancelled stream sees a single CANCELLED status. Sending further responses or the
    final flag for its request does not raise, and the final flag is still needed to release it.
- id: CANC-05
  says: >-
    Cancelling one request leaves the other requests of its batch, and other clients, unaffected.
- id: CANC-06
  says: >-
    A request cancelled while it waits in the dynamic batcher's queue ends as CANCELLED and never
    reaches execute.
- id: CANC-07
  says: >-
    Cancelling a queued or backlogged request of a sequence, under the direct or the oldest
    strategy, also cancels that sequence's other waiting requests and frees its slot. A sequence
    that takes the slot afterwards starts clean.
- id: CANC-08
  says: >-
    Cancelling an ensemble request ends it as CANCELLED, and steps scheduled afterwards start out
    cancelled. The step that is already running is not told: its is_cancelled() stays False.
  needs: [grpc]
- id: CANC-09
  says: >-
    Each request dropped by a scheduler because of cancellation raises nv_inference_request_failure
    with reason "CANCELED" (one L).
  needs: [metrics]
- id: CANC-10
  says: >-
    Cancelling a request does not cancel BLS requests that the model made on its behalf; the model
    has to pass the cancellation on itself.
- id: CANC-11
  says: >-
    A cancelled request still reaches execute, with is_cancelled() True, if the model has no batcher.
    So does one in a batch that is already formed: without priorities, timeouts or a queue limit, the
    dynamic batcher forms up to two batches per instance while they are all busy.
- id: CANC-12
  says: >-
    Cancelling a gRPC stream that carries several requests cancels every unfinished one, with one
    CANCELLED status for them all.
  needs: [grpc]
- id: CANC-13
  says: >-
    is_cancelled() after the final flag returns False for a request that was not cancelled. Triton
    asks a response factory that it has freed, and crashes.
  level: should

- id: BLS-01
  says: >-
    InferenceRequest requires model_name, inputs and requested_output_names, and both lists may be
    empty. The other arguments default to request_id "", correlation_id 0, model_version -1, flags
    0, timeout 0 and parameters None, with preferred_memory and trace optional too.
- id: BLS-02
  says: >-
    Leaving out a required argument, passing None for any argument but parameters, or putting None
    among the output names raises TypeError.
- id: BLS-03
  says: >-
    A None among the inputs raises TritonModelException with "Input tensor for request with id
    '<id>' and model name '<model>' should not be empty." An empty output name gives the same text
    starting "Requested output name".
- id: BLS-04
  says: >-
    correlation_id may be a non-negative int or a str and is returned by correlation_id() with its
    type. Any other type raises TritonModelException with "Correlation ID must be integer or
    string", and a negative int raises RuntimeError.
- id: BLS-05
  says: >-
    exec() blocks and returns one InferenceResponse whose tensors are the requested outputs, or all
    outputs when the list is empty. A request object can be executed repeatedly, and incoming
    tensors can be forwarded as inputs as they are.
- id: BLS-06
  says: >-
    The callee sees the request_id, correlation_id, flags and timeout given to the constructor, and
    set_flags() replaces the flags before the call. Nothing is inherited from the request that the
    caller is serving.
- id: BLS-07
  says: >-
    model_version -1 selects the highest ready version and any other number selects that version.
- id: BLS-08
  says: >-
    A failed BLS call does not raise: it returns a response with has_error() True and no tensors,
    and the caller can go on to make successful calls.
- id: BLS-09
  says: >-
    A request that the server refuses before scheduling, such as one failing validation, has code
    INTERNAL and the message "Model <model> - Error when running inference: " followed by the text a
    client would have got.
- id: BLS-10
  says: >-
    A call to an unknown model or version returns an error containing "Error when running
    inference: Failed for execute the inference request. Model '<model>' is not ready."
- id: BLS-11
  says: >-
    A call to a model that has been unloaded returns the same error as one to an unknown model.
- id: BLS-12
  says: >-
    An error produced by the callee, returned or raised, reaches the caller with its message
    unchanged and no BLS prefix.
- id: BLS-13
  says: >-
    The callee's error code is preserved in error().code(); earlier versions always report INTERNAL.
  since: "2.57"
- id: BLS-14
  says: >-
    Calling a decoupled model without decoupled=True returns an error containing "Model <model> is
    using the decoupled. The current BLS request call doesn't support models using the decoupled
    transaction policy."
- id: BLS-15
  says: >-
    exec(decoupled=True) blocks until the callee's first response or final flag and then returns an
    iterator that yields responses in order as they arrive. Callers of either transaction mode can
    use it.
- id: BLS-16
  says: >-
    When a decoupled callee ends with a bare final flag the iterator yields one extra response with
    no tensors and no error, so n responses give n + 1 items. When the flag rides on the last
    response there is no extra item.
- id: BLS-17
  says: >-
    With decoupled=True, a non-decoupled callee gives an iterator of exactly one response, and a
    refused request gives an iterator of exactly one error response.
- id: BLS-18
  says: >-
    An error response in the middle of a decoupled callee's stream is yielded in its place and
    iteration continues; earlier versions lose it.
  since: "2.57"
- id: BLS-19
  says: >-
    next() on an exhausted iterator raises StopIteration, but a new for loop over it replays all
    responses from the first. A loop begun on a partly read iterator, on the first pass or a replay,
    continues from where reading stopped.
- id: BLS-20
  says: >-
    Dropping an unfinished iterator returns at once and does not cancel the callee, which runs to
    its end. Later BLS calls are unaffected.
- id: BLS-21
  says: >-
    exec() called from initialize or finalize raises TritonModelException with "BLS is only
    supported during the 'execute' function." Calls from background threads between those two
    points, and during warmup, are allowed.
- id: BLS-22
  says: >-
    BLS calls nest, may target ensembles, and may be made at once from several threads or from
    processes forked by the model, each getting its own result. A self-call waits for a free
    instance, and deadlocks only when every instance is inside an execute that waits for it.
- id: BLS-23
  says: >-
    A caller drives a sequence model by giving a correlation_id with the START and END flags, and
    sequences run from different threads keep separate state.
- id: BLS-24
  says: >-
    A BLS request whose timeout runs out in a callee queue that rejects on timeout returns an error
    containing "Request timeout expired" and no tensors.
- id: BLS-25
  says: >-
    Passing trace=request.trace() makes the BLS request a child of the caller's trace, and
    get_context() returns the propagated context as a str when there is one, and None otherwise.
  needs: [tracing]
  set_aside: The reference does not trace requests.
- id: BLS-26
  says: >-
    A final error after other responses, and an error that is the first of several responses, both
    reach the iterator. Earlier versions hang the caller.
  since: "2.57"
  level: should
- id: BLS-27
  says: >-
    An instance can make thousands of decoupled BLS calls back to back. Triton's stub sometimes dies
    of it, and from 2.53 sometimes deadlocks.
  level: should
- id: BLS-28
  says: >-
    The responses of an iterator that was dropped before its end are freed. Triton keeps them in the
    caller's region until the model is unloaded.
  level: should
- id: BLS-29
  says: >-
    is_cancelled() on a request that the model built itself returns False or raises. Triton's server
    crashes.
  level: should
- id: BLS-30
  says: >-
    Each refused decoupled call gives its own error, also when another is refused before it is read.
    Triton files all such iterators under one id, so the later one takes the earlier one's error.
  level: should

- id: BLSC-01
  says: >-
    The iterator from exec(decoupled=True) or from awaiting async_exec(decoupled=True) has cancel(),
    which returns None. After it the callee's is_cancelled() turns True, provided the callee's
    execute has not yet returned.
  since: "2.57"
- id: BLSC-02
  says: >-
    cancel() does not end the iteration: responses already queued and any the callee still sends are
    yielded up to its final flag. A callee that stops with TritonError.CANCELLED is seen as an error
    response with that code.
  since: "2.57"
- id: BLSC-03
  says: >-
    A callee that never checks for cancellation runs to the end, and the caller receives all its
    responses without an error.
  since: "2.57"
- id: BLSC-04
  says: >-
    Calling cancel() again, after the iterator is exhausted, or after the callee has finished does
    nothing and does not raise.
  since: "2.57"
- id: BLSC-05
  says: >-
    cancel() affects only that one BLS request: the caller's own request and other BLS requests to
    the same model are not cancelled.
  since: "2.57"
- id: BLSC-06
  says: >-
    Once the callee's execute has returned and released the request, cancel() is silently without
    effect, even if a background thread of the callee is still sending.
  since: "2.57"
- id: BLSC-07
  says: >-
    The iterator of a refused call is freed like any other. Triton's stub keeps the latest one, and
    with it the shared memory of its cancel().
  since: "2.57"
  level: should

- id: PARM-01
  says: >-
    request.parameters() returns a str holding a JSON object, "{}" when there are none. Client bool,
    int, str and floating-point values keep their types, and key order is not guaranteed.
- id: PARM-02
  says: >-
    sequence_id, sequence_start, sequence_end, priority, timeout and, over HTTP, binary_data_output
    are consumed by the server and do not appear in request.parameters().
- id: PARM-03
  says: >-
    A request parameter whose key starts with "triton_" is refused with INVALID_ARG and "parameter
    keys starting with 'triton_' are reserved for Triton usage". The one exception is
    triton_enable_empty_final_response on gRPC.
- id: PARM-04
  says: >-
    Headers matching --http-header-forward-pattern or --grpc-header-forward-pattern appear in
    request.parameters() as string values. Matching ignores case unless the pattern starts with
    (?-i).
  needs: [server-flags]
- id: PARM-05
  says: >-
    A forwarded header named like a reserved parameter fails the request with "is reserved for
    Triton usage and cannot be forwarded".
  needs: [server-flags]
  since: "2.69"
- id: PARM-06
  says: >-
    A dict given as parameters to InferenceRequest reaches the callee with its bool, int and str
    values intact, also through a chain of calls. The request's own parameters() returns the
    json.dumps text of that dict.
- id: PARM-07
  says: >-
    Parameters with a non-str key raise TritonModelException with "Expect parameters keys to have
    type str, found type <class 'int'>". A float, None, list or dict value raises it with "Expect
    parameters values to have type bool/int/str, found type <class 'float'>", naming the offending
    type.
- id: PARM-08
  says: >-
    InferenceResponse takes parameters as its third argument and applies the same key and value
    checks at construction. A value that is neither a dict nor None raises TritonModelException with
    a message that starts "Expect " and ends ", got <class 'list'>" for a list.
  since: "2.55"
- id: PARM-09
  says: >-
    Response parameters reach the client with their types (bool_param, int64_param and string_param
    on gRPC), False and "" included. None or an empty dict adds nothing, and an error response
    carries none.
  since: "2.55"
- id: PARM-10
  says: >-
    Each response of a decoupled model carries only its own parameters, alongside
    triton_final_response on a gRPC stream.
  since: "2.55"
- id: PARM-11
  says: >-
    response.parameters() returns a JSON str: "{}" for a response built without any, and the
    callee's parameters for a BLS response, per response when decoupled. It is the empty string for
    a BLS error response and for the extra item that stands for a bare final flag.
  since: "2.55"
- id: PARM-12
  says: >-
    An ensemble passes the request's parameters, id and correlation id on to each of its steps.
- id: PARM-13
  says: >-
    A returned response whose parameters hold an int outside int64, a NUL in a key or a lone high
    surrogate fails that request alone. On the July 2026 backend the whole server aborts, unless the
    response carries an error, which drops its parameters.
  since: "2.55"
  level: should
- id: PARM-14
  says: >-
    Such a response, passed to a sender, is delivered with its tensors and without the bad
    parameter, and the stream goes on. After an int outside int64 the July 2026 backend silently
    drops the later parameters too.
  since: "2.55"
  level: should
- id: PARM-15
  says: >-
    A lone low surrogate in a response parameter fails a returned response, and is left out of a
    sent one. The July 2026 backend sends invalid UTF-8, which a gRPC client cannot decode.
  since: "2.55"
  level: should

- id: READY-01
  says: >-
    A loaded model without is_ready reports ready over HTTP and gRPC, and a model that is unloaded
    or failed to load does not.
- id: READY-02
  says: >-
    After an instance's stub dies, by SIGKILL or SIGSEGV, the model reports not ready on both
    protocols without any inference being tried. Each check logs at verbose level "Model '<model>'
    version <n> is not ready: Stub process '<instance>' is not healthy."
  needs: [process-control, server-log]
  since: "2.64"
- id: READY-03
  says: >-
    Under strict readiness, the default, the server's own ready endpoint fails while a loaded model
    fails its runtime readiness check. With --strict-readiness=false it stays ready.
  needs: [process-control]
  since: "2.68"
- id: READY-04
  says: >-
    If the model object has is_ready when initialize returns, every readiness check calls it with no
    arguments, and True or False becomes the answer. The model is ready only if all its instances
    are, and the answer can change back and forth without a reload.
  since: "2.67"
- id: READY-05
  says: >-
    is_ready returning False does not stop client inference, and its verbose log text is "Model
    '<instance>' is not ready (user-defined check failed)." BLS calls to that model, however, are
    refused as "is not ready".
  since: "2.67"
- id: READY-06
  says: >-
    An exception in is_ready makes that check report not ready. Inference, later checks and other
    models are unaffected.
  since: "2.67"
- id: READY-07
  says: >-
    Any result that is not a Python bool, a truthy one included, reports not ready.
  since: "2.67"
- id: READY-08
  says: >-
    is_ready may be an async def; it is awaited on the instance's event loop and its result is
    judged the same way.
  since: "2.67"
- id: READY-09
  says: >-
    A check that gets no answer within 5000 ms reports not ready with "Timed out waiting for
    user-defined is_ready() response" (verbose log only). The call is not aborted, and a check that
    arrives while it is still running waits up to 5000 ms for that result instead of starting
    another.
  since: "2.67"
- id: READY-10
  says: >-
    is_ready runs off the main thread, so checks are answered while execute is waiting or streaming.
    Many simultaneous checks and inferences all complete correctly.
  since: "2.67"
- id: READY-11
  says: >-
    An exception that is_ready raises after its check has timed out does not stay with the model: once
    that call has ended, a check calls is_ready anew.
  since: "2.67"
- id: READY-12
  says: >-
    If the stub dies while is_ready runs, that check and later ones report not ready, and a running
    request fails.
  needs: [process-control]
  since: "2.67"
- id: READY-13
  says: >-
    A model can be unloaded right after its stub has died in is_ready. Triton can then free the
    instance while a thread still waits in its region for the answer, and segfault.
  needs: [process-control]
  since: "2.67"
  level: should

- id: SHM-01
  says: >-
    Each model instance owns one shared-memory region named
    "triton_python_backend_shm_region_<uuid>", so several servers can share a host. A Python-based
    backend <b> uses the prefix "triton_<b>_backend_shm_region_".
  needs: [process-control]
- id: SHM-02
  says: >-
    The backend option shm-region-prefix-name replaces the prefix. An empty value never reaches the
    backend: the server refuses to start, with "--backend-config option format is".
  needs: [process-control, server-flags]
- id: SHM-03
  says: >-
    A prefix holding a character that is forbidden in model names fails the load with "Invalid
    shared memory region name: contains invalid characters".
  needs: [server-flags]
  since: "2.60"
- id: SHM-04
  says: >-
    A region starts at exactly shm-default-byte-size bytes, 1048576 by default. A value below
    1048576 is refused with "shm-default-byte-size can't be smaller than 4 MiBs" (the text misstates
    the limit).
  needs: [process-control, server-flags]
- id: SHM-05
  says: >-
    When an allocation does not fit, the region grows by (size // g + 1) * g bytes, where g is
    shm-growth-byte-size (1048576 by default), and it never shrinks. A g of zero or less is refused
    with "shm-growth-byte-size can't be smaller than or equal to zero."
  needs: [process-control, server-flags]
- id: SHM-06
  says: >-
    Inputs, outputs and BLS tensors much larger than the initial region pass through intact,
    whichever side triggers the growth. Tensors obtained before a growth stay valid after it.
- id: SHM-07
  says: >-
    When the region cannot grow, for an input or for an output, the request fails with "Failed to
    increase the shared memory pool size" and a hint about '--shm-size'. A following small request
    succeeds.
  needs: [shm-limit]
- id: SHM-08
  says: >-
    The growth-failure message does not disclose the region's name.
  needs: [shm-limit]
  since: "2.59.1"
- id: SHM-09
  says: >-
    When the initial region cannot be created the load fails with "Unable to initialize shared
    memory key '<name>' to requested size (<n> bytes)".
  needs: [shm-limit]
- id: SHM-10
  says: >-
    Once a request is over and the model holds none of its objects, the region's free space is back
    to what it was, after successes, errors, cancellations, streaming, BLS and metric calls alike.
    Model code can read the figure from c_python_backend_utils.shared_memory.free_memory().
- id: SHM-11
  says: >-
    A BLS response's memory is released as soon as the model drops its tensors, so a long loop of
    large BLS calls inside one execute does not keep growing the region.
- id: SHM-12
  says: >-
    No region is left behind after an unload or a graceful shutdown, even when a stub was killed
    beforehand, nor after a load that failed in auto-complete, in initialize or through the stub's
    death.
  needs: [process-control]
- id: SHM-13
  says: >-
    Corrupt bookkeeping in the region is caught instead of followed: a queue index past the end
    gives "message queue head index out of bounds", and a tensor extending past the region gives
    "Attempted to access out of bounds memory address".
  needs: [corrupt-ipc]
  since: "2.59.1"
- id: SHM-14
  says: >-
    Shutdown is clean after a stub has died with a request in flight. Triton instead waits out its
    exit timeout, exits with status 1 and leaves the region.
  needs: [process-control]
  level: should
- id: SHM-15
  says: >-
    A model name that is refused at auto-complete leaves no region. Triton leaks one per attempt.
  needs: [process-control]
  since: "2.60"
  level: should
- id: SHM-16
  says: >-
    Shutdown is clean after a returned output did not fit the region. Triton never releases that
    request, so it waits out its exit timeout, exits with status 1 and leaves the region.
  needs: [process-control, shm-limit]
  level: should
- id: SHM-17
  says: >-
    An exception in auto_complete_config fails the load even if its text does not fit the region. The
    error then has either that text or "Auto-complete failed for <model>".
  needs: [shm-limit]
- id: SHM-18
  says: >-
    A log record that does not fit the region does no harm to its request or its stub. On Triton the
    stub dies, and the server can abort.
  needs: [shm-limit]
  level: should

- id: MET-01
  says: >-
    MetricFamily(name, description, kind), with kind MetricFamily.COUNTER, GAUGE or HISTOGRAM, works
    from initialize onwards. Once it has a metric, the metrics endpoint shows "# HELP <name>
    <description>", "# TYPE <name> <kind>" and one series per label set.
  needs: [metrics]
- id: MET-02
  says: >-
    family.Metric(labels=None, buckets=None) creates a series that starts at 0 and carries exactly
    the given labels, with no model or version label added. value() returns a float for counters and
    gauges.
  needs: [metrics]
- id: MET-03
  says: >-
    A counter's increment(x) adds x. A negative x raises TritonModelException with "Failed to
    increment metric value: " and "can only be incremented monotonically by non-negative values",
    and set raises it with "TRITONSERVER_METRIC_KIND_COUNTER does not support Set".
  needs: [metrics]
- id: MET-04
  says: >-
    A gauge supports set(x) and increment(x) with either sign. observe on a gauge or a counter
    raises TritonModelException with "Failed to observe metric value: " and "does not support
    Observe".
  needs: [metrics]
- id: MET-05
  says: >-
    A histogram's observe(x) updates <name>_count, <name>_sum and cumulative <name>_bucket series,
    one per boundary plus le="+Inf", with a boundary of 1.0 shown as le="1".
  needs: [metrics]
- id: MET-06
  says: >-
    value, increment and set on a histogram raise TritonModelException with
    "TRITONSERVER_METRIC_KIND_HISTOGRAM does not support " followed by Value, Increment or Set.
  needs: [metrics]
- id: MET-07
  says: >-
    A histogram metric without buckets raises TritonModelException with "Failed to create metric.
    Missing required buckets.", while an empty list is accepted. Unsorted or repeated boundaries
    raise it with "Bucket Boundaries must be strictly sorted".
  needs: [metrics]
- id: MET-08
  says: >-
    Buckets that are not a list raise TritonModelException with "Failed to create metric. Buckets
    must be a list.", and a list given to a counter or gauge raises it with "Failed to create
    metric. Unexpected buckets found."
  needs: [metrics]
- id: MET-09
  says: >-
    Labels that are not a dict raise TritonModelException with "Failed to create metric. Labels must
    be a dictionary." A label value that is not a str raises it with "Error when creating Metric: ",
    or TypeError if JSON cannot hold the value, and a name that Prometheus does not allow raises it
    with "Invalid label name".
  needs: [metrics]
- id: MET-10
  says: >-
    Creating a family again with the same name and kind, from any instance or model, joins the
    existing one, and the first description is the one shown. Another kind raises
    TritonModelException with "Error when creating MetricFamily: " and "Family name already exists
    with different type", and a name that Prometheus does not allow raises it with "Invalid metric
    name".
  needs: [metrics]
- id: MET-11
  says: >-
    Metrics with the same family and labels, empty labels included, share one value. Deleting metric
    objects leaves the series in place; it goes with the family object that created it.
  needs: [metrics]
- id: MET-12
  says: >-
    A metric does not keep its family alive. Once the family object is gone, every operation on the
    metric raises TritonModelException with "Invalid metric operation as the corresponding
    'MetricFamily' has been deleted."
  needs: [metrics]
- id: MET-13
  says: >-
    Unloading a model leaves the series of the families that it still holds, and after a reload it
    counts on from their values. A family that is deleted in finalize takes its series with it.
  needs: [metrics]
- id: MET-14
  says: >-
    The server survives a metric call that it refuses. On Triton each one can abort the server.
  needs: [metrics]
  level: should
- id: MET-15
  says: >-
    Creating a MetricFamily in auto_complete_config succeeds or raises. On Triton the load hangs.
  level: should
- id: MET-16
  says: >-
    A series that two family objects share stays until both are deleted. Triton frees it with the
    first, and the other's metric then points at freed memory.
  needs: [metrics]
  level: should
- id: MET-17
  says: >-
    The gauge nv_model_load_duration_secs has the seconds that each version of a model took to load.
    For an ensemble it stays 0.
  needs: [metrics]
  since: "2.52"

- id: LOG-01
  says: >-
    Logger.log_info, log_warn, log_error and log_verbose are static methods that each write one
    server log record, marked I, W, E and I. They work in initialize, execute, finalize and
    background threads, and records made in finalize are not lost.
  needs: [server-log]
- id: LOG-02
  says: >-
    Logger.log(message, level) takes Logger.INFO (the default), WARNING, ERROR or VERBOSE. A None
    message, or a level that is None or a plain int, raises TypeError.
  needs: [server-log]
- id: LOG-03
  says: >-
    A record names the calling Python file's base name and line, as in "model.py:12]", and records
    from one thread keep their order.
  needs: [server-log]
- id: LOG-04
  says: >-
    Verbose records appear only while the server's verbose level is at least 1.
  needs: [server-log, server-flags]
- id: LOG-05
  says: >-
    Changing log_info, log_warning, log_error or log_verbose_level through the logging endpoint
    applies to model records at once, without a reload.
  needs: [server-log, http]
- id: LOG-06
  says: >-
    In auto_complete_config and __init__, records go straight to standard error and bypass the
    server's log settings, so verbose ones appear too.
  needs: [server-log]
- id: LOG-07
  says: >-
    A record is one line: its text is cut at the first NUL and written as a JSON string.
  needs: [server-log]
  since: "2.46"

- id: CTRL-01
  says: >-
    pb_utils.load_model(model_name, config="", files=None) blocks until the model is loaded and
    returns None, after which BLS calls to it succeed. It works in initialize, execute, warmup and
    finalize. While the server is starting it raises with "Server not ready".
  needs: [model-control]
- id: CTRL-02
  says: >-
    pb_utils.unload_model(model_name, unload_dependents=False) makes the model not ready by the time
    it returns, although its finalize may run later. Unloading an unknown model is not an error.
  needs: [model-control]
- id: CTRL-03
  says: >-
    With unload_dependents=True, unloading an ensemble also unloads the models that were loaded only
    on its behalf.
  needs: [model-control]
- id: CTRL-04
  says: >-
    pb_utils.is_model_ready(model_name, model_version="") returns a bool for the given version
    string, or for the default version when it is empty.
- id: CTRL-05
  says: >-
    is_model_ready gives False, and does not raise, for a model or version that the server does not
    know.
- id: CTRL-06
  says: >-
    A model_version that is not a number, or is negative, raises TritonModelException with "Failed
    to check model readiness: " and "failed to get model version from specified version string".
- id: CTRL-07
  says: >-
    A failed load raises TritonModelException with "Failed to load model: Failed to process the
    request for model '<instance>', message: " followed by the server's reason, which is "failed to
    load '<model>', failed to poll from model repository" for an unknown model.
  needs: [model-control]
- id: CTRL-08
  says: >-
    A JSON config argument replaces config.pbtxt, for instance to change the served versions, and a
    later load without one changes nothing unless a file has changed. Malformed JSON raises
    TritonModelException and leaves the loaded versions as they were.
  needs: [model-control]
- id: CTRL-09
  says: >-
    files maps keys of the form file:<version>/<name> to bytes and replaces the model's directory,
    under an existing or a new model name, without touching other models. It needs config as well,
    and a value that is not a dict raises TritonModelException with "files should be a dictionary of
    file paths and file contents".
  needs: [model-control]
- id: CTRL-10
  says: >-
    Unless the server runs with --model-control-mode=explicit, load_model and unload_model raise
    TritonModelException with "explicit model load / unload is not allowed if polling is enabled",
    prefixed "Failed to load model: " or "Failed to unload model: ".
  needs: [server-flags]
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

- id: SCHED-01
  says: >-
    Without a batching scheduler each execute call gets exactly one request, whatever max_batch_size
    is. With several instances, that many requests run at the same time.
- id: SCHED-02
  says: >-
    With dynamic_batching, waiting requests are handed to one execute call in arrival order, and
    their batch dimensions add up to at most max_batch_size. A request is never split.
- id: SCHED-03
  says: >-
    A batch leaves as soon as its requests add up to any preferred_batch_size, and otherwise when its
    oldest request has waited max_queue_delay_microseconds.
- id: SCHED-04
  says: >-
    Requests whose non-batch dimensions differ are not batched together unless the input sets
    allow_ragged_batch, and neither are requests that supply different sets of optional inputs.
- id: SCHED-05
  says: >-
    Four requests of batch size 2 run as one batch give execution_count 1, inference_count 8 and a
    batch_stats entry of size 8. The metrics nv_inference_request_success, nv_inference_count and
    nv_inference_exec_count show 4, 8 and 1.
  needs: [metrics]
- id: SCHED-06
  says: >-
    Under a queue policy with timeout_action REJECT, a request that waits too long fails with
    UNAVAILABLE and "Request timeout expired". The request's own timeout counts only with
    allow_timeout_override, and only if it is shorter than a default_timeout_microseconds that is
    set. A request beyond max_queue_size fails with UNAVAILABLE and "Exceeds maximum queue size".
- id: SCHED-07
  says: >-
    With priority_levels, queued requests with a lower priority number run first. With
    preserve_ordering, responses leave in request order even across instances.
- id: SCHED-08
  says: >-
    A sequence model refuses, with INVALID_ARG, a request without an id ("must specify a non-zero or
    non-empty correlation ID") and one whose batch size is not 1 ("must specify batch-size 1 due to
    requirements of sequence batcher").
- id: SCHED-09
  says: >-
    A request for a sequence that was never started, has ended or has been idle longer than
    max_sequence_idle_microseconds fails with INVALID_ARG and "must specify the START flag on the
    first request of the sequence".
- id: SCHED-10
  says: >-
    All requests of a sequence reach the same instance in order, never two in one execute call, for
    numeric and string ids alike. One request may carry both START and END, and sequences beyond the
    available slots wait until one is freed.
- id: SCHED-11
  says: >-
    START, END and READY control inputs appear in request.inputs() under their configured names,
    holding the configured false or true value as INT32, FP32 or BOOL. Their shape is [1, 1] for a
    batching model and [1] otherwise.
- id: SCHED-12
  says: >-
    A CORRID control input holds the sequence id in its configured type, one of UINT64, INT64,
    UINT32, INT32 and STRING. Another type fails the load with "unexpected data type for control".
- id: SCHED-13
  says: >-
    A string sequence id sent to a numeric CORRID control, or the reverse, fails with INVALID_ARG
    and "sequence batching control '<name>' data-type is".
  since: "2.54"
- id: SCHED-14
  says: >-
    Under the direct strategy a sequence keeps its position in the batch, and idle lower positions
    are filled with placeholder requests whose READY control is false. The model must return an
    entry for each, and those responses are discarded.
- id: SCHED-15
  says: >-
    Under the oldest strategy a batch holds the oldest waiting requests of up to
    max_candidate_sequences sequences, with no placeholders.
- id: SCHED-16
  says: >-
    With iterative_sequence true, a request needs no sequence id or flags: the server assigns an id
    and marks the first pass as START.
- id: SCHED-17
  says: >-
    set_release_flags takes TRITONSERVER_REQUEST_RELEASE_ALL (1, the default) or
    TRITONSERVER_REQUEST_RELEASE_RESCHEDULE (2). In an iterative-sequence model a rescheduled
    request comes back in a later execute with the same inputs and correlation id and without START,
    until a pass leaves the default.
- id: SCHED-18
  says: >-
    A non-decoupled model returns None for a rescheduled request and answers on the last pass, while
    a decoupled one may send on every pass and finalises on the last. Clients and BLS callers see
    one ordinary request either way.
- id: SCHED-19
  says: >-
    Returning a response for a rescheduled request fails the batch with "Expected a None object in
    the execute function return list for reschduled request" (spelt that way). Any failure of
    execute cancels the rescheduling.
- id: SCHED-20
  says: >-
    Rescheduling in a model without iterative_sequence logs "Failed to release request: " with "the
    model is not configured to handle such a flag". The request is dropped and the client gets no
    response.
  needs: [server-log]
- id: SCHED-21
  says: >-
    An ensemble routes tensors between Python models by input_map and output_map, in chains,
    fan-outs and joins, running each step once its inputs exist. A step's requested_output_names()
    holds only the outputs that the ensemble maps. A step whose outputs are all unrequested outputs
    of the ensemble does not run, even if a later step reads them; the request then fails with
    "unexpected deadlock, at least one output is not set".
- id: SCHED-22
  says: >-
    A step's error fails the ensemble request with the same code and the step's message after "in
    ensemble '<ensemble>', ".
- id: SCHED-23
  says: >-
    An ensemble with a decoupled step is itself decoupled, and each response of that step flows
    through the later steps to the client.
- id: SCHED-24
  says: >-
    A step may leave out a tensor that is only an ensemble output, and the ensemble then responds
    without it.
- id: SCHED-25
  says: >-
    Loading an ensemble loads its steps too. It fails to load when a step's model is unavailable, or
    when connected tensors disagree, with "inconsistent data type" or "inconsistent shape".
  needs: [model-control]
- id: SCHED-26
  says: >-
    Each model_warmup sample runs through execute count times on every instance, after initialize
    and before the model is ready, with all outputs requested. zero_data gives zeros, or empty bytes
    for BYTES, and the responses are discarded.
- id: SCHED-27
  says: >-
    An error during warmup fails the load with "failed to run warmup sample '<name>': " followed by
    the model's message. A sample's data is checked as a request's is, before execute.
- id: SCHED-28
  says: >-
    Under a queue policy with timeout_action DELAY, a request that waits too long still runs, after
    those of its priority level that are within their timeout.
- id: SCHED-29
  says: >-
    A load fails, with the cause in the log, if a priority level is out of range, preserve_ordering
    meets several levels or a DELAY timeout, a control input lacks a name or exactly one pair of
    values, a name or kind of control is repeated, or a sequence strategy's numbers are out of range.
  needs: [model-control, server-log]
- id: SCHED-30
  says: >-
    When the timeout of a request in the backlog runs out, every request of its sequence fails with
    UNAVAILABLE and "timeout of the corresponding sequence has been expired".
- id: SCHED-31
  says: >-
    Under the direct strategy with a queue delay, a batch waits until minimum_slot_utilization of the
    slots have a request. One whose shape differs from the first waits for a later batch, and a
    placeholder takes its position.
- id: SCHED-32
  says: >-
    Time in execute counts as idle time. A pass that outlasts max_sequence_idle_microseconds cannot
    be rescheduled: the log has "Failed to release request: " with "must specify the START flag", and
    the client gets no response.
  needs: [server-log]
- id: SCHED-33
  says: >-
    Each pass of a rescheduled request counts as a successful request. The end of an iterative
    sequence may also count as one failure, with the reason CANCELED. Each of a model's metric_tags
    is a label of its metrics, with an underscore before the key.
  needs: [metrics]
- id: SCHED-34
  says: >-
    A request that a queue policy rejects for its timeout is answered even while every instance is
    busy. It counts as failed, and raises nv_inference_request_failure with reason "REJECTED".
  needs: [metrics]
- id: SCHED-35
  says: >-
    A failed ensemble request ends when its running steps have, with the last error that a step gave.
    "in ensemble '<ensemble>', " stands before it once, and once more for each response or separate
    final flag that a step sent after it.
  since: "2.66"
- id: SCHED-36
  says: >-
    With max_inflight_requests, a request to an ensemble has at most that many requests open at each
    step. The others wait, and none is lost or reordered.
  since: "2.63"
- id: SCHED-37
  says: >-
    max_inflight_requests is one limit for each step, which all requests to the ensemble share. A
    step's request counts until its final flag.
  since: "2.68"

- id: PROC-01
  says: >-
    Every model instance runs in its own process, descended from the server, so instances share no
    Python state and have different process ids. After loading, the auto-complete process is gone
    and exactly one stub per instance remains.
  needs: [process-control]
- id: PROC-02
  says: >-
    A stub ignores SIGINT and SIGTERM and keeps serving. Signalling the server, or its whole process
    group, still gives an orderly shutdown with finalize.
  needs: [process-control]
- id: PROC-03
  says: >-
    After an unload or a graceful shutdown, every stub concerned has exited and been reaped.
  needs: [process-control]
- id: PROC-04
  says: >-
    If the server is killed, each stub notices (it polls every 300 ms), logs "Non-graceful
    termination detected." and exits without calling finalize.
  needs: [process-control, server-log]
- id: PROC-05
  says: >-
    If the stub dies during execute, the batch fails within a few seconds with INTERNAL and "Stub
    process '<instance>' is not healthy." The server and other models keep working.
  needs: [process-control]
- id: PROC-06
  says: >-
    A dead stub is not restarted: every later request routed to that instance fails with the same
    "is not healthy" error. A load after a file has changed brings the model back, as do an unload
    and a load (but see PROC-17).
  needs: [process-control, model-control]
- id: PROC-07
  says: >-
    If the stub dies during initialize, the load fails with "Stub process '<instance>' is not
    healthy." instead of hanging.
  needs: [process-control]
- id: PROC-08
  says: >-
    The stub's heartbeat does not depend on Python code running, so a slow initialize or execute,
    even one that holds the interpreter lock for many seconds, is never declared unhealthy.
- id: PROC-09
  says: >-
    A stub that has died or stopped responding at unload time is killed instead of finalised, and
    the unload or shutdown still completes. Defect: if the stub died with a request in flight,
    Triton waits out its exit timeout, exits with status 1 and leaves the region.
  needs: [process-control]
- id: PROC-10
  says: >-
    Graceful shutdown lets running requests and open decoupled responses finish, for up to
    --exit-timeout-secs. Past that the server exits with a non-zero status and "Exit timeout
    expired. Exiting immediately."
  needs: [process-control, server-flags]
- id: PROC-11
  says: >-
    The backend option stub-timeout-seconds (default 30) refuses values of zero or less with
    "stub-timeout-seconds can't be smaller than or equal to zero." thread-pool-size (default 32),
    which bounds an instance's simultaneous BLS calls and sends, refuses values below 1 with
    "thread-pool-size can't be less than 1."
  needs: [server-flags]
- id: PROC-12
  says: >-
    A file named triton_python_backend_stub in the model's directory is launched instead of the
    backend's own stub. It is made executable if it is not.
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
- id: PROC-17
  says: >-
    A model can be unloaded after a request has failed on its dead stub. Triton never releases that
    request, so the model stays UNLOADING.
  needs: [process-control, model-control]
  level: should
- id: PROC-18
  says: >-
    A shutdown first closes gRPC and waits for its open calls, idle streams included, while the
    models go on serving them and their BLS calls. A new request on an open stream fails with "GRPC
    server is shutting down and has stopped accepting new requests." Earlier versions stop the
    models at once.
  needs: [process-control, grpc]
  since: "2.58"
- id: PROC-19
  says: >-
    A numeric backend option whose value does not begin with a number fails the load with "stol".
    shm_message_queue_size (default 1000) is one of them, and no message is lost however short the
    queues are.
  needs: [server-flags]
- id: PROC-20
  says: >-
    If a model's own stub cannot be executed, the load fails after 10 s with "is not healthy.", and
    the log has "Failed to run python backend stub" and the file's path.
  needs: [process-control, triton-binary]
  since: "2.60"
  set_aside: A fact about how Triton starts its own stub executable.

- id: GPU-01
  says: >-
    A KIND_GPU group creates count instances on each listed GPU, with model_instance_kind "GPU" and
    that device's number in model_instance_device_id. The backend does not move the model's work to
    the device.
  needs: [gpu]
- id: GPU-02
  says: >-
    By default every input reaches the model in host memory, even when its producer left it on a
    GPU. With FORCE_CPU_ONLY_INPUT_TENSORS set to no, an input stays where it is, except that BYTES inputs
    and empty ones are always on the host.
  needs: [gpu]
- id: GPU-03
  says: >-
    For a device tensor is_cpu() is False, __dlpack_device__() is (2, <device>), and as_numpy()
    raises TritonModelException with "Tensor is stored in GPU and cannot be converted to NumPy."
  needs: [gpu]
- id: GPU-04
  says: >-
    CUDA tensors of every numeric dtype go through from_dlpack and back out without a copy and with
    equal values, as capsules or as objects.
  needs: [gpu]
- id: GPU-05
  says: >-
    from_dlpack of a CUDA object waits for work pending on the producer's stream, blocking or not.
    It does so also when the tensor lives on another device than the current one, and it leaves the
    current device unchanged.
  needs: [gpu]
- id: GPU-06
  says: >-
    Device outputs, returned or sent, reach clients correctly, including empty ones and ones whose
    size differs between the requests of a batch.
  needs: [gpu]
- id: GPU-07
  says: >-
    Ensemble steps exchange tensors correctly in every combination of host and device placement,
    decoupled or not.
  needs: [gpu]
- id: GPU-08
  says: >-
    BLS accepts host and device inputs in any mix, synchronously or not, and returns outputs where
    the callee left them. Device memory is released once the last tensor or capsule using it is
    dropped.
  needs: [gpu]
- id: GPU-09
  says: >-
    PreferredMemory(TRITONSERVER_MEMORY_CPU) or PreferredMemory(TRITONSERVER_MEMORY_GPU, <device>)
    on a BLS request places the outputs there, wherever the callee produced them. The device id
    defaults to 0.
  needs: [gpu]
- id: GPU-10
  says: >-
    Device tensors travel through the server's CUDA memory pool when they fit. Otherwise the
    transfer still succeeds through CUDA IPC, with one warning "Failed to allocate memory from CUDA
    memory pool".
  needs: [gpu, server-flags, server-log]
- id: GPU-11
  says: >-
    An output that does not fit the client's CUDA shared-memory region fails the request with
    "should be at least <n> bytes to hold the results", for host and device outputs alike, and the
    instance stays healthy.
  needs: [gpu, server-flags]
- id: GPU-12
  says: >-
    When the server cannot provide device buffers for a sent response, send raises
    TritonModelException with "Failed to load GPU buffers: " and the cause, or with "GPU buffers
    size does not match the provided buffers: <n> != <k>".
  needs: [gpu, server-fault]
- id: GPU-13
  says: >-
    The stub does not initialise CUDA before the model does, so a child that initialize forks can
    use the GPU.
  needs: [gpu, cuda]
- id: GPU-14
  says: >-
    Device memory that a stub held goes back to the pool when the stub dies.
  needs: [gpu, process-control, server-flags, server-log]
  level: should
- id: GPU-15
  says: >-
    The offset and size of a device tensor are checked against its allocation, and a tensor that
    lies outside fails its request alone.
  needs: [gpu, corrupt-ipc]
  level: should
- id: GPU-16
  says: >-
    What an ensemble step writes into a device input is not seen by the tensor's other readers.
  needs: [gpu]
- id: GPU-17
  says: >-
    A client can pass inputs and outputs in ranges of a CUDA region that it registered. A range
    that leaves the region is refused with "Invalid offset + byte size for shared memory region",
    and a region larger than its allocation with "invalid args".
  needs: [gpu, shared-memory]
- id: GPU-18
  says: >-
    An empty BLS output in device memory, made there or preferred there, does not crash the server.
  needs: [gpu]
  level: should
- id: GPU-19
  says: >-
    Device tensors still travel when the CUDA memory pool has size 0.
  needs: [gpu, server-flags]
  level: should
- id: GPU-20
  says: >-
    An ensemble step's device output that is larger than the CUDA memory pool arrives intact, or
    fails the request.
  needs: [gpu, server-flags]
  level: should
- id: GPU-21
  says: >-
    In a process that the model forked, a BLS call with a device output raises TritonModelException
    with "CUDA pool address for device <n> is not set."
  needs: [gpu]

# The LLM family is a workload. It holds a backend to what the zoo's llm models do on top of it.
- id: LLM-01
  says: >-
    With streaming, each token comes in a response of its own, in order. Without it there is one
    response, whose output_ids begin with the prompt unless exclude_input_in_output is set. A
    sequence's last response has its finish_reason.
- id: LLM-02
  says: >-
    The rows of a batched request are generated side by side and answered as they go, each response
    with its batch_index. The request has one final flag, with the last response of its last row.
- id: LLM-03
  says: >-
    Requests join and leave the running batch between iterations, and a greedy request's tokens do
    not depend on what it was batched with, nor on whether the engine runs on NumPy or on CuPy.
- id: LLM-04
  says: >-
    runtime_top_k, runtime_top_p, temperature and the repetition, presence and frequency penalties
    decide how tokens are chosen, and the same random_seed gives the same tokens.
- id: LLM-05
  says: >-
    num_return_sequences gives that many samples, each with its sequence_index, and best_of keeps
    the likeliest of more. A beam search answers once, with its beams padded and the best first.
- id: LLM-06
  says: >-
    A sequence ends before end_id, though not before min_length tokens, or after a stop word. It
    never completes a bad word, and embedding_bias is added to its logits.
- id: LLM-07
  says: >-
    Log-probabilities, context logits and generation logits are returned on request, with the tokens
    that they belong to.
- id: LLM-08
  says: >-
    A prompt embedding table and LoRA weights arrive whole, however large, and act on their own
    request only. A lora_task_id alone names an adapter that was sent before, or else is NOT_FOUND.
- id: LLM-09
  says: >-
    An invalid request gets one final INVALID_ARG error. A row that fails during generation ends its
    request with one final error, after the tokens already sent. Other requests go on.
- id: LLM-10
  says: >-
    An input for an engine feature that the model lacks is refused as UNSUPPORTED with "the input
    <name> is not supported". Such a parameter fails the load with "the parameter <name> is not
    supported".
- id: LLM-11
  says: >-
    A thread that polls the senders of open requests sees a client's cancellation after execute has
    returned. The generation ends and its cache slots are freed.
  needs: [metrics]
- id: LLM-12
  says: >-
    A request with stop set gets an empty response, and ends the open requests that have its id:
    each answers with what it has and the finish reason "cancelled". Without an id it gets "A request
    id must be provided for request cancellation".
- id: LLM-13
  says: >-
    Gauges that a thread sets, such as nv_trt_llm_request_metrics, follow the engine's iterations,
    and the histograms "nv_llm_input_token_len" and "nv_llm_output_token_len" count each finished
    request's tokens.
  needs: [metrics]
- id: LLM-14
  says: >-
    The engine can run in a process that the stub starts. When that process dies, every open request
    fails at once with "the generation worker ended with status <n>", later ones are UNAVAILABLE,
    and the model is not ready. It ends when the model is unloaded or its stub is killed.
  needs: [process-control]
- id: LLM-15
  says: >-
    Without decoupled mode, the same model answers unary calls through their senders, and refuses a
    stream of tokens with "Streaming is only supported in decoupled mode."
- id: LLM-16
  says: >-
    Of 200 concurrent streams, a third of them cancelled at random points, none loses, repeats or
    reorders a token. No cache slot or shared memory is left in use.
- id: LLM-17
  says: >-
    A decoupled model that chains a tokenizer, the language model and a detokenizer by BLS, on a
    thread for each request, streams text in order and passes on errors and cancellation.
- id: LLM-18
  says: >-
    A model unloads after many of its streams were cancelled in full flow. Now and then Triton never
    releases such a request, though it has had its final flag, and the model stays UNLOADING.
  level: should

- id: COST-01
  says: >-
    After a warm-up, the memory of the server and of the stubs, and the shared memory in use, do not
    grow with the number of requests that a model answers or of responses that it sends.
  needs: [process-control]
- id: COST-02
  says: >-
    Memory does not grow with the number of BLS calls, whether they are unary, streamed or awaited.
  needs: [process-control]
- id: COST-03
  says: >-
    Memory does not grow with the number of calls that are cancelled, or of calls of is_cancelled().
  needs: [process-control]
- id: COST-04
  says: >-
    Memory does not grow with the number of calls that end in an error.
  needs: [process-control]
- id: COST-05
  says: >-
    Memory does not grow with the number of metric updates, log records or readiness checks.
  needs: [process-control]
- id: COST-06
  says: >-
    The memory of the server does not grow with the number of times that a model is unloaded and
    loaded.
  needs: [process-control]
