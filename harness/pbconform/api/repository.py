"""A server's models: loading them through the overlay, and putting stand-ins in their place."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pbconform.api.fakes import Behaviour, Fake
from pbconform.protocol.errors import (
    CrashError,
    DeadlineError,
    InferenceError,
    LoadError,
    StatusError,
    TargetError,
)
from pbconform.protocol.findings import FindingError
from pbconform.system.threads import Pool
from pbconform.targets.interface import Session
from pbconform.targets.watch import Watch

if TYPE_CHECKING:
    from pbconform.api.overlay import Overlay

__tracebackhide__ = True

LOAD_SECONDS = 300.0
# This many lines hold the stack that Triton prints when it crashes, and what it was doing.
_LAST_LINES = 40

# This matches warnings, errors, and the one cause of a failed load that Triton logs as information.
_COMPLAINT = re.compile(r"^(?:[EW]\d{4} .*|I\d{4} .*Failed to preinitialize.*)$", re.MULTILINE)
_HOW_TO_REPLACE = "A model that cannot run here can be replaced from the start: `fakes`, or --fake."


@dataclass(eq=False)
class Repository:
    """Loads and unloads one server's models.

    There is no overlay if we did not start the server, or if the matrix is testing it. Loads then
    go straight to the server, and overrides and stand-ins are refused.
    """

    _session: Session
    _watch: Watch
    _overlay: "Overlay | None"
    _on_change: Callable[[], None]
    """Called at each load and unload, after which what is known about configs may be stale."""
    closed: bool = False

    @property
    def overlay(self) -> "Overlay":
        if self._overlay is None:
            raise TargetError(
                "this takes a change to the model repository, which is possible only on a server "
                "that pbconform has started itself"
            )
        return self._overlay

    @property
    def is_ours(self) -> bool:
        return self._overlay is not None

    @property
    def fakes(self) -> dict[str, Fake]:
        stacks = self._overlay.fakes if self._overlay else {}
        return {model: stack[-1] for model, stack in stacks.items()}

    @property
    def absent(self) -> dict[str, str]:
        return self._overlay.absent if self._overlay else {}

    def config(self, model: str, version: int | None) -> dict[str, Any]:
        try:
            return self._session.config(model, version)
        except StatusError as error:
            raise self.with_advice(InferenceError(error.code, error.message), model) from None

    def with_steps(self, model: str) -> set[str]:
        return self._overlay.with_steps([model]) if self._overlay else {model}

    def loadable(self, models: Iterable[str]) -> list[str]:
        """Leave out the models that cannot load until a stand-in declares inputs and outputs."""
        names = list(dict.fromkeys(models))
        if self._overlay is None:
            return names
        self._overlay.prepare()
        return [name for name in names if not self._overlay.undeclared(name)]

    def load(self, *models: str, timeout: float = LOAD_SECONDS) -> None:
        errors = self.try_loads(models, timeout, all_or_none=True)
        if error := next(filter(None, map(errors.get, models)), None):
            raise error

    def try_loads(
        self, models: Sequence[str], timeout: float, all_or_none: bool = False
    ) -> dict[str, BaseException | None]:
        """Load models side by side, and return the error of each, or None if it loaded.

        With `all_or_none`, a config that cannot be prepared raises before any load begins.
        """
        errors: dict[str, BaseException | None] = {}
        if models and (overlay := self._overlay):
            overlay.prepare(models)
            if all_or_none and (refusal := overlay.refusal(models)):
                raise refusal
            errors = {model: refusal for model in models if (refusal := overlay.refusal([model]))}
            overlay.stale -= overlay.with_steps(model for model in models if model not in errors)
        session, position = self._session, self._session.log_size()
        pool = Pool()
        try:
            loads = self._begin_loads([m for m in models if m not in errors], float(timeout), pool)
            for model, load in loads.items():
                while model not in errors:
                    try:
                        errors[model] = self._watch.during(load.result)
                    except FindingError as error:
                        # The load that hangs may not be the one that we were waiting for.
                        blamed = {finding.model for finding in error.findings}
                        hung = [each for each in loads if blamed & self.with_steps(each)]
                        errors |= dict.fromkeys(hung or [model], error.with_traceback(None))
                    except (LoadError, DeadlineError) as error:
                        errors[model] = self._explained(error, model, position)
                    except CrashError as error:
                        ending = "\n".join(session.logs(position).splitlines()[-_LAST_LINES:])
                        raise CrashError(f"{error}\nThe end of its log:\n{ending}") from None
        finally:
            pool.cancel()
            self._on_change()
        return errors

    def unload(self, model: str, timeout: float = LOAD_SECONDS) -> None:
        self._on_change()
        self._watch.during(lambda: self._session.unload(model, float(timeout)))

    def replace(self, model: str, function: Behaviour, config: str) -> Fake:
        """Put a stand-in in force now, and load the ensembles that were only waiting for it."""
        from pbconform.api.overrides import interface_text

        overlay = self.overlay
        if not config and self._is_loaded(model):
            config = interface_text(self._session.config(model))
        waiting = [name for name in overlay.names() if model in overlay.undeclared(name)]
        fake = self.add_fake(model, function, config)
        try:
            self._reload_if_changed(model)
        except BaseException:
            overlay.remove(fake)
            overlay.prepare()
            raise
        self.load(*(name for name in waiting if name != model and not overlay.undeclared(name)))
        return fake

    def add_fake(self, model: str, function: Behaviour, config: str = "") -> Fake:
        """Add a stand-in that takes effect at the model's next load."""
        overlay, was_loaded = self.overlay, self._is_loaded(model)

        def undo(fake: Fake) -> None:
            if not overlay.remove(fake) or self.closed:
                return
            if model in overlay.fakes or (was_loaded and model in overlay.names()):
                self._reload_if_changed(model)
            else:
                self.unload(model)
                overlay.prepare()

        return overlay.add(Fake(model, function, config, undo))

    def reset_fakes(self, kept: Mapping[str, Fake]) -> None:
        """Remove every stand-in except those in `kept`, and clear the calls that those recorded."""
        while own := [fake for model, fake in self.fakes.items() if kept.get(model) is not fake]:
            own[0].restore()
        for fake in kept.values():
            fake.calls.clear()

    def with_advice(self, error: BaseException, model: str) -> BaseException:
        """Drop our frames from an error, and add advice if its cause is a missing stand-in."""
        if self._overlay and isinstance(error, StatusError):
            error.message += self._overlay.advice(error, model)
        return error.with_traceback(None)

    def _begin_loads(
        self, models: list[str], timeout: float, pool: Pool
    ) -> dict[str, Future[None]]:
        """Models that share a step load one after another, or Triton may load that step twice."""

        def load(model: str, related: list[Future[None]]) -> None:
            wait(related, timeout)
            self._session.load(model, timeout)

        parts = {model: self.with_steps(model) for model in models}
        loads: dict[str, Future[None]] = {}
        latest: dict[str, Future[None]] = {}
        for model in sorted(parts, key=lambda model: len(parts[model])):
            related = [latest[part] for part in parts[model] if part in latest]
            loads[model] = pool.submit(load, model, related)
            latest |= dict.fromkeys(parts[model], loads[model])
        return loads

    def _reload_if_changed(self, model: str) -> None:
        self.overlay.prepare([model])
        is_current = model not in self.overlay.stale and not self.overlay.refusal([model])
        if not (is_current and self._is_loaded(model)):
            self.load(model)

    def _is_loaded(self, model: str) -> bool:
        # `is_ready` would not do, because a loaded model may say that it is not ready.
        return any((line.name, line.state) == (model, "READY") for line in self._session.index())

    def _explained(self, error: LoadError | DeadlineError, model: str, since: int) -> BaseException:
        complaints = _COMPLAINT.findall(self._session.logs(since))
        if isinstance(error, DeadlineError):
            # Before 2.60, Triton logs a missing model file and then hangs.
            return DeadlineError("\n".join([str(error), *complaints]))
        error.log = "\n".join([*complaints, *self._import_advice(error)])
        return self.with_advice(error, model)

    def _import_advice(self, error: LoadError) -> list[str]:
        if self._overlay is None or "No module named" not in error.message:
            return []
        from pbconform.targets.triton.stub_python import why_packages_are_hidden

        python = self._session.require_process().stub_python
        return [why_packages_are_hidden(python) or _HOW_TO_REPLACE]
