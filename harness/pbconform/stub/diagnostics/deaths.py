"""Notices a thread, pool job or coroutine that an exception ends before it sends the final flag.

An exception alone proves nothing: a `finally` block, a parent, a watchdog or a later `execute` may
still end the request. Usually the sender goes with its worker, and its destructor tells the host.
One that lives on is reported only if all that keeps it is a traceback, or a thread that only the
dead worker could have woken. In any other case the death is shown when a wait reaches its deadline.
"""

import _thread
import gc
import sys
import threading
import time
from collections.abc import Callable
from itertools import chain, islice
from typing import Any

from pbconform.protocol import messages as m
from pbconform.stub.core.context import context
from pbconform.stub.core.imports import after_import
from pbconform.stub.core.tracebacks import full_traceback, printable
from pbconform.stub.diagnostics import cpython as activity
from pbconform.stub.diagnostics.flaws import place_of, steps_of
from pbconform.stub.diagnostics.liveness import (
    is_held_unseen,
    model_threads,
    variables,
    within_reach,
)
from pbconform.stub.diagnostics.origins import report_worker
from pbconform.stub.diagnostics.references import by_distance, is_queue
from pbconform.stub.pb_utils.sender import InferenceResponseSender, open_senders

# The first is long for a handler that is about to send, and short for someone who waits.
_PAUSES = (0.2, 0.4, 0.8, 1.6)
# From a variable, through a list and a job, to a request and its sender.
_ARMS_LENGTH = 5


def watch_workers() -> None:
    print_traceback = threading.excepthook

    def on_uncaught(died: threading.ExceptHookArgs) -> None:
        if died.exc_value is not None:
            _note(died.exc_value, "thread")
        print_traceback(died)

    threading.excepthook = on_uncaught
    after_import("concurrent.futures._base", _watch_futures)
    after_import("asyncio.base_events", _watch_tasks)


def _watch_futures(module: Any) -> None:
    set_exception = module.Future.set_exception

    def set_and_note(future: Any, exception: BaseException | None) -> None:
        setter = sys._getframe(1).f_globals.get("__name__")
        if exception is not None and setter == "concurrent.futures.thread":
            _note(exception, "pool job")
        set_exception(future, exception)

    module.Future.set_exception = set_and_note


def _watch_tasks(module: Any) -> None:
    create_task = module.BaseEventLoop.create_task

    def on_done(task: Any) -> None:
        # `exception()` would silence asyncio's own report of one that nobody retrieves.
        if error := getattr(task, "_exception", None):
            _note(error, "coroutine")

    def create_and_watch(loop: Any, *arguments: Any, **keywords: Any) -> Any:
        task = create_task(loop, *arguments, **keywords)
        activity.tasks.add(task)
        task.add_done_callback(on_done)
        return task

    module.BaseEventLoop.create_task = create_and_watch


def _note(error: BaseException, worker: str) -> None:
    report_worker(error, is_final=worker == "thread")
    if not (senders := open_senders()):
        return
    steps = steps_of(error)
    death = m.Death(
        printable(f"{worker} died of {type(error).__name__}{place_of(steps)}"),
        full_traceback(error),
    )
    in_hand = variables(step.frame for step in steps)
    # What it had only through the model, or in a queue, it shared with everyone.
    own = _near(in_hand, lambda kind: kind is type(context.model) or is_queue(kind))
    if worker == "thread":
        own |= {id(sender) for sender in senders if sender._thread == threading.get_ident()}
    touched = [sender for sender in senders if id(sender) in own]
    for sender in touched:
        sender._death = death
    context.link.post(m.Died(death, [sender._key for sender in touched]))
    suspects = {id(sender): sender._key for sender in touched or senders}
    # Not a `threading.Thread`, which a model that lists or joins its threads would meet.
    _thread.start_new_thread(_follow_up, (death, suspects, _near(in_hand, lambda _: False)))


def _near(roots: list[object], stop_at: Callable[[type], bool]) -> set[int]:
    """The ids of the senders, and of what threads can sleep on, that these objects lead to."""
    kinds = InferenceResponseSender, threading.Condition
    levels = by_distance(roots, lambda kind: kind in kinds or stop_at(kind))
    objects = chain.from_iterable(islice(levels, _ARMS_LENGTH))
    return {id(each) for each in objects if type(each) in kinds}


def _follow_up(death: m.Death, suspects: dict[int, int], could_wake: set[int]) -> None:
    """Senders are known by id and key, since a reference would keep them from being dropped."""
    for pause in _PAUSES:
        time.sleep(pause)
        suspects = {id(s): s._key for s in open_senders() if suspects.get(id(s)) == s._key}
        # Twice, since one search could miss a sender as it passes from one thread to another.
        lost = _out_of_reach(_out_of_reach(set(suspects), could_wake), could_wake)
        stranded = lost and within_reach(lost, model_threads(), {}, remains=True)
        for sender in stranded:
            context.link.post(m.Orphaned(suspects.pop(sender), death))
        # The others are garbage, unless compiled code has them, which may yet send.
        if lost != stranded and gc.isenabled():
            gc.collect()
        if not suspects:
            return


def _out_of_reach(senders: set[int], could_wake: set[int]) -> set[int]:
    if not senders:
        return senders
    threads = model_threads()
    waits = {ident: activity.awaited(frames) for ident, frames in threads.items()}
    asleep = {ident: on for ident, on in waits.items() if id(on) in could_wake}
    lost = senders - within_reach(senders, threads, asleep)
    return {sender for sender in lost if not is_held_unseen(sender, threads, asleep)}
