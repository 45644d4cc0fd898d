"""Reports what a model uses that the release it is meant for lacks. The call itself still works.

Methods are wrapped only for such a release, so they cost nothing otherwise.
"""

from collections.abc import Callable
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any

import numpy as np

from pbconform.protocol import messages as m
from pbconform.protocol.releases import FEATURES
from pbconform.protocol.versions import parse_version
from pbconform.stub.bls import ResponseIterator
from pbconform.stub.context import context
from pbconform.stub.metrics import MetricFamily
from pbconform.stub.model_config import ModelConfig
from pbconform.stub.request import InferenceRequest, InferenceTrace
from pbconform.stub.response import InferenceResponse, TritonError
from pbconform.stub.tracebacks import call_site, definition_of


def _always(*_: Any, **__: Any) -> bool:
    return True


def _given(name: str, position: int) -> Callable[..., bool]:
    """Even as None, since the older signature has no such argument."""
    return lambda _, *arguments, **keywords: name in keywords or len(arguments) > position


def _is_amid_responses(stream: ResponseIterator) -> bool:
    latest = stream._responses[stream._index - 1]
    return latest.has_error() and not (stream._finished and len(stream._responses) == 1)


# Each feature's method, and a test of the arguments, which runs once the call has succeeded.
_USES: dict[str, tuple[type, str, Callable[..., bool]]] = {
    "bls-cancel": (ResponseIterator, "cancel", _always),
    "bls-error-code": (
        TritonError,
        "code",
        lambda error: error._from_callee and error._failure.code != "INTERNAL",
    ),
    "bls-stream-error": (ResponseIterator, "__next__", _is_amid_responses),
    "response-parameters": (InferenceResponse, "__init__", _given("parameters", 2)),
    "read-response-parameters": (InferenceResponse, "parameters", _always),
    "plain-sender": (
        InferenceRequest,
        "get_response_sender",
        lambda request: request._sender._state == "unanswered",
    ),
    "text-correlation-id": (
        InferenceRequest,
        "__init__",
        lambda request, *_, **__: isinstance(request.correlation_id(), str),
    ),
    "trace-context": (InferenceTrace, "get_context", _always),
    "histogram": (MetricFamily, "__init__", lambda family, *_, **__: family._kind == "histogram"),
    "metric-buckets": (MetricFamily, "Metric", _given("buckets", 1)),
    "request-parameters": (InferenceRequest, "__init__", _given("parameters", 10)),
    "transaction-policy": (ModelConfig, "set_model_transaction_policy", _always),
    "optional-input": (ModelConfig, "add_input", lambda _, input: "optional" in input),
    "release-flags": (InferenceRequest, "set_release_flags", _always),
}


class ReleaseChecks:
    def __init__(self, release: str) -> None:
        self._release = release
        version = parse_version(release)
        self._missing = {name for name, each in FEATURES.items() if not each.is_in(version)}
        for name in self._missing & _USES.keys():
            self._wrap(name, *_USES[name])
        if "numpy-2" in self._missing and not np.__version__.startswith("1."):
            text = (
                f"The target is Triton {release} and the environment of '{context.model_name}' has "
                f"NumPy {np.__version__}, so real outputs will be empty, with no error. "
                "Pin numpy<2, or upgrade to Triton 2.52 or later."
            )
            context.link.post(m.Notice("numpy-unsupported", text, ""))

    def check_initialized(self, model: Any, decoupled: bool) -> None:
        if decoupled and iscoroutinefunction(execute := getattr(model, "execute", None)):
            self._report("async-decoupled", definition_of(execute))
        if hasattr(model, "is_ready"):
            self._report("is-ready", definition_of(model.is_ready))
        if " " in context.model_name:
            self._report("space-in-name", "")
        if not context.model_name.isascii():
            self._report("non-ascii-name", "")

    def _wrap(self, name: str, owner: type, method: str, applies: Callable[..., bool]) -> None:
        original = getattr(owner, method)

        @wraps(original)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            result = original(*arguments, **keywords)
            if applies(*arguments, **keywords):
                self._report(name, call_site())
            return result

        setattr(owner, method, checked)

    def _report(self, name: str, where: str) -> None:
        if name in self._missing:
            feature = FEATURES[name]
            text = (
                f"'{context.model_name}' uses {feature.what}, which Triton {self._release} lacks: "
                f"it {feature.otherwise}. Triton {feature.since} has it."
            )
            context.link.post(m.Notice("api-missing", text, where))
