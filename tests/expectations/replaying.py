"""Records what a step saw while its case ran, and shows the same to a changed copy of the step.

The copy's own `run` does the judging. Only the server is left out, which is what takes the time.
"""

from copy import copy
from dataclasses import replace
from types import SimpleNamespace

from pbconform.cases.matching import Matcher
from pbconform.cases.scene import Failed, require
from pbconform.cases.steps import Probe
from pbconform.cases.steps.models import Refusable
from pbconform.cases.timeline import Timeline
from pbconform.protocol.client import Response
from pbconform.protocol.errors import DeadlineError, StatusError

_READERS = ("infer", "stream", "receive")


class Recording:
    """Of the step's first run, if it is repeated. It stays empty if the step is never reached."""

    def __init__(self, step):
        self._takes = []
        if isinstance(step, Probe | Refusable) or step.verb in (*_READERS, "logged"):
            vars(step)["run"] = lambda scene: self._record(step, scene)

    def _record(self, step, scene):
        take = SimpleNamespace(saved=dict(scene.saved), seen=[])
        # A copy, since the branches of a `parallel` step share the original.
        spy = _unrecorded(step)
        if isinstance(step, Probe):
            vars(spy)["observe"] = _keeping(step.observe, take.seen)
        elif isinstance(step, Refusable):
            vars(spy)["attempt"] = lambda scene, action: step.attempt(scene, _noting(action, take))
        session = _Overlaid(scene.session, logs=_keeping(scene.session.logs, take.seen))
        next_reply = _keeping(scene.next_reply, take.seen)
        spy.run(
            _Overlaid(scene, session=session, next_reply=next_reply)
            if step.verb in (*_READERS, "logged")
            else scene
        )
        self._takes.append(take)

    def fails(self, step):
        """Whether this step is shown to fail. Without a recording, nothing is shown."""
        if not self._takes:
            return False
        take = self._takes[0]
        call = _RecordedCall(take.seen)
        scene = SimpleNamespace(
            compare=Matcher(take.saved).compare,
            saved={},
            timeline=Timeline(),
            eventually=lambda check, seconds: require(check()),
            session=SimpleNamespace(logs=lambda start: take.seen[-1]),
            log_start=0,
            calls={getattr(step, "receive", ""): call},
            unread={},
            companions=[],
            next_reply=lambda call, what: call.next(0),
        )
        vars(step)["observe"] = lambda scene: take.seen[-1]
        vars(step)["start"] = lambda *arguments, **keywords: call
        try:
            if isinstance(step, Refusable):
                step.attempt(scene, lambda: _raise_any(take.seen))
            else:
                step.run(scene)
        except (Failed, StatusError, DeadlineError):
            return True
        return False


class _Overlaid:
    def __init__(self, original, **changes):
        vars(self).update(changes, _original=original)

    def __getattr__(self, name):
        return getattr(self._original, name)


class _RecordedCall:
    def __init__(self, replies):
        self._replies = iter(replies)

    def next(self, timeout):
        for reply in self._replies:
            return reply
        raise DeadlineError("nothing more came")


def _unrecorded(step):
    duplicate = copy(step)
    vars(duplicate).update(vars(step))
    del vars(duplicate)["run"]
    return duplicate


def _keeping(function, results):
    def keep(*arguments):
        result = function(*arguments)
        results.append(_detached(result))
        return result

    return keep


def _detached(value):
    """A response's arrays may hold shared memory, which the case must give back by its end."""
    if not isinstance(value, Response):
        return value
    return replace(value, outputs={name: array.copy() for name, array in value.items()})


def _noting(action, take):
    def note():
        try:
            action()
        except StatusError as error:
            take.seen.append(error)
            raise

    return note


def _raise_any(errors):
    for error in errors:
        raise error
