"""Keeps servers running from one case to the next, since a start is slow on real Triton."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from pbconform.api import Server
from pbconform.cases.loading import Case
from pbconform.cases.schema import ServerSpec
from pbconform.folders import model_folders
from pbconform.protocol.options import ServerOptions
from pbconform.targets.interface import Session, Target

ServerKey = tuple[Path, bytes]


def server_key(case: Case) -> ServerKey:
    return case.repository, msgspec.json.encode([case.spec.server or case.load])


class RunningServer:
    def __init__(self, target: Target, case: Case) -> None:
        self.is_shared = case.spec.server is None
        everything = [folder.name for folder in model_folders([case.repository])]
        spec = case.spec.server or ServerSpec(load=everything if case.load is None else case.load)
        self.models = set(spec.load)
        self._target = target
        with ExitStack() as undo:
            scratch = undo.enter_context(tempfile.TemporaryDirectory(prefix="pbconform-"))
            self.scratch = Path(scratch)
            self._repositories = (str(case.repository), scratch)
            self.session, self.server = undo.enter_context(self.start_another(spec))
            self.close = undo.pop_all().close

    @contextmanager
    def start_another(self, spec: ServerSpec) -> Iterator[tuple[Session, Server]]:
        """A server on the same repositories, with its models loaded."""
        settings = msgspec.structs.asdict(spec)
        del settings["load"]
        settings["backend_config"] = {
            key: value if value is None else str(value)
            for key, value in spec.backend_config.items()
        }
        options = ServerOptions(repositories=self._repositories, capture_output=True, **settings)
        with closing(self._target.start(options)) as session:
            server = Server(session)
            server.load(*spec.load)
            yield session, server

    def clear_scratch(self) -> None:
        for folder in self.scratch.iterdir():
            shutil.rmtree(folder)
