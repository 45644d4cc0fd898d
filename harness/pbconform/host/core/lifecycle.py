"""The life of a request and of an instance, as one state table each.

Each object has a `state`, and only its `move` method changes that. `move` takes an event, looks
up the next state here, and then calls whoever listens for that transition. An event that the table
does not allow is a bug in the host, and raises `KeyError`.

Listeners only watch. They keep statistics and record findings, and never move a request or send a
message. Of all that they keep, only a model's count of pending requests is read by the code that
serves requests, which uses it to judge whether a slow reader delays anybody else.

A request is over when two things have happened, in either order. Its model must *release* it,
which happens when `execute` returns, and its *final flag* must be sent. A decoupled model often
sends the flag long after `execute` has returned, but it may also send it from inside `execute`.
The usual path is therefore one of these:

    new -> queued -> executing -> released       -> ended
    new -> queued -> executing -> finished_early -> ended

The model of an iterative sequence can *reschedule* a request instead of releasing it. The request
then waits for another pass through `execute`, and it does so even if its final flag has been sent.

Cancellation is not a state. It is a mark that the scheduler or the model may act on or ignore, so
a cancelled request still takes one of the paths above.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, Literal, TypeVar

State = TypeVar("State", bound=str)
Event = TypeVar("Event", bound=str)
Listener = Callable[[Any, Any], None]
"""Takes the request or instance, already in its new state, and the event's detail."""

RequestState = Literal[
    "new",
    "queued",
    "executing",
    "released",
    "rescheduled",
    "finished_early",
    "finished_rescheduled",
    "ended",
    "abandoned",
]
RequestEvent = Literal[
    "accept",  # Its model has taken it.
    "refuse",  # The scheduler has no room for it, or it breaks a rule of sequences.
    "drop",  # It leaves a queue without running. The detail is the FailureReason.
    "dispatch",  # It is handed to an instance, or to an ensemble's steps.
    "release",  # `execute` has returned.
    "steps_end",  # An ensemble's last step has ended. The detail says whether one failed.
    "reschedule",
    "respond",  # A response without the final flag, which is the detail, has been delivered.
    "finish",  # The final flag has been delivered. The detail is its response, if it had one.
    "abandon",  # Nothing can send the final flag any more, so its client waits for ever.
    "cancel",
    "end_sequence",  # It was an iterative sequence's last pass. The detail is a FailureReason.
]
REQUEST_TABLE: Mapping[RequestState, Mapping[RequestEvent, RequestState]] = {
    "new": {"accept": "queued"},
    "queued": {"dispatch": "executing", "drop": "released", "refuse": "ended"},
    "executing": {
        "release": "released",
        "steps_end": "released",
        "reschedule": "rescheduled",
        "finish": "finished_early",
    },
    "released": {"finish": "ended", "abandon": "abandoned"},
    "rescheduled": {
        "dispatch": "executing",
        "drop": "released",
        "release": "released",
        "finish": "finished_rescheduled",
        "abandon": "abandoned",
    },
    "finished_early": {"release": "ended", "reschedule": "finished_rescheduled"},
    "finished_rescheduled": {"dispatch": "finished_early", "drop": "ended", "release": "ended"},
    "ended": {},
    # Its stub may have died while it waited for another pass, so a queue can still hold it.
    "abandoned": {"drop": "abandoned"},
}

InstanceState = Literal["starting", "serving", "stopping", "killed", "exited", "died"]
InstanceEvent = Literal[
    "initialized",
    "leaving",  # The stub ends by itself: it failed to start, or only had to complete a config.
    "executed",  # The detail is an Execution.
    "sender_dropped",  # The detail is the request, and the stub's message about it.
    "finalize",
    "overdue",  # The stub timeout has passed since `finalize`.
    "kill",
    "exit",  # The process has ended. The detail is the Phase that it was in.
    "exit_in_finalize",  # The same, while the model's `finalize` was running.
]
_DIED: dict[InstanceEvent, InstanceState] = {"exit": "died", "exit_in_finalize": "died"}
INSTANCE_TABLE: Mapping[InstanceState, Mapping[InstanceEvent, InstanceState]] = {
    "starting": {"initialized": "serving", "leaving": "stopping", "kill": "killed", **_DIED},
    "serving": {"finalize": "stopping", "kill": "killed", **_DIED},
    "stopping": {"overdue": "killed", "kill": "killed", **_DIED, "exit": "exited"},
    "killed": {"exit": "exited", "exit_in_finalize": "exited"},
    "exited": {},
    "died": {},
}


class StateTable(Generic[State, Event]):
    """A state table, with one host's listeners attached to its transitions."""

    def __init__(
        self, table: Mapping[State, Mapping[Event, State]], anytime: Iterable[Event]
    ) -> None:
        """An event in `anytime` is allowed in every state, which it keeps unless `table` says."""
        self.transitions: dict[State, dict[Event, tuple[State, list[Listener]]]] = {
            state: {
                event: (after, [])
                for event, after in {**dict.fromkeys(anytime, state), **row}.items()
            }
            for state, row in table.items()
        }

    def on(self, event: Event, listener: Listener) -> None:
        for row in self.transitions.values():
            if event in row:
                row[event][1].append(listener)

    def on_change(
        self, listener: Listener, before: State | None = None, after: State | None = None
    ) -> None:
        """Listen for every change of state that leaves `before` and enters `after`, if given."""
        for old, row in self.transitions.items():
            for new, listeners in row.values():
                if old != new and before in (None, old) and after in (None, new):
                    listeners.append(listener)


class RequestLifecycle(StateTable[RequestState, RequestEvent]):
    def __init__(self) -> None:
        super().__init__(REQUEST_TABLE, ("respond", "cancel", "end_sequence"))


class InstanceLifecycle(StateTable[InstanceState, InstanceEvent]):
    def __init__(self) -> None:
        # A stub's messages and the host's timers can arrive after it has been told to end.
        late: list[InstanceEvent] = ["initialized", "leaving", "finalize", "overdue", "kill"]
        super().__init__(INSTANCE_TABLE, [*late, "executed", "sender_dropped"])
