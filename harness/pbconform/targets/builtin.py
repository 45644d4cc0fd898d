"""Adds the built-in targets through the hook that plugins use.

Each target's module is imported only when it is opened, since most runs need just one of them.
"""

from pbconform.hooks import hookimpl
from pbconform.targets import TargetChoice, TargetKind
from pbconform.targets.interface import Capability, Target


@hookimpl
def pbconform_targets() -> list[TargetKind]:
    return [
        TargetKind("reference", "The reference, in this process", _reference),
        TargetKind("reference:grpc", "The reference, through its gRPC front", _reference),
        TargetKind("reference:http", "The reference, through its HTTP front", _reference),
        TargetKind("triton", "Triton on PATH or in /opt/tritonserver", _triton, takes_backend=True),
        TargetKind(
            "triton:<version, tag or folder>",
            "A Triton release, fetched once, or an installation",
            _triton,
            takes_backend=True,
        ),
        TargetKind("grpc://<host:port>", "A server that already runs", _remote, takes_version=True),
    ]


def usual_capabilities(kind: TargetKind) -> frozenset[Capability]:
    """What every target of a kind can do, for the kinds that are too costly to open just to ask."""
    from pbconform.targets.remote import RemoteTarget
    from pbconform.targets.triton.target import TritonTarget

    if kind.open is _triton:
        return TritonTarget.capabilities
    return RemoteTarget.capabilities if kind.open is _remote else frozenset()


def _reference(choice: TargetChoice) -> Target:
    from pbconform.targets.reference.target import ReferenceTarget

    return ReferenceTarget(choice.name)


def _remote(choice: TargetChoice) -> Target:
    from pbconform.targets.remote import RemoteTarget

    return RemoteTarget(choice.name, choice.backend_version)


def _triton(choice: TargetChoice) -> Target:
    from pbconform.targets.triton.target import TritonTarget

    return TritonTarget(choice.name, choice.argument, choice.backend_dir, choice.backend_version)
