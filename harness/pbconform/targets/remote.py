"""A server that someone else has started, such as Triton's container."""

import os
import uuid
from contextlib import ExitStack, closing, suppress
from urllib.parse import parse_qsl, urlsplit

import filelock

from pbconform.kserve.client.base import QUERY_SECONDS
from pbconform.kserve.client.grpc_client import GrpcClient
from pbconform.kserve.settings import Address, show_address
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, StatusError, TargetError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.protocol.versions import NEWEST
from pbconform.targets.interface import Capability, Levels, Session, Target, read_version
from pbconform.targets.triton.cache import cache_dir
from pbconform.targets.wire import WireSession

_FURTHER: dict[str, Capability] = {"http": "http", "metrics": "metrics"}
# Another worker may have all the rest of the matrix to run.
_TURN_SECONDS = 3600


class RemoteTarget(Target):
    capabilities = frozenset(("grpc", "grpc-rules", "streaming"))

    def __init__(self, name: str, backend_version: str | None) -> None:
        self.name = name
        self._addresses = _addresses(name)
        self.capabilities |= {_FURTHER[key] for key in _FURTHER.keys() & self._addresses}
        with closing(GrpcClient(show_address(self._addresses["grpc"]))) as client:
            try:
                reported = client.server_version()
            except (CrashError, DeadlineError, StatusError) as error:
                raise TargetError(f"no Triton answers at {name}: {error}") from None
            # Unloading a model that does not exist changes nothing, where it is allowed at all.
            with suppress(LoadError):
                client.unload(f"pbconform-{uuid.uuid4().hex}", QUERY_SECONDS)
                self.capabilities |= {"model-control"}
        is_reference = "+pbconform" in reported
        self.server_version = NEWEST if is_reference else read_version(reported.removesuffix("dev"))
        self.backend_version = self.server_version
        if backend_version:
            self.backend_version = read_version(backend_version)
        self.baseline_name = "reference" if is_reference else "triton"

    def start(self, options: ServerOptions) -> Session:
        if options.backend_config:
            raise TargetError(f"{self.name} already runs, so its backend config cannot be set")
        return _RemoteSession(options, self._addresses, "model-control" in self.capabilities)


class _RemoteSession(WireSession):
    """It leaves loaded the models that it found so, and no others of its own."""

    def __init__(
        self, options: ServerOptions, addresses: dict[str, Address], has_control: bool
    ) -> None:
        super().__init__(options)
        self._has_control = has_control
        self._ours: set[str] = set()
        self._cleanup = ExitStack()
        if "PYTEST_XDIST_WORKER" in os.environ:
            # Cases assume that nobody else uses their models, so workers take turns.
            path = cache_dir() / f"remote-{show_address(addresses['grpc'])}.lock"
            lock = filelock.FileLock(path, _TURN_SECONDS, thread_local=False, is_singleton=True)
            self._cleanup.enter_context(lock)
        self.connect(addresses)
        self._cleanup.callback(self.hang_up)

    @property
    def pid(self) -> int:
        raise TargetError("a server that was started elsewhere shows no processes")

    def load(self, model: str, timeout: float) -> None:
        states = {line.state for line in self.index() if line.name == model}
        if "READY" not in states:
            if not (states and self._has_control):
                text = f"the server at {show_address(self.addresses['grpc'])} does not serve"
                raise LoadError("INTERNAL", f"{text} '{model}'")
            self._ours.add(model)
        if self._has_control:
            super().load(model, timeout)

    def stubs(self) -> list[StubInfo]:
        return []

    def regions(self) -> list[Region]:
        return []

    def levels(self) -> Levels:
        return Levels(0, 0, 0)

    def exit_status(self) -> int | None:
        return None

    def stop(self) -> int:
        return 0

    def release(self) -> None:
        with self._cleanup, suppress(CrashError, DeadlineError, LoadError):
            for model in self._ours:
                self.client.unload(model, QUERY_SECONDS)
            for model in self._ours:
                self.unload(model, self.options.exit_timeout)


def _addresses(name: str) -> dict[str, Address]:
    with suppress(ValueError):
        url = urlsplit(name)
        ports = {key: int(port) for key, port in parse_qsl(url.query, keep_blank_values=True)}
        if url.hostname and url.port and url.path in ("", "/") and ports.keys() <= _FURTHER.keys():
            return {key: (url.hostname, port) for key, port in (ports | {"grpc": url.port}).items()}
    raise TargetError(f"{name!r} is not of the form grpc://host:8001[?http=8000&metrics=8002]")
