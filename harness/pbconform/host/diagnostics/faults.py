"""Damages a live channel on a case's request, to show that the bounds checks hold.

A fault wraps one peer for one message, so that the working code has no branches for it.
"""

from collections.abc import Callable
from typing import Any, cast

from pbconform.host.process.peer import Peer
from pbconform.ipc import ring
from pbconform.ipc.device import DeviceBlock
from pbconform.protocol import messages as m
from pbconform.protocol.probes import Fault

_FAR_OUTSIDE = 1 << 40


def inject(peer: Peer, fault: Fault) -> None:
    to_stub = fault.direction == "to-stub"
    if fault.kind == "send-refused":
        peer.post(m.FailNextSend(fault.message))
    elif fault.kind == "buffers-refused":
        _withhold_next_buffers(peer, fault.message or None)
    elif fault.kind == "ring-index" and to_stub:
        _detach(peer.channel.outgoing)[ring.HEAD] = _FAR_OUTSIDE
        peer.channel.ring_doorbell()
    elif fault.kind == "ring-index":
        _detach(peer.channel.incoming)
        peer.channel.incoming.words[ring.HEAD] = _FAR_OUTSIDE
        peer.drain()
    elif to_stub:
        _damage_next_posted(peer, _DAMAGE[fault.kind])
    else:
        _damage_next_received(peer, _DAMAGE[fault.kind])


def _detach(end: ring.RingReader | ring.RingWriter) -> Any:
    """Give the host's end indices of its own, and return the shared ones.

    Otherwise a message that is still to come, such as a release, would mend the damaged index.
    """
    shared, end.words = end.words, cast(Any, list(end.words))
    return shared


def _withhold_next_buffers(peer: Peer, error: str | None) -> None:
    provide = peer.handlers[m.Reserve]

    def withhold(peer: Peer, wish: m.Reserve) -> None:
        peer.handlers[m.Reserve] = provide
        peer.post(m.Reserved(wish.call, [], error))

    peer.handlers[m.Reserve] = withhold


def _stretch(peer: Peer, tensor: m.WireTensor) -> None:
    """Make a tensor claim more bytes than its arena has."""
    span = tensor.data
    if isinstance(span, DeviceBlock):
        tensor.data = peer.blocks.share_device(span)
        tensor.data.offset = _FAR_OUTSIDE
        return
    block_id = span.block_id if isinstance(span, m.Span) else -1
    tensor.data = m.Span(block_id, peer.arena_id, 0, _FAR_OUTSIDE)


def _lengthen(peer: Peer, tensor: m.WireTensor) -> None:
    """Make the first element of a small BYTES tensor claim more bytes than there are."""
    tensor.data = b"\xff\xff\xff\x7f" + tensor.data[4:]


def _append_stray_byte(peer: Peer, tensor: m.WireTensor) -> None:
    """End a small BYTES tensor with a quarter of a length field."""
    tensor.data += b"\0"


_Damage = Callable[[Peer, m.WireTensor], None]
_DAMAGE: dict[str, _Damage] = {
    "tensor-size": _stretch,
    "bytes-length": _lengthen,
    "bytes-tail": _append_stray_byte,
}


def _damage_next_posted(peer: Peer, damage: _Damage) -> None:
    def post(message: m.Message) -> None:
        if isinstance(message, m.Execute) and (tensors := message.jobs[0].inference.inputs):
            del vars(peer)["post"]
            damage(peer, tensors[0])
        Peer.post(peer, message)

    vars(peer)["post"] = post


def _damage_next_received(peer: Peer, damage: _Damage) -> None:
    blocks: Any = peer.blocks

    def accept(tensors: list[m.WireTensor]) -> None:
        if tensors:
            del blocks.accept
            damage(peer, tensors[0])
            blocks.accept(tensors)

    blocks.accept = accept
