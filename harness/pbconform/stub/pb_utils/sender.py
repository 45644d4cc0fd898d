"""The response sender of one request. Its rules are in `protocol.sender_rules`."""

import os
from threading import Lock, get_ident
from weakref import ref

from pbconform.ipc.ordering import Words
from pbconform.protocol import messages as m
from pbconform.protocol import sender_rules
from pbconform.protocol.releases import tritons_with
from pbconform.stub.core.binding import UINT32, Native, TritonModelException, integer, mismatch
from pbconform.stub.core.context import EXECUTE_THREAD, context
from pbconform.stub.core.link import Link
from pbconform.stub.core.tracebacks import notice_crash
from pbconform.stub.diagnostics.origins import report_error
from pbconform.stub.pb_utils.response import InferenceResponse, to_result
from pbconform.text.frames import Site

_states = Lock()
_UNBOUND = -1
_alive: dict[int, "ref[InferenceResponseSender]"] = {}
os.register_at_fork(after_in_child=_alive.clear)


class InferenceResponseSender(Native):
    __slots__ = (
        "_batch",
        "_cancelled",
        "_death",
        "_flags",
        "_key",
        "_open_on",
        "_requested",
        "_slot",
        "_state",
        "_taken_at",
        "_thread",
    )

    _batch: int
    _cancelled: bool
    _death: m.Death | None
    """That of a worker that had it."""
    _flags: Words
    _key: int
    _open_on: Link | None
    """The link whose host still waits for the final flag."""
    _requested: list[str]
    _slot: int
    _state: sender_rules.State
    _taken_at: Site | None
    _thread: int | None
    """The one that sent last."""

    def send(self, response: InferenceResponse | None = None, flags: int = 0) -> None:
        if response is not None and not isinstance(response, InferenceResponse):
            raise mismatch("send", "an InferenceResponse", response)
        if type(flags) is not int or not 0 <= flags <= sender_rules.FINAL:
            flags = integer("send", flags, UINT32)
            if flags > sender_rules.FINAL:
                raise TritonModelException(str(sender_rules.BAD_FLAGS))
        final = flags == sender_rules.FINAL
        if response is None and not final:
            raise TritonModelException(str(sender_rules.NOTHING_TO_SEND))
        advance(self, (response is not None, final))
        link = context.link
        if not final:
            link.await_room(self._flags, self._slot, self._key)
        result = None if response is None else to_result(response, self._requested)
        if result is None and self._thread is None:
            report_error("")
        if link.send_refusal is not None:
            reason, link.send_refusal = link.send_refusal, None
            raise TritonModelException(reason or "An error occurred while sending a response.")
        self._thread = thread = get_ident()
        if final:
            self._open_on = None
        # On Triton a send needs a thread of the pool, which BLS calls may have used up.
        context.pool.put(context.pool.get())
        link.post(m.Sent(self._key, result, final, thread != EXECUTE_THREAD))

    def is_cancelled(self) -> bool:
        if self._key == _UNBOUND:
            reason = "is_cancelled() on a request that the model built itself crashes Triton."
            notice_crash(reason)
            raise TritonModelException(reason)
        # Remembered, because the slot goes to another request once this one is over.
        if self._flags[self._slot] == self._key:
            self._cancelled = True
        elif self._open_on is None and not self._cancelled:
            affected = tritons_with("is-cancelled-after-final-flag")
            notice_crash(f"is_cancelled() after the request's final flag can crash {affected}.")
        return self._cancelled

    def __del__(self) -> None:
        _alive.pop(id(self), None)
        if link := getattr(self, "_open_on", None):
            link.post_from_destructor(m.Dropped(self._key, self._taken_at, self._death))


def open_senders() -> list[InferenceResponseSender]:
    return [sender for each in list(_alive.values()) if (sender := each()) and sender._open_on]


def new_sender(job: m.Job | None) -> InferenceResponseSender:
    """The sender of an incoming request or, with no job, of one that the model built."""
    sender = InferenceResponseSender.__new__(InferenceResponseSender)
    sender._cancelled = False
    sender._death = sender._taken_at = sender._thread = None
    if job is None:
        sender._key, sender._state = _UNBOUND, "unbound"
    else:
        sender._key = job.key
        sender._state = "streaming" if context.start.decoupled else "unanswered"
        link = sender._open_on = context.link
        sender._flags, sender._slot = link.channel.cancel_flags, job.cancel_slot
        sender._requested = job.inference.outputs
        sender._batch = context.batch
        _alive[id(sender)] = ref(sender)
    return sender


def advance(sender: InferenceResponseSender, step: sender_rules.Step) -> None:
    with _states:
        outcome = sender_rules.TRANSITIONS[sender._state][step]
        if isinstance(outcome, sender_rules.Refusal):
            raise TritonModelException(str(outcome))
        sender._state = outcome


def close_after_failure(sender: InferenceResponseSender) -> None:
    with _states:
        sender._state = sender_rules.AFTER_FAILURE.get(sender._state, sender._state)
    sender._open_on = None
