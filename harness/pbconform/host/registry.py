"""Which models are loaded, and the state of those that are not."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from pbconform.folders import fingerprint, model_folders
from pbconform.host import config as configs
from pbconform.host.loading import VersionLoader
from pbconform.host.model import Model
from pbconform.host.repository import choose_versions, find_model
from pbconform.host.services import Services
from pbconform.protocol.errors import Code, LoadError, StatusError
from pbconform.protocol.probes import IndexEntry

_CODE_WORDS: dict[Code | None, str] = {
    "INTERNAL": "Internal",
    "INVALID_ARG": "Invalid argument",
    "NOT_FOUND": "Not found",
    "UNAVAILABLE": "Unavailable",
    "UNSUPPORTED": "Unsupported",
}


@dataclass
class _Entry:
    ready: dict[int, Model] = field(default_factory=dict)
    unavailable: dict[int, str] = field(default_factory=dict)
    """The reason for each version that failed to load or was unloaded."""
    files: object = None


class Registry:
    """`load` and `unload` block, and are called without the loop's lock. The rest need it."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._lock = services.loop.lock
        self._entries: dict[str, _Entry] = {}
        self._retiring: dict[Model, None] = {}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def find(self, name: str, version: int | None) -> Model:
        entry = self._entries.get(name)
        if entry is None:
            problem = "is not found"
        elif version is None:
            if entry.ready:
                return entry.ready[max(entry.ready)]
            problem = "has no available versions"
        elif version in entry.ready:
            return entry.ready[version]
        elif version in entry.unavailable:
            raise StatusError(
                "UNAVAILABLE",
                f"Request for unknown model: '{name}' version {version} is not at ready state",
            )
        else:
            problem = f"version {version} is not found"
        raise StatusError("NOT_FOUND", f"Request for unknown model: '{name}' {problem}")

    def ready_models(self) -> list[Model]:
        return [model for entry in self._entries.values() for model in entry.ready.values()]

    def any_failed(self) -> bool:
        return any(
            reason != "unloaded"
            for entry in self._entries.values()
            for reason in entry.unavailable.values()
        )

    def index(self) -> list[IndexEntry]:
        lines = []
        for folder in model_folders(self._services.options.repositories):
            entry = self._entries.get(folder.name, _Entry())
            states = {v: ("UNAVAILABLE", reason) for v, reason in entry.unavailable.items()}
            states |= {
                m.version: ("UNLOADING", "") for m in self._retiring if m.name == folder.name
            }
            states |= dict.fromkeys(entry.ready, ("READY", ""))
            lines += [
                IndexEntry(folder.name, str(version), *states[version])
                for version in sorted(states)
            ] or [IndexEntry(folder.name)]
        return lines

    def load(self, name: str, config: str = "", files: Mapping[str, bytes] = {}) -> None:
        self._require_control()
        if config or files:
            raise LoadError("UNSUPPORTED", "the reference does not implement overrides")
        self._load(name)

    def load_at_start(self, names: Sequence[str]) -> None:
        for name in names:
            self._load(name)

    def _require_control(self) -> None:
        if not self._services.options.explicit_control:
            raise LoadError(
                "UNAVAILABLE", "explicit model load / unload is not allowed if polling is enabled"
            )

    def _load(self, name: str) -> None:
        """Load a model, or reload it if its files have changed. A failure keeps what was there."""
        with self._turn(name):
            folder, config, versions = self._poll(name)
            files = fingerprint(folder)
            with self._lock:
                entry = self._entries.setdefault(name, _Entry())
                if entry.ready and entry.files == files:
                    return
            loaded, failures = self._load_versions(folder, config, versions)
            with self._lock:
                if failures:
                    self._retire(loaded)
                    entry.unavailable |= {v: r for v, r in failures.items() if v not in entry.ready}
                else:
                    self._withdraw(entry)
                    entry.ready = {model.version: model for model in loaded}
                    entry.unavailable = {
                        v: "unloaded" for v in entry.unavailable if v not in entry.ready
                    }
                    entry.files = files
        if failures:
            states = "".join(
                f" version {version} is at UNAVAILABLE state: {reason};"
                for version, reason in failures.items()
            )
            raise LoadError("INVALID_ARG", f"load failed for model '{name}':{states}\n")
        self._services.log.write("INFO", f"successfully loaded '{name}'")

    def unload(self, name: str, with_dependents: bool = False) -> list[Future[None]]:
        """Take a model out of service. The futures are done when its stubs have ended."""
        self._require_control()
        with self._turn(name), self._lock:
            if entry := self._entries.get(name):
                self._withdraw(entry)
            return [model.gone for model in self._retiring if model.name == name]

    def unload_all(self) -> list[Future[None]]:
        for entry in self._entries.values():
            self._withdraw(entry)
        return [model.gone for model in self._retiring]

    def _turn(self, name: str) -> threading.Lock:
        with self._lock:
            return self._turns[name]

    def _poll(self, name: str) -> tuple[Path, configs.Config, list[int]]:
        try:
            folder = find_model(self._services.options.repositories, name)
        except StatusError as error:
            if error.code == "INVALID_ARG":
                raise LoadError(error.code, error.message) from None
            raise self._poll_failure(name, error.message) from None
        try:
            config = configs.read_config(folder)
            configs.normalize(config)
            configs.validate(config)
        except (StatusError, OSError) as error:
            cause = error.message if isinstance(error, StatusError) else error
            text = f"Poll failed for model directory '{name}': {cause}"
            raise self._poll_failure(name, text) from None
        try:
            return folder, config, choose_versions(folder, config.version_policy)
        except StatusError as error:
            raise LoadError(
                error.code, f"load failed for model '{name}': {error.message}\n"
            ) from None

    def _poll_failure(self, name: str, cause: str) -> LoadError:
        self._services.log.write("ERROR", cause)
        return LoadError(
            "INTERNAL", f"failed to load '{name}', failed to poll from model repository"
        )

    def _load_versions(
        self, folder: Path, config: configs.Config, versions: list[int]
    ) -> tuple[list[Model], dict[int, str]]:
        loaded, failures = [], {}
        for version in versions:
            self._services.log.write("INFO", f"loading: {folder.name}:{version}")
            try:
                loaded.append(VersionLoader(self._services, folder, version, config).load())
            except StatusError as error:
                reason = failures[version] = f"{_CODE_WORDS[error.code]}: {error.message}"
                text = f"failed to load '{folder.name}' version {version}: {reason}"
                self._services.log.write("ERROR", text)
        return loaded, failures

    def _withdraw(self, entry: _Entry) -> None:
        self._retire(list(entry.ready.values()))
        entry.unavailable = dict.fromkeys([*entry.unavailable, *entry.ready], "unloaded")
        entry.ready = {}

    def _retire(self, models: list[Model]) -> None:
        for model in models:
            self._retiring[model] = None
            model.gone.add_done_callback(lambda _, model=model: self._retiring.pop(model))  # type: ignore[misc]
            model.retire()
