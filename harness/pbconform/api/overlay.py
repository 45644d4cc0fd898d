"""Makes a repository loadable as it is, by writing changed configs and stand-ins beside it.

The *overlay* is a temporary folder with a subfolder for each model that we change. A subfolder
holds a config alone, which is then served with the model's own code, or a config and the versions
of a stand-in, which replace the model whole. Every target reads the folder through
`ServerOptions.overlay`. The user's own folders are only ever read.

A test may edit a config or add a stand-in between two loads, so `prepare` runs before each load and
works everything out afresh. It reads every config and applies the overrides, decides for each model
what to serve, and rewrites only the subfolders whose content differs, because a server reloads a
model whose files are newer. A model that needs no change has no subfolder.

What answers for a model is, in order of preference: the user's latest stand-in; the model itself,
if the target can run it; its ONNX graph, run in this process; and otherwise a stand-in that fails
each call with advice. The last lets the ensembles around such a model load.

One model's problem must not stop the others from loading. So `prepare` only records it, and
`refusal` reports it when that model, or an ensemble that uses it, is asked for.
"""

import shutil
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import text_format

from pbconform.api import stand_in_model
from pbconform.api.fakes import Answer, Fake, FakeCall, StandInFunction
from pbconform.api.foreign_models import OnnxModel, foreign_backend, obstacle
from pbconform.api.overrides import (
    Overrides,
    UnfilledError,
    make_stand_in,
    move_to_cpu,
    replace_fields,
    served_versions,
)
from pbconform.api.stand_in_server import StandInServer
from pbconform.host.repository.scanning import check_name
from pbconform.modelconfig import ModelConfig
from pbconform.protocol.errors import InferenceError, LoadError, StatusError
from pbconform.protocol.findings import Finding
from pbconform.system.folders import CONFIG_FILE, model_folders
from pbconform.system.janitor import removed_if_killed
from pbconform.text.yaml_files import nearest

_Plan = tuple[ModelConfig | None, list[int]]
_HOW_TO_FILL = "Give values in `placeholders`, pytest's pb_placeholders, or check's --placeholder."


@dataclass(eq=False)
class Overlay:
    repository: Path
    _folder: Path
    """It is made on first use, because most repositories need no change."""
    _overrides: Overrides
    _backends: frozenset[str]
    _has_gpu: bool

    def __post_init__(self) -> None:
        self.fakes: dict[str, list[Fake]] = {}
        """The stand-ins that the user has given each model. The last one is in force."""
        self.temporary: dict[str, str] = {}
        """Config text that replaces a model's fields while `server.batch` runs."""
        self.absent: dict[str, str] = {}
        """The models that cannot run here and have no stand-in, each with the reason."""
        self.ever_stood_in: set[str] = set()
        self.stale: set[str] = set()
        """The models that have been changed here since they were last loaded."""
        self.findings: list[Finding] = []
        """What the user's stand-ins have done wrong. Their threads append to it."""
        self._configs: dict[str, ModelConfig] = {}
        self._problems: dict[str, StatusError] = {}
        self._written: dict[str, tuple[bytes, list[int]]] = {}
        """The config text and the stand-in's versions in each subfolder."""
        self._wanted: set[str] = set()
        """The models that a load has asked for so far, with their steps."""
        self._lock = threading.Lock()
        self._cleanup = ExitStack()
        self._stand_in_server: StandInServer | None = None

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
        """Return False if the stand-in had been removed already."""
        stack = self.fakes.get(fake.model, [])
        if present := fake in stack:
            stack.remove(fake)
        if not stack:
            self.fakes.pop(fake.model, None)
        return present

    def prepare(self, wanted: Iterable[str] = ()) -> None:
        """Bring the folder up to date. `wanted` names the models that are about to be loaded."""
        with self._lock:
            names = set(self.names())
            self._configs, self._problems, self.absent = {}, {}, {}
            originals = {name: self._read(name) for name in names}
            self._wanted |= self.with_steps(wanted)
            for name in names | self._written.keys():
                try:
                    self._write(name, *self._plan(name, originals.get(name)))
                except StatusError as error:
                    self._problems[name] = error

    def refusal(self, models: Iterable[str]) -> LoadError | None:
        """Return an error if one of these models, or one of their steps, could not be prepared."""
        needed = sorted(self.with_steps(models) & self._problems.keys())
        if not (problems := {name: self._problems[name] for name in needed}):
            return None
        lines = [f"cannot load '{name}': {problem.message}" for name, problem in problems.items()]
        if any(isinstance(problem, UnfilledError) for problem in problems.values()):
            lines.append(_HOW_TO_FILL)
        return LoadError(problems[needed[0]].code, "\n".join(lines))

    def with_steps(self, models: Iterable[str]) -> set[str]:
        """Return the models and, at any depth, the steps of those that are ensembles."""
        found = list(models)
        for name in found:
            if name in self._configs and name not in self.fakes:
                steps = {step.model_name for step in self._configs[name].ensemble_scheduling.step}
                found += steps.difference(found)
        return set(found)

    def undeclared(self, model: str) -> list[str]:
        """Return which of a model and its steps cannot run here and declare no inputs or outputs.

        No stand-in can be made for those until the user gives it a config.
        """
        absent = sorted(self.with_steps([model]) & self.absent.keys())
        return [name for name in absent if not self._declares(name)]

    def advice(self, error: StatusError, model: str) -> str:
        """Return lines to add to an error that may come from a model which needs a stand-in.

        Such a model usually gives this advice itself, but an undeclared one is never loaded.
        """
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
        call = f'server.fake("{name}", function{declare})'
        return f"{self.absent[name]}. Stand in for it with {call}."

    def _declares(self, name: str) -> bool:
        return bool(self._configs[name].input and self._configs[name].output)

    def _read(self, name: str) -> ModelConfig | None:
        """Put a model's config, with all changes, into `_configs`.

        Returns the config on disk, unless that has placeholders or cannot be read.
        """
        folder = self.repository / name
        try:
            config, original = self._overrides.read(folder)
        except StatusError as error:
            # If we have no reason to change the file, the target reports its mistake itself.
            changed = name in (*self.fakes, *self.temporary) or self._overrides.touches(folder)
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

    def _plan(self, name: str, original: ModelConfig | None) -> _Plan:
        """Return the config to serve, or None for the model's own, and its stand-in's versions."""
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
        stand_in = make_stand_in(name, config, streams, self._folder)
        if self._stand_in_server is None:
            self._make_folder()
            self._stand_in_server = StandInServer(self._folder, self.findings.append)
            self._cleanup.callback(self._stand_in_server.close)
        self._stand_in_server.answer_for(stand_in, function)
        self.ever_stood_in.add(name)
        return stand_in, versions

    def _substitute(self, name: str, versions: list[int]) -> StandInFunction | None:
        """Return the function that answers for a model if the target cannot run it."""
        config, folder = self._configs[name], self.repository / name
        backend, file_name = foreign_backend(folder, config)
        if not backend:
            return None
        files = {version: folder / str(version) / file_name for version in versions}
        missing = [file for file in files.values() if not file.exists()]
        lacks_gpu = "tensorrt" in backend and not self._has_gpu
        if backend in self._backends and not (lacks_gpu or missing):
            return None
        if not (reason := obstacle(backend, config, missing)):
            # A graph may take long to open, so that waits until the model is to be loaded.
            return OnnxModel(config, files) if name in self._wanted else None
        self.absent[name] = f"Model '{name}' is for the {backend} backend, {reason}"
        advice = self._advice_for(name)

        def refuse(_: FakeCall) -> Answer:
            raise InferenceError("UNAVAILABLE", advice)

        return refuse

    def _write(self, name: str, config: ModelConfig | None, versions: list[int]) -> None:
        text = b"" if config is None else text_format.MessageToString(config).encode()
        if self._written.get(name) == (None if config is None else (text, versions)):
            return
        self.stale.add(name)
        folder = self._folder / name
        shutil.rmtree(folder, ignore_errors=True)
        self._written.pop(name, None)
        if config is not None:
            self._make_folder()
            folder.mkdir()
            (folder / CONFIG_FILE).write_bytes(text)
            for version in versions:
                (folder / str(version)).mkdir()
                shutil.copy(stand_in_model.__file__, folder / str(version) / "model.py")
            self._written[name] = text, versions

    def _make_folder(self) -> None:
        if not self._folder.exists():
            self._cleanup.enter_context(removed_if_killed(self._folder.parent))
            self._folder.mkdir(0o700)
            self._cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
