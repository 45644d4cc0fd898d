"""Which models are loaded, and the state of those that are not. Changes need the loop's lock."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from pbconform.host.core.log import Log
from pbconform.host.core.model import Model
from pbconform.protocol.errors import StatusError
from pbconform.protocol.probes import IndexEntry
from pbconform.system.folders import model_folders

_State = tuple[str, str]
"""As the repository index shows it: a word and a reason."""

_LOADING = "LOADING", ""
_UNLOADING = "UNLOADING", ""
_UNLOADED = "UNAVAILABLE", "unloaded"


@dataclass
class _Entry:
    ready: dict[int, Model] = field(default_factory=dict)
    others: dict[int, _State] = field(default_factory=dict)
    """As on Triton, a version that was ever tried is never forgotten."""


class Registry:
    def __init__(self, repositories: Sequence[str], log: Log) -> None:
        self._repositories = repositories
        self._log = log
        self._entries: dict[str, _Entry] = {}
        self._retiring: dict[Model, None] = {}

    def find(self, name: str, version: int | None) -> Model:
        """This needs no lock, because `ready` is only ever replaced and never changed in place."""
        entry = self._entries.get(name)
        ready = entry.ready if entry else {}
        if entry is None:
            problem = "is not found"
        elif version is None:
            if ready:
                return ready[max(ready)]
            problem = "has no available versions"
        elif version in ready:
            return ready[version]
        elif version in entry.others:
            raise StatusError(
                "UNAVAILABLE",
                f"Request for unknown model: '{name}' version {version} is not at ready state",
            )
        else:
            problem = f"version {version} is not found"
        raise StatusError("NOT_FOUND", f"Request for unknown model: '{name}' {problem}")

    def versions(self, name: str) -> dict[int, Model]:
        return self._entries.get(name, _Entry()).ready.copy()

    def ready_models(self) -> list[Model]:
        return [model for entry in self._entries.values() for model in entry.ready.values()]

    def all_settled(self) -> bool:
        """No model is failed, loading, unloading or without a version."""
        return all(
            (entry.ready or entry.others) and set(entry.others.values()) <= {_UNLOADED}
            for entry in self._entries.values()
        )

    def index(self) -> list[IndexEntry]:
        lines = []
        for folder in model_folders(self._repositories):
            entry = self._entries.get(folder.name)
            if entry is None:
                lines.append(IndexEntry(folder.name))
                continue
            states = entry.others | dict.fromkeys(entry.ready, ("READY", ""))
            lines += [IndexEntry(folder.name, str(v), *states[v]) for v in sorted(states)]
        return lines

    def begin_load(self, name: str, versions: Iterable[int]) -> None:
        entry = self._entries.setdefault(name, _Entry())
        entry.others |= {version: _LOADING for version in versions if version not in entry.ready}

    def abort_load(self, name: str, loaded: Iterable[Model], reasons: Mapping[int, str]) -> None:
        """Record why a load failed. The versions that were ready before it stay ready."""
        entry = self._entries[name]
        entry.others |= {v: ("UNAVAILABLE", r) for v, r in reasons.items() if v not in entry.ready}
        self._retire(entry, loaded)

    def serve(self, name: str, models: Iterable[Model]) -> None:
        """Make these the ready versions, and retire any others."""
        if entry := self._entries.get(name):
            before, entry.ready = entry.ready, {model.version: model for model in models}
            entry.others = {v: state for v, state in entry.others.items() if v not in entry.ready}
            self._retire(entry, (m for v, m in before.items() if entry.ready.get(v) is not m))

    def withdraw_all(self) -> list[Future[None]]:
        for name in self._entries:
            self.serve(name, [])
        return [model.gone for model in self._retiring]

    def leaving(self, name: str) -> list[Future[None]]:
        """Done when the stubs of the model's retired versions have ended."""
        return [model.gone for model in self._retiring if model.name == name]

    def _retire(self, entry: _Entry, models: Iterable[Model]) -> None:
        for model in models:
            if model.version not in entry.ready:
                entry.others[model.version] = _UNLOADING
            self._retiring[model] = None
            model.gone.add_done_callback(partial(self._note_gone, entry, model))
            model.retire()

    def _note_gone(self, entry: _Entry, model: Model, _: object) -> None:
        self._log.write("INFO", f"successfully unloaded '{model.name}' version {model.version}")
        del self._retiring[model]
        if entry.others.get(model.version) == _UNLOADING:
            entry.others[model.version] = _UNLOADED
