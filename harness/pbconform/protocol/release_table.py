"""Triton's releases: what each one added, broke and mended.

This is the only place that ties a behaviour to a release. Cases (`since`), baselines (`defect`),
findings, the fuzzer and the runner name a behaviour, and `releases.py` looks it up here.

A defect lasts from the row that breaks it to the row that mends it. One that no row mends is in
the newest Triton. Those in the first row may be older than that release.
"""

from functools import partial
from typing import Literal, NamedTuple

Part = Literal["server", "backend"]
"""A backend build can run in another release's server, so each behaviour belongs to one of them."""


class Change(NamedTuple):
    part: Part
    what: str
    otherwise: str = ""
    """For a feature that findings report: what a release without it does."""
    breaks: str = ""
    """For a defect that findings report: what a model must use to meet it."""


class Release(NamedTuple):
    tag: str
    version: str
    python: str
    """That of the stock container, as the NumPy is."""
    numpy: int = 1
    run_on: tuple[str, ...] = ()
    """The devices on which the whole matrix has run. The rest is inferred from the source."""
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
    Release("23.10", "2.39", "3.10", run_on=_CPU, breaks={
        "latest-message-kept": _backend("A decoupled instance keeps its latest message."),
        "refusal-read-after-free": _backend("x"),
        "cancelled-call-keeps-model": _server("x"),
        "failed-execute-keeps-model": _server("x"),
        "stream-freed-at-error": _server("x"),
    }),
    Release("23.11", "2.40", "3.10", adds={
        "request-parameters": _backend("the parameters argument of InferenceRequest", _TYPE_ERROR),
        "release-flags": _backend("set_release_flags()", _NO_ATTRIBUTE),
        "transaction-policy": _backend("set_model_transaction_policy()", _NO_ATTRIBUTE),
        "optional-input": _backend("the optional key of add_input()", _FAILS_THE_LOAD),
        "iterative-sequence": _server("iterative_sequence in its config", _FAILS_THE_LOAD),
    }),
    Release("23.12", "2.41", "3.10", run_on=_CPU, adds={
        "request-timeout": _backend("the client's value of timeout()", "always gives 0"),
    }),
    Release("24.01", "2.42", "3.10", adds={
        "runtime-field": _server("runtime in its config", _FAILS_THE_LOAD),
        "http-statuses": _server("HTTP statuses that follow error codes"),
    }),
    Release("24.02", "2.43", "3.10", adds={
        "float-parameters": _server("a request parameter that is a float", "refuses the request"),
    }),
    Release("24.03", "2.44", "3.10", adds={
        "trace-context": _backend("get_context() of a trace", _NO_ATTRIBUTE),
        "headers-in-any-case": _server("forwarded headers that match without regard to case"),
    }),
    Release("24.04", "2.45", "3.10", adds={
        "async-decoupled": _backend("async execute in a decoupled model", "never runs it"),
        "text-correlation-id": _backend("a correlation id that is a str", _TYPE_ERROR),
        "region-uuid": _backend("region names that end in a UUID"),
    }),
    Release("24.05", "2.46", "3.10", adds={
        "quoted-log": _server("log text that is quoted as JSON"),
    }),
    Release("24.06", "2.47", "3.10", adds={
        "plain-sender": _backend(
            "a sender in a model that is not decoupled", "raises TritonModelException"),
        "sender-prunes": _backend(
            "the dropping of unrequested outputs from a sent response", "sends them too"),
        "byte-size-check": _server("a check of the size of each input's data"),
    }, mends=("latest-message-kept",)),
    Release("24.07", "2.48", "3.10", adds={
        "failure-reason": _server("a reason on the counter of failed requests"),
    }),
    Release("24.08", "2.49", "3.10", adds={
        "histogram": _backend("a histogram metric", _NO_ATTRIBUTE),
        "metric-buckets": _backend("the buckets argument of Metric", _TYPE_ERROR),
        "bf16": _backend("BF16 through DLPack", "raises TritonModelException"),
        "non-linear-format": _server("the field is_non_linear_format_io"),
        "grpc-error-header": _server("the header triton_grpc_error"),
    }),
    Release("24.09", "2.50", "3.10", run_on=_CPU),
    Release("24.10", "2.51", "3.10", run_on=("cpu", "gpu"), adds={
        "ensemble-output-left-out": _server("an ensemble's response without one of its outputs"),
    }),
    Release("24.11", "2.52", "3.12", adds={
        "numpy-2": _backend("NumPy 2"),
        "non-ascii-name": _backend("a name outside ASCII", _FAILS_THE_LOAD),
        "locale-encoding": _backend("stubs that follow the locale"),
        "load-time-metric": _server("the metric nv_model_load_duration_secs"),
        "model-metrics": _server("model_metrics in its config", _FAILS_THE_LOAD),
    }),
    Release("24.12", "2.53", "3.12"),
    Release("25.01", "2.54", "3.12", adds={
        "sequence-id-kind-check": _server("a check that a sequence id suits the CORRID control"),
        "text-corrid-control": _server("a CORRID control of TYPE_STRING", "fails each request"),
    }),
    Release("25.02", "2.55", "3.12", run_on=_CPU, adds={
        "response-parameters": _backend(
            "the parameters argument of InferenceResponse", _TYPE_ERROR),
        "read-response-parameters": _backend("InferenceResponse.parameters()", _NO_ATTRIBUTE),
    }),
    Release("25.03", "2.56", "3.12"),
    Release("25.04", "2.57", "3.12", adds={
        "bls-cancel": _backend("cancel() of a BLS iterator", _NO_ATTRIBUTE),
        "bls-error-code": _backend("the code of a BLS callee's error", "always gives INTERNAL"),
        "bls-stream-error": _backend(
            "an error among the responses of a BLS stream", "loses it, or hangs the caller"),
    }),
    Release("25.05", "2.58", "3.12", adds={
        "element-count-check": _backend("a check that an element count does not overflow"),
        "shape-overflow-check": _server("a check that a shape's size does not overflow"),
        "json-depth-limit": _server("a limit on the nesting of JSON data"),
        "empty-shm-range": _server("a range of no bytes at the end of a client's region"),
        "grpc-closes-first": _server("a shutdown that waits for gRPC calls before models stop"),
    }),
    Release("25.06", "2.59", "3.12", adds={
        "http-input-limit": _server("the flag --http-max-input-size"),
    }),
    Release("25.07", "2.59.1", "3.12", adds={
        "region-bounds-check": _backend("bounds checks in an instance's region"),
        "region-name-hidden": _backend("errors that do not show a region's name"),
        "reserved-shm-key": _server("a refusal to register the backend's own regions"),
    }),
    Release("25.08", "2.60", "3.12", run_on=_CPU, adds={
        "launch-without-shell": _backend("stubs that start without a shell, under checked names"),
        "space-in-name": _backend("a name with a space", "hangs as it loads the model"),
        "model-file-check": _backend("a failed load for a missing model file"),
        "slash-shm-key": _server("a refusal of a region key that has only slashes"),
    }),
    Release("25.09", "2.61", "3.12", breaks={
        "ordering-ignored": _server(
            "Responses leave as they are finished, whatever preserve_ordering says.",
            breaks="preserve_ordering"),
        "iterative-sequence-broken": _server(
            "A rescheduled request loses its release callbacks.", breaks="iterative_sequence"),
    }),
    Release("25.10", "2.62", "3.12", adds={
        "bytes-bounds-check": _backend("bounds checks as BYTES are decoded"),
    }, mends=("iterative-sequence-broken",)),
    Release("25.11", "2.63", "3.12", adds={
        "max-inflight-requests": _server("max_inflight_requests in its config", _FAILS_THE_LOAD),
    }),
    Release("25.12", "2.64", "3.12", adds={
        "instance-readiness": _server("a model's readiness that asks its instances"),
        "dead-stub-not-ready": _backend("an instance that is not ready once its stub has died"),
    }),
    Release("26.01", "2.65", "3.12", run_on=_CPU),
    Release("26.02", "2.66", "3.12", adds={
        "label-escape-check": _server("label files that must lie in the model's folder"),
        "ensemble-last-error": _server("an ensemble that awaits its steps and gives the last error"),
        "classification-limit": _server("a limit on the elements that are classified"),
    }),
    Release("26.03", "2.67", "3.12", adds={
        "is-ready": _backend("is_ready()", "never calls it"),
        "name-traversal-check": _server("a refusal of model names that leave the repository"),
    }),
    Release("26.04", "2.68", "3.12", adds={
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
            "the stub.", breaks="async_exec(decoupled=True)"),
    }),
    Release("26.05", "2.69", "3.12", adds={
        "output-twice-check": _server("a refusal of an output that is requested twice"),
        "reserved-header-check": _server("a refusal of forwarded headers with reserved names"),
        "index-filter-check": _server("status 400 for an index filter that is no boolean"),
    }),
    Release("26.06", "2.70", "3.12", run_on=_CPU, adds={
        "archive-escape-check": _backend("environment archives that stay inside their folder"),
        "batching-library-check": _server("a batching library that must lie in the model's folder"),
    }),
    Release("26.07", "2.71", "3.12", mends=("awaited-stream-use-after-free",)),
    Release("26.08", "2.72", "3.12", mends=("ordering-ignored",)),
)
# fmt: on
