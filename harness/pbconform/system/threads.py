"""Runs work on threads that the caller need not wait for.

The interpreter waits at its exit for the threads of a `ThreadPoolExecutor`. These are daemon
threads instead, so that Ctrl-C ends the process at once.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")

# This is more than the cores, since a load also waits for files, a device or another model.
_LOADS_AT_ONCE = 2 * (os.cpu_count() or 1)


class Pool:
    """Begins work in the order of its submission. A thread ends when nothing is waiting."""

    def __init__(self, at_once: int = _LOADS_AT_ONCE) -> None:
        self._vacancies = at_once
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._lock = threading.Lock()

    def submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        outcome: Future[T] = Future()
        with self._lock:
            self._waiting.append((partial(work, *arguments), outcome))
            if self._vacancies:
                threading.Thread(target=self._run, name="pbconform-control", daemon=True).start()
                self._vacancies -= 1
        return outcome

    def cancel(self) -> None:
        """Cancel the work that has not begun."""
        with self._lock:
            while self._waiting:
                self._waiting.pop()[1].cancel()

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._vacancies += 1
                    return
                work, outcome = self._waiting.popleft()
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)


def in_thread(work: Callable[[], T]) -> Future[T]:
    return Pool(1).submit(work)


def side_by_side(
    work: Callable[[S], T], items: Sequence[S], at_once: int = _LOADS_AT_ONCE
) -> list[T]:
    """Work on the items in parallel. If any fail, raise the first failure once all are over."""
    if len(items) < 2:
        return [work(item) for item in items]
    pool = Pool(at_once)
    outcomes = [pool.submit(work, item) for item in items]
    wait(outcomes)
    return [outcome.result() for outcome in outcomes]
