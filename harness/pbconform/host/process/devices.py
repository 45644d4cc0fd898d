"""The server's GPUs: hands out buffers, and moves tensors to where their receiver wants them."""

import os
from itertools import islice
from typing import Any

from msgspec.structs import replace

from pbconform.host.core.log import Log
from pbconform.host.process.peer import Peer
from pbconform.ipc.arena import INLINE_LIMIT, Arena, buffer_of
from pbconform.ipc.device import DeviceBlock, DeviceError, count_gpus, driver_for
from pbconform.ipc.device_pool import DevicePools, is_shareable
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError, TargetError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.releases import tritons_with


class Devices:
    def __init__(self, options: ServerOptions, arena: Arena, log: Log) -> None:
        count, size = visible_gpus(options), options.cuda_pool_size
        try:
            self.pools = DevicePools(driver_for(options.device), count, size, self._warn)
        except DeviceError as error:
            raise TargetError(f"cannot make CUDA memory pools of {size} bytes: {error}") from None
        self._pool_size = size
        self._arena = arena
        self._log = log
        self._warned = False

    def on_reserve(self, peer: Peer, wish: m.Reserve) -> None:
        if not self._pool_size:
            affected = tritons_with("no-cuda-pool-crashes")
            text = f"A device tensor crashes {affected} when the CUDA memory pool has size 0."
            peer.instance.notice("crashes-triton", text)
        try:
            blocks = [self.pools.allocate(device, size) for device, size in wish.buffers]
        except DeviceError as error:
            peer.post(m.Reserved(wish.call, [], str(error)))
        else:
            peer.post(m.Reserved(wish.call, list(map(peer.blocks.share_device, blocks))))

    def as_inputs(self, tensors: list[m.WireTensor], cpu_only: bool) -> list[m.WireTensor]:
        def place(tensor: m.WireTensor) -> int | None:
            return m.HOST if cpu_only or tensor.dtype == "BYTES" or not len(tensor.data) else None

        return [self._placed(tensor, place(tensor)) for tensor in tensors]

    def as_outputs(self, caller: Peer, result: m.Result, place: int | None) -> m.Result:
        """Move the outputs of a BLS response to where its caller prefers them."""
        try:
            outputs = [self._placed(tensor, place) for tensor in result.outputs]
        except StatusError as error:
            return m.Result([], m.Failure("INTERNAL", error.message))
        for tensor in outputs:
            if isinstance(tensor.data, DeviceBlock) and not tensor.data.size:
                text = (
                    f"The BLS output '{tensor.name}' is empty and in device memory, which crashes "
                    f"{tritons_with('empty-device-output-crashes')}. Make an empty output on the "
                    "host, and do not prefer a GPU for it."
                )
                caller.instance.notice("crashes-triton", text)
                return m.Result([], m.Failure("INTERNAL", text))
        return replace(result, outputs=outputs)

    def past_the_pool(self, result: m.Result) -> str | None:
        """Describe the harm if a step's output is larger than the whole CUDA memory pool."""
        for tensor in result.outputs:
            if type(tensor.data) is DeviceBlock and tensor.data.size > self._pool_size:
                return (
                    f"the device output '{tensor.name}' of a step has {tensor.data.size} bytes, "
                    f"and the CUDA memory pool {self._pool_size}. "
                    f"{tritons_with('device-output-past-pool-wrong')} then pass on wrong "
                    "values without an error. Raise --cuda-memory-pool-byte-size."
                )
        return None

    def close(self) -> None:
        self.pools.close()
        del self._arena

    def _placed(self, tensor: m.WireTensor, place: int | None) -> m.WireTensor:
        """Move a tensor to a device or to the host's memory. A `place` of None leaves it there."""
        data: Any = tensor.data
        on_device = isinstance(data, DeviceBlock)
        now = data.device if on_device else m.HOST
        place = now if place is None else place
        if place == now and (not on_device or is_shareable(data)):
            return tensor
        moved: Any
        try:
            if place != m.HOST:
                moved = self.pools.allocate(place, len(data))
                moved.fill(data if on_device else buffer_of(data))
            elif len(data) <= INLINE_LIMIT:
                moved = bytes(data.view)
            else:
                moved = self._arena.allocate(len(data))
                data.read_into(moved.view)
        except (DeviceError, OSError) as error:
            raise StatusError("INTERNAL", str(error)) from None
        return replace(tensor, data=moved)

    def _warn(self, size: int) -> None:
        if not self._warned:
            self._warned = True
            self._log.write(
                "WARNING",
                f"Failed to allocate memory from CUDA memory pool for a tensor of {size} bytes, "
                "will use CUDA IPC for its transfer.",
            )


def has_device_output(result: m.Result | None) -> bool:
    return result is not None and any(type(t.data) is DeviceBlock for t in result.outputs)


def visible_gpus(options: ServerOptions) -> int:
    if options.device == "cpu":
        return 0
    count = count_gpus(options.device)
    return min(count, options.gpu_limit or count)


def device_variables(options: ServerOptions) -> dict[str, str]:
    """The environment variables of a server and its stubs. The zoo's models read the first."""
    count = visible_gpus(options) if options.device == "gpu" else 0
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = listed.split(",") if listed else map(str, range(count))
    visible = ",".join(islice(names, count))
    return {"PBCONFORM_DEVICE": options.device, "CUDA_VISIBLE_DEVICES": visible}
