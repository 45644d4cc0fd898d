"""The response sender of one request.

`protocol.sender_rules` has the table of what may be sent in each state, and `advance` applies it. A
send is checked here and then posted, without waiting for the host's reply. So the host cannot
refuse a send after the fact, and must announce a refusal ahead through `Link.send_refusal`.

A request stays open until its final flag. If its sender is destroyed before that, nothing can end
the request any more, and the destructor tells the host. For this to work the stub itself must not
keep a sender alive once `execute` has returned, so `_alive` refers to them weakly.

A request that the model has built for a BLS call has a sender too, as on Triton, but that sender is
bound to no request of the host's.
"""

import os
from threading import Lock, get_ident
from weakref import ref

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

    def _open(self, job: m.Job | None) -> "InferenceResponseSender":
        """Take the place of `__init__`, which a model must not be able to call."""
        self._cancelled = False
        # These three explain a sender that is dropped: the death of a worker that had it, the line
        # that got it from its request, and the thread that last sent with it.
        self._death: m.Death | None = None
        self._taken_at: Site | None = None
        self._thread: int | None = None
        # The link whose host waits for the final flag, until that flag has been sent.
        self._open_on: Link | None = None if job is None else context.link
        if job is None:
            self._key = _UNBOUND
            self._state: sender_rules.State = "unbound"
            return self
        self._key, self._requested, self._batch = job.key, job.inference.outputs, context.batch
        self._state = "streaming" if context.start.decoupled else "unanswered"
        self._flags, self._slot = context.link.channel.cancel_flags, job.cancel_slot
        _alive[id(self)] = ref(self)
        return self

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
            # A stream that ends without any response may be hiding an error.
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
        # The answer is remembered, because the slot goes to another request once this one is over.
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
    """Make the sender of an incoming request or, with no job, of a request that the model built."""
    return InferenceResponseSender.__new__(InferenceResponseSender)._open(job)


def advance(sender: InferenceResponseSender, step: sender_rules.Step) -> None:
    """Move the sender to its next state, or raise Triton's error if this step is not allowed."""
    with _states:
        outcome = sender_rules.TRANSITIONS[sender._state][step]
        if isinstance(outcome, sender_rules.Refusal):
            raise TritonModelException(str(outcome))
        sender._state = outcome


def close_after_failure(sender: InferenceResponseSender) -> None:
    """After `execute` has failed, the host ends the request, so no final flag is owed any more."""
    with _states:
        sender._state = sender_rules.AFTER_FAILURE.get(sender._state, sender._state)
    sender._open_on = None
