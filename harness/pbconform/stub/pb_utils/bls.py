"""Calls from a model to other models, and the iterator over a decoupled call's responses."""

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
# A small part of the backlog at which the host holds a callee.
_WORTH_TELLING = 256 << 10


class ResponseIterator(Native):
    """Keeps every response, since a second loop replays them."""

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

    _call: int
    _finished: bool
    _index: int
    _link: Link
    _mailbox: Mailbox
    _responses: list[InferenceResponse]
    _taken: int
    """The weight of what has been read since the host was last told."""
    _turn: Lock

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
            # A round trip, so that the callee can see the cancellation once this returns.
            self._link.ask(m.CancelCall, self._call, call_site())

    def __del__(self) -> None:
        if link := getattr(self, "_link", None):
            link.mailboxes.pop(self._call, None)
            if not self._finished and context.phase == "serving" and not self._only_failed():
                link.post_from_destructor(m.Notice("leaks-on-triton", _LEAK, call_site()))

    def _only_failed(self) -> bool:
        """Triton keeps only the latest of the streams that are nothing but an error."""
        if self._responses or not self._mailbox:
            return False
        first: m.Answer = self._mailbox[0]
        return first.final and first.result is not None and first.result.error is not None


def call(model: str, version: int, inference: m.Inference, place: int | None) -> InferenceResponse:
    link, pool = context.link, context.pool
    # Triton serves each call on a thread of a bounded pool, up to its first response.
    pool.get()
    try:
        answer = link.ask(m.Call, model, version, False, inference, _thread(), place)
    finally:
        pool.put(None)
    _note_callee(model, answer)
    if link.is_branch and answer.result is not None:
        refuse_in_child(tensor.data for tensor in answer.result.outputs)
    return from_result(answer.result)


def stream(model: str, version: int, inference: m.Inference, place: int | None) -> ResponseIterator:
    """Returns once the first response or the final flag has come."""
    link, pool = context.link, context.pool
    iterator = _new_iterator(link)
    link.mailboxes[iterator._call] = iterator._mailbox
    pool.get()
    try:
        link.post(m.Call(iterator._call, model, version, True, inference, _thread(), place))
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
    iterator = _new_iterator(context.link)
    iterator._mailbox.append(m.Answer(iterator._call, result, True))
    return iterator


def _note_callee(model: str, answer: m.Answer) -> None:
    # The names in refused calls may come from requests, without limit.
    if answer.result is None or answer.result.error is None:
        context.callees.add(model)


def _thread() -> m.CallingThread:
    ident = get_ident()
    if ident == EXECUTE_THREAD:
        return "execute"
    return "loop" if ident == context.loop_thread else "other"


def _new_iterator(link: Link) -> ResponseIterator:
    iterator = ResponseIterator.__new__(ResponseIterator)
    iterator._call = next(link.call_numbers)
    iterator._link = link
    iterator._mailbox = deque()
    iterator._responses = []
    iterator._index = iterator._taken = 0
    iterator._finished = False
    iterator._turn = Lock()
    return iterator
