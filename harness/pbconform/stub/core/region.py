"""Keeps the account of an instance's shared memory, as if it were Triton's single region.

On Triton each instance has one region, which grows in steps and never shrinks. A model can read how
much of it is free, and a request fails if it cannot grow. Here the bytes lie in rings and arenas,
some of them in other processes. So each tensor that Triton would keep in the region is charged to
this account for as long as it lives, and the account grows by Triton's rule. Its two figures are
kept in the channel's gauges, where the host can read them.
"""

from typing import Any

from pbconform.ipc.channel import REGION_SIZE, REGION_USED, Channel
from pbconform.protocol.messages import StartModel
from pbconform.stub.core.binding import TritonModelException

# What Triton 2.51 keeps in the region of an idle instance: mostly its five message queues.
_BOOKKEEPING = 41_000


class RegionAccount:
    def __init__(self, channel: Channel, start: StartModel) -> None:
        self._gauges: Any = channel.unfenced_gauges
        self._growth = start.region_growth
        self._limit = start.region_limit
        self._gauges[REGION_SIZE] = start.region_size
        self._gauges[REGION_USED] = _BOOKKEEPING

    def charge(self, size: int) -> None:
        gauges = self._gauges
        if gauges[REGION_USED] + size > gauges[REGION_SIZE]:
            step = (size // self._growth + 1) * self._growth
            if self._limit is not None and gauges[REGION_SIZE] + step > self._limit:
                raise self.growth_failure("File too large")
            gauges[REGION_SIZE] += step
        gauges[REGION_USED] += size

    def refund(self, size: int) -> None:
        # This takes no lock, because destructors call it. The interpreter does not switch threads
        # in the middle of this statement, as long as the gauges are a plain memoryview.
        self._gauges[REGION_USED] -= size

    def free(self) -> int:
        return int(self._gauges[REGION_SIZE] - self._gauges[REGION_USED])

    def size(self) -> int:
        return int(self._gauges[REGION_SIZE])

    def is_idle(self) -> bool:
        return bool(self._gauges[REGION_USED] == _BOOKKEEPING)

    def growth_failure(self, cause: str | None) -> TritonModelException:
        return TritonModelException(
            f"Failed to increase the shared memory pool size to {self._gauges[REGION_SIZE]} bytes. "
            "If you are running Triton inside docker, use '--shm-size' flag to control the shared "
            f"memory region size. Error: {cause}"
        )

    def make_private(self) -> None:
        """Make a forked child stop writing to its parent's gauges."""
        self._gauges = list(self._gauges)
