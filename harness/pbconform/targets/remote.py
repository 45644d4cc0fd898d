"""A server that someone else has started, such as Triton's container.

Its sessions have only a client. The server is shared with others and outlives the run, so the
client unloads at the end the models that it has loaded, and no others.
"""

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
from pbconform.protocol.versions import NEWEST
from pbconform.targets.interface import Session, Target, Workarounds, capabilities_of, read_version
from pbconform.targets.triton.cache import cache_dir
from pbconform.targets.triton.workarounds import FOR_ANY_TRITON
from pbconform.targets.wire import WireClient

# A worker waits this long for its turn, since another may have most of the matrix still to run.
_TURN_SECONDS = 3600


class RemoteTarget(Target):
    capabilities = capabilities_of(["grpc"])

    def __init__(self, name: str, backend_version: str | None) -> None:
        self.name = name
        self._addresses = _addresses(name)
        self.capabilities = capabilities_of(self._addresses)
        with closing(GrpcClient(show_address(self._addresses["grpc"]))) as client:
            try:
                reported = client.server_version()
            except (CrashError, DeadlineError, StatusError) as error:
                raise TargetError(f"no Triton answers at {name}: {error}") from None
            # Unloading a model that does not exist shows whether that is allowed, and does no harm.
            with suppress(LoadError):
                client.unload(f"pbconform-{uuid.uuid4().hex}", QUERY_SECONDS)
                self.capabilities |= {"model-control"}
        is_reference = "+pbconform" in reported
        self.server_version = NEWEST if is_reference else read_version(reported.removesuffix("dev"))
        self.backend_version = self.server_version
        if backend_version:
            self.backend_version = read_version(backend_version)
        self.baseline_name = "reference" if is_reference else "triton"
        self._workarounds = Workarounds() if is_reference else FOR_ANY_TRITON

    def start(self, options: ServerOptions) -> Session:
        if options.backend_config:
            raise TargetError(f"{self.name} already runs, so its backend config cannot be set")
        has_control = "model-control" in self.capabilities
        client = _RemoteClient(self._addresses, has_control, options.exit_timeout)
        return Session(options, client, workarounds=self._workarounds)


class _RemoteClient(WireClient):
    def __init__(self, addresses: dict[str, Address], has_control: bool, timeout: float) -> None:
        self._has_control = has_control
        self._ours: set[str] = set()
        self._cleanup = ExitStack()
        if "PYTEST_XDIST_WORKER" in os.environ:
            # Cases assume that nobody else uses their models, so workers take turns.
            path = cache_dir() / f"remote-{show_address(addresses['grpc'])}.lock"
            lock = filelock.FileLock(path, _TURN_SECONDS, thread_local=False, is_singleton=True)
            self._cleanup.enter_context(lock)
        super().__init__(addresses)
        self._cleanup.callback(self.main.close)
        self._cleanup.callback(self._unload_ours, timeout)

    def load(self, model: str, timeout: float) -> None:
        states = {line.state for line in self.index() if line.name == model}
        if "READY" not in states:
            if not (states and self._has_control):
                text = f"the server at {show_address(self.addresses['grpc'])} does not serve"
                raise LoadError("INTERNAL", f"{text} '{model}'")
            self._ours.add(model)
        if self._has_control:
            super().load(model, timeout)

    def close(self) -> None:
        self._cleanup.close()

    def _unload_ours(self, timeout: float) -> None:
        with suppress(CrashError, DeadlineError, LoadError):
            # All the unloads begin before any is waited for, so that they overlap.
            for model in self._ours:
                self.main.unload(model, QUERY_SECONDS)
            for model in self._ours:
                self.unload(model, timeout)


def _addresses(name: str) -> dict[str, Address]:
    with suppress(ValueError):
        url = urlsplit(name)
        ports = {key: int(port) for key, port in parse_qsl(url.query, keep_blank_values=True)}
        if url.hostname and url.port and url.path in ("", "/") and {*ports} <= {"http", "metrics"}:
            return {key: (url.hostname, port) for key, port in (ports | {"grpc": url.port}).items()}
    raise TargetError(f"{name!r} is not of the form grpc://host:8001[?http=8000&metrics=8002]")
