"""The servers that cases and tests run against."""

from pathlib import Path

from pbconform.protocol.errors import TargetError
from pbconform.targets.interface import Target


def open_target(
    name: str, backend_dir: str | Path | None = None, backend_version: str | None = None
) -> Target:
    """The target that a name such as `reference` or `triton:2.51` stands for."""
    kind, _, argument = name.partition(":")
    if backend_version and not backend_dir:
        raise TargetError("a backend version describes a backend folder, and none was given")
    if name == "reference":
        from pbconform.targets.reference import ReferenceTarget

        if backend_dir:
            raise TargetError("a backend folder needs a Triton target, such as triton:2.51")
        return ReferenceTarget()
    if kind == "triton":
        from pbconform.targets.triton import TritonTarget

        return TritonTarget(name, argument, backend_dir, backend_version)
    raise TargetError(
        f"unknown target {name!r}: use reference, triton, triton:<version> or triton:<install dir>"
    )
