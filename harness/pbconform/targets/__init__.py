"""The servers that cases and tests run against, and the way from a target's name to the target."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pbconform import hooks
from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import DeviceKind
from pbconform.targets.interface import Target


@dataclass(frozen=True)
class TargetChoice:
    """The target that a user has asked for, as it is given to `TargetKind.open`."""

    name: str
    argument: str = ""
    """The part of the name that stands for the `<...>` of its kind."""
    backend_dir: str | Path | None = None
    backend_version: str | None = None


@dataclass(frozen=True)
class TargetKind:
    """A family of targets with one form of name. The hook `pbconform_targets` returns these."""

    form: str
    """A name, which may end in a placeholder: `reference`, `grpc://<host:port>`."""
    summary: str
    open: Callable[[TargetChoice], Target]
    takes_backend: bool = False
    """Whether it can run the backend build that `--pb-backend-dir` names."""
    takes_version: bool = False
    """Whether `--pb-backend-version` may state the version of a backend that it already has."""

    @property
    def stem(self) -> str:
        return self.form.partition("<")[0]

    def fits(self, name: str) -> bool:
        if self.stem == self.form:
            return name == self.form
        return name.startswith(self.stem) and name != self.stem


def target_kinds(installed: bool = True) -> list[TargetKind]:
    """The built-in kinds, then those of plugins. `installed` first imports installed plugins."""
    if installed:
        hooks.register_installed()
    kinds = hooks.contributions("pbconform_targets", f"{__name__}.builtin", _stem_of)
    return list(kinds.values())


def _stem_of(kind: object) -> str | None:
    return kind.stem if isinstance(kind, TargetKind) else None


def open_target(
    name: str,
    backend_dir: str | Path | None = None,
    backend_version: str | None = None,
    device: DeviceKind = "cpu",
) -> Target:
    """The target that a name such as `reference` or `triton:2.51` stands for."""
    kind = _kind_of(name)
    for what, value in (("folder", backend_dir), ("version", backend_version)):
        if value == "":
            raise TargetError(f"the backend {what} is empty; give it a value, or leave it out")
    if backend_version and not (backend_dir or kind.takes_version):
        raise TargetError("a backend version describes a backend folder, and none was given")
    if backend_dir and not kind.takes_backend:
        raise TargetError("a backend folder needs a Triton target, such as triton:2.51")
    if device not in get_args(DeviceKind):
        raise TargetError(f"unknown device {device!r}: use cpu or gpu")
    target = kind.open(TargetChoice(name, name[len(kind.stem) :], backend_dir, backend_version))
    try:
        target.use_device(device)
    except TargetError:
        target.close()
        raise
    return target


def _kind_of(name: str) -> TargetKind:
    # Looking for installed plugins takes time, so that is done only for an unknown name.
    for installed in (False, True):
        kinds = target_kinds(installed)
        if fitting := [kind for kind in kinds if kind.fits(name)]:
            return max(fitting, key=lambda kind: len(kind.stem))
    raise TargetError(f"unknown target {name!r}: use {', '.join(kind.form for kind in kinds)}")
