"""The logic of the endpoints other than inference, which the gRPC and HTTP fronts share.

Everything here runs on the fronts' event loop, and so must not block. Work that can take long,
such as a load or a model's own `is_ready`, is given a thread. A refusal is raised as a StatusError,
which each front turns into a status of its protocol.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

from pbconform.host.control import version_number
from pbconform.host.core.log import Setting
from pbconform.host.core.model import Model
from pbconform.host.server import Host
from pbconform.kserve.settings import FrontSettings
from pbconform.kserve.shared_memory import ClientRegions, CudaRegion, SystemRegion, check_key
from pbconform.kserve.status import invalid, unsupported
from pbconform.modelconfig.declarations import TensorEntry, declarations
from pbconform.protocol.errors import StatusError
from pbconform.protocol.probes import IndexEntry
from pbconform.protocol.versions import NEWEST_LISTED
from pbconform.system.threads import in_thread

if TYPE_CHECKING:
    from pbconform.kserve.inbox import Inbox
    from pbconform.kserve.submission import Submission

T = TypeVar("T")

EXTENSIONS = (
    "classification",
    "sequence",
    "model_repository",
    "model_repository(unload_dependents)",
    "schedule_policy",
    "model_configuration",
    "system_shared_memory",
    "binary_tensor_data",
    "parameters",
    "statistics",
    "logging",
)
# Some clients compare the server's version, so it begins with the release that the host follows.
_RELEASE = ".".join(map(str, NEWEST_LISTED))


class Service:
    def __init__(self, host: Host, settings: FrontSettings) -> None:
        self.host = host
        self.settings = settings
        self.log = host.log
        self.stopping = False
        """A shutdown has reached the gRPC front, or the fronts are closing."""
        self.stopped = False
        """The host will deliver nothing more."""
        self.inboxes: set[Inbox] = set()
        self.marked: dict[str, Submission] = {}
        """The open requests that came with a mark."""
        self.regions = ClientRegions()

    def find(self, name: str, version: str) -> Model:
        return self.host.registry.find(name, _version(version))

    def is_live(self) -> bool:
        if self.stopping:
            raise StatusError("UNAVAILABLE", "Server exiting")
        return True

    def require_grpc_open(self) -> None:
        if self.stopping:
            text = "GRPC server is shutting down and has stopped accepting new requests."
            raise StatusError("UNAVAILABLE", text)

    async def is_server_ready(self) -> bool:
        return self.is_live() and await self._ask(self.host.is_server_ready)

    async def is_ready(self, name: str, version: str) -> bool:
        number = _version(version)
        if self.stopping:
            raise StatusError("UNAVAILABLE", "Server not ready")
        return await self._ask(lambda: self.host.is_ready(name, number))

    async def _ask(self, is_ready: Callable[[], bool]) -> bool:
        """Asks on a thread only if some model defines `is_ready`, as nothing else is slow."""
        with self.host.lock:
            if not any(each.readiness.has_is_ready for each in self.host.instances):
                return is_ready()
        return await _off_loop(is_ready)

    def metadata(self) -> dict[str, Any]:
        name, shown = self.settings.server_name, f"{_RELEASE}+pbconform.{version('pbconform')}"
        with_gpu = ["cuda_shared_memory"] if self.host.devices else []
        return {"name": name, "version": shown, "extensions": [*EXTENSIONS, *with_gpu]}

    def model_metadata(self, name: str, version: str) -> dict[str, Any]:
        config = self.find(name, version).config
        with self.host.lock:
            ready = sorted(self.host.registry.versions(name))

        def shown(entries: Iterable[TensorEntry]) -> list[dict[str, Any]]:
            return [
                {"name": tensor, "datatype": declared.dtype, "shape": declared.outer}
                for tensor, declared in declarations(entries, config.max_batch_size > 0).items()
            ]

        return {
            "name": name,
            "versions": [str(n) for n in ([_version(version)] if version else ready)],
            "platform": config.platform or config.backend,
            "inputs": shown(config.input),
            "outputs": shown(config.output),
        }

    def statistics(self, name: str, version: str) -> dict[str, Any]:
        """Returns the statistics of every model if the name is empty."""
        number = _version(version)
        with self.host.lock:
            self.host.drain()
            models = [m for m in self.host.registry.ready_models() if name in ("", m.name)]
            if name and not models:
                raise invalid(f"requested model '{name}' is not available")
            if name and not (models := [m for m in models if number in (None, m.version)]):
                raise invalid(f"requested model version is not available for model '{name}'")
            models.sort(key=lambda model: (model.name, model.version))
            return {"model_stats": [model.statistics() for model in models]}

    def index(self, only_ready: bool) -> list[IndexEntry]:
        lines = [line for line in self.host.index() if line.state == "READY" or not only_ready]
        return sorted(lines, key=lambda line: line.name)

    async def load(self, name: str, config: str, files: Mapping[str, bytes]) -> None:
        await _off_loop(lambda: self.host.manager.load(name, config, files))

    async def unload(self, name: str, with_dependents: bool) -> None:
        """As on Triton, the model may still be finalizing when this returns."""
        await _off_loop(lambda: self.host.manager.unload(name, with_dependents))

    def change_log(self, changes: Mapping[str, Setting]) -> None:
        with self.host.lock:
            # Records that a model has already posted must be logged under the old settings.
            self.host.drain()
            self.log.change(changes)

    def require_client_shm(self) -> None:
        if not self.settings.allow_client_shm:
            raise StatusError(
                "UNSUPPORTED",
                "Client shared memory is disabled. "
                "Start the server with '--allow-client-shm=true' to enable.",
            )

    def unregister_region(self, kind: str, name: str) -> None:
        self.require_client_shm()
        self.regions.unregister(kind, name)

    def register_system_region(self, name: str, key: str, offset: int, size: int) -> None:
        self.require_client_shm()
        check_key(name, key)
        self.regions.register(name, lambda: SystemRegion(name, key, offset, size))

    def register_cuda_region(self, name: str, handle: bytes, device: int, size: int) -> None:
        self.require_client_shm()
        devices = self.host.devices
        if devices is None:
            raise unsupported("Without --device gpu, CUDA shared memory")
        if device not in range(devices.pools.count):
            raise invalid(f"failed to register shared memory region '{name}': invalid device")
        driver = devices.pools.driver
        self.regions.register(name, lambda: CudaRegion.open(name, driver, device, handle, size))


def refuse_repository_name(name: str) -> None:
    if name:
        raise StatusError("UNSUPPORTED", "'repository_name' specification is not supported")


def refuse_log_file(changes: Mapping[str, object]) -> None:
    if "log_file" in changes:
        text = "log file location can not be updated through network protocol"
        raise StatusError("UNSUPPORTED", text)


def _version(text: str) -> int | None:
    if text[:1] == "-" and text[1:].isdigit():
        raise invalid(
            f"invalid model version specified '{text}' , version should be an integral value > 0"
        )
    return version_number(text)


async def _off_loop(work: Callable[[], T]) -> T:
    """Runs work on a new thread. In a pool, loads that hang would starve the health checks."""
    return await asyncio.shield(asyncio.wrap_future(in_thread(work)))
