"""Works out whether anything in the stub could still end a request.

A finding may say that a request will never end only if that is certain. We cannot know what a model
will do, but we can find out what it can reach. So a thread that is awake is assumed to use every
object that it can reach through its variables or the globals of model code. The thread of `execute`
can reach the model object too. A thread that can reach a sender may end that request. One that can
reach what another thread sleeps on may wake that thread, which then counts as awake in its turn.

Every doubt is decided in favour of the model. A wait with a time limit counts as being awake, and
so does a wait that `cpython.sleeps_on` does not recognize. A hang may therefore go unreported until
its deadline.

Two callers ask. The host sends `Examine` to confirm a cycle of BLS calls, and `deaths` asks about
the senders of a worker that has died. Senders are passed around by id, because a reference of ours
would keep one alive, and would look like a reference of the model's.
"""

import signal
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from threading import Thread
from types import FrameType, MethodType, TracebackType

from pbconform.protocol import messages as m
from pbconform.stub.core.binding import Native
from pbconform.stub.core.context import EXECUTE_THREAD, context
from pbconform.stub.core.link import Link
from pbconform.stub.diagnostics import cpython
from pbconform.stub.diagnostics.references import by_distance, module_globals
from pbconform.stub.diagnostics.stacks import show_stacks
from pbconform.stub.pb_utils.sender import open_senders
from pbconform.text.frames import is_model_code, is_own

Threads = Mapping[int, list[FrameType]]

# A statement that is under way may hold a sender through objects of these types.
_CONTAINERS: tuple[type, ...] = (Native, MethodType, list, tuple, type(iter([])), type(iter(())))

background_threads: set[int] = set()
"""The threads that `initialize` left running, such as one that reports metrics."""


def examine(question: m.Examine) -> m.Examined:
    """Tell the host what could still happen in this stub if its BLS calls were never answered."""
    threads = _model_threads()
    asleep = _sleepers(threads)
    # Any thread that works for a request is taken to be able to wake `execute`.
    blocked = all(i in asleep or _is_background(i, frames) for i, frames in threads.items())
    blocked = blocked and not _within_reach([id(asleep[EXECUTE_THREAD])], threads, asleep)
    awaited = [id(sender) for sender in open_senders() if sender._key in question.awaited]
    may_answer = bool(awaited and _within_reach(awaited, threads, asleep))
    return m.Examined(blocked, may_answer, show_stacks())


def out_of_reach(senders: set[int], could_wake: set[int]) -> set[int]:
    """The ids, among `senders`, of those that no thread can get to now that a worker has died.

    A thread counts as asleep only if it waits for an object whose id is in `could_wake`, that is,
    for something that the dead worker had.
    """
    if not senders:
        return senders
    threads = _model_threads()
    asleep = {ident: on for ident, on in _sleepers(threads).items() if id(on) in could_wake}
    lost = senders - _within_reach(senders, threads, asleep)
    running = (frame for ident in threads.keys() - asleep.keys() for frame in threads[ident])
    if not any(is_model_code(frame.f_code.co_filename) for frame in running):
        return lost
    return {sender for sender in lost if not _is_in_mid_statement(sender, threads)}


def still_referred_to(senders: set[int]) -> set[int]:
    """The ids, among `senders`, of those that a sleeping thread or a traceback keeps alive."""
    return _within_reach(senders, _model_threads(), {}, enters_tracebacks=True)


def _within_reach(
    wanted: Collection[int],
    threads: Threads,
    asleep: Mapping[int, object],
    enters_tracebacks: bool = False,
) -> set[int]:
    """The ids, among `wanted`, of objects that a thread can reach now or once it has been woken.

    `asleep` gives what each sleeping thread waits for. A traceback keeps the variables of code that
    has died, so the search enters one only with `enters_tracebacks`.
    """
    awake = threads.keys() - asleep.keys()
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        # The handler of the coming alarm will run on this thread.
        awake.add(EXECUTE_THREAD)
    found: set[int] = set()
    while awake:
        waits = {ident: asleep[ident] for ident in asleep.keys() - awake}
        woken = {i for i, on in waits.items() if isinstance(on, Thread) and on.ident in awake}
        found |= {id(waits[ident]) for ident in woken}
        sought = {*wanted, *map(id, waits.values())}
        for level in _levels(threads, awake, enters_tracebacks):
            # A thread that can reach another thread, or the link to the host, cannot thereby end a
            # wait for it.
            found |= {
                id(o) for o in level if id(o) in sought and not issubclass(type(o), Thread | Link)
            }
            woken |= {ident for ident, on in waits.items() if id(on) in found}
            if woken or found.issuperset(wanted):
                break
        if not woken or found.issuperset(wanted):
            break
        awake |= woken
    return found.intersection(wanted)


def variables(frames: Iterable[FrameType]) -> list[object]:
    """The values of the local variables of these frames.

    The stub's own frames are left out. They refer to the model, but never use its senders.
    """
    return [
        value
        for frame in frames
        if not is_own(frame.f_code.co_filename) and frame.f_locals is not frame.f_globals
        for value in list(frame.f_locals.values())
    ]


def _model_threads() -> Threads:
    """Every thread but those that the stub has started to follow up on dead workers."""
    return {
        # A frame of this module that held itself would keep every thread's variables alive.
        ident: [frame for frame in frames if frame.f_globals is not globals()]
        for ident, frames in cpython.threads().items()
        if ident == EXECUTE_THREAD or not is_own(frames[-1].f_code.co_filename)
    }


def _sleepers(threads: Threads) -> dict[int, object]:
    """What each sleeping thread waits for. For a message from the host, that is the link."""
    asleep: dict[int, object] = {}
    for ident, frames in threads.items():
        if any(frame.f_code is Link.take.__code__ for frame in frames):
            asleep[ident] = context.link
        elif (awaited := cpython.sleeps_on(frames[0])) is not None:
            asleep[ident] = awaited
    return asleep


def _is_background(ident: int, frames: list[FrameType]) -> bool:
    # A pool that `initialize` started runs jobs for requests too.
    return ident in background_threads and not any(map(cpython.is_pool_worker, frames))


def _is_in_mid_statement(sender: int, threads: Threads) -> bool:
    found: list[object] = [each for each in open_senders() if id(each) == sender]
    return cpython.is_in_mid_statement(found, chain(*threads.values()), _CONTAINERS)


def _levels(threads: Threads, awake: set[int], enters_tracebacks: bool) -> Iterator[list[object]]:
    """Yield what the awake threads can reach, nearest first.

    Their variables come before the globals, because that search is short and usually enough.
    """

    def is_closed(kind: type) -> bool:
        return kind is Link or (kind is TracebackType and not enters_tracebacks)

    frames = [frame for ident in awake for frame in threads[ident]]
    # A later call of `execute` can reach whatever the model object has.
    roots = variables(frames) + [context.model] * (EXECUTE_THREAD in awake)
    yield from by_distance(roots, is_closed)
    modules = [*module_globals(), *(frame.f_globals for frame in frames)]
    values = [
        value
        for names in modules
        if is_model_code(str(names.get("__file__") or "<built in>"))
        for value in list(names.values())
    ]
    classes = [value for value in values if issubclass(type(value), type)]
    yield from by_distance([*values, *map(vars, classes)], is_closed)
