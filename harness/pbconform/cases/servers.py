"""Keeps servers running from one case to the next, since starting a real one is slow."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from pbconform.api import Server
from pbconform.cases.loading import Case
from pbconform.cases.model_tests import server_for_models
from pbconform.cases.names import zoo_models_of
from pbconform.cases.schema import ServerSpec
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, TargetError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.results import Attempt
from pbconform.system import heap
from pbconform.system.folders import model_folders
from pbconform.system.janitor import temporary_folder
from pbconform.targets.interface import Session, Target

ServerKey = tuple[Path, bytes]


def server_key(case: Case) -> ServerKey:
    """Cases with equal keys can use the same server."""
    spec = case.spec.server
    backends = str(case.path.parent) if spec and spec.backend_directory else None
    # A discarded server's stop is not checked, so a case that discards must not share one.
    discards = case.steps[-1].verb == "discard"
    return case.repository, msgspec.json.encode(
        [spec or case.load, backends, case.device, case.gpu_limit, case.setup, discards]
    )


def _load(server: Server, models: Iterable[str]) -> None:
    """Load the models that a case starts with. A memory error may be why that fails."""
    try:
        server.load(*models)
    except (LoadError, DeadlineError, CrashError) as error:
        server.session.let_end()
        if reports := server.session.process and server.session.process.fatal_reports():
            raise TargetError("\n".join([str(error), *reports])) from None
        raise


class RunningServer:
    def __init__(self, target: Target, case: Case) -> None:
        self.is_shared = case.spec.server is None
        self.in_repository = [folder.name for folder in model_folders([case.repository])]
        first = self.in_repository if case.load is None else case.load
        spec = case.spec.server or ServerSpec(load=first)
        self.models = set(spec.load)
        self._devices = {"device": case.device, "gpu_limit": case.gpu_limit}
        self.is_tainted = False
        """Whether a case has failed on it, which may be why it cannot stop cleanly."""
        self.history: list[tuple[Case, Attempt]] = []
        """The cases that have run on it."""
        self.allowed: set[str] = set()
        """The kinds of finding that any of its cases has allowed."""
        self.target = target
        self.setup = case.setup
        self._case_folder = case.path.parent
        with ExitStack() as undo:
            self.scratch = undo.enter_context(temporary_folder())
            self._repositories = (str(case.repository), str(self.scratch))
            self.session, self.server = undo.enter_context(self.start_another(spec))
            if case.setup or not spec.exit_on_error:
                self.models &= self.ready_models()
            # A server that was started elsewhere has models of its own, which must stay.
            self.foreign = set() if self.session.process else self.ready_models()
            self.close = undo.pop_all().close

    @contextmanager
    def start_another(self, spec: ServerSpec) -> Iterator[tuple[Session, Server]]:
        """Start a server on the same repositories, and load its models."""
        settings = msgspec.structs.asdict(spec)
        del settings["load"], settings["at_start"], settings["shm_slack"]
        if settings.pop("exact_heap"):
            settings["environment"] = spec.environment | heap.ENVIRONMENT
        at_start = spec.loads_at_start
        settings["load_at_start"] = tuple(spec.load) if at_start else ()
        if spec.backend_directory:
            backends = self._case_folder / spec.backend_directory
            settings["backend_directory"] = str(backends.resolve())
        settings["backend_config"] = {
            key: value if value is None else str(value)
            for key, value in spec.backend_config.items()
        }
        settings |= self._devices
        options = ServerOptions(repositories=self._repositories, capture_output=True, **settings)
        if self.setup is not None:
            options = msgspec.structs.replace(options, triton_version=self.setup.triton_version)
        # Overrides are applied once the server runs, which is too late for a load at the start.
        if self.setup is not None and not at_start:
            with server_for_models(self.target, options, self.setup, spec.load) as server:
                yield server.session, server
            return
        with closing(self.target.start(options)) as session:
            server = Server(session)
            if not at_start:
                _load(server, spec.load)
            yield session, server

    def load_zoo_models(self, case: Case) -> None:
        """Load those of the zoo's models that the case needs and the server does not have yet."""
        if missing := zoo_models_of(case.spec, case.steps) - self.models:
            _load(self.server, missing)
            self.models |= missing

    def ready_models(self) -> set[str]:
        return {line.name for line in self.session.index() if line.state == "READY"}

    def clear_scratch(self) -> None:
        for folder in self.scratch.iterdir():
            shutil.rmtree(folder)
