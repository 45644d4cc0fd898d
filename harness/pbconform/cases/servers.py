"""Keeps servers running from one case to the next, since a start is slow on real Triton."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import msgspec

from pbconform.api import Server
from pbconform.cases.loading import Case
from pbconform.cases.schema import ServerSpec
from pbconform.folders import model_folders
from pbconform.protocol.options import ServerOptions
from pbconform.targets.interface import Target

ServerKey = tuple[Path, bytes]


def server_key(case: Case) -> ServerKey:
    return case.repository, msgspec.json.encode([case.spec.server or case.load])


class RunningServer:
    def __init__(self, target: Target, case: Case) -> None:
        self.is_shared = case.spec.server is None
        spec = case.spec.server or ServerSpec(
            load=[f.name for f in model_folders([case.repository])]
            if case.load is None
            else case.load
        )
        self.models = set(spec.load)
        with ExitStack() as undo:
            self.scratch = Path(
                undo.enter_context(tempfile.TemporaryDirectory(prefix="pbconform-"))
            )
            settings = msgspec.structs.asdict(spec)
            del settings["load"]
            settings["backend_config"] = {
                key: value if value is None else str(value)
                for key, value in spec.backend_config.items()
            }
            repositories = (str(case.repository), str(self.scratch))
            options = ServerOptions(repositories=repositories, capture_output=True, **settings)
            self.session = target.start(options)
            undo.callback(self.session.close)
            self.server = Server(self.session)
            self.server.load(*spec.load)
            self.close = undo.pop_all().close

    def clear_scratch(self) -> None:
        for folder in self.scratch.iterdir():
            shutil.rmtree(folder)
