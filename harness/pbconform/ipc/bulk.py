"""Copies large tensors. Two cores are faster than one, unless they share a path to memory."""

import os
from _thread import start_new_thread
from collections import deque
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

from pbconform.system.linux import current_core, yield_cpu

if TYPE_CHECKING:
    from pbconform.protocol.dtypes import Array

# From here on, half of the copy takes several times as long as starting a thread.
_WORTH_A_THREAD = 4 << 20
# Each thread takes the next piece, so the caller waits for one at most if the other core is busy.
_PIECES = 8


def copy_into(target: "Array", source: "Array") -> None:
    """`target` is contiguous, and has the dtype and shape of `source`."""
    if source.nbytes < _WORTH_A_THREAD or not source.flags.c_contiguous:
        target[...] = source
        return
    import numpy as np

    parts = (np.array_split(np.asarray(array).reshape(-1), _PIECES) for array in (target, source))
    pieces, helping = deque(zip(*parts, strict=True)), Lock()
    if other_cores := os.sched_getaffinity(0) - {current_core()}:
        # Not a `threading.Thread`, which a model that lists or joins its threads would meet.
        start_new_thread(_help, (pieces, helping, other_cores))
        yield_cpu()
    try:
        _copy(pieces)
    finally:
        pieces.clear()
        with helping:
            pass


def _help(pieces: deque[tuple["Array", "Array"]], helping: Lock, cores: set[int]) -> None:
    # While a peer is still polling on the other core, the kernel starts this thread on ours.
    with suppress(OSError):
        os.sched_setaffinity(0, cores)
    with helping:
        _copy(pieces)


def _copy(pieces: deque[tuple["Array", "Array"]]) -> None:
    with suppress(IndexError):
        while True:
            target, source = pieces.pop()
            target[...] = source
