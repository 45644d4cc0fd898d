"""What a response sender allows, as a table.

A step is (sends a response, sets the final flag). It leads to the next state or to a refusal.
A returned response is the step (True, True).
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
    # A decoupled model.
    "streaming": {_RESPONSE: "streaming", _LAST_RESPONSE: "ended", _BARE_FLAG: "ended"},
    "ended": {_RESPONSE: _CLOSED, _LAST_RESPONSE: _CLOSED, _BARE_FLAG: _CLOSED},
    # Any other model. Triton counts responses before it looks whether the sender is closed.
    "unanswered": {_RESPONSE: "answered", _LAST_RESPONSE: "done", _BARE_FLAG: _EARLY_FLAG},
    "answered": {_RESPONSE: _SECOND, _LAST_RESPONSE: _SECOND, _BARE_FLAG: "done"},
    "done": {_RESPONSE: _SECOND, _LAST_RESPONSE: _SECOND, _BARE_FLAG: _CLOSED},
    "failed": {_RESPONSE: _CLOSED, _LAST_RESPONSE: _CLOSED, _BARE_FLAG: _EARLY_FLAG},
    # A request that model code built itself.
    "unbound": {_RESPONSE: _UNBOUND, _LAST_RESPONSE: _UNBOUND, _BARE_FLAG: _UNBOUND},
}

# The states that still owe a final flag, and where each goes when `execute` fails.
AFTER_FAILURE: dict[State, State] = {
    "streaming": "ended",
    "unanswered": "failed",
    "answered": "done",
}
