"""Waits on a server for a user's test or for `check`, and says why a wait fails.

The host records findings, but never ends a request because of one, since Triton would not. A test
should still not wait out its timeout for a request that is known to hang. So this client waits in
short slices, looks at the findings between them, and raises FindingError for one that explains a
hang. A finding is raised once for each time that it occurs, and not at all if its kind is allowed.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent import futures
from typing import TypeVar, get_args

from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import DeadlineError, InferenceError, StatusError
from pbconform.protocol.findings import Finding, FindingError, FindingKind
from pbconform.system import clock
from pbconform.system.threads import in_thread
from pbconform.targets.interface import Call, Session, no_answer
from pbconform.targets.parts import only_response

__tracebackhide__ = True

T = TypeVar("T")
_Counts = dict[Finding, int]

# How often a wait looks for findings. It is too short to notice, and costs a quick reply nothing.
_GLANCE_SECONDS = 0.025
_ABOUT_RELEASES = ("api-missing", "numpy-unsupported")


class Watch:
    """Waits on one session. If that has no inspector, every call passes straight through.

    `own` holds the findings about the functions of stand-ins, which only this process can see, and
    `stand_ins` names their models. The caller keeps both up to date. All kinds start out allowed.
    """

    def __init__(self, session: Session, own: list[Finding], stand_ins: Collection[str]) -> None:
        self._session, self._own, self._stand_ins = session, own, stand_ins
        self._passive = session.inspector is None
        self._dealt_with: _Counts = {}
        """How often each finding had occurred when it was last raised or passed over.

        This is replaced and never changed, so that a wait can keep it as it was at its start.
        """
        self.allow(get_args(FindingKind))

    def allow(self, kinds: Iterable[str]) -> None:
        """Replace the kinds of finding that do not count as failures."""
        wanted, known = frozenset(kinds), get_args(FindingKind)
        if unknown := sorted(wanted.difference(known)):
            raise ValueError(
                f"{unknown[0]!r} is not a kind of finding; the kinds are {', '.join(known)}"
            )
        self._allowed = wanted

    @property
    def stuck(self) -> bool:
        """Whether some request will never end, so that a shutdown would wait in vain."""
        diagnosis = self._session.diagnosis()
        return diagnosis is not None and diagnosis.stuck

    def findings(self) -> list[Finding]:
        return [*filter(self._counts, self._session.findings()), *dict.fromkeys(self._own.copy())]

    def check(self, hangs_only: bool = False) -> None:
        """Raise FindingError for what has come up since the last time, and is not allowed."""
        if hangs_only:
            self._raise_for_hangs(self._dealt_with)
        else:
            # Asking for the findings makes the stubs look for held tensors.
            self._session.findings()
            self._raise_for(self._recorded(), self._dealt_with)

    def abandon(self, call: Call) -> None:
        """Cancel a call that the test has left open, without blaming a model that ignores this."""
        before = self._recorded()
        call.cancel()
        lost = [
            new for new in self._recorded() if new[0].kind == "cancel-ignored" and new not in before
        ]
        self._dealt_with = self._dealt_with | dict(lost)

    def infer(self, request: Request, timeout: float) -> Response:
        if self._passive:
            return self._session.infer(request, timeout)
        call = self._session.submit(request)
        try:
            return only_response(self.next(call, timeout, request.model))
        except (DeadlineError, FindingError):
            self.abandon(call)
            raise

    def next(self, call: Call, timeout: float, model: str = "") -> Reply:
        if self._passive:
            return call.next(timeout)
        deadline, left, known = clock.monotonic() + timeout, timeout, self._dealt_with
        while True:
            try:
                reply = call.next(min(left, _GLANCE_SECONDS))
                break
            except DeadlineError:
                left = clock.seconds_until(deadline)
            # A stub's death is one finding, but the caller of every call that it lost must hear it.
            self._raise_for_hangs({} if call.is_lost() else known)
            if not left:
                raise self._with_stacks(no_answer(model, timeout))
        if isinstance(reply, InferenceError):
            self._add_details(reply)
        return reply

    def during(self, work: Callable[[], T]) -> T:
        """Wait for a call that has a deadline of its own, such as a load or an unload."""
        if self._passive:
            return work()
        known, outcome = self._dealt_with, in_thread(work)
        while futures.wait([outcome], _GLANCE_SECONDS).not_done:
            self._raise_for_hangs(known)
        error = outcome.exception()
        if isinstance(error, DeadlineError):
            raise self._with_stacks(error)
        if isinstance(error, StatusError):
            self._add_details(error)
        return outcome.result()

    def _recorded(self) -> list[tuple[Finding, int]]:
        diagnosis = self._session.diagnosis()
        recorded = diagnosis.findings if diagnosis else ()
        own = Counter(self._own.copy())
        return [*(entry for entry in recorded if self._counts(entry[0])), *own.items()]

    def _counts(self, finding: Finding) -> bool:
        """A stand-in's generated model is never deployed, so it need not suit any release."""
        return finding.kind not in _ABOUT_RELEASES or finding.model not in self._stand_ins

    def _raise_for_hangs(self, known: _Counts) -> None:
        self._raise_for([(found, times) for found, times in self._recorded() if found.hangs], known)

    def _raise_for(self, recorded: list[tuple[Finding, int]], known: _Counts) -> None:
        new = [found for found, times in recorded if times > known.get(found, 0)]
        self._dealt_with = self._dealt_with | dict(recorded)
        if refused := [found for found in new if found.kind not in self._allowed]:
            raise FindingError(refused)

    def _with_stacks(self, error: DeadlineError) -> DeadlineError:
        earlier = [f"Earlier: [{f.kind}] {f.message}" for f, _ in self._recorded() if f.hangs]
        return DeadlineError("\n\n".join([str(error), *earlier, self._session.stacks()]).rstrip())

    def _add_details(self, error: StatusError) -> None:
        """Attach the traceback or the death that caused an error.

        The cause is found by its text, which passes unchanged through BLS calls and ensembles.
        """
        diagnosis = self._session.diagnosis()
        origins = diagnosis.origins if diagnosis else ()
        known = {each.text: each.traceback for _, each in origins if each.text and each.traceback}
        causes = [traceback for text, traceback in known.items() if _is_in(text, error.message)]
        # Triton's words for a dead stub do not say how it died.
        causes += [
            found.message
            for found, _ in self._recorded()
            if found.kind == "stub-died" and _blames(error.message, found.model)
        ]
        error.details = "\n".join(dict.fromkeys(causes))


def _blames(message: str, model: str) -> bool:
    pattern = rf"'{re.escape(model)}(_\d+)*' is not (healthy|ready)"
    return bool(re.search(pattern, message))


def _is_in(text: str, message: str) -> bool:
    """Whether the message passes on this text. One line may be so short that it occurs in the
    middle of a message by chance, so it counts only at the end of a reason.
    """
    # A failed load lists a reason for each version, and ends each with a semicolon.
    return text in message if "\n" in text else message.endswith(text) or f": {text};" in message
