"""Makes a repository loadable as it is, by writing changed configs and stand-ins beside it.

Every target reads them through `ServerOptions.overlay`. The user's folders are only read.
"""

import shutil
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from google.protobuf import text_format

from pbconform.api import stand_in_model
from pbconform.api.fakes import Answer, Fake, FakeCall
from pbconform.api.foreign_models import foreign_model
from pbconform.api.onnx_models import OnnxModel
from pbconform.api.overrides import Overrides, UnfilledError, move_to_cpu, replace_fields
from pbconform.api.stand_in_config import make_stand_in, served_versions
from pbconform.api.stand_in_server import Switchboard
from pbconform.host.repository.scanning import check_name
from pbconform.modelconfig import ModelConfig
from pbconform.protocol.errors import InferenceError, LoadError, StatusError
from pbconform.protocol.findings import Finding
from pbconform.system.folders import CONFIG_FILE, model_folders
from pbconform.system.janitor import removed_if_killed
from pbconform.text.yaml_files import nearest

_HOW_TO_FILL = "Give values in `placeholders`, pytest's pb_placeholders, or check's --placeholder."


class Overlay:
    def __init__(
        self,
        repository: Path,
        home: Path,
        overrides: Overrides,
        backends: frozenset[str],
        has_gpu: bool,
    ) -> None:
        self.repository = repository
        self.fakes: dict[str, list[Fake]] = {}
        """The last of a model's is in force."""
        self.temporary: dict[str, str] = {}
        """Config text that replaces a model's fields for the moment."""
        self.absent: dict[str, str] = {}
        """The models that cannot run here and have no stand-in, each with the reason."""
        self.ever_stood_in: set[str] = set()
        self.stale: set[str] = set()
        """The models that have been changed here since they were last loaded."""
        self.record: Callable[[Finding], None] = lambda _: None
        self._overrides = overrides
        self._backends = backends
        self._has_gpu = has_gpu
        self._configs: dict[str, ModelConfig] = {}
        self._problems: dict[str, StatusError] = {}
        self._written: dict[str, tuple[bytes, list[int]]] = {}
        self._opened: set[str] = set()
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        self._switchboard: Switchboard | None = None
        # Not made until it is needed, as most repositories need none.
        self._home = home

    def names(self) -> list[str]:
        return sorted({folder.name for folder in model_folders([self.repository])} | {*self.fakes})

    def add(self, fake: Fake) -> Fake:
        check_name(fake.model)
        if fake.model not in (names := self.names()) and not fake.config:
            raise ValueError(
                f"there is no model '{fake.model}' to stand in for; {nearest(fake.model, names)} "
                "(One that is not in the repository needs a config.)"
            )
        self.fakes.setdefault(fake.model, []).append(fake)
        return fake

    def remove(self, fake: Fake) -> bool:
        """False if it has been removed before."""
        stack = self.fakes.get(fake.model, [])
        if present := fake in stack:
            stack.remove(fake)
        if not stack:
            self.fakes.pop(fake.model, None)
        return present

    def prepare(self, wanted: Iterable[str] = ()) -> None:
        """Follow the user's files and the stand-ins. `wanted` are about to be loaded."""
        with self._lock:
            names = set(self.names())
            self._configs, self._problems, self.absent = {}, {}, {}
            originals = {name: self._read(name) for name in names}
            self._opened |= self.with_steps(wanted)
            for name in names | self._written.keys():
                try:
                    self._write(name, *self._plan(name, originals.get(name)))
                except StatusError as error:
                    self._problems[name] = error

    def refusal(self, models: Iterable[str]) -> LoadError | None:
        """If one of these models, or one of their steps, could not be prepared."""
        needed = sorted(self.with_steps(models) & self._problems.keys())
        if not (problems := {name: self._problems[name] for name in needed}):
            return None
        lines = [f"cannot load '{name}': {problem.message}" for name, problem in problems.items()]
        if any(isinstance(problem, UnfilledError) for problem in problems.values()):
            lines.append(_HOW_TO_FILL)
        return LoadError(problems[needed[0]].code, "\n".join(lines))

    def with_steps(self, models: Iterable[str]) -> set[str]:
        """The models and, at any depth, the steps of those that are ensembles."""
        found = list(models)
        for name in found:
            if name in self._configs and name not in self.fakes:
                steps = {step.model_name for step in self._configs[name].ensemble_scheduling.step}
                found += steps.difference(found)
        return set(found)

    def undeclared(self, model: str) -> list[str]:
        """Those of a model and its steps that cannot run here, and do not say what they take."""
        absent = sorted(self.with_steps([model]) & self.absent.keys())
        return [name for name in absent if not self._declares(name)]

    def advice(self, error: StatusError, model: str) -> str:
        """For a call that failed before it could reach the stand-in that would give this advice."""
        named = [name for name in self.absent if f"'{name}'" in error.message]
        names = {each for name in (model, *named) for each in self.undeclared(name)}
        advice = (self._advice_for(name) for name in sorted(names))
        return "".join(f"\n{text}" for text in advice if text not in error.message)

    def is_stand_in(self, model: str) -> bool:
        return bool(self._written.get(model, (b"", []))[1])

    def close(self) -> None:
        self._cleanup.close()

    def _advice_for(self, name: str) -> str:
        declare = "" if self._declares(name) else ", config='input [...] output [...]'"
        return (
            f'{self.absent[name]}. Stand in for it with server.fake("{name}", function{declare}).'
        )

    def _declares(self, name: str) -> bool:
        return bool(self._configs[name].input and self._configs[name].output)

    def _read(self, name: str) -> ModelConfig | None:
        """Returns the config on disk, if that could be served as it is."""
        folder = self.repository / name
        try:
            config, original = self._overrides.read(folder)
        except StatusError as error:
            # The target itself judges a file that we have no reason to change.
            changed = (
                name in self.fakes or name in self.temporary or self._overrides.touches(folder)
            )
            if changed or isinstance(error, UnfilledError):
                self._problems[name] = error
            return None
        for text in (*(f.config for f in self.fakes.get(name, ())), self.temporary.get(name)):
            if text:
                replace_fields(config, text)
        if not self._has_gpu:
            move_to_cpu(config)
        self._configs[name] = config
        return original

    def _plan(
        self, name: str, original: ModelConfig | None
    ) -> tuple[ModelConfig | None, list[int]]:
        """The config to serve in place of the model's own, and the versions of its stand-in."""
        if (config := self._configs.get(name)) is None:
            return None, []
        versions = served_versions(self.repository / name, config)
        function = self.fakes[name][-1] if name in self.fakes else self._substitute(name, versions)
        if function is None:
            return None if config == original else config, []
        if name in self.fakes and not self._declares(name):
            raise StatusError(
                "INVALID_ARG",
                "a stand-in needs inputs and outputs, and no config declares them. Give them as "
                "config text: server.fake(name, function, config='input [...] output [...]').",
            )
        steps = self.with_steps(step.model_name for step in config.ensemble_scheduling.step)
        known = [self._configs[step] for step in steps if step in self._configs]
        streams = any(each.model_transaction_policy.decoupled for each in (config, *known))
        stand_in = make_stand_in(name, config, streams, self._home)
        if self._switchboard is None:
            self._make_home()
            self._switchboard = Switchboard(self._home, self.record)
            self._cleanup.callback(self._switchboard.close)
        self._switchboard.connect(stand_in, function)
        self.ever_stood_in.add(name)
        return stand_in, versions

    def _substitute(self, name: str, versions: list[int]) -> Callable[[FakeCall], Answer] | None:
        """What answers for a model whose backend or files are not here."""
        config = self._configs[name]
        model = foreign_model(self.repository / name, config, versions)
        if model is None or model.runs_on(self._backends, self._has_gpu):
            return None
        if not (obstacle := model.obstacle()):
            # A graph may take long to open.
            return OnnxModel(config, model.files) if name in self._opened else None
        self.absent[name] = f"Model '{name}' is for the {model.backend} backend, {obstacle}"
        advice = self._advice_for(name)

        def refuse(_: FakeCall) -> Answer:
            raise InferenceError("UNAVAILABLE", advice)

        return refuse

    def _write(self, name: str, config: ModelConfig | None, versions: list[int]) -> None:
        text = b"" if config is None else text_format.MessageToString(config).encode()
        if self._written.get(name) == (None if config is None else (text, versions)):
            return
        self.stale.add(name)
        folder = self._home / name
        shutil.rmtree(folder, ignore_errors=True)
        self._written.pop(name, None)
        if config is not None:
            self._make_home()
            folder.mkdir()
            (folder / CONFIG_FILE).write_bytes(text)
            for version in versions:
                (folder / str(version)).mkdir()
                shutil.copy(stand_in_model.__file__, folder / str(version) / "model.py")
            self._written[name] = text, versions

    def _make_home(self) -> None:
        if not self._home.exists():
            self._cleanup.enter_context(removed_if_killed(self._home.parent))
            self._home.mkdir(0o700)
            self._cleanup.callback(shutil.rmtree, self._home, ignore_errors=True)
