"""Test Triton Python models and backends, on a fast reference or on real Triton.

PYTEST_DONT_REWRITE: the command imports this package before it starts pytest.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pbconform.api import Fake, FakeCall, ModelSequence, Server, Stream, start
    from pbconform.protocol.client import Response
    from pbconform.protocol.errors import DeadlineError, InferenceError, LoadError, TargetError
    from pbconform.protocol.findings import Finding, FindingError

__all__ = [
    "DeadlineError",
    "Fake",
    "FakeCall",
    "Finding",
    "FindingError",
    "InferenceError",
    "LoadError",
    "ModelSequence",
    "Response",
    "Server",
    "Stream",
    "TargetError",
    "start",
]

_HOMES = ("protocol.errors", "protocol.findings", "protocol.client", "api")


def __getattr__(name: str) -> Any:
    # Nothing is imported until it is used, because pytest imports this package in every project
    # where it is installed.
    if name in __all__:
        for home in _HOMES:
            if value := getattr(import_module(f"pbconform.{home}"), name, None):
                return value
    raise AttributeError(f"module 'pbconform' has no attribute {name!r}")
