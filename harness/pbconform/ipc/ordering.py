"""Words of shared memory whose loads and stores keep their order on every processor.

Two processes hand data over by way of a word: one writes the data and then stores the word, and
the other loads the word and then reads the data. An x86-64 core keeps those accesses in order by
itself, so there `words_in` gives a plain memoryview. An Arm core may reorder any two accesses to
different addresses, so there (and on any other processor) it gives a `Words`. That puts a full
fence after each load, and on both sides of each store. Since the fences come with the words, the
code that uses an index or a flag cannot forget one.

Python has no fence of its own, so `fence` makes one from a lock. Taking a lock and then releasing
it, as `with lock:` does, is not enough. Each of those steps works in one direction only, so an
earlier and a later access may both move in between them, and pass each other there. The opposite
order is enough, by three rules of Arm's memory model (the relation "barrier-ordered-before"):

1. Every access stays ahead of a later store-release.
2. A store-release stays ahead of a later load-acquire.
3. A load-acquire stays ahead of every later access.

The rules hold for all memory and all cores, so it does not matter that the lock is private. They
do need a lock that is released by a store-release and taken by a load-acquire. Up to CPython 3.12
a lock is a POSIX semaphore: glibc's `sem_post` uses CASL or STLXR, and its `sem_trywait` uses CASA
or LDAXR. Newer versions use a `PyMutex`, which takes both steps with a sequentially consistent
compare-and-swap. Rule 2 does not cover the weaker load-acquire LDAPR, but that cannot be part of an
atomic update, which taking a lock must be.

A word is never seen half written. It is aligned to its 8 bytes, and a memoryview copies an item
with a `memcpy` of constant size, which compiles to a single load or store. Both architectures make
such an access atomic.
"""

import os
from _thread import allocate_lock
from collections.abc import Iterator
from typing import cast

KEEPS_ORDER = os.uname().machine == "x86_64"
"""Whether the only reordering that this processor does is to let a load pass an earlier store."""


def fence() -> None:
    """Keep all of this thread's earlier accesses to memory ahead of all its later ones."""
    # The lock is new, so that no other thread, signal handler or fork can find it half used.
    lock = allocate_lock()
    lock.acquire()
    lock.release()
    lock.acquire()


class Words:
    """Signed 64-bit words, with a fence after each load and around each store."""

    def __init__(self, view: memoryview) -> None:
        self._view = view

    def __getitem__(self, index: int) -> int:
        value = self._view[index]
        fence()
        return value

    def __setitem__(self, index: int, value: int) -> None:
        fence()
        self._view[index] = value
        fence()

    def __iter__(self) -> Iterator[int]:
        return (self[index] for index in range(len(self._view)))


def words_in(memory: memoryview) -> Words:
    """View memory as words. It must begin at a multiple of 8 bytes."""
    view = memory.cast("q")
    return cast(Words, view) if KEEPS_ORDER else Words(view)
