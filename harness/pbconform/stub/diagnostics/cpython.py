"""What the stub assumes about CPython's private names and inner workings.

To explain a hang or an error, the stub must know what a thread waits for, when a worker has failed,
and which operation raised an exception. Python has no public way to ask, so this module reads
private names and patches two standard classes. Any new assumption of this kind belongs here too.
`tests/stub/test_cpython.py` checks each assumption, and fails on a Python that breaks one:

- `Event.wait`, `Queue.get`, `Future.result` and their like sleep in `threading.Condition.wait`.
  That frame's `waiter` stays in the condition's `_waiters` until the thread is notified.
- `Thread.join` sleeps in its own frame or in `_wait_for_tstate_lock`.
- An idle thread of a `ThreadPoolExecutor` sleeps in `_worker`, whose queue is `work_queue`.
- An idle event loop sleeps in a selector that `asyncio.base_events` has called. The selector
  watches one socket of the loop's own, and the loop keeps its pending callbacks in `_ready`.
- A pool reports a failed job by calling `Future.set_exception` from `concurrent.futures.thread`.
- `BaseEventLoop.create_task` makes every task, and a failed task keeps its error in `_exception`.
- A `WeakSet` keeps its references in `data`.
- A reference count includes the values on a thread's evaluation stack. The collector sees neither
  those nor the variables of a running function.
- Bytecode instructions have the names in `_OPERATIONS`.
- `_signal` reads the process's handlers only while it is imported, and keeps a handler's type.
- `subprocess` asks `_text_encoding` for the encoding of its pipes, from Python 3.11 on.

A stub imports this module before its model, so it must not import NumPy.
"""

import _signal  # type: ignore[import-not-found]
import dis
import gc
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from traceback import walk_stack
from types import FrameType, TracebackType
from typing import Any, Literal
from weakref import WeakSet

from pbconform.stub.core.imports import after_import

Operation = Literal["import", "load global", "load attribute", "call with star", "raise", "other"]

_OPERATIONS: dict[str, Operation] = {
    "IMPORT_NAME": "import",
    "IMPORT_FROM": "import",
    "IMPORT_STAR": "import",
    "LOAD_GLOBAL": "load global",
    "LOAD_ATTR": "load attribute",
    "LOAD_METHOD": "load attribute",
    "CALL_FUNCTION_EX": "call with star",
    "RAISE_VARARGS": "raise",
}
_POOL_MODULE = "concurrent.futures.thread"
# The longest chain that matters leads from a loop's iterator to its list, a request and a sender.
_LONGEST_CHAIN = 4

# `asyncio.all_tasks` knows only one loop, and a model may run several.
_tasks: "WeakSet[Any]" = WeakSet()


def threads() -> dict[int, list[FrameType]]:
    """Each thread's frames, innermost first."""
    innermost = sys._current_frames()
    # A frame that refers to itself would keep its callers' variables until the next collection.
    innermost[threading.get_ident()] = sys._getframe(1)
    return {ident: [f for f, _ in walk_stack(frame)] for ident, frame in innermost.items()}


def coroutines() -> Iterator[tuple[str, list[FrameType]]]:
    """The name and the frames, innermost first, of each waiting task that `watch_failures` saw."""
    # Iterating over the set itself would fail if another thread added a task meanwhile.
    for task in [reference() for reference in _tasks.data.copy()]:  # type: ignore[attr-defined]
        frames: list[FrameType] = []
        awaited = task and not task.done() and task.get_coro()
        while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "ag_frame", None):
            frames.insert(0, frame)
            awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "ag_await", None)
        if frames and not getattr(task.get_coro(), "cr_running", False):
            yield task.get_name(), frames


def sleeps_on(top: FrameType) -> object | None:
    """The object that a thread waits for with no time limit, given its innermost frame.

    The result is None for a thread that can go on by itself. A wait inside compiled code has no
    frame, and so counts as work. A thread that has been woken keeps its frames until it runs again,
    which is why the state of each wait is read as well.
    """
    module, function = _module_of(top), top.f_code.co_name
    if is_pool_worker(top):
        return jobs if (jobs := top.f_locals["work_queue"]).empty() else None
    if module not in ("threading", "selectors") or top.f_locals.get("timeout") not in (None, -1):
        return None
    names = top.f_locals
    if module == "threading" and function == "wait":
        is_waiting = names.get("waiter") in getattr(names["self"], "_waiters", ())
        return names["self"] if is_waiting else None
    if module == "threading" and function in ("join", "_wait_for_tstate_lock"):
        return names["self"] if names["self"].ident in sys._current_frames() else None
    if module == "selectors" and top.f_back and _module_of(top.f_back) == "asyncio.base_events":
        loop = top.f_back.f_locals["self"]
        return loop if len(names["self"].get_map()) == 1 and not loop._ready else None
    return None


def is_pool_worker(frame: FrameType) -> bool:
    return (_module_of(frame), frame.f_code.co_name) == (_POOL_MODULE, "_worker")


def watch_failures(note: Callable[[BaseException, str], None]) -> None:
    """Call `note` with each exception that ends a pool job or a task, and a word for that worker.

    Each class is patched only once the model imports it, so that other models pay nothing.
    """

    def watch_futures(module: Any) -> None:
        set_exception = module.Future.set_exception

        def set_and_note(future: Any, exception: BaseException | None) -> None:
            if exception is not None and _module_of(sys._getframe(1)) == _POOL_MODULE:
                note(exception, "pool job")
            set_exception(future, exception)

        module.Future.set_exception = set_and_note

    def watch_tasks(module: Any) -> None:
        create_task = module.BaseEventLoop.create_task

        def create_and_watch(loop: Any, *arguments: Any, **keywords: Any) -> Any:
            task = create_task(loop, *arguments, **keywords)
            _tasks.add(task)
            task.add_done_callback(on_done)
            return task

        module.BaseEventLoop.create_task = create_and_watch

    def on_done(task: Any) -> None:
        # Calling `exception()` would silence asyncio's own report of an error that nobody
        # retrieves.
        if error := getattr(task, "_exception", None):
            note(error, "coroutine")

    after_import("concurrent.futures._base", watch_futures)
    after_import("asyncio.base_events", watch_tasks)


def is_in_mid_statement(
    level: list[object], frames: Iterable[FrameType], containers: tuple[type, ...]
) -> bool:
    """Whether a statement that is under way holds one of the objects in `level`.

    While `self.open.pop().send(slow())` runs `slow`, only the thread's evaluation stack refers to
    the sender. No search can look into that stack, but it shows as a reference that neither the
    collector nor a variable of `frames` accounts for. The statement may also hold the object
    through a few objects of the types in `containers`.
    """
    in_variables = Counter(
        id(value)
        for frame in frames
        if frame.f_locals is not frame.f_globals
        for name, value in list(frame.f_locals.items())
        # These variables are kept in cells, which the collector does see.
        if name not in frame.f_code.co_cellvars + frame.f_code.co_freevars
    )
    for _ in range(_LONGEST_CHAIN):
        holders = gc.get_referrers(*level)
        seen = in_variables + Counter(map(id, gc.get_referents(*holders)))
        # The argument of `getrefcount` is one more reference.
        if any(sys.getrefcount(level[i]) - 1 > seen[id(level[i])] for i in range(len(level))):
            return True
        level = [h for h in holders if issubclass(type(h), containers) and h is not level]
        del holders
    return False


def operation_at(entry: TracebackType) -> Operation:
    """What the frame of a traceback entry was doing when the exception passed through it."""
    return _OPERATIONS.get(dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]], "other")


def reread_signal_handlers() -> None:
    """Make `signal.getsignal` give None for a handler that C code has installed since start-up."""
    first_import = sys.modules.pop("_signal")
    import_module("_signal")
    sys.modules["_signal"] = first_import


def set_signal_handler(number: int, handler: Callable[..., None]) -> None:
    """Install a handler that is also an int, which `signal.signal` would turn into a number."""
    _signal.signal(number, handler)


def set_pipe_encoding(choose: Callable[[], str]) -> None:
    """Make `subprocess` call `choose` for the default encoding of a pipe in text mode."""
    after_import("subprocess", lambda module: setattr(module, "_text_encoding", choose))


def _module_of(frame: FrameType) -> object:
    return frame.f_globals.get("__name__")
