"""The paths through a backend whose cost is measured, in memory and in time.

A *path* is one kind of call, such as a `send` or a BLS stream. `PATHS[name].run(session, calls)`
makes that many calls on any server that has loaded the path's `models` from `REPOSITORY`. Every
answer is checked, since a backend that skips its work would otherwise look cheap.

Where a model can make the call, the loop runs inside that model. Thousands of calls then take one
request, and no client or network is in the time.
"""

from collections.abc import Callable
from dataclasses import dataclass

from pbconform.bundled import bundled
from pbconform.paths import calls
from pbconform.paths.calls import WrongAnswerError
from pbconform.protocol.errors import StatusError
from pbconform.protocol.releases import FEATURES
from pbconform.targets.interface import Capability, Session, Target

__all__ = ["PATHS", "REPOSITORY", "WAIT_SECONDS", "CallPath", "WrongAnswerError"]

REPOSITORY = bundled("fixtures/paths")

# The longest wait is for a loop inside a model, which takes seconds even in a sanitized build.
WAIT_SECONDS = 60.0


@dataclass(frozen=True)
class CallPath:
    name: str
    call: str
    """What one call is, in words."""
    models: tuple[str, ...]
    drive: Callable[[Session, int, float], float]
    needs: tuple[Capability, ...] = ()
    since: tuple[str, ...] = ()
    """The features that it uses, by their names in the table of releases."""
    fewest_calls: int = 1
    """With fewer, much of the time is that of the request or the wait that the calls share."""

    def lacking(self, target: Target) -> str:
        """Why the target does not have this path, or nothing if it does."""
        for feature in (FEATURES[name] for name in self.since):
            if not feature.is_on(target):
                return f"{feature.part} {feature.release_of(target)} lacks {feature.what}"
        missing = [need for need in self.needs if need not in target.capabilities]
        return f"{target.name} lacks {' and '.join(missing)}" if missing else ""

    def run(self, session: Session, count: int, timeout: float = WAIT_SECONDS) -> float:
        """Make `count` calls, and return the seconds that they took together.

        It raises WrongAnswerError, CrashError, or DeadlineError if one wait passes `timeout`.
        """
        try:
            return self.drive(session, count, timeout)
        except StatusError as error:
            raise WrongAnswerError(str(error)) from None


_PATHS = (
    CallPath("plain", "a client's request of 16 B, which is echoed", ("echo",), calls.plain),
    CallPath(
        "send",
        "a response sent to a client",
        ("items",),
        calls.send,
        ("streaming",),
        fewest_calls=50,
    ),
    CallPath("bls", "a BLS echo of 16 B", ("timer", "echo"), calls.each("bytes", 16)),
    CallPath(
        "bls-stream", "a BLS stream of 3 responses", ("timer", "items"), calls.each("stream", 3, 3)
    ),
    CallPath(
        "async",
        "a BLS echo that an async execute awaits",
        ("fan_out", "echo"),
        calls.each("fan_out", 1, model="fan_out"),
    ),
    CallPath(
        "cancel",
        "a BLS stream that is cancelled, until its callee has ended it",
        ("timer", "waiter"),
        calls.each("cancel"),
        since=("bls-cancel",),
    ),
    CallPath("is-cancelled", "is_cancelled()", ("timer",), calls.together("is_cancelled")),
    CallPath("error", "a BLS call that gets an error", ("timer", "refuser"), calls.each("error")),
    CallPath(
        "metric",
        "an increment of a counter",
        ("timer",),
        calls.together("increment"),
        fewest_calls=50,
    ),
    CallPath("log", "a log record", ("timer",), calls.together("log"), fewest_calls=50),
    CallPath(
        "readiness",
        "a client's readiness check, which is_ready() answers",
        ("ready",),
        calls.readiness,
        since=("is-ready", "instance-readiness"),
    ),
    CallPath("load", "an unload and a load", ("echo",), calls.load, ("model-control",)),
)
PATHS = {path.name: path for path in _PATHS}
