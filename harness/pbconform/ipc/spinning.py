"""Decides how long a reader polls before it sleeps.

Waking a process costs more than a short wait, so a reader first yields its core and looks again.
That pays only while whoever takes the core soon gives it back. A busy process keeps it for a whole
time slice, whereas a sleeper that is woken goes ahead of it. So after such a stall the reader stops
polling for a while, and for twice as long each time that it stalls again straight away.

A network client's next request comes too late for a short wait. A stub that sleeps between them
must be woken each time, and meanwhile its core draws other threads away from their warm caches. So
a *patient* reader polls right through the gaps of steady traffic.
"""

from math import inf
from time import perf_counter

from pbconform.protocol.options import DeviceKind
from pbconform.system.linux import yield_cpu

# A reply to a small request comes well within this.
_SPIN_SECONDS = 200e-6
# With a GPU, a reply may wait for a switch of context and for a copy, of about 200 µs each.
_GPU_SPIN_SECONDS = 1e-3
# Traffic is steady while its gaps are shorter than this. A gRPC echo of 1 MiB takes about 2 ms.
_STEADY_SECONDS = 4e-3
# A yield that takes longer than this is a stall. Linux's shortest default time slice is 700 µs.
_STALL_SECONDS = 500e-6
_SHORTEST_REST = 1e-3
# Each new try may cost a stall of a few milliseconds, which is little beside a rest of this length.
_LONGEST_REST = 0.5


class Spinner:
    def __init__(self, device: DeviceKind, patient: bool = False) -> None:
        self._seconds = _GPU_SPIN_SECONDS if device == "gpu" else _SPIN_SECONDS
        self._patience = _STEADY_SECONDS if patient else 0
        # These are the times at which the latest two long waits began.
        self._latest = self._earlier = -inf
        self._rest, self._resumes = _SHORTEST_REST, -inf

    def pause(self, since: float) -> bool:
        """Let others run for a moment, or return False if the reader should sleep instead.

        `since` is the `perf_counter` time at which the reader began to wait.
        """
        now = perf_counter()
        if now < self._resumes or (now - since > self._seconds and not self._is_steady(since, now)):
            return False
        yield_cpu()
        back = perf_counter()
        if (stall := back - now) > _STALL_SECONDS:
            again = now - self._resumes < 8 * stall
            self._rest = min(2 * self._rest, _LONGEST_REST) if again else _SHORTEST_REST
            self._resumes = back + self._rest
        return True

    def _is_steady(self, since: float, now: float) -> bool:
        if since != self._latest:
            self._earlier, self._latest = self._latest, since
        return max(since - self._earlier, now - since) < self._patience
