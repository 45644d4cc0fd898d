"""Steps that load models and ask about them."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from pbconform.cases.scene import Scene, require
from pbconform.cases.steps.base import Probe, Step
from pbconform.cases.steps.expectations import ExpectedFailure
from pbconform.protocol.errors import StatusError
from pbconform.protocol.results import Mismatch


class Refusable(Step, kw_only=True):
    """A step that must succeed, unless it expects an error."""

    expect: ExpectedFailure | None = None

    def attempt(self, scene: Scene, action: Callable[[], None]) -> None:
        try:
            action()
        except StatusError as error:
            if self.expect is None:
                raise
            require(self.expect.error.compare(error, scene, self, ("expect", "error")))
        else:
            if self.expect is not None:
                require([Mismatch(self.line("expect"), self.verb, "an error", "success")])


class Load(Refusable, kw_only=True):
    verb = "load"
    needs = ("model-control",)
    load: str | Annotated[list[str], Meta(min_length=1)]

    def models(self) -> list[str]:
        return [self.load] if isinstance(self.load, str) else self.load

    def run(self, scene: Scene) -> None:
        names = self.models()
        scene.loaded.update(names)
        self.attempt(scene, lambda: scene.server.load(*names, timeout=scene.remaining()))


class Unload(Refusable, kw_only=True):
    verb = "unload"
    names_model = True
    needs = ("model-control",)
    unload: str

    def run(self, scene: Scene) -> None:
        scene.unloaded.add(self.unload)
        self.attempt(scene, lambda: scene.server.unload(self.unload, timeout=scene.remaining()))


class Ready(Probe, kw_only=True):
    verb = "ready"
    names_model = True
    ready: str
    version: int | None = None
    expect: bool = True

    def observe(self, scene: Scene) -> bool:
        return scene.session.is_ready(self.ready, self.version)


class ServerReady(Probe, kw_only=True):
    verb = "server_ready"
    server_ready: bool

    def expected(self) -> bool:
        return self.server_ready

    def observe(self, scene: Scene) -> bool:
        return scene.session.is_server_ready()


class Config(Probe, kw_only=True):
    verb = "config"
    names_model = True
    sees = dict[str, Any]
    config: str
    version: int | None = None

    def observe(self, scene: Scene) -> Any:
        return scene.session.config(self.config, self.version)


class Index(Probe, kw_only=True):
    """A model's lines in the repository index."""

    verb = "index"
    names_model = True
    sees = list[dict[str, Any]]
    index: str

    def observe(self, scene: Scene) -> Any:
        lines = [line for line in scene.session.index() if line.name == self.index]
        return msgspec.to_builtins(sorted(lines, key=lambda line: line.version))
