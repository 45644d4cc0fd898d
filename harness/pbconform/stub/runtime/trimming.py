"""Gives a stub's idle buffers back to the system, when the host says that it is time."""

from math import inf
from time import monotonic

from pbconform.ipc.arena import TRIM_SECONDS
from pbconform.ipc.channel import HAS_BUFFERS
from pbconform.stub.core.link import Link
from pbconform.stub.pb_utils import copies

_last_trim = -inf


def trim_buffers(link: Link) -> None:
    global _last_trim
    # Reminders pile up during a long `execute`. Heeding two in a row would drop what it just used.
    if monotonic() - _last_trim < TRIM_SECONDS / 2:
        return
    _last_trim = monotonic()
    gauges = link.channel.gauges
    # Cleared first, since another thread may take a buffer meanwhile.
    gauges[HAS_BUFFERS] = 0
    if link.trim() | copies.trim():
        gauges[HAS_BUFFERS] = 1
