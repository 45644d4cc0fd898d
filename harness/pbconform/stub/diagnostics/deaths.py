"""Notices a worker that an exception ends before it has sent the final flag.

A worker is a thread, a pool job or a coroutine. When one dies, Triton's client waits for ever and
learns nothing. But the exception alone proves nothing, since a `finally` block, a parent task, a
watchdog or a later `execute` may still end the request. There are three outcomes:

- Usually the sender is destroyed along with its worker. The death has been noted on the sender by
  then, so its destructor can tell the host why it was dropped.
- The sender lives on, but only in a traceback, or in a thread that only the dead worker could have
  woken. A short-lived thread of ours finds that out with `liveness`, and reports the request.
- Something can still reach the sender. There is no finding then, but the host has been told of the
  death, and shows it if a wait reaches its deadline.
"""

import _thread
import gc
import threading
import time
from collections.abc import Callable
from itertools import chain, islice

from pbconform.protocol import messages as m
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import full_traceback, printable
from pbconform.stub.diagnostics import cpython, liveness
from pbconform.stub.diagnostics.flaws import place_of, trace_of
from pbconform.stub.diagnostics.origins import report_worker
from pbconform.stub.diagnostics.references import by_distance, is_queue
from pbconform.stub.pb_utils.sender import InferenceResponseSender, open_senders

# The seconds before each search. The first pause is long enough for a handler that is about to
# send, and too short to bother someone who waits.
_PAUSES = (0.2, 0.4, 0.8, 1.6)
# This is enough to get from a variable, through a list and a job, to a request and its sender.
_SEARCH_DEPTH = 5


def watch_workers() -> None:
    print_traceback = threading.excepthook

    def on_uncaught(died: threading.ExceptHookArgs) -> None:
        if died.exc_value is not None:
            _note(died.exc_value, "thread")
        print_traceback(died)

    threading.excepthook = on_uncaught
    cpython.watch_failures(_note)


def _note(error: BaseException, worker: str) -> None:
    report_worker(error, is_final=worker == "thread")
    if not (senders := open_senders()):
        return
    trace = trace_of(error)
    death = m.Death(
        printable(f"{worker} died of {type(error).__name__}{place_of(trace)}"),
        full_traceback(error),
    )
    variables = liveness.variables(entry.frame for entry in trace)
    # A sender that the worker could reach only through the model or a queue was not its own.
    own = _ids_near(variables, lambda kind: kind is type(context.model) or is_queue(kind))
    if worker == "thread":
        own |= {id(sender) for sender in senders if sender._thread == threading.get_ident()}
    touched = [sender for sender in senders if id(sender) in own]
    for sender in touched:
        sender._death = death
    context.link.post(m.Died(death, [sender._key for sender in touched]))
    suspects = {id(sender): sender._key for sender in touched or senders}
    # A `threading.Thread` would be seen by a model that lists or joins its threads.
    _thread.start_new_thread(_follow_up, (death, suspects, _ids_near(variables, lambda _: False)))


def _ids_near(roots: list[object], stop_at: Callable[[type], bool]) -> set[int]:
    """The ids of the senders and conditions that are a few references away from these objects."""
    kinds = InferenceResponseSender, threading.Condition
    levels = by_distance(roots, lambda kind: kind in kinds or stop_at(kind))
    objects = chain.from_iterable(islice(levels, _SEARCH_DEPTH))
    return {id(each) for each in objects if type(each) in kinds}


def _follow_up(death: m.Death, suspects: dict[int, int], could_wake: set[int]) -> None:
    """Look a few times for senders that the death has stranded.

    `suspects` maps the ids of senders to their keys, because a reference to a sender would keep it
    from being dropped. `could_wake` has the ids of what the dead worker might have notified.
    """
    for pause in _PAUSES:
        time.sleep(pause)
        suspects = {id(s): s._key for s in open_senders() if suspects.get(id(s)) == s._key}
        _report_stranded(death, suspects, could_wake)
        if not suspects:
            return


def _report_stranded(death: m.Death, suspects: dict[int, int], could_wake: set[int]) -> None:
    # The search runs twice, since one could miss a sender as it passes between two threads.
    lost = liveness.out_of_reach(liveness.out_of_reach(set(suspects), could_wake), could_wake)
    stranded = lost and liveness.still_referred_to(lost)
    for sender in stranded:
        context.link.post(m.Orphaned(suspects.pop(sender), death))
    # The others are garbage, whose destructors will tell the host, or else compiled code has them
    # and may yet send.
    if lost != stranded and gc.isenabled():
        gc.collect()
