"""The rules of a response sender, as a table of states.

Each call of `send` is a step, which is a pair: whether it sends a response, and whether it sets the
final flag. A response that `execute` returns is the step (True, True). In each state, a step leads
either to the next state or to a refusal, whose text is the one that Triton raises.
"""

from typing import Literal

FINAL = 1

State = Literal["streaming", "ended", "unanswered", "answered", "done", "failed", "unbound"]
Step = tuple[bool, bool]

_RESPONSE: Step = (True, False)
_LAST_RESPONSE: Step = (True, True)
_BARE_FLAG: Step = (False, True)


class Refusal(str):
    """The text of the exception that a step raises. The state stays as it was."""


BAD_FLAGS = Refusal("Unable to send response. Unsupported flag provided.")
NOTHING_TO_SEND = Refusal(
    "Inference Response object must be provided when the response flags is set to zero."
)
_CLOSED = Refusal("Unable to send response. Response sender has been closed.")
_SECOND = Refusal(
    "Unable to send response. Non-decoupled model cannot send more than one response."
)
_EARLY_FLAG = Refusal(
    "Unable to send response. "
    "Non-decoupled model cannot send complete final before sending a response."
)
_UNBOUND = Refusal(
    "Unable to send response. Response sender has no reference to the decoupled state of the model."
)

TRANSITIONS: dict[State, dict[Step, State | Refusal]] = {
    # These are the states of a decoupled model's sender.
    "streaming": {_RESPONSE: "streaming", _LAST_RESPONSE: "ended", _BARE_FLAG: "ended"},
    "ended": {_RESPONSE: _CLOSED, _LAST_RESPONSE: _CLOSED, _BARE_FLAG: _CLOSED},
    # These are any other model's. Triton counts responses before it checks for a closed sender.
    "unanswered": {_RESPONSE: "answered", _LAST_RESPONSE: "done", _BARE_FLAG: _EARLY_FLAG},
    "answered": {_RESPONSE: _SECOND, _LAST_RESPONSE: _SECOND, _BARE_FLAG: "done"},
    "done": {_RESPONSE: _SECOND, _LAST_RESPONSE: _SECOND, _BARE_FLAG: _CLOSED},
    "failed": {_RESPONSE: _CLOSED, _LAST_RESPONSE: _CLOSED, _BARE_FLAG: _EARLY_FLAG},
    # This is the state of a request that model code built itself.
    "unbound": {_RESPONSE: _UNBOUND, _LAST_RESPONSE: _UNBOUND, _BARE_FLAG: _UNBOUND},
}

# These states still owe a final flag. Each maps to the state that follows if `execute` fails.
AFTER_FAILURE: dict[State, State] = {
    "streaming": "ended",
    "unanswered": "failed",
    "answered": "done",
}
