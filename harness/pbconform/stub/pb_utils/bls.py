"""Calls from a model to other models (BLS), and the iterator over a decoupled call's responses.

Triton serves each call on a thread of a bounded pool, until the first response has come. A model
with too many calls in flight therefore waits, and may deadlock. Here a call holds a token of
`context.pool` for the same time.
"""

from collections import deque
from threading import Lock, get_ident

from pbconform.protocol import messages as m
from pbconform.stub.core.binding import Native
from pbconform.stub.core.context import EXECUTE_THREAD, context
from pbconform.stub.core.link import Link, Mailbox
from pbconform.stub.core.tracebacks import call_site
from pbconform.stub.pb_utils.response import InferenceResponse, from_result
from pbconform.stub.pb_utils.tensor import refuse_in_child

_LEAK = (
    "A BLS response iterator was dropped before its end. Triton keeps all of its responses in "
    "shared memory until the model is unloaded, so read it to the end, after cancel() too."
)
# The host holds a callee whose responses pile up unread, so an iterator tells it each time the
# model has read this much. That is a small part of the amount at which the host holds one.
_WORTH_TELLING = 256 << 10


class ResponseIterator(Native):
    """The responses of a decoupled call. As on Triton, they are kept, and a loop replays them."""

    __slots__ = (
        "_call",
        "_finished",
        "_index",
        "_link",
        "_mailbox",
        "_responses",
        "_taken",
        "_turn",
    )

    def _open(self, link: Link) -> "ResponseIterator":
        """Take the place of `__init__`, which a model must not be able to call."""
        self._call = next(link.call_numbers)
        self._link = link
        self._mailbox: Mailbox = deque()
        self._responses: list[InferenceResponse] = []
        self._index = 0
        # The weight of the responses that the model has read since the host was last told.
        self._taken = 0
        self._finished = False
        self._turn = Lock()
        return self

    def __iter__(self) -> "ResponseIterator":
        if self._finished and self._index == len(self._responses):
            self._index = 0
        return self

    def __next__(self) -> InferenceResponse:
        with self._turn:
            if self._index == len(self._responses):
                if self._finished:
                    raise StopIteration("Iteration is done for the responses.")
                answer = self._link.take(self._mailbox)
                self._finished = answer.final
                if not answer.final:
                    self._taken += m.weight_of_result(answer.result)
                    if self._taken > _WORTH_TELLING:
                        self._link.post(m.Taken(self._call, self._taken))
                        self._taken = 0
                self._responses.append(from_result(answer.result))
            self._index += 1
            return self._responses[self._index - 1]

    def cancel(self) -> None:
        if not self._finished:
            # This waits for the host's reply, so that the callee can see the cancellation once it
            # returns.
            self._link.ask(m.CancelCall, self._call, call_site())

    def __del__(self) -> None:
        if link := getattr(self, "_link", None):
            link.mailboxes.pop(self._call, None)
            if not self._finished and context.phase == "serving" and not self._only_failed():
                link.post_from_destructor(m.Notice("leaks-on-triton", _LEAK, call_site()))

    def _only_failed(self) -> bool:
        """Whether the stream is one unread error. Triton keeps only the latest, so none pile up."""
        if self._responses or not self._mailbox:
            return False
        first: m.Answer = self._mailbox[0]
        return first.final and first.result is not None and first.result.error is not None


def call(model: str, version: int, inference: m.Inference, place: int | None) -> InferenceResponse:
    link, pool = context.link, context.pool
    pool.get()
    try:
        answer = link.ask(m.BlsCall, model, version, False, inference, _thread(), place)
    finally:
        pool.put(None)
    _note_callee(model, answer)
    if link.in_child and answer.result is not None:
        refuse_in_child(tensor.data for tensor in answer.result.outputs)
    return from_result(answer.result)


def stream(model: str, version: int, inference: m.Inference, place: int | None) -> ResponseIterator:
    """Make a decoupled call. This returns once the first response or the final flag has come."""
    link, pool = context.link, context.pool
    iterator = ResponseIterator.__new__(ResponseIterator)._open(link)
    link.mailboxes[iterator._call] = iterator._mailbox
    pool.get()
    try:
        link.post(m.BlsCall(iterator._call, model, version, True, inference, _thread(), place))
        iterator._mailbox.appendleft(link.take(iterator._mailbox))
    finally:
        pool.put(None)
    _note_callee(model, iterator._mailbox[0])
    return iterator


def refused(reason: str, decoupled: bool) -> InferenceResponse | ResponseIterator:
    """The outcome of a call that never left the stub."""
    result = m.Result([], m.Failure("INTERNAL", reason))
    if not decoupled:
        return from_result(result)
    iterator = ResponseIterator.__new__(ResponseIterator)._open(context.link)
    iterator._mailbox.append(m.Answer(iterator._call, result, True))
    return iterator


def _note_callee(model: str, answer: m.Answer) -> None:
    # A failed call may name a model that a request made up, and the set would grow without limit.
    if answer.result is None or answer.result.error is None:
        context.callees.add(model)


def _thread() -> m.CallingThread:
    """Which thread is calling. The host needs to know that when it looks for cycles of calls."""
    ident = get_ident()
    if ident == EXECUTE_THREAD:
        return "execute"
    return "loop" if ident == context.loop_thread else "other"
