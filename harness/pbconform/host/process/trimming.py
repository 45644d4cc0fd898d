"""Has the host and its stubs give idle buffers back to the system."""

from functools import partial

from pbconform.host.core.services import Services
from pbconform.ipc.arena import TRIM_SECONDS
from pbconform.ipc.channel import HAS_BUFFERS
from pbconform.protocol import messages as m
from pbconform.system.linux import return_freed_memory


def trim_periodically(services: Services) -> None:
    """Called with the loop's lock. A stub has no thread to spare for a timer of its own."""
    if services.closing:
        return
    services.loop.call_later(TRIM_SECONDS, partial(trim_periodically, services))
    # A quiet peer has not yet been told of the blocks that were dropped since its last message.
    services.drain()
    for instance in list(services.instances):
        peer = instance.peer
        if instance.started.done() and not peer.closed and peer.channel.gauges[HAS_BUFFERS]:
            peer.post(m.Trim())
    if not services.arena.trim() and services.owns_heap:
        # gRPC and a stream's backlog free their memory at times of their own.
        return_freed_memory()
