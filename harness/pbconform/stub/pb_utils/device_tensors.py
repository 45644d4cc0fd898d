"""Device tensors on their way out of a stub, and what Triton cannot do with them."""

from collections.abc import Iterable

from pbconform.ipc.device import DeviceBlock, DeviceError
from pbconform.protocol import messages as m
from pbconform.protocol.errors import CorruptionError
from pbconform.stub.core.binding import TritonModelException
from pbconform.stub.core.context import context


def refuse_in_child(data: Iterable[object]) -> None:
    """Triton shares its pool with the stub alone, and not with processes that the model forks."""
    for block in data:
        if isinstance(block, DeviceBlock):
            raise TritonModelException(f"CUDA pool address for device {block.device} is not set.")


def hand_over(sources: list[DeviceBlock]) -> list[DeviceBlock]:
    """Copies in buffers of the host's. As on Triton, each send takes the values of its moment."""
    link = context.link
    if link.is_branch:
        refuse_in_child(sources)
    wish = m.Reserve(next(link.call_numbers), [(block.device, block.size) for block in sources])
    reserved: m.Reserved = link.ask(wish)
    buffers, problem = [], reserved.error
    for span in reserved.buffers:
        # Go on after a failure, so that the other blocks are released too.
        try:
            buffers.append(link.devices.receive(span))
        except (CorruptionError, DeviceError) as error:
            problem = str(error)
    try:
        if problem is not None:
            raise TritonModelException(f"Failed to load GPU buffers: {problem}")
        if len(buffers) != len(sources):
            raise TritonModelException(
                "GPU buffers size does not match the provided buffers: "
                f"{len(sources)} != {len(buffers)}"
            )
        for index, source in enumerate(sources):
            buffers[index].fill(source)
        return buffers.copy()
    except DeviceError as error:
        raise TritonModelException(f"failed to copy data: {error}") from None
    finally:
        # A traceback that the model keeps must not keep the buffers.
        buffers.clear()
