"""Works out what the code that can still run is able to get hold of.

A finding may say that a request will never end only if nothing can end it. What a model will do
cannot be known, so whatever it could reach counts as something that it may use: a sender, to end
its request, or the thing that another thread sleeps on, to wake that thread.
"""

import gc
import signal
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from threading import Thread
from types import FrameType, MethodType, TracebackType

from pbconform.protocol import messages as m
from pbconform.stub.core.binding import Native
from pbconform.stub.core.context import context
from pbconform.stub.core.link import Link
from pbconform.stub.diagnostics import cpython as activity
from pbconform.stub.diagnostics.references import by_distance, module_globals
from pbconform.stub.pb_utils.sender import open_senders
from pbconform.text.frames import is_model_code, is_own

Threads = Mapping[int, list[FrameType]]

# What a statement may have in hand, and no variable, on its way to a sender.
_CARRIERS: tuple[type, ...] = (Native, MethodType, list, tuple, type(iter([])), type(iter(())))
# From a loop's iterator, through its list and a request, to a sender.
_LONGEST_CARRY = 4


def within_reach(
    wanted: Collection[int], threads: Threads, asleep: Mapping[int, object], remains: bool = False
) -> set[int]:
    """Those of the wanted ids whose objects a thread can reach, now or once it has been woken.

    `asleep` gives what each sleeping thread waits on. With `remains`, the search also enters
    tracebacks, which keep the variables of code that has died.
    """
    awake = threads.keys() - asleep.keys()
    if signal.getitimer(signal.ITIMER_REAL)[0]:
        # The handler of the coming alarm will run on this thread.
        awake.add(activity.EXECUTE_THREAD)
    found: set[int] = set()
    while awake:
        alarms = {ident: asleep[ident] for ident in asleep.keys() - awake}
        woken = {ident for ident, on in alarms.items() if _is_one_of(on, awake)}
        found |= {id(alarms[ident]) for ident in woken}
        sought = {*wanted, *map(id, alarms.values())}
        for level in _levels(threads, awake, remains):
            # To have hold of a thread, or of the link to the host, does not end a wait for it.
            found |= {
                id(o) for o in level if id(o) in sought and not issubclass(type(o), Thread | Link)
            }
            woken |= {ident for ident, on in alarms.items() if id(on) in found}
            if woken or found.issuperset(wanted):
                break
        if not woken or found.issuperset(wanted):
            break
        awake |= woken
    return found.intersection(wanted)


def is_held_unseen(sender: int, threads: Threads, asleep: Mapping[int, object]) -> bool:
    """Whether a running statement may have the sender, as `self.open.pop().send(slow())` has.

    No search can look into a thread's evaluation stack, but a reference count includes it.
    """
    running = (frame for ident in threads.keys() - asleep.keys() for frame in threads[ident])
    if not any(is_model_code(frame.f_code.co_filename) for frame in running):
        return False
    in_variables = Counter(
        id(value)
        for frames in threads.values()
        for frame in frames
        if frame.f_locals is not frame.f_globals
        for name, value in list(frame.f_locals.items())
        # The collector sees the cells in which these are kept.
        if name not in frame.f_code.co_cellvars + frame.f_code.co_freevars
    )
    level: list[object] = [each for each in open_senders() if id(each) == sender]
    for _ in range(_LONGEST_CARRY):
        holders = gc.get_referrers(*level)
        seen = in_variables + Counter(map(id, gc.get_referents(*holders)))
        # One more reference is the argument of `getrefcount`.
        if any(sys.getrefcount(level[i]) - 1 > seen[id(level[i])] for i in range(len(level))):
            return True
        level = [h for h in holders if issubclass(type(h), _CARRIERS) and h is not level]
        del holders
    return False


def examine(question: m.Examine) -> m.Examined:
    """What could still happen in this stub if its BLS calls were never answered."""
    threads = model_threads()
    asleep = {
        i: on for i, frames in threads.items() if (on := activity.awaited(frames)) is not None
    }
    # Any thread that a request has set going is taken to be able to wake `execute`.
    blocked = all(i in asleep or activity.is_resident(i, frames) for i, frames in threads.items())
    blocked = blocked and not within_reach([id(asleep[activity.EXECUTE_THREAD])], threads, asleep)
    awaited = [id(sender) for sender in open_senders() if sender._key in question.awaited]
    may_answer = bool(awaited and within_reach(awaited, threads, asleep))
    return m.Examined(blocked, may_answer, activity.stacks())


def model_threads() -> Threads:
    """All but those that begin in the stub's own code, which follow up dead workers."""
    return {
        # A frame of this module that held itself would keep every thread's variables alive.
        ident: [frame for frame in frames if frame.f_globals is not globals()]
        for ident, frames in activity.threads().items()
        if ident == activity.EXECUTE_THREAD or not is_own(frames[-1].f_code.co_filename)
    }


def variables(frames: Iterable[FrameType]) -> list[object]:
    """The stub's own frames have the model in hand, and do nothing with its senders."""
    return [
        value
        for frame in frames
        if not is_own(frame.f_code.co_filename) and frame.f_locals is not frame.f_globals
        for value in list(frame.f_locals.values())
    ]


def _is_one_of(awaited: object, threads: set[int]) -> bool:
    return isinstance(awaited, Thread) and awaited.ident in threads


def _levels(threads: Threads, awake: set[int], remains: bool) -> Iterator[list[object]]:
    """The threads' variables come first, since that search is short and usually enough."""

    def is_closed(kind: type) -> bool:
        return kind is Link or (kind is TracebackType and not remains)

    frames = [frame for ident in awake for frame in threads[ident]]
    # A later `execute` gets the model.
    roots = variables(frames) + [context.model] * (activity.EXECUTE_THREAD in awake)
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
