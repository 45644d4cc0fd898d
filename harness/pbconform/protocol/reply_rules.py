"""What a client receives for the responses to its request, on each kind of call.

The host reports a request's progress in steps. A step has a response, or the final flag, or both,
and a response may be an error. Triton's endpoints do not pass those steps on alike. Some forward
each response at once, some wait for the final flag and insist on a single response, and on a gRPC
stream an error usually loses its code. Each `Rules` value below describes one kind of call, and a
`ReplyState` applies it to one request.

The gRPC front, the HTTP front and the in-process reference all decide here what to send, so that a
model's test gives the same result through each of them. They are left with the encoding and the
waiting. This module never looks inside a successful response, which may be in any form.

When a call waits for the final flag, it passes on only the first response. So if `execute` fails
after it has sent a response, a stream's client never sees that error, just as on Triton. The host
records the `error-lost` finding for that, whichever front the request came through.
"""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from pbconform.protocol.client import CANCELLED_TEXT, Request
from pbconform.protocol.errors import Code, InferenceError, StatusError

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Rules:
    """How one kind of call treats responses. By default it forwards each one unchanged."""

    decoupled_refusal: str = ""
    """The text with which the call refuses a decoupled model, if it does."""
    count_error: str = ""
    """If the call needs exactly one response, the text of the error for any other number."""
    waits_unless_decoupled: bool = False
    """The response of a model that is not decoupled is held back until its final flag."""
    stops_on_error: bool = False
    """The first error is sent at once and ends the call, in place of a response that is held."""
    errors_have_codes: bool = True
    refusals_have_codes: bool = True

    def check_model(self, decoupled: bool) -> None:
        if decoupled and self.decoupled_refusal:
            raise StatusError("UNSUPPORTED", self.decoupled_refusal)

    def error(self, code: Code | None, message: str) -> InferenceError:
        """Returns what the client sees of an error in a response."""
        return InferenceError(code if self.errors_have_codes else None, message)

    def refusal(self, code: Code | None, message: str) -> InferenceError:
        """Returns what the client sees when the server does not accept its request."""
        return InferenceError(code if self.refusals_have_codes else None, message)


_NO_DECOUPLED = "doesn't support models with decoupled transaction policy"
_NOT_SINGLE = "expected a single response, got {count}"

GRPC_INFER = Rules(decoupled_refusal=f"ModelInfer RPC {_NO_DECOUPLED}", count_error=_NOT_SINGLE)
GRPC_STREAM = Rules(waits_unless_decoupled=True, errors_have_codes=False, refusals_have_codes=False)
# With the `triton_grpc_error` header, a model's error becomes the status of the whole stream.
# A refusal is still only a message in it.
GRPC_STOPPING_STREAM = replace(GRPC_STREAM, stops_on_error=True, errors_have_codes=True)
HTTP_INFER = Rules(decoupled_refusal=f"HTTP end point {_NO_DECOUPLED}", count_error=_NOT_SINGLE)
GENERATE = Rules(
    count_error="generate expects model to produce exactly 1 response, "
    "use generate stream for model that generates various number of responses"
)
GENERATE_STREAM = Rules()


def grpc_rules(request: Request) -> Rules:
    """Returns the rules of the gRPC call that would carry this request."""
    if not request.streaming:
        return GRPC_INFER
    return GRPC_STOPPING_STREAM if request.stop_on_error else GRPC_STREAM


class ReplyState(Generic[T]):
    """Turns the steps of one accepted request into the replies for its client.

    A gRPC client may ask for an empty response whenever the final flag comes by itself. The front
    then gives that message as `empty_final`.
    """

    __slots__ = ("_count", "_empty_final", "_rules", "first", "is_over", "waits")

    def __init__(self, rules: Rules, decoupled: bool, empty_final: T | None = None) -> None:
        self._rules = rules
        self._empty_final = empty_final
        self._count = 0
        self.waits = bool(rules.count_error) or (rules.waits_unless_decoupled and not decoupled)
        """The request gets at most one reply, which is given when it is over."""
        self.first: T | StatusError | None = None
        """The first response, if the call waits."""
        self.is_over = False
        """The client has had its last reply, so later steps are ignored."""

    def step(self, response: T | StatusError | None, final: bool) -> T | StatusError | None:
        """Returns the reply to send now, if there is one."""
        if self.is_over:
            return None
        if self._rules.stops_on_error and isinstance(response, StatusError):
            self.is_over = True
            return response
        self.is_over = final
        if not self.waits:
            return self._empty_final if response is None and final else response
        if response is not None:
            self._count += 1
            if self._count == 1:
                self.first = response
        if not final:
            return None
        if self._count != 1 and self._rules.count_error:
            return InferenceError("INTERNAL", self._rules.count_error.format(count=self._count))
        return self.first

    def cancel(self) -> InferenceError | None:
        """Returns the last reply of a call that its client cancels, unless it is already over."""
        was_over, self.is_over = self.is_over, True
        return None if was_over else InferenceError("CANCELLED", CANCELLED_TEXT)
