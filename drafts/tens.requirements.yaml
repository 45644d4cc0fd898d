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
- id: REQ-09
  says: >-
    For a batching model, a leading dimension above the limit fails with "inference request
    batch-size must be <= <max> for '<model>'", unequal leading dimensions with "input '<name>'
    batch size does not match other inputs", and a rank-0 input with "has no shape but model
    requires batch dimension", all INVALID_ARG. A leading dimension of zero counts as none, so the
    empty input fails with "input byte size mismatch".
- id: REQ-20
  says: >-
    A decoupled model refuses a unary call with UNSUPPORTED and "ModelInfer RPC doesn't support
    models with decoupled transaction policy".
- id: RESP-10
  says: >-
    Over HTTP the body is {"error": "<message>"} and the status is 500 for INTERNAL, 404 for
    NOT_FOUND, 503 for UNAVAILABLE, 501 for UNSUPPORTED, and 400 for UNKNOWN, INVALID_ARG,
    ALREADY_EXISTS and CANCELLED. A request to a decoupled model gets 501 and "HTTP end point
    doesn't support models with decoupled transaction policy".
  needs: [http]
- id: RESP-12
  says: >-
    Outputs are not checked against the config: a tensor with a declared name but another datatype,
    rank or shape reaches the client as the model built it, whether or not the model batches.
- id: RESP-18
  says: >-
    A response with two output tensors of one name fails its request. Over gRPC, Triton 2.51 sends
    one output whose shape joins both shapes and does not fit its data.
  level: should
- id: RESP-19
  says: >-
    An output with reshape whose element count does not fit its declared dims fails its request.
    Triton 2.51 sends the declared dims with data of another size.
  level: should
- id: TENS-02
  says: >-
    Tensor(name, array) takes two positional arguments, a str and a numpy.ndarray. None, a list, a
    NumPy scalar or keyword arguments raise TypeError, a masked array raises AttributeError, and an
    empty name raises TritonModelException with "Tensor name cannot be an empty string."
- id: TENS-15
  says: >-
    Numeric and BOOL tensors export without a copy through to_dlpack() (a capsule named "dltensor")
    and through __dlpack__(stream=None), so numpy.from_dlpack(tensor) works. __dlpack_device__() is
    (1, 0) on the CPU, and __dlpack__ raises TypeError for newer keywords such as max_version. A
    consumer's write shows in the tensor's other exports and whenever the tensor is sent afterwards,
    and never reaches the model that it came from.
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
    for a type that Triton lacks, and "DLDevice type <n> is not support by Python backend." for a
    device other than CPU, CUDA or CUDA host memory.
- id: TENS-19
  says: >-
    from_dlpack of a transposed tensor raises TritonModelException with "DLPack tensor is not
    contiguous. Only contiguous DLPack tensors that are stored in C-Order are supported." Strides of
    size-1 dimensions and of the outermost dimension are not examined, so a view of every second row
    is read as adjacent rows.
- id: TENS-22
  says: >-
    from_dlpack of a NumPy array or its capsule fails at most that request. NumPy rejects the name
    that Triton gives a consumed capsule, which kills the stub on 2.51 and on the July 2026 backend.
  level: should
- id: TENS-23
  says: >-
    from_dlpack of a tensor whose rows overlap or run backwards, such as a broadcast, fails its
    request. Triton 2.51 reads past the tensor's memory and sends what it finds there.
  level: should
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
- id: REQ-08
  says: >-
    A wrong rank or fixed dimension fails with INVALID_ARG and "unexpected shape for input '<name>'
    for model '<model>'. Expected [4], got [3].", while a -1 dimension accepts any size, zero
    included. For a batching model the expected shape has a leading -1 and "NOTE: Setting a non-zero
    max_batch_size" follows.
