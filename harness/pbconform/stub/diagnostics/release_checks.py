"""Reports what a model uses that its release of Triton lacks or has broken.

The reference behaves the same whatever release a model is meant for, so the call itself still
works, and the only effect is a finding. `protocol.releases` says which releases have each trait.
`_USES` says which method of `pb_utils` shows that a model relies on it. A method is wrapped only if
the release calls for a finding, so the checks cost nothing otherwise.
"""

import json
from collections.abc import Callable
from functools import wraps
from inspect import iscoroutinefunction
from typing import Any, NamedTuple

import numpy as np

from pbconform.protocol.findings import FindingKind
from pbconform.protocol.releases import FEATURES, finding_for
from pbconform.protocol.versions import parse_version, show_release
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import definition_of, notice
from pbconform.stub.pb_utils.bls import ResponseIterator
from pbconform.stub.pb_utils.metrics import MetricFamily
from pbconform.stub.pb_utils.model_config import ModelConfig
from pbconform.stub.pb_utils.request import InferenceRequest, InferenceTrace
from pbconform.stub.pb_utils.response import InferenceResponse, TritonError
from pbconform.stub.pb_utils.sender import InferenceResponseSender
from pbconform.stub.pb_utils.tensor import Tensor


class _MethodCall(NamedTuple):
    owner: Any
    """The object whose method was called."""
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    result: Any = None

    def gives(self, name: str, position: int) -> bool:
        """Whether the argument was given, even as None, which the older signature refuses too."""
        return name in self.keywords or len(self.arguments) > position

    def first_argument(self, name: str) -> Any:
        return self.arguments[0] if self.arguments else self.keywords.get(name)


class _Use(NamedTuple):
    trait: str
    owner: type
    method: str
    applies: Callable[[_MethodCall], object] = lambda call: True
    answers_the_client: bool = False
    """If so, the use is reported before the call, so that the finding arrives before the answer.

    Any other use is tested once the call has succeeded, and `applies` can then see its result.
    """


def _has_callees_code(call: _MethodCall) -> bool:
    return bool(call.owner._from_callee and call.owner._failure.code != "INTERNAL")


def _is_error_amid_responses(call: _MethodCall) -> bool:
    stream = call.owner
    return call.result.has_error() and not (stream._finished and len(stream._responses) == 1)


def _is_decoupled_call(call: _MethodCall) -> object:
    return call.first_argument("decoupled")


def _is_of_plain_model(call: _MethodCall) -> object:
    return call.owner._sender._state == "unanswered"


def _has_unrequested_output(call: _MethodCall) -> bool:
    response = call.first_argument("response")
    if not (isinstance(response, InferenceResponse) and call.owner._open_on):
        return False
    return any(tensor.name() not in call.owner._requested for tensor in response._tensors)


def _has_text_id(call: _MethodCall) -> bool:
    return isinstance(call.owner.correlation_id(), str)


def _has_a_float(call: _MethodCall) -> bool:
    return float in map(type, json.loads(call.result).values())


def _is_optional(call: _MethodCall) -> bool:
    return "optional" in call.first_argument("input")


_USES = (
    _Use("bls-cancel", ResponseIterator, "cancel"),
    _Use("bls-error-code", TritonError, "code", _has_callees_code),
    _Use("bls-stream-error", ResponseIterator, "__next__", _is_error_amid_responses),
    _Use("awaited-stream-use-after-free", InferenceRequest, "async_exec", _is_decoupled_call),
    _Use("response-parameters", InferenceResponse, "__init__", lambda c: c.gives("parameters", 2)),
    _Use("read-response-parameters", InferenceResponse, "parameters"),
    _Use("plain-sender", InferenceRequest, "get_response_sender", _is_of_plain_model),
    _Use("sender-prunes", InferenceResponseSender, "send", _has_unrequested_output, True),
    _Use("text-correlation-id", InferenceRequest, "__init__", _has_text_id),
    _Use("trace-context", InferenceTrace, "get_context"),
    _Use("histogram", MetricFamily, "__init__", lambda call: call.owner._kind == "histogram"),
    _Use("metric-buckets", MetricFamily, "Metric", lambda call: call.gives("buckets", 1)),
    _Use("bf16", Tensor, "to_dlpack", lambda call: call.owner._dtype == "BF16"),
    _Use("bf16", Tensor, "from_dlpack", lambda call: call.result._dtype == "BF16"),
    _Use("float-parameters", InferenceRequest, "parameters", _has_a_float),
    _Use("request-timeout", InferenceRequest, "timeout", lambda call: call.result),
    _Use("request-parameters", InferenceRequest, "__init__", lambda c: c.gives("parameters", 10)),
    _Use("transaction-policy", ModelConfig, "set_model_transaction_policy"),
    _Use("optional-input", ModelConfig, "add_input", _is_optional),
    _Use("release-flags", InferenceRequest, "set_release_flags"),
)


def watch_api(release: str) -> None:
    """Wrap the methods that this release lacks or has broken, and check the version of NumPy."""
    version = parse_version(release)
    for use in _USES:
        if found := finding_for(use.trait, context.model_name, version):
            _wrap(use, *found)
    numpy_2 = FEATURES["numpy-2"]
    if not numpy_2.is_in(version) and not np.__version__.startswith("1."):
        text = (
            f"The target is Triton {show_release(version)} and the environment of "
            f"'{context.model_name}' has NumPy {np.__version__}, so real outputs will be empty, "
            f"with no error. Pin numpy<2, or upgrade to Triton {show_release(numpy_2.first)}."
        )
        notice("numpy-unsupported", text, "")


def check_model(release: str, model: Any) -> None:
    """Report what the release cannot do with the methods or the name of an initialized model."""

    def report(trait: str, where: str = "") -> None:
        if found := finding_for(trait, context.model_name, parse_version(release)):
            notice(*found, where)

    if context.start.decoupled and iscoroutinefunction(execute := getattr(model, "execute", None)):
        report("async-decoupled", definition_of(execute))
    if hasattr(model, "is_ready"):
        report("is-ready", definition_of(model.is_ready))
    if " " in context.model_name:
        report("space-in-name")
    if not context.model_name.isascii():
        report("non-ascii-name")


def _wrap(use: _Use, kind: FindingKind, text: str) -> None:
    original = getattr(use.owner, use.method)

    @wraps(original)
    def checked(owner: Any, /, *arguments: Any, **keywords: Any) -> Any:
        call = _MethodCall(owner, arguments, keywords)
        if use.answers_the_client and use.applies(call):
            notice(kind, text)
        result = original(owner, *arguments, **keywords)
        if not use.answers_the_client and use.applies(call._replace(result=result)):
            notice(kind, text)
        return result

    setattr(use.owner, use.method, checked)
