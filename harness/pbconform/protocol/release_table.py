"""Triton's releases: what each one added, broke and mended.

This is the only place that ties a behaviour to a release. Cases (`since`), baselines (`defect`),
findings, the fuzzer and the Triton target name a behaviour, and `releases.py` looks it up here.

A defect lasts from the row that breaks it to the row that mends it. One that no row mends is in
the newest Triton. Those in the first row may be older than that release, and so may those
with device tensors, which have been looked for on 2.51 alone.
"""

from functools import partial
from typing import Literal, NamedTuple

Component = Literal["server", "backend"]
"""A backend build can run in another release's server, so each behaviour belongs to one of them."""


class Change(NamedTuple):
    part: Component
    what: str
    otherwise: str = ""
    """For a feature that findings report: what a release without it does."""
    breaks: str = ""
    """For a defect that findings report: what a model must use to meet it."""


class ReleaseRow(NamedTuple):
    tag: str
    version: str
    python: str
    """The Python of the stock container. `numpy` is the major version of its NumPy."""
    numpy: int = 1
    run_on: tuple[str, ...] = ()
    """The devices on which the whole matrix has run. Any other row is inferred from the source."""
    adds: dict[str, Change] = {}
    breaks: dict[str, Change] = {}
    mends: tuple[str, ...] = ()


_server = partial(Change, "server")
_backend = partial(Change, "backend")
_TYPE_ERROR = "raises TypeError"
_NO_ATTRIBUTE = "raises AttributeError"
_FAILS_THE_LOAD = "fails the load"
_CPU = ("cpu",)

# fmt: off
RELEASES = (
    ReleaseRow("23.10", "2.39", "3.10", run_on=_CPU, breaks={
        "absent-gpu-unchecked": _backend(
            "from_dlpack takes a capsule from a GPU that the backend cannot use. A build for the "
            "CPU then sends the client stale memory as that output, and aborts on it as a BLS "
            "input. In a build for GPUs that has none, the stub dies."),
        "auto-complete-call-hangs": _backend(
            "Nothing answers a metric or model-control call from auto_complete_config, so the "
            "load hangs."),
        "auto-complete-death-hangs": _backend(
            "The server waits for the auto-complete stub without watching it, so its death hangs "
            "the load."),
        "cancel-check-lock-order": _backend(
            "is_cancelled() and the thread that answers it take two locks in opposite orders. "
            "Only a flag keeps them from a deadlock. ThreadSanitizer reports it."),
        "cancel-check-woken-late": _backend(
            "The thread that answers is_cancelled() or cancel() signals a condition variable "
            "after it has let go of the lock, when the request may have been freed. "
            "ThreadSanitizer reports it."),
        "cancelled-call-keeps-model": _server(
            "A gRPC call that is cancelled as it is answered is now and then never released, so "
            "its model cannot unload."),
        "cancelled-sequence-goes-on": _server(
            "The id of a cancelled sequence still leads to its slot, so it can go on without a "
            "START."),
        "closed-requests-race": _backend(
            "execute resets the list of closed requests without the lock under which a send adds "
            "to it. ThreadSanitizer reports it."),
        "dead-stub-leaks-error": _backend(
            "The error that says that a stub is not healthy is copied for the requests, and "
            "never deleted. LeakSanitizer reports it."),
        "dead-stub-unanswered": _backend("A request that meets a dead stub may never be answered."),
        "dlpack-freed-by-wrong-call": _backend(
            "A tensor's DLPack record is made with new and given to free. AddressSanitizer "
            "reports it if ASAN_OPTIONS has alloc_dealloc_mismatch=1."),
        "dlpack-outer-stride-ignored": _backend(
            "from_dlpack ignores the outermost stride, so memory behind the tensor is sent."),
        "dropped-iterator-kept": _backend(
            "The stub keeps a BLS iterator, with its responses, until it has been read to its "
            "end."),
        "failed-auto-complete-hangs": _backend(
            "If auto_complete_config fails while another Python model is loaded, the load can "
            "hang."),
        "failed-execute-leaks-error": _backend(
            "The error of a failed execute is sent to each request and never deleted. "
            "LeakSanitizer reports it."),
        "failed-load-leaks-state": _backend(
            "A model whose auto-complete or config is refused leaves its ModelState behind. "
            "LeakSanitizer reports it."),
        "failed-load-model-leaks": _backend(
            "A load_model that fails never deletes the parameters that hold its config and files. "
            "LeakSanitizer reports it."),
        "failed-unpacking-blocks-archives": _backend(
            "The folder of an archive that failed to unpack stays, and its name is picked again, "
            "so no further archive can be unpacked until the server restarts."),
        "is-cancelled-after-final-flag": _backend(
            "is_cancelled() after the final flag asks a response factory that has been freed. It "
            "gives another request's answer, or segfaults."),
        "iterator-freed-without-gil": _backend(
            "The stub's clean-up thread frees a finished BLS iterator without the GIL, which can "
            "corrupt its heap."),
        "iterator-lock-order": _backend(
            "A BLS iterator is cleaned up under the lock of the iterators and then that of the "
            "stub's queue, whose thread takes them in the other order. ThreadSanitizer reports "
            "it."),
        "kept-metrics-leak": _backend(
            "The server never deletes the metrics and families that a model still holds when its "
            "stub ends, nor the arguments of a refused metric. LeakSanitizer reports it."),
        "load-files-share-a-buffer": _backend(
            "The files of load_model pass through one buffer, so all but the last are garbage."),
        "long-log-kills-stub": _backend(
            "Nothing catches the failure to place a log record in a full region, so the stub "
            "dies, and the server can abort."),
        "metric-without-labels-leaks": _backend(
            "A metric without labels has null for them, and the error from listing the members of "
            "null is dropped undeleted. LeakSanitizer reports it."),
        "monitor-flags-race": _backend(
            "The flags that end the queues' threads are plain bools, which one thread clears "
            "while another reads them. ThreadSanitizer reports it."),
        "numpy-capsule-kills-stub": _backend(
            "from_dlpack renames a capsule to used_dlpack. The destructor of NumPy before 2.1 "
            "then rejects it until the stub's stack overflows."),
        "one-output-name-twice": _server(
            "For two outputs of one name the gRPC front joins the shapes, and the data does not "
            "fit them."),
        "own-request-is-cancelled-aborts": _backend(
            "is_cancelled() on a request that the model built aborts the server."),
        "refusal-aborts-server": _backend(
            "After a refused metric or model-control call, the stub frees a message that the "
            "server still waits on. The server aborts or hangs, or the stub dies."),
        "refused-streams-share-an-id": _backend(
            "The iterators of refused BLS calls are all filed under one id, so a later one takes "
            "the error of one that has not been read, which then ends empty."),
        "reshaped-size-unchecked": _server(
            "A reshaped output is sent with its declared dims, even if its data has another size."),
        "series-freed-early": _server(
            "Each family object counts its own references to a series, so the first to go "
            "removes it for all."),
        "threads-garble-a-stream": _server(
            "When two threads send for one request, the gRPC front fills one message from both "
            "responses."),
        "warm-up-failure-crashes": _server(
            "The server can segfault as it gives up a load whose warm-up failed."),
    }),
    ReleaseRow("23.11", "2.40", "3.10", adds={
        "request-parameters": _backend("the parameters argument of InferenceRequest", _TYPE_ERROR),
        "release-flags": _backend("set_release_flags()", _NO_ATTRIBUTE),
        "transaction-policy": _backend("set_model_transaction_policy()", _NO_ATTRIBUTE),
        "optional-input": _backend("the optional key of add_input()", _FAILS_THE_LOAD),
        "iterative-sequence": _server("iterative_sequence in its config", _FAILS_THE_LOAD),
    }, breaks={
        "sequencer-deleted-as-base": _server(
            "Sequencer has no virtual destructor, so an iterative one is deleted with the wrong "
            "size as its model unloads. AddressSanitizer ends the server there."),
    }),
    ReleaseRow("23.12", "2.41", "3.10", run_on=_CPU, adds={
        "request-timeout": _backend("the client's value of timeout()", "always gives 0"),
    }),
    ReleaseRow("24.01", "2.42", "3.10", adds={
        "runtime-field": _server("runtime in its config", _FAILS_THE_LOAD),
        "http-statuses": _server("HTTP statuses that follow error codes"),
        "config-override-kept": _server(
            "a config from a load request that lasts until a file changes"),
    }),
    ReleaseRow("24.02", "2.43", "3.10", adds={
        "float-parameters": _server("a request parameter that is a float", "refuses the request"),
    }),
    ReleaseRow("24.03", "2.44", "3.10", adds={
        "trace-context": _backend("get_context() of a trace", _NO_ATTRIBUTE),
        "headers-in-any-case": _server("forwarded headers that match without regard to case"),
        "missing-inputs-listed": _server("errors that list the missing inputs"),
        "shm-offset-check": _server("a check that a range begins within its region"),
    }, breaks={
        "empty-shm-range-refused": _server(
            "A range of no bytes counts as outside its shared-memory region."),
    }),
    ReleaseRow("24.04", "2.45", "3.10", adds={
        "async-decoupled": _backend("async execute in a decoupled model", "never runs it"),
        "text-correlation-id": _backend("a correlation id that is a str", _TYPE_ERROR),
        "region-uuid": _backend("region names that end in a UUID"),
        "shm-size-check": _server("checks of a region's size, and of where a range ends"),
    }, breaks={
        "stream-stalls": _server("Now and then a gRPC stream stops before its last response."),
    }),
    ReleaseRow("24.05", "2.46", "3.10", adds={
        "quoted-log": _server("log text that is quoted as JSON"),
    }, mends=("cancelled-sequence-goes-on", "failed-auto-complete-hangs")),
    ReleaseRow("24.06", "2.47", "3.10", adds={
        "plain-sender": _backend(
            "a sender in a model that is not decoupled", "raises TritonModelException"),
        "sender-prunes": _backend(
            "the dropping of unrequested outputs from a sent response", "sends them too"),
        "byte-size-check": _server("a check of the size of each input's data"),
        "one-execute-path": _backend(
            "one path for every execute: an event loop, BLS at any time, and newer error texts"),
        "no-stub-restart": _backend("a dead stub that stays dead"),
        "latest-message-freed": _backend("a decoupled instance that frees its latest message"),
    }, breaks={
        "bare-flag-crashes-bls": _backend(
            "A separate final flag from a callee that is not decoupled reaches a BLS call that "
            "has been freed."),
        "dead-stub-aborts-unload": _backend(
            "The server aborts when it unloads an instance whose stub is dead or stopped."),
        "error-before-flag-lost": _server(
            "If the final flag follows an error separately, a unary gRPC call gets an empty "
            "success."),
        "error-stream-kept": _backend(
            "The caller's stub can keep a BLS stream that holds only an error."),
        "flag-after-cancel-crashes": _server(
            "A cancelled unary gRPC call is freed with its response, so a separate final flag "
            "segfaults the server."),
    }),
    ReleaseRow("24.07", "2.48", "3.10", adds={
        "failure-reason": _server("a reason on the counter of failed requests"),
    }),
    ReleaseRow("24.08", "2.49", "3.10", adds={
        "histogram": _backend("a histogram metric", _NO_ATTRIBUTE),
        "metric-buckets": _backend("the buckets argument of Metric", _TYPE_ERROR),
        "bf16": _backend("BF16 through DLPack", "raises TritonModelException"),
        "bytes-length-check": _backend("a check of BYTES elements before a stub decodes them"),
        "non-linear-format": _server("the field is_non_linear_format_io"),
        "grpc-error-header": _server("the header triton_grpc_error"),
    }, breaks={
        "stream-freed-at-error": _server(
            "Under triton_grpc_error the gRPC front frees a stream at its error, and can "
            "segfault on it afterwards."),
    }),
    ReleaseRow("24.09", "2.50", "3.10", run_on=_CPU, adds={
        "bytes-format-check": _server("a check of the lengths within a BYTES input"),
    }, mends=("stream-stalls",)),
    ReleaseRow("24.10", "2.51", "3.10", run_on=("cpu", "gpu"), adds={
        "ensemble-output-left-out": _server("an ensemble's response without one of its outputs"),
    }, breaks={
        "failed-execute-keeps-model": _backend(
            "is_response_factory_deleted is read from shared memory that nothing has set, so a "
            "failed execute can keep its model from unloading."),
        "lost-request-keeps-model": _backend(
            "A request that meets a dead stub is answered but never released, so its model "
            "cannot unload."),
        "partly-finished-batch-kept": _backend(
            "One finished request stops the backend from releasing the others of a failed batch."),
        "raise-after-final-flag-crashes": _backend(
            "If a model that is not decoupled fails after its final flag, the response factory "
            "is freed twice."),
        "empty-device-output-crashes": _backend(
            "An empty device output segfaults the server in its BLS response callback."),
        "device-output-past-pool-wrong": _backend(
            "In an ensemble, a device output larger than the CUDA pool is passed on with wrong "
            "values and no error."),
        "error-with-device-tensors": _backend(
            "An error response's device tensors stay queued. The next response is not filled in, "
            "or the server aborts."),
        "none-beside-device-output-crashes": _backend(
            "A batch that returns None beside a device output segfaults the server."),
        "no-cuda-pool-crashes": _backend(
            "With a CUDA pool of size 0, the first device output segfaults the server."),
        "dead-stub-keeps-device-memory": _backend(
            "Only a stub's own request frees its device memory, so a dead stub's is never freed."),
        "pruned-device-tensor-kills-stub": _backend(
            "The stub dies when a send drops the last reference to an unrequested device tensor."),
        "cuda-pool-handover-hangs": _backend(
            "Handing the CUDA pool to a stub can hang its decoupled BLS responses and its exit."),
    }, mends=("dead-stub-unanswered", "dead-stub-aborts-unload")),
    ReleaseRow("24.11", "2.52", "3.12", adds={
        "numpy-2": _backend("NumPy 2"),
        "non-ascii-name": _backend("a name outside ASCII", _FAILS_THE_LOAD),
        "locale-encoding": _backend(
            "a default encoding beyond ASCII, in a file, its name or stdout",
            "raises UnicodeError, or loses that text, unless the model names an encoding"),
        "load-time-metric": _server("the metric nv_model_load_duration_secs"),
        "model-metrics": _server("model_metrics in its config", _FAILS_THE_LOAD),
    }),
    ReleaseRow("24.12", "2.53", "3.12", mends=("pruned-device-tensor-kills-stub",)),
    ReleaseRow("25.01", "2.54", "3.12", adds={
        "sequence-id-kind-check": _server("a check that a sequence id suits the CORRID control"),
        "text-corrid-control": _server("a CORRID control of TYPE_STRING", "fails each request"),
    }),
    ReleaseRow("25.02", "2.55", "3.12", run_on=_CPU, adds={
        "response-parameters": _backend(
            "the parameters argument of InferenceResponse", _TYPE_ERROR),
        "read-response-parameters": _backend("InferenceResponse.parameters()", _NO_ATTRIBUTE),
    }, breaks={
        "bad-parameter-aborts": _backend(
            "A returned response parameter that the server cannot take aborts it."),
        "surrogate-parameter-sent": _backend(
            "A lone low surrogate in a response parameter is sent as invalid UTF-8, which no "
            "gRPC client can read."),
    }),
    ReleaseRow("25.03", "2.56", "3.12"),
    ReleaseRow("25.04", "2.57", "3.12", adds={
        "bls-cancel": _backend("cancel() of a BLS iterator", _NO_ATTRIBUTE),
        "bls-error-code": _backend("the code of a BLS callee's error", "always gives INTERNAL"),
        "bls-stream-error": _backend(
            "an error among the responses of a BLS stream", "loses it, or hangs the caller"),
    }, breaks={
        "refused-iterator-kept": _backend(
            "The iterator of a refused BLS call has no id to be cleaned up by, so the stub keeps "
            "the latest one and the memory of its cancel()."),
    }, mends=("error-stream-kept",)),
    ReleaseRow("25.05", "2.58", "3.12", adds={
        "element-count-check": _backend("a check that an element count does not overflow"),
        "shape-overflow-check": _server("a check that a shape's size does not overflow"),
        "json-depth-limit": _server("a limit on the nesting of JSON data"),
        "grpc-closes-first": _server("a shutdown that waits for gRPC calls before models stop"),
    }, mends=("empty-shm-range-refused",)),
    ReleaseRow("25.06", "2.59", "3.12", adds={
        "http-input-limit": _server("the flag --http-max-input-size"),
    }, mends=("cancelled-call-keeps-model", "flag-after-cancel-crashes")),
    ReleaseRow("25.07", "2.59.1", "3.12", adds={
        "region-bounds-check": _backend("bounds checks in an instance's region"),
        "region-name-hidden": _backend("errors that do not show a region's name"),
        "reserved-shm-key": _server("a refusal to register the backend's own regions"),
    }),
    ReleaseRow("25.08", "2.60", "3.12", run_on=_CPU, adds={
        "launch-without-shell": _backend("stubs that start without a shell, under checked names"),
        "space-in-name": _backend("a name with a space", "hangs as it loads the model"),
        "model-file-check": _backend("a failed load for a missing model file"),
        "slash-shm-key": _server("a refusal of a region key that has only slashes"),
    }, breaks={
        "refused-name-leaks-region": _backend(
            "A name that is refused at auto-complete leaves its shared-memory region behind."),
    }),
    ReleaseRow("25.09", "2.61", "3.12", breaks={
        "ordering-ignored": _server(
            "Responses leave as they are finished, whatever preserve_ordering says.",
            breaks="preserve_ordering"),
        "iterative-sequence-broken": _server(
            "A rescheduled request loses its release callbacks.", breaks="iterative_sequence"),
    }),
    ReleaseRow("25.10", "2.62", "3.12", adds={
        "bytes-bounds-check": _backend("bounds checks as BYTES are decoded"),
    }, mends=("iterative-sequence-broken",)),
    ReleaseRow("25.11", "2.63", "3.12", adds={
        "max-inflight-requests": _server("max_inflight_requests in its config", _FAILS_THE_LOAD),
    }, breaks={
        "refusal-read-after-free": _backend(
            "The stub reads the text of a refused metric or model-control call after it has let "
            "the server free it. The model gets stray bytes, usually as UnicodeDecodeError."),
    }, mends=("refusal-aborts-server",)),
    ReleaseRow("25.12", "2.64", "3.12", adds={
        "instance-readiness": _server("a model's readiness that asks its instances"),
        "dead-stub-not-ready": _backend("an instance that is not ready once its stub has died"),
    }),
    ReleaseRow("26.01", "2.65", "3.12", run_on=_CPU),
    ReleaseRow("26.02", "2.66", "3.12", adds={
        "label-escape-check": _server("label files that must lie in the model's folder"),
        "ensemble-last-error": _server(
            "an ensemble that awaits its steps and gives the last error"),
        "classification-limit": _server("a limit on the elements that are classified"),
    }),
    ReleaseRow("26.03", "2.67", "3.12", adds={
        "is-ready": _backend("is_ready()", "never calls it"),
        "name-traversal-check": _server("a refusal of model names that leave the repository"),
    }, breaks={
        "readiness-wait-outlives-stub": _backend(
            "After a stub has died in is_ready, an unload does not wait for the thread that still "
            "expects the answer in the stub's region, and the server segfaults."),
    }),
    ReleaseRow("26.04", "2.68", "3.12", adds={
        "client-shm-flag": _server("the flag --allow-client-shm"),
        "server-follows-models": _server("a server's readiness that follows its models' checks"),
        "shared-inflight-limit": _server("a max_inflight_requests that all requests share"),
        "trimmed-names": _server("model names that are trimmed before they are checked"),
        "too-little-data-text": _server("newer words for JSON data that is too short"),
        "shapeless-empty-list": _server("an empty list in generate that has no shape"),
        "nothing-after-stream-error": _server("silence after an error has ended a stream"),
    }, breaks={
        "awaited-stream-use-after-free": _backend(
            "An awaited BLS stream reads a variable whose function has returned, which can kill "
            "the stub.",
            breaks="async_exec(decoupled=True)"),
        "killed-server-leaves-regions": _backend(
            "The stub of a killed server no longer removes its region, since another thread "
            "still holds the stub."),
    }, mends=("stream-freed-at-error",)),
    ReleaseRow("26.05", "2.69", "3.12", adds={
        "output-twice-check": _server("a refusal of an output that is requested twice"),
        "reserved-header-check": _server("a refusal of forwarded headers with reserved names"),
        "index-filter-check": _server("status 400 for an index filter that is no boolean"),
    }),
    ReleaseRow("26.06", "2.70", "3.12", run_on=_CPU, adds={
        "archive-escape-check": _backend("environment archives that stay inside their folder"),
        "tensor-size-check": _server("a refusal of any tensor whose size is negative or too large"),
        "batching-library-check": _server("a batching library that must lie in the model's folder"),
    }),
    ReleaseRow("26.07", "2.71", "3.12", mends=(
        "awaited-stream-use-after-free", "cuda-pool-handover-hangs")),
    ReleaseRow("26.08", "2.72", "3.12", mends=("ordering-ignored",)),
)
# fmt: on
