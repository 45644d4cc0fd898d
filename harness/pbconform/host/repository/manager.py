"""Loads and unloads models, and keeps ensembles in step with the models that they need.

A load reads the model and all of its steps from disk, brings up the Python models among them side
by side, and then wires up the ensembles. Either all the wanted versions of a model come up, or the
versions that were serving stay as they are. Whenever a model comes or goes, each ensemble that uses
it is checked again, and is served or withdrawn to match.

The public methods block, so they are called without the loop's lock. Each model has a lock of its
own, its *turn*, so that only one load or unload of it runs at a time. Ensembles have no stubs to
wait for, so they change under the loop's lock alone.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary, WeakSet

from pbconform.host.core.model import Model
from pbconform.host.repository.loading import Loader
from pbconform.host.repository.registry import Registry
from pbconform.host.repository.scanning import Scan, check_name, choose_versions, poll
from pbconform.modelconfig import ModelConfig, release_findings, validate_connections
from pbconform.protocol.errors import LoadError, StatusError
from pbconform.system.threads import side_by_side


@dataclass
class _Wanted:
    """A model that has been loaded, with or without success, and not unloaded since."""

    source: Scan
    by_name: bool
    """It was asked for itself, not as a step of an ensemble."""
    failure: str | None = None
    is_miswired: bool = False
    versions: list[int] = field(default_factory=list)


class ModelManager:
    def __init__(self, registry: Registry, loader: Loader, lock: "threading.RLock") -> None:
        self._registry, self._loader, self._lock = registry, loader, lock
        self._options, self._log = loader.options, loader.log
        self._wanted: dict[str, _Wanted] = {}
        self._origins: WeakKeyDictionary[Model, Scan] = WeakKeyDictionary()
        self._uploads: WeakSet[Scan] = WeakSet()
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._in_service = True
        """False while the server starts or stops."""

    def load(self, name: str, config: str = "", files: Mapping[str, bytes] = {}) -> None:
        """Load a model, or reload it if it has changed. A failure keeps what was there."""
        self._require_control()
        try:
            self._load_tree(name, config, files)
        except OSError as error:
            raise LoadError("INTERNAL", f"failed to load '{name}': {error}") from None

    def load_at_start(self, names: Sequence[str]) -> None:
        self._in_service = False
        try:
            side_by_side(lambda name: self._load_tree(name, "", {}), names)
        finally:
            self._in_service = True

    def unload(self, name: str, with_dependents: bool = False) -> list[Future[None]]:
        """Take a model out of service. The futures are done when its stubs have ended."""
        self._require_control()
        return self._unload(name, with_dependents)

    def follow(self, name: str, is_present: bool) -> None:
        """Load or unload a model for the poller. A server that polls lets no client do that."""
        if self._in_service and is_present:
            self._load_tree(name, "", {})
        elif self._in_service:
            self._unload(name, False)

    def unload_all(self) -> list[Future[None]]:
        """Unload everything and refuse further loads, such as one from a model's `finalize`."""
        with self._lock:
            self._in_service = False
            return self._registry.withdraw_all()

    def folder_of(self, name: str) -> Path | None:
        with self._lock:
            return self._wanted[name].source.folder if name in self._wanted else None

    def remove_uploads(self) -> None:
        for source in list(self._uploads):
            if source.discard:
                source.discard()

    def _require_control(self) -> None:
        if not self._in_service:
            raise LoadError("UNAVAILABLE", "Server not ready")
        if not self._options.explicit_control:
            raise LoadError(
                "UNAVAILABLE", "explicit model load / unload is not allowed if polling is enabled"
            )

    def _unload(self, name: str, with_dependents: bool) -> list[Future[None]]:
        with self._turn(name), self._lock:
            wanted = self._wanted.pop(name, None)
            self._registry.serve(name, [])
            self._rewire_users(name)
            leaving = self._registry.leaving(name)
        for step in wanted.source.steps if wanted and with_dependents else ():
            with self._lock:
                needed = step not in self._wanted or self._wanted[step].by_name or self._users(step)
            if not needed:
                leaving += self._unload(step, True)
        return leaving

    def _turn(self, name: str) -> threading.Lock:
        with self._lock:
            return self._turns[name]

    def _load_tree(self, name: str, config: str, files: Mapping[str, bytes]) -> None:
        check_name(name)
        sources: dict[str, Scan | None] = {}
        self._poll(name, config, files, sources)
        found = {each: source for each, source in sources.items() if source}
        plain = [each for each, source in found.items() if not source.steps]
        outcomes = side_by_side(lambda each: self._load(each, found[each], each == name), plain)
        failures = dict(zip(plain, outcomes, strict=True))
        ensembles = [each for each in found if each not in failures]
        versions = {each: choose_versions(found[each], self._log) for each in ensembles}
        with self._lock:
            changed = [each for each in ensembles if self._want(each, found[each], each == name)]
            for each in changed:
                self._wanted[each].versions = versions[each]
            # An ensemble is polled before its steps, so the reverse order has inner ones first.
            for each in reversed(changed):
                self._rewire(each)
            failure = self._wanted[name].failure if name in ensembles else failures.get(name)
        if failure is not None:
            raise LoadError("INVALID_ARG", f"load failed for model '{name}': {failure}\n")
        if len(found) < len(sources):
            raise LoadError(
                "INTERNAL", f"failed to load '{name}', failed to poll from model repository"
            )

    def _poll(
        self, name: str, config: str, files: Mapping[str, bytes], into: dict[str, Scan | None]
    ) -> None:
        """Read a model and all its steps, at any depth."""
        try:
            source = into[name] = poll(self._options, name, config, files)
        except StatusError as error:
            into[name] = None
            self._log.write("ERROR", error.message)
            return
        if release := self._options.triton_version:
            with self._lock:
                for finding in release_findings(source.config, release):
                    self._loader.findings.append(finding)
        if source.discard:
            self._uploads.add(source)
        for step in source.steps:
            if step not in into:
                self._poll(step, "", {}, into)

    def _want(self, name: str, source: Scan, by_name: bool) -> bool:
        """Record a model's source. Returns False if the model already serves from the same one."""
        known = self._wanted.get(name)
        if known and known.failure is None and known.source.is_same(source):
            return False
        self._wanted[name] = _Wanted(source, by_name or bool(known and known.by_name))
        return True

    def _load(self, name: str, source: Scan, by_name: bool) -> str | None:
        """Load a model that is not an ensemble, and return the reason if that fails."""
        with self._turn(name):
            with self._lock:
                if not self._want(name, source, by_name):
                    return None
                wanted, serving = self._wanted[name], self._registry.versions(name)
            wanted.versions = choose_versions(source, self._log)

            def make(version: int) -> Model:
                model = serving.get(version)
                origin = model and self._origins.get(model)
                if model and origin and source.agrees_on(version, origin):
                    return model
                model = self._loader.load(source.folder, version, source.config)
                self._origins[model] = source
                return model

            self._bring_up(name, wanted, make)
            with self._lock:
                self._rewire_users(name)
            return wanted.failure

    def _bring_up(self, name: str, wanted: _Wanted, make: Callable[[int], Model]) -> None:
        """Serve all the wanted versions, or change nothing."""
        with self._lock:
            self._registry.begin_load(name, wanted.versions)
            serving = list(self._registry.versions(name).values())
        if not wanted.versions:
            wanted.failure = (
                f"at least one version must be available under the version policy of model '{name}'"
            )
            self._log.write("ERROR", f"failed to load model '{name}': {wanted.failure}")
            return
        models, reasons = [], {}
        for version in wanted.versions:
            self._log.write("INFO", f"loading: {name}:{version}")
            try:
                models.append(make(version))
            except (StatusError, OSError) as error:
                reason = reasons[version] = _as_reason(error)
                self._log.write("ERROR", f"failed to load '{name}' version {version}: {reason}")
        with self._lock:
            if reasons:
                wanted.failure = "".join(
                    f"version {version} is at UNAVAILABLE state: {reason};"
                    for version, reason in reasons.items()
                )
                self._registry.abort_load(name, [m for m in models if m not in serving], reasons)
            else:
                self._registry.serve(name, models)
                self._log.write("INFO", f"successfully loaded '{name}'")

    def _users(self, name: str) -> list[str]:
        return [user for user, wanted in self._wanted.items() if name in wanted.source.steps]

    def _rewire_users(self, name: str, trail: tuple[str, ...] = ()) -> None:
        for user in self._users(name):
            if user not in trail:
                self._rewire(user, trail)

    def _rewire(self, name: str, trail: tuple[str, ...] = ()) -> None:
        """Serve an ensemble if its steps allow, or withdraw it, and so on for its own users."""
        wanted = self._wanted[name]
        config = deepcopy(wanted.source.config)
        wanted.failure, wanted.is_miswired = None, False
        try:
            decoupled = validate_connections(config, self._step_configs(name))
        except StatusError as error:
            wanted.failure, wanted.is_miswired = error.message, True
            self._log.write("ERROR", f"Invalid argument: {error.message}")
            self._registry.serve(name, [])
        else:
            config.model_transaction_policy.decoupled = decoupled
            make = partial(self._loader.load_ensemble, wanted.source.folder, config=config)
            self._bring_up(name, wanted, make)
        self._rewire_users(name, (*trail, name))

    def _step_configs(self, name: str) -> dict[str, ModelConfig]:
        source = self._wanted[name].source
        if missing := [step for step in source.steps if step not in self._wanted]:
            raise StatusError(
                "INVALID_ARG",
                f"ensemble {name} contains models that are not available or ambiguous: "
                + ", ".join(missing),
            )
        if last := self._closes_circle(name):
            raise StatusError(
                "INVALID_ARG",
                f"circular dependency between ensembles: {name} -> ... -> {last} -> {name}",
            )
        found = {}
        for step in source.config.ensemble_scheduling.step:
            model, wanted = step.model_name, self._wanted[step.model_name]
            versions = self._registry.versions(model)
            if wanted.is_miswired:
                problem = f"which is not valid. Model '{model}' failed with error: {wanted.failure}"
            elif not versions:
                problem = "which has no loaded version."
                if wanted.failure:
                    problem += f" Model '{model}' loading failed with error: {wanted.failure}"
            elif step.model_version not in (-1, *versions):
                problem = f"whose required version {step.model_version} is not loaded."
            else:
                found[model] = versions[max(versions)].config
                continue
            raise StatusError("INVALID_ARG", f"ensemble '{name}' depends on '{model}' {problem}")
        return found

    def _closes_circle(self, name: str) -> str | None:
        """The ensemble, at any depth of this one, that has it as a step."""
        reached = [name]
        for each in reached:
            steps = self._wanted[each].source.steps
            if name in steps:
                return each
            reached += [step for step in steps if step in self._wanted and step not in reached]
        return None


def _as_reason(error: StatusError | OSError) -> str:
    if isinstance(error, OSError):
        return f"Internal: {error}"
    code = "INVALID_ARGUMENT" if error.code == "INVALID_ARG" else str(error.code)
    return f"{code.replace('_', ' ').capitalize()}: {error.message}"
