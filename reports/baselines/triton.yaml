# The known failures of every Triton from 2.39 on. An entry names a defect, or with `until` a feature
# that the release lacks; `pbconform releases` lists both. The first entry that fits is the one that counts.
# The patterns of entries that need a GPU follow from their cases, and have not been held to a run.
format: 2
known_failures:
  - case: async/async-exec/blocking-exec-in-a-coroutine
    where: {model: caller_decoupled}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: async/async-exec/gathered-calls-overlap
    where: {model: caller_decoupled}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: async/async-exec/gives-an-iterator
    defect: awaited-stream-use-after-free
    kind: [failed, timeout]
    intermittent: true
    looks_like: &stub-dies
      - >-
        *: expected a response, observed the error *Stub process 'caller_0' is not healthy.
      - reply 1 did not come within the case's * s
  - case: async/async-exec/gives-an-iterator
    where: {model: caller_decoupled}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: async/async-exec/gives-what-exec-gives
    where: {model: caller_decoupled}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: async/execute/raises
    where: {style: async}
    until: one-execute-path
    kind: failed
    intermittent: true
    looks_like: >-
      shared memory after the case: *
    reason: >-
      The exception that leaves asyncio.run keeps the batch alive until the collector next runs.
  - case: async/loop/one-per-instance
    where: {model: actor_decoupled}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: async/loop/one-per-instance
    where: {model: actor}
    until: one-execute-path
    kind: failed
    looks_like:
      - >-
        noted loop[1]: expected same_as *, observed *
      - >-
        noted main[0]: expected false, observed true
      - >-
        noted main[1]: expected false, observed true
  - case: async/loop/tasks-outlive-their-request
    where: {model: actor_decoupled}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: async/loop/tasks-outlive-their-request
    where: {model: actor}
    until: one-execute-path
    kind: failed
    looks_like: >-
      log lines with "the task has run": expected 1 or more, observed 0
  - case: bls/exec/callee-fails
    where: {device: gpu, callee: returns}
    defect: error-with-device-tensors
    kind: failed
    looks_like: >-
      noted next call.outputs.OUT[0]: expected 2, observed *
  - case: bls/exec/refused
    where: {call: long-correlation-id}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      noted refusal: expected {"error": {"code": "INTERNAL", "message": {"starts*, observed
      {"raised": "TypeError", "message": "__init__(): incompatible constructor arguments. The
      following argument types are supported:\n 1.
      c_python_backend_utils.InferenceRequest(request_id: str = '', correlation_id: int*
  - case: bls/exec/stages
    until: one-execute-path
    kind: timeout
    looks_like: no script noted 'served' 2 times within the case's 20 s
  - case: bls/iterator/back-to-back
    defect: iterator-freed-without-gil
    kind: [failed, timeout]
    intermittent: true
    looks_like:
      - >-
        *: expected a response, observed the error *Stub process 'caller_0' is not healthy.
      - the reply did not come within the case's * s
  - case: bls/iterator/dropped-is-freed
    defect: dropped-iterator-kept
    kind: failed
    looks_like: >-
      noted bytes held: expected at most *, observed *
  - case: bls/iterator/error-at-either-end
    until: bls-stream-error
    kind: timeout
    looks_like: the reply did not come within the case's 5 s
  - case: bls/iterator/error-in-the-middle
    until: bls-stream-error
    kind: failed
    intermittent: true
    looks_like: >-
      noted items: expected *, observed [{"outputs": {"OUT": [1]}}, {"outputs": {"OUT": [2]}}]
    reason: Now and then the error does arrive.
  - case: bls/iterator/two-refused-calls
    defect: refused-streams-share-an-id
    kind: failed
    looks_like: >-
      noted first: expected *, observed []
  - case: bls/request/correlation-id
    where: {id: [text, digits]}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      *TypeError: __init__(): incompatible constructor arguments*
  - case: bls/request/is-cancelled
    defect: own-request-is-cancelled-aborts
    kind: crashed
    looks_like: >-
      the server ended with status -6, after an uncaught
      triton::backend::python::PythonBackendException
  - case: blsc/cancel/callee-ignores-it
    where: {caller: async}
    defect: awaited-stream-use-after-free
    kind: [failed, timeout]
    intermittent: true
    looks_like: *stub-dies
  - case: blsc/cancel/iteration-goes-on
    where: {caller: async}
    defect: awaited-stream-use-after-free
    kind: [failed, timeout]
    intermittent: true
    looks_like: *stub-dies
  - case: blsc/cancel/only-that-call
    until: one-execute-path
    kind: crashed
    intermittent: true
    looks_like: the server ended with status -11
    reason: The missing cancel() raises while BLS streams are open, which can segfault the server.
  - case: blsc/cancel/only-that-call-of-a-batch
    until: one-execute-path
    kind: crashed
    intermittent: true
    looks_like: the server ended with status -11
    reason: The missing cancel() raises while BLS streams are open, which can segfault the server.
  - case: blsc/cancel/reaches-the-callee
    where: {caller: async}
    defect: awaited-stream-use-after-free
    kind: [failed, timeout]
    intermittent: true
    looks_like: *stub-dies
  - case: blsc/cancel/refused-call-is-freed
    defect: refused-iterator-kept
    kind: failed
    looks_like: >-
      shared memory after the case: expected at most *, observed * (1?? more)
  - case: blsc/cancel/twice-and-after-the-end
    where: {caller: async}
    defect: awaited-stream-use-after-free
    kind: [failed, timeout]
    intermittent: true
    looks_like: *stub-dies
  - case: canc/running/after-the-final-flag
    defect: is-cancelled-after-final-flag
    kind: [failed, crashed]
    intermittent: true
    looks_like:
      - >-
        noted earlier: expected false, observed true
      - the server ended with status -11
      - the server ended with status -6
  - case: canc/running/is-cancelled
    where: {call: async-decoupled}
    until: async-decoupled
    kind: timeout
    looks_like: no script noted 'request' within the case's 10 s
  - case: canc/waiting/sequence
    defect: cancelled-sequence-goes-on
    kind: failed
    looks_like: >-
      the reply: expected an error, observed a response with no outputs
  - case: conf/auto-complete/failure
    defect: failed-auto-complete-hangs
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: conf/auto-complete/lone-surrogate
    defect: failed-auto-complete-hangs
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: ctrl/errors/load
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: &aborts
      - >-
        the server ended with status -6, after an uncaught boost::interprocess::lock_exception
      - the server ended with status -6
      - the server ended with status -11
      - >-
        noted *.raised: expected "TritonModelException", observed "UnicodeDecodeError"
      - >-
        noted *.message: expected contains "*, observed "*: Failed to process the request for model
        'actor_0', message: \*
      - >-
        noted *.message: expected ends with "*, observed "*: Failed to process the request for model
        'actor_0', message: \*
      - the reply did not come within the case's * s
      - >-
        the reply: expected a response, observed the error *Stub process 'actor_0' is not healthy.
  - case: ctrl/errors/load
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: &garbled
      - >-
        noted *.raised: expected "TritonModelException", observed "UnicodeDecodeError"
      - >-
        noted *.message: expected contains "*, observed "*: Failed to process the request for model
        'actor_0', message: \*
      - >-
        noted *.message: expected contains "*, observed "*: Failed to process the request for model
        'actor_0', message: ?\*
      - >-
        noted *.message: expected contains "*, observed "*: Failed to process the request for model
        'actor_0', message: ?"
      - >-
        noted *.message: expected ends with "*, observed "*: Failed to process the request for model
        'actor_0', message: \*
      - >-
        noted *.message: expected ends with "*, observed "*: Failed to process the request for model
        'actor_0', message: ?\*
      - >-
        noted *.message: expected ends with "*, observed "*: Failed to process the request for model
        'actor_0', message: ?"
  - case: ctrl/errors/survived
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: ctrl/errors/survived
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: ctrl/errors/version
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: ctrl/errors/version
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: ctrl/load/in-auto-complete
    defect: auto-complete-call-hangs
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: ctrl/load/several-files
    defect: load-files-share-a-buffer
    until: {backend: "2.62"}
    kind: [failed, timeout, crashed]
    looks_like:
      - >-
        *TritonModelException: Failed to load model: *load failed for model 'newcomer': *
      - >-
        the server ended with status -6, after an uncaught boost::interprocess::lock_exception
      - the server ended with status -6
      - the server ended with status -11
      - >-
        noted *.raised: expected "TritonModelException", observed "UnicodeDecodeError"
      - >-
        noted *.message: expected contains "*, observed "*: Failed to process the request for model
        'actor_0', message: \*
      - >-
        noted *.message: expected ends with "*, observed "*: Failed to process the request for model
        'actor_0', message: \*
      - the reply did not come within the case's * s
      - >-
        the reply: expected a response, observed the error *Stub process 'actor_0' is not healthy.
    reason: The refusal of that load can in turn abort the server.
  - case: ctrl/load/several-files
    defect: load-files-share-a-buffer
    kind: failed
    looks_like:
      - >-
        *TritonModelException: Failed to load model: *load failed for model 'newcomer': *
      - >-
        a script raised UnicodeDecodeError: *
      - >-
        a script raised TritonModelException: Failed to load model: * message: ?
    reason: The refusal of that load can in turn be garbled.
  - case: ctrl/mode/during-start-up
    defect: refusal-aborts-server
    kind: failed
    intermittent: true
    looks_like:
      - >-
        error text: expected contains ["Failed to load model: ", "Server not ready"], observed "the
        server was killed by signal 6 *boost::interprocess::lock_exception*
      - >-
        error text: expected contains ["Failed to load model: ", "Server not ready"], observed "the
        server does not answer*
      - >-
        error text: expected contains ["Failed to load model: ", "Server not ready"], observed "the
        server exited with status 1*Stub process 'impatient_0' is not healthy*
  - case: ctrl/mode/during-start-up
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: >-
      error text: expected contains ["Failed to load model: ", "Server not ready"], observed "the
      server exited with status 1.*Failed to create instance: UnicodeDecodeError*
  - case: ctrl/mode/not-explicit
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: ctrl/mode/not-explicit
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: gpu/bls/empty-output
    defect: empty-device-output-crashes
    kind: crashed
    looks_like: the server ended with status -11
  - case: gpu/bls/stream
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: &hangs
      - >-
        * did not come within the case's * s
      - >-
        * did not unload within * s
      - no script noted *
  - case: gpu/ensembles/any-mix
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: *hangs
  - case: gpu/ensembles/empty
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: *hangs
  - case: gpu/ensembles/past-the-pool
    defect: device-output-past-pool-wrong
    kind: failed
    looks_like: >-
      noted result: expected one of ["intact", "refused"], observed *
  - case: gpu/ensembles/writes-stay-private
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: *hangs
  - case: gpu/memory/holder-dies
    defect: dead-stub-keeps-device-memory
    kind: failed
    looks_like: >-
      log lines with *: expected 0, observed *
  - case: gpu/memory/no-pool
    defect: no-cuda-pool-crashes
    kind: crashed
    looks_like: the server ended with status -11
  - case: life/environments/mended-archive
    defect: failed-unpacking-blocks-archives
    kind: failed
    looks_like: >-
      load: expected success, observed *Failed to create environment directory for *
  - case: life/imports/missing-file
    where: {auto_complete: completing}
    until: model-file-check
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s*Python model file not found*
  - case: life/names/with-a-space
    until: space-in-name
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: llm/crowds/tokens
    until: {server: "2.40"}
    kind: [timeout, crashed]
    intermittent: true
    looks_like:
      - the server ended with status -11
      - >-
        * did not come within the case's * s
    reason: >-
      The server can segfault or hang on a cancellation that overtakes the start of its request.
  - case: llm/crowds/tokens
    defect: stream-stalls
    kind: timeout
    intermittent: true
    looks_like: the * did not come within the case's * s
  - case: llm/crowds/unload
    until: {server: "2.40"}
    kind: [timeout, crashed]
    intermittent: true
    looks_like:
      - the server ended with status -11
      - >-
        * did not come within the case's * s
      - >-
        'crowded' did not unload within * s
    reason: >-
      The server can segfault or hang on a cancellation that overtakes the start of its request.
  - case: llm/crowds/unload
    defect: stream-stalls
    kind: timeout
    intermittent: true
    looks_like:
      - the * did not come within the case's * s
      - >-
        'crowded' did not unload within * s
  - case: llm/crowds/unload
    defect: cancelled-call-keeps-model
    kind: timeout
    intermittent: true
    looks_like: >-
      'crowded' did not unload within * s
  - case: met/refusals/boundaries
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/boundaries
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: met/refusals/counter
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/counter
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: met/refusals/family
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/family
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: met/refusals/histogram
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/histogram
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: met/refusals/in-auto-complete
    defect: auto-complete-call-hangs
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: met/refusals/labels
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/labels
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: met/refusals/observe
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/observe
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: *garbled
  - case: met/refusals/server-survives
    defect: refusal-aborts-server
    kind: [failed, timeout, crashed]
    intermittent: true
    looks_like: *aborts
  - case: met/refusals/server-survives
    defect: refusal-read-after-free
    kind: failed
    intermittent: true
    looks_like: >-
      noted refused: expected 1000, observed {"raised": "UnicodeDecodeError", "message": "Failed to
      increment metric value: Failed to process the request for model 'actor_0', message: *
  - case: met/series/family-deleted
    where: {operation: observe}
    until: histogram
    kind: failed
    looks_like:
      - >-
        noted attempt.raised: expected "TritonModelException", observed "AttributeError"
      - >-
        noted attempt.message: expected contains "Invalid metric operation as the correspo*,
        observed "'c_python_backend_utils.Metric' object has no attribute 'observe'"
  - case: met/series/shared-by-two-family-objects
    defect: series-freed-early
    kind: failed
    looks_like: >-
      metrics twice: expected contains ["twice 2"], observed []
  - case: parm/defects/low-surrogate
    defect: surrogate-parameter-sent
    kind: failed
    looks_like: >-
      error text: expected contains "surrogate", observed "Exception deserializing response!"
  - case: parm/defects/returned
    defect: bad-parameter-aborts
    kind: crashed
    looks_like: >-
      the server ended with status -6, after an uncaught
      triton::backend::python::PythonBackendException
  - case: parm/ensembles/passed-to-each-step
    where: {sequence: text}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      *correlation ID in request is not an unsigned int*
  - case: parm/request/spelling
    where: {value: [whole-float, fraction, large, huge, small, tiny, not-a-number]}
    until: float-parameters
    kind: failed
    looks_like: >-
      *invalid value type for '*' parameter, expected int64_param, bool_param, or string_param*
  - case: parm/request/taken-by-the-server
    where: {id: "7"}
    until: request-timeout
    kind: failed
    looks_like: >-
      noted taken[2]: expected 9000000, observed 0
  - case: parm/request/taken-by-the-server
    where: {id: seven}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      *correlation ID in request is not an unsigned int*
  - case: parm/request/through-bls
    where: {style: thread}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *TypeError: __init__(): incompatible constructor arguments*
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
  - case: parm/request/through-bls
    where: {style: [plain, async]}
    until: request-parameters
    kind: failed
    looks_like: >-
      *TypeError: __init__(): incompatible constructor arguments*
  - case: parm/request/types
    where: {style: [plain, async]}
    until: float-parameters
    kind: failed
    looks_like: >-
      *invalid value type for '*' parameter, expected int64_param, bool_param, or string_param*
  - case: parm/request/types
    where: {model: actor_decoupled, style: thread}
    until: float-parameters
    kind: failed
    looks_like: >-
      *invalid value type for '*' parameter, expected int64_param, bool_param, or string_param*
  - case: parm/request/types
    where: {model: actor, style: thread}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *invalid value type for '*' parameter, expected int64_param, bool_param, or string_param*
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
  - case: parm/wire/forwarded-over-http
    where: {case: ignored}
    until: headers-in-any-case
    kind: failed
    looks_like: >-
      http POST /v2/models/mirror/infer.body.outputs[0].data[0]: expected {"My-Number": "7",
      "my-word": "x"}, observed {}
  - case: proc/options/thread-pool
    until: {backend: "2.39"}
    kind: timeout
    looks_like: reply 1 did not come within the case's 30 s
    reason: A waiting send holds the GIL, so the BLS call that would free a thread never ends.
  - case: proc/shutdown/no-region-after-a-kill
    defect: killed-server-leaves-regions
    kind: failed
    looks_like: >-
      exited server.regions: expected [], observed ["*"]
  - case: proc/shutdown/on-a-signal
    defect: dead-stub-aborts-unload
    kind: failed
    looks_like: >-
      exited server.status: expected 0, observed -6
  - case: proc/stubs/dead-at-unload
    defect: dead-stub-aborts-unload
    kind: crashed
    looks_like: the server ended with status -6
  - case: proc/stubs/death-in-a-stream
    defect: dead-stub-unanswered
    kind: timeout
    looks_like: reply 1 did not come within the case's 20 s
  - case: proc/stubs/death-in-auto-complete
    defect: auto-complete-death-hangs
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: proc/stubs/death-in-execute
    defect: dead-stub-unanswered
    since: no-stub-restart
    kind: timeout
    looks_like: the reply did not come within the case's 20 s
  - case: proc/stubs/no-restart
    defect: dead-stub-unanswered
    since: no-stub-restart
    kind: timeout
    looks_like: the reply did not come within the case's 20 s
  - case: proc/stubs/stopped-at-unload
    defect: dead-stub-aborts-unload
    kind: crashed
    looks_like: the server ended with status -6
  - case: proc/stubs/unload-after-a-lost-request
    defect: dead-stub-unanswered
    since: no-stub-restart
    kind: timeout
    looks_like: the reply did not come within the case's 10 s
  - case: proc/stubs/unload-after-a-lost-request
    defect: lost-request-keeps-model
    kind: timeout
    looks_like: >-
      'victim' did not unload within * s
  - case: proc/stubs/unload-after-a-lost-request
    until: no-stub-restart
    kind: failed
    looks_like: >-
      error text: expected *, observed "Failed to process the request(s) for model instance *
  - case: ready/late/unload-after-a-death
    defect: readiness-wait-outlives-stub
    kind: crashed
    intermittent: true
    looks_like:
      - the server ended with status -11
      - the server ended with status -6*
  - case: req/bad-data/vast-shape
    defect: dead-stub-unanswered
    since: no-stub-restart
    kind: timeout
    looks_like: the reply did not come within the case's 15 s
    reason: Here the stub dies of the request.
  - case: req/bad-data/warm-up-refused-by-the-backend
    defect: warm-up-failure-crashes
    kind: crashed
    intermittent: true
    looks_like: &warm_up_crash
      - the server ended with status -11
      - the server ended with status -6
  - case: req/bad-data/warm-up-refused-by-the-server
    where: {sample: [too-few-strings, too-many-strings, empty-file, final-newline]}
    defect: warm-up-failure-crashes
    until: bytes-format-check
    kind: crashed
    intermittent: true
    looks_like: *warm_up_crash
  - case: req/bad-data/warm-up-without-a-size
    where: {sample: negative}
    defect: warm-up-failure-crashes
    until: tensor-size-check
    kind: crashed
    intermittent: true
    looks_like: *warm_up_crash
  - case: req/fields/correlation-id
    where: {sequence: text}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      *correlation ID in request is not an unsigned int*
  - case: req/fields/id-ends-at-nul
    where: {id: correlation_id}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      *TypeError: __init__(): incompatible constructor arguments*
  - case: req/fields/timeout
    where: {timeout: [long, exceeded]}
    until: request-timeout
    kind: failed
    looks_like:
      - >-
        noted timeout: expected 1000, observed 0
      - >-
        noted timeout: expected 11000000000, observed 0
  - case: req/reshape/output-does-not-fit
    defect: reshaped-size-unchecked
    kind: failed
    looks_like: >-
      error text: expected lacks "the server sent", observed "the server sent 12 bytes for output
      'GRID', which do not fit INT32 [2, 2]: buffer is too small for requested array"
  - case: req/shared-memory/empty-range
    defect: empty-shm-range-refused
    kind: failed
    looks_like: >-
      error text: expected contains "(0 bytes) should be at least", observed "Invalid offset + byte
      size for shared memory region: 'pool'"
  - case: req/shared-memory/out-of-bounds
    where: {range: begins-outside}
    until: shm-offset-check
    kind: failed
    looks_like: >-
      the reply: expected an error, observed a response with no outputs
  - case: req/shared-memory/out-of-bounds
    where: {range: ends-outside}
    until: shm-size-check
    kind: failed
    looks_like: >-
      the reply: expected an error, observed a response with no outputs
  - case: req/validation/batch-dimension
    where: {fault: zero}
    until: byte-size-check
    kind: failed
    looks_like:
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (batch size 3 for 'actor_batched_0', max
        allowed is 2)
      - >-
        error text: expected contains "input byte size mismatch for input 'DATA*, observed "batch
        size 3 for 'actor_batched_0', max allowed is 2"
  - case: req/validation/element-count-overflows
    defect: dead-stub-unanswered
    since: no-stub-restart
    kind: timeout
    looks_like: the reply did not come within the case's 10 s
    reason: Here the stub dies of the request.
  - case: req/validation/malformed-bytes
    where: {data: cut-element}
    defect: dead-stub-unanswered
    since: no-stub-restart
    until: {backend: "2.48"}
    kind: timeout
    looks_like: the reply did not come within the case's 30 s
    reason: Here the stub dies of the request.
  - case: req/validation/malformed-bytes
    where: {data: [none, too-few, too-many, cut-length, stray-byte]}
    until: bytes-format-check
    kind: failed
    looks_like:
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (Failed to process the request(s) for
        model instance 'actor_0', message: error: unpack_from requires a buffer of at least 9 bytes
        for unpacking 4 bytes at offset 5 (actual buffer size is 7) At: *: deserialize_bytes_tensor
        )
      - >-
        error text: expected *, observed "Failed to process the request(s) for model instance *
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (Failed to process the request(s) for
        model instance 'actor_0', message: ValueError: cannot reshape array of size 0 into shape
        (2,))
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (Failed to process the request(s) for
        model instance 'actor_0', message: error: unpack_from requires a buffer of at least 14 bytes
        for unpacking 4 bytes at offset 10 (actual buffer size is 11) At: *:
        deserialize_bytes_tensor )
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (Failed to process the request(s) for
        model instance 'actor_0', message: ValueError: cannot reshape array of size 1 into shape
        (2,))
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (Failed to process the request(s) for
        model instance 'actor_0', message: ValueError: cannot reshape array of size 3 into shape
        (2,))
      - >-
        error text: expected contains ["incomplete string length indicator for *, observed "[request
        id: <id_unknown>] element byte size indicator exceeds the end of the buffer."
      - >-
        error text: expected contains "expected 2 string elements for inference*, observed "[request
        id: <id_unknown>] expected 2 string elements for inference input 'TEXT', got 0"
      - >-
        error text: expected contains "incomplete string length indicator for i*, observed "[request
        id: <id_unknown>] element byte size indicator exceeds the end of the buffer."
      - >-
        error text: expected contains "expected 2 string elements for inference*, observed "[request
        id: <id_unknown>] expected 2 string elements for inference input 'TEXT', got 1"
      - >-
        error text: expected contains "unexpected number of string elements 3 f*, observed "[request
        id: <id_unknown>] expected 2 string elements for inference input 'TEXT', got 3"
  - case: req/validation/malformed-bytes
    where: {data: cut-element}
    until: bytes-length-check
    kind: failed
    looks_like:
      - >-
        error code: expected INVALID_ARG, observed INTERNAL (Failed to process the request(s) for
        model instance 'actor_0', message: error: unpack_from requires a buffer of at least 18 bytes
        for unpacking 9 bytes at offset 9 (actual buffer size is 11) At: *: deserialize_bytes_tensor
        )
      - >-
        error text: expected *, observed "Failed to process the request(s) for model instance *
  - case: req/validation/never-reaches-execute
    where: {fault: size}
    until: byte-size-check
    kind: failed
    looks_like: >-
      the reply: expected an error, observed a response with no outputs
  - case: resp/outputs/one-name-twice
    defect: one-output-name-twice
    kind: failed
    looks_like: >-
      error text: expected lacks "the server sent", observed "the server sent 4 bytes for output
      'OUT', which do not fit INT32 [1, 2]: buffer is too small for requested array"
  - case: resp/outputs/unwanted-are-removed
    where: {model: actor_decoupled}
    until: sender-prunes
    kind: failed
    looks_like: >-
      reply 1: expected a response, observed the error unexpected inference output 'A' for model
      'actor_decoupled'
  - case: resp/wire/error-ends-the-stream
    defect: stream-freed-at-error
    kind: crashed
    intermittent: true
    looks_like: &freed
      - the server ended with status -11
      - the server ended with status -6
  - case: resp/wire/error-ends-the-stream
    until: grpc-error-header
    kind: timeout
    looks_like: the end after 1 replies did not come within the case's 10 s
  - case: resp/wire/http-status
    where: {error: [internal, not-found, unavailable, unsupported]}
    until: http-statuses
    kind: failed
    looks_like:
      - >-
        http POST /v2/models/mirror/infer.status: expected 500, observed 400
      - >-
        http POST /v2/models/mirror/infer.status: expected 404, observed 400
      - >-
        http POST /v2/models/mirror/infer.status: expected 503, observed 400
      - >-
        http POST /v2/models/mirror/infer.status: expected 501, observed 400
  - case: resp/wire/nothing-after-the-status
    defect: stream-freed-at-error
    kind: crashed
    intermittent: true
    looks_like: *freed
  - case: resp/wire/nothing-after-the-status
    until: grpc-error-header
    kind: timeout
    looks_like: the end after 1 replies did not come within the case's 10 s
  - case: sched/controls/other-kind-of-id
    where: {mismatch: number-for-text}
    defect: dead-stub-unanswered
    since: no-stub-restart
    until: {backend: "2.48"}
    kind: timeout
    looks_like: the reply did not come within the case's * s
    reason: Here the stub dies of the padded id.
  - case: sched/controls/sequence-id
    where: {type: STRING}
    defect: dead-stub-unanswered
    since: no-stub-restart
    until: {backend: "2.48"}
    kind: timeout
    looks_like: the reply did not come within the case's 30 s
    reason: Here the stub dies of the padded id.
  - case: sched/controls/sequence-id
    where: {type: STRING}
    until: text-corrid-control
    kind: failed
    looks_like:
      - >-
        *correlation ID in request is not an unsigned int*
      - >-
        the reply: expected a response, observed the error [INVALID_ARG] unexpected number of string
        elements 2 for inference input 'ID', expecting 1
      - >-
        the reply: expected a response, observed the error [INTERNAL] Failed to process the
        request(s) for model instance 'm_0', message: error: unpack_from requires a buffer of at
        least * bytes for unpacking * bytes at offset 12 (actual buffer size is 132) At: *:
        deserialize_bytes_tensor
      - >-
        the reply: expected a response, observed the error [INTERNAL] Failed to process the
        request(s) for model instance 'm_0', message: error: unpack_from requires a buffer of at
        least * bytes for unpacking * bytes at offset 20 (actual buffer size is 132) At: *:
        deserialize_bytes_tensor
  - case: sched/iterative/decoupled
    defect: iterative-sequence-broken
    kind: timeout
    looks_like: reply 3 did not come within the case's 30 s
  - case: sched/iterative/not-configured
    defect: iterative-sequence-broken
    kind: failed
    looks_like: >-
      log lines with {"contains": ["Failed to release request: ", "the model is not configured to
      handle such a flag"]}: expected 1 or more, observed 0
  - case: sched/iterative/pass-outlasts-idle-limit
    defect: iterative-sequence-broken
    kind: failed
    looks_like: >-
      log lines with {"contains": ["Failed to release request: ", "must specify the START flag"]}:
      expected 1 or more, observed 0
  - case: sched/iterative/passes
    defect: iterative-sequence-broken
    kind: timeout
    looks_like: the reply did not come within the case's 30 s
  - case: sched/iterative/statistics
    defect: iterative-sequence-broken
    kind: timeout
    looks_like: the reply did not come within the case's 30 s
  - case: sched/queue/preserve-ordering
    where: {ordering: kept}
    defect: ordering-ignored
    kind: failed
    looks_like: >-
      after 0 replies: expected silence, observed a response with OUT = INT32 [1, 1]: [[2]]
  - case: sched/sequences/one-instance-in-order
    where: {id: text}
    until: text-correlation-id
    kind: failed
    looks_like: >-
      *correlation ID in request is not an unsigned int*
  - case: sched/warm-up/error
    defect: warm-up-failure-crashes
    kind: crashed
    intermittent: true
    looks_like: *freed
  - case: sched/warm-up/wrong-sample
    where: {sample: too-many-rows}
    defect: warm-up-failure-crashes
    kind: crashed
    intermittent: true
    looks_like: *freed
  - case: send/arguments/copies-before-returning
    where: {style: async}
    until: async-decoupled
    kind: timeout
    looks_like: no script noted 'overwritten' within the case's 10 s
  - case: send/arguments/nothing-to-send
    where: {model: actor_decoupled}
    until: one-execute-path
    kind: failed
    looks_like:
      - >-
        *is using the decoupled mode and the execute function must return None*
      - >-
        noted refusal[1].message: expected "Inference Response object must be provided when t*,
        observed "Unable to send response. Response sender has been closed."
  - case: send/arguments/nothing-to-send
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
  - case: send/arguments/one-sender
    where: {model: actor_decoupled, style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: send/arguments/one-sender
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
  - case: send/arguments/own-request
    where: {model: actor_decoupled}
    until: one-execute-path
    kind: crashed
    looks_like:
      - the server ended with status -11
    reason: The sender of a request that the model built has no response factory.
  - case: send/arguments/own-request
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like: >-
      *'get_response_sender' function must be called only when the model is using the decoupled
      transaction policy*
  - case: send/arguments/prunes-in-place
    where: {device: gpu}
    defect: pruned-device-tensor-kills-stub
    kind: [failed, timeout]
    looks_like:
      - >-
        *: expected *, observed the error *Stub process '*' is not healthy.*
      - >-
        * did not come within the case's * s
      - no script noted *
  - case: send/arguments/prunes-in-place
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
  - case: send/arguments/prunes-in-place
    where: {model: actor_decoupled}
    until: sender-prunes
    kind: failed
    looks_like:
      - >-
        *is using the decoupled mode and the execute function must return None*
      - >-
        reply 1: expected a response, observed the error unexpected inference output 'UNDECLARED'
        for model 'actor_decoupled'
  - case: send/arguments/unsupported-flags
    where: {model: actor_decoupled}
    until: one-execute-path
    kind: failed
    looks_like:
      - >-
        *is using the decoupled mode and the execute function must return None*
      - >-
        noted refusal[2].message: expected "Unable to send response. Unsupported flag provided.",
        observed "Unable to send response. Response sender has been closed."
  - case: send/arguments/unsupported-flags
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
  - case: send/decoupled/as-they-are-sent
    where: {device: gpu, route: bls}
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: *hangs
  - case: send/decoupled/as-they-are-sent
    where: {style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: send/decoupled/closed
    where: {style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: send/decoupled/dropped-sender
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
  - case: send/decoupled/error-in-stream
    where: {route: bls}
    until: bls-stream-error
    kind: failed
    intermittent: true
    looks_like: >-
      reply 2: expected an error, observed a response with OUT = INT32 [1]: [2]
    reason: Now and then the error does arrive.
  - case: send/decoupled/error-in-stream
    where: {style: async, route: direct}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: send/decoupled/final-flag
    where: {device: gpu, route: bls}
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: *hangs
  - case: send/decoupled/final-flag
    where: {style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: send/decoupled/interleaved
    where: {style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: send/decoupled/other-threads-run
    until: {backend: "2.39"}
    kind: [failed, crashed]
    looks_like:
      - >-
        noted *: expected true, observed false
      - the server ended with status -11
    reason: send keeps the interpreter lock. Cancelling the stream as it ends can then segfault.
  - case: send/defects/error-then-flag
    defect: error-before-flag-lost
    kind: failed
    looks_like: >-
      the reply: expected an error, observed a response with no outputs
  - case: send/defects/separate-flag-after-a-cancellation
    defect: flag-after-cancel-crashes
    kind: crashed
    intermittent: true
    looks_like: *freed
  - case: send/defects/threads-share-a-request
    defect: threads-garble-a-stream
    kind: [failed, crashed]
    intermittent: true
    looks_like:
      - >-
        reply *: expected a response, observed the error*
      - >-
        OUT of reply *: expected INT32 [1]: [1], observed *
      - >-
        outputs of reply *: expected one named OUT, observed []
      - the server ended with status -11
      - the server ended with status -6*
  - case: send/failures/already-final-non-decoupled
    defect: raise-after-final-flag-crashes
    kind: crashed
    intermittent: true
    looks_like:
      - the server ended with status -11
      - the server ended with status -6
      - "AddressSanitizer: double-free in ResponseFactoryDeleter::operator"
  - case: send/failures/decoupled-returns-a-value-code
    defect: error-stream-kept
    kind: failed
    intermittent: true
    looks_like: >-
      shared memory after the case: expected at most *, observed * (3?? more)
  - case: send/failures/ends-a-stream-that-stops-on-errors
    defect: stream-freed-at-error
    kind: crashed
    intermittent: true
    looks_like: *freed
  - case: send/failures/senders-are-closed
    where: {model: actor_decoupled}
    until: one-execute-path
    kind: [failed, crashed]
    looks_like:
      - the server ended with status -11
      - >-
        error text: expected contains "Failed to process the request(s)", observed "ValueError: out
        of ideas\n\nAt:\n *: _do_raise\n"
      - >-
        *is using the decoupled mode and the execute function must return None*
    reason: A failed execute leaves its senders open, and a later send can segfault the server.
  - case: send/failures/senders-are-closed
    where: {model: actor}
    until: plain-sender
    kind: failed
    looks_like: >-
      *'get_response_sender' function must be called only when the model is using the decoupled
      transaction policy*
  - case: send/failures/shutdown-after-a-partly-finished-batch
    defect: partly-finished-batch-kept
    kind: failed
    looks_like: &never-unloaded
      - >-
        stop server.status: expected 0, observed 1
      - >-
        stop server.regions: expected [], observed ["*"]
      - >-
        stop server.processes: expected 0, observed 1
  - case: send/failures/unload-after-send-and-raise
    defect: failed-execute-keeps-model
    kind: timeout
    intermittent: true
    looks_like: >-
      'raiser' did not unload within * s
  - case: send/failures/whole-batch
    where: {model: async}
    until: one-execute-path
    kind: failed
    looks_like: >-
      shared memory after the case: *
  - case: send/non-decoupled/mixed-batch
    where: {device: gpu}
    defect: none-beside-device-output-crashes
    kind: crashed
    intermittent: true
    looks_like: the server ended with status -11
  - case: send/non-decoupled/second-response
    where: {device: gpu, batching: batch}
    defect: none-beside-device-output-crashes
    kind: crashed
    intermittent: true
    looks_like: the server ended with status -11
  - case: send/non-decoupled/separate-flag-through-bls
    defect: bare-flag-crashes-bls
    kind: [timeout, crashed]
    intermittent: true
    looks_like:
      - the server ended with status -11
      - the server ended with status -6
      - the reply did not come within the case's * s
      - "AddressSanitizer: heap-use-after-free in InferPayload::GetPtr"
  - case: shm/corruption/stray-write
    until: region-bounds-check
    kind: crashed
    looks_like:
      - the server ended with status -6*
      - the server ended with status -11
  - case: shm/growth/capped-auto-complete-error
    defect: failed-auto-complete-hangs
    kind: timeout
    looks_like: RepositoryModelLoad got no answer within * s
  - case: shm/growth/capped-log-record
    defect: long-log-kills-stub
    kind: [failed, crashed]
    looks_like:
      - >-
        the reply: expected a response, observed the error *Stub process 'actor_0' is not healthy.
      - the server ended with status -6*
  - case: shm/growth/capped-send
    where: {style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: shm/growth/large-tensors
    where: {model: actor_decoupled, style: async}
    until: async-decoupled
    kind: failed
    looks_like: >-
      *is using the decoupled mode and the execute function must return None*
  - case: shm/growth/large-tensors
    where: {model: actor, style: thread}
    until: plain-sender
    kind: failed
    looks_like:
      - >-
        *Expected an 'InferenceResponse' object in the execute function return list, found type
        '<class 'NoneType'>'*
      - >-
        *'get_response_sender' function must be called only when the model is using the decoupled
        transaction policy*
  - case: shm/growth/shutdown-after-capped-output
    defect: failed-execute-keeps-model
    kind: failed
    intermittent: true
    looks_like: *never-unloaded
  - case: shm/regions/none-after-death-in-flight
    defect: dead-stub-unanswered
    since: no-stub-restart
    kind: timeout
    looks_like: the reply did not come within the case's 20 s
  - case: shm/regions/none-after-death-in-flight
    defect: lost-request-keeps-model
    kind: failed
    looks_like: *never-unloaded
  - case: shm/regions/none-after-death-in-flight
    until: no-stub-restart
    kind: failed
    looks_like: >-
      error text: expected *, observed "Failed to process the request(s) for model instance *
  - case: shm/regions/none-after-failed-load
    where: {failure: in-auto-complete}
    defect: failed-auto-complete-hangs
    kind: timeout
    intermittent: true
    looks_like: RepositoryModelLoad got no answer within * s
  - case: shm/regions/none-after-refused-name
    defect: refused-name-leaks-region
    kind: failed
    looks_like: >-
      regions all: expected [], observed [{"name": "*", "size": *}]
  - case: shm/regions/none-after-shutdown
    defect: dead-stub-aborts-unload
    kind: failed
    looks_like:
      - >-
        stop server.status: expected 0, observed -6
      - >-
        stop server.regions: expected [], observed ["*"]
      - >-
        stop server.processes: expected 0, observed 1
  - case: shm/regions/none-after-unload
    defect: dead-stub-aborts-unload
    kind: crashed
    looks_like: the server ended with status -6
  - case: shm/release/after-a-request
    where: {device: gpu, request: bls-stream}
    defect: cuda-pool-handover-hangs
    kind: timeout
    intermittent: true
    looks_like: *hangs
  - case: shm/release/after-a-request
    where: {device: gpu, request: error-response}
    defect: error-with-device-tensors
    kind: [timeout, crashed]
    looks_like:
      - the server ended with status -6*
      - >-
        * did not come within the case's * s
  - case: tens/absent-device/bls-input
    defect: absent-gpu-unchecked
    kind: [failed, crashed]
    looks_like:
      - >-
        error text: expected *, observed "*Stub process 'caller_0' is not healthy."
      - the server ended with status -6*
  - case: tens/absent-device/output
    where: {model: actor_decoupled}
    defect: dead-stub-unanswered
    kind: [failed, timeout]
    looks_like:
      - reply 1 did not come within the case's 8 s
      - >-
        reply 1: expected an error, observed a response with OUT = INT32 *
  - case: tens/absent-device/output
    defect: absent-gpu-unchecked
    kind: failed
    looks_like:
      - >-
        reply 1: expected an error, observed a response with OUT = INT32 *
      - >-
        error text: expected *, observed "*Stub process '*' is not healthy."
  - case: tens/dlpack-export/bf16
    until: bf16
    kind: timeout
    looks_like: the reply did not come within the case's 30 s
  - case: tens/dlpack-import/from-numpy
    defect: numpy-capsule-kills-stub
    since: {backend: "2.51"}
    numpy_below: "2.1"
    kind: failed
    looks_like: >-
      the reply: expected a response, observed the error [INTERNAL] Stub process 'victim_0' is not
      healthy.
  - case: tens/dlpack-import/from-numpy
    defect: numpy-capsule-kills-stub
    until: {backend: "2.50"}
    kind: [failed, timeout]
    looks_like:
      - >-
        the reply: expected a response, observed the error [INTERNAL] Failed to process the
        request(s) for model instance 'victim_0', message: Stub process 'victim_0' is not healthy.
      - the reply did not come within the case's 20 s
  - case: tens/dlpack-import/repeated-rows
    defect: dlpack-outer-stride-ignored
    kind: failed
    looks_like: >-
      the reply: expected an error, observed a response with OUT = INT32 [3, 2]: [[1, 2], [3, 4],
      [5, 6]]
  # What the sanitizers report of an instrumented build, in whichever case meets it first.
  - case: canc/running/is-cancelled
    defect: cancel-check-lock-order
    kind: failed
    any_case: true
    looks_like: >-
      ThreadSanitizer: lock-order-inversion in Pb*Cancel::Report* and Stub::EnqueueUtilsMessage
  - case: canc/running/after-the-final-flag
    defect: cancel-check-woken-late
    kind: failed
    intermittent: true
    any_case: true
    looks_like: >-
      ThreadSanitizer: data race in Pb*Cancel::Report* and Pb*Cancel::~Pb*Cancel
  - case: async/execute/async-def
    defect: monitor-flags-race
    kind: failed
    intermittent: true
    any_case: true
    looks_like:
      - >-
        ThreadSanitizer: data race in Stub::ParentToStubMQMonitor and
        Stub::TerminateParentToStubQueueMonitor
      - >-
        ThreadSanitizer: data race in ModelInstanceState::StubToParentMQMonitor and
        ModelInstanceState::TerminateMonitor
  - case: send/failures/whole-batch
    defect: failed-execute-leaks-error
    kind: failed
    any_case: true
    looks_like:
      - >-
        LeakSanitizer: direct leak of the server's object in ModelInstanceState::ProcessRequests
      - >-
        LeakSanitizer: direct leak of the server's object in
        ModelInstanceState::CheckIncomingRequests
      - >-
        LeakSanitizer: direct leak of the server's object in ValidateStringBuffer
  - case: conf/auto-complete/failure
    defect: failed-load-leaks-state
    kind: failed
    any_case: true
    looks_like:
      - >-
        LeakSanitizer: direct leak in ModelState::Create
      - >-
        LeakSanitizer: indirect leak under TRITONBACKEND_ModelInitialize
  - case: ctrl/errors/load
    defect: failed-load-model-leaks
    kind: failed
    any_case: true
    looks_like: >-
      LeakSanitizer: direct leak of the server's object in ModelLoader::LoadModel
  - case: canc/waiting/rescheduled
    defect: sequencer-deleted-as-base
    kind: crashed
    any_case: true
    looks_like: >-
      AddressSanitizer: new-delete-type-mismatch in the server
  - case: bls/iterator/dropped
    defect: closed-requests-race
    kind: failed
    intermittent: true
    any_case: true
    looks_like: >-
      ThreadSanitizer: data race in ModelInstanceState::ProcessRequests and
      ModelInstanceState::ResponseSendDecoupled
  - case: bls/iterator/dropped-is-freed
    defect: iterator-lock-order
    kind: failed
    any_case: true
    looks_like: >-
      ThreadSanitizer: lock-order-inversion in Stub::EnqueueUtilsMessage and Stub::SendCleanupId
  - case: met/refusals/boundaries
    defect: kept-metrics-leak
    kind: failed
    any_case: true
    looks_like:
      - >-
        LeakSanitizer: direct leak of the server's object in
        MetricFamily::InitializeTritonMetricFamily
      - >-
        LeakSanitizer: direct leak of the server's object in Metric::InitializeTritonMetric
      - >-
        LeakSanitizer: direct leak of the server's object in Metric::ParseLabels
  - case: met/refusals/histogram
    defect: metric-without-labels-leaks
    kind: failed
    any_case: true
    looks_like: >-
      LeakSanitizer: direct leak of the server's object in common::TritonJsonImpl::Value::Members
  - case: tens/arrays/as-numpy-is-a-private-copy
    defect: dlpack-freed-by-wrong-call
    kind: crashed
    any_case: true
    looks_like: >-
      AddressSanitizer: alloc-dealloc-mismatch in PbTensor::ToDLPack
  - case: tens/dlpack-import/from-numpy
    defect: dead-stub-leaks-error
    kind: failed
    any_case: true
    looks_like: >-
      LeakSanitizer: direct leak of the server's object in StubLauncher::ReceiveMessageFromStub
