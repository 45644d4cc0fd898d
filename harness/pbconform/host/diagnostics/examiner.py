"""Turns what happens to one instance into findings, in its author's terms."""

from concurrent.futures import Future
from threading import RLock
from typing import TYPE_CHECKING

from pbconform.host.core.request import Request
from pbconform.protocol import messages as m
from pbconform.protocol.findings import FindingKind
from pbconform.protocol.releases import FEATURES, tritons_with
from pbconform.protocol.versions import show_release
from pbconform.text.frames import Site, show

if TYPE_CHECKING:
    from pbconform.host.process.instance import Instance
    from pbconform.host.process.peer import Peer

_DURING: dict[m.Phase, str] = {
    "importing": "while it imported the model or completed its config",
    "initializing": "in initialize",
    "serving": "between requests",
    "finalizing": "in finalize",
    "ended": "after finalize",
}
_MOST_NAMED = 8


class Examiner:
    def __init__(self, instance: "Instance", lock: "RLock") -> None:
        self._lock = lock
        self._instance = instance
        self._audit: Future[None] | None = None
        self._audited_at = (0, 0)
        self._deaths: dict[int | None, m.Death] = {}
        """By the key of a request that the worker had. Under None is the latest."""

    def audit(self) -> Future[None] | None:
        """Have an idle stub look for held tensors, if it has served anything since it last did."""
        instance = self._instance
        state = instance.last_key, len(instance.open)
        idle = not (instance.batch or instance.peer.closed) and instance.phase() == "serving"
        if idle and self._audit is None and state != self._audited_at:
            self._audited_at, self._audit = state, Future()
            instance.peer.post(m.Audit())
        return self._audit

    def on_audited(self, peer: "Peer | None" = None, _: m.Audited | None = None) -> None:
        audit, self._audit = self._audit, None
        if audit is not None:
            audit.set_result(None)

    def on_died(self, peer: "Peer", died: m.Died) -> None:
        self._deaths = self._open_deaths() | dict.fromkeys([*died.keys, None], died.death)

    def _open_deaths(self) -> dict[int | None, m.Death]:
        keys = (*self._instance.open, None)
        return {key: self._deaths[key] for key in keys if key in self._deaths}

    def stacks(self) -> str:
        """With the workers that have died. Blocks, and is called without the loop's lock."""
        stacks = self._instance.process.stacks()
        with self._lock:
            deaths = self._open_deaths().values()
        earlier = dict.fromkeys(f"\nEarlier, a {d.cause}:\n{d.traceback}" for d in deaths)
        return "".join([stacks, *earlier]).lstrip()

    def on_orphaned(self, peer: "Peer", orphaned: m.Orphaned) -> None:
        if request := self._instance.open.get(orphaned.key):
            self._worker_died(request, orphaned.death)

    def sender_dropped(self, request: Request, dropped: m.Dropped) -> None:
        if dropped.death is not None:
            self._worker_died(request, dropped.death)
        elif not request.given_up:
            self._give_up(
                request,
                "sender-dropped",
                "The model let go of it, so the client waits for ever. Return a response for "
                "each request, or send the final flag.",
                _taken_at(dropped.taken_at),
            )

    def batch_failed(self) -> None:
        """`execute` has raised, or returned what it must not."""
        instance, batch = self._instance, self._instance.batch
        finished = [request.closed for request in batch]
        if any(finished) and not batch[0].model.decoupled:
            instance.notice(
                "crashes-triton",
                f"execute of '{instance.model}' failed after a sender of its batch had sent the "
                f"final flag, which crashes {tritons_with('raise-after-final-flag-crashes')} for a "
                "model that is not decoupled.",
            )
        elif any(finished) and not all(finished):
            instance.notice(
                "hangs-triton",
                f"execute of '{instance.model}' failed with only some of its batch finished. "
                f"{tritons_with('partly-finished-batch-kept')} never release the rest, so their "
                "shutdown hangs. Catch the exception, and send each open request an error.",
            )

    def stub_died(self, phase: m.Phase) -> None:
        instance = self._instance
        when = _DURING[phase]
        if instance.batch:
            when = f"in execute, while serving {_numbers(instance.batch)}"
        elif instance.open:
            when = f"after execute, while serving {_numbers(list(instance.open.values()))}"
        text = f"The stub of '{instance.model}' {instance.process.ending} {when}."
        if phase == "serving":
            text += (
                f" Triton {FEATURES['no-stub-restart'].releases} never restart '{instance.name}', "
                f"and before {show_release(FEATURES['dead-stub-not-ready'].first)} the model's "
                "readiness stays true."
            )
        unanswered = len(instance.open) > sum(not each.closed for each in instance.batch)
        instance.notice("stub-died", text, instance.process.report.crash(), hangs=unanswered)

    def outstanding(self) -> str:
        """What the stub owes, in a sentence or a few. Empty if nothing."""
        instance = self._instance
        if instance.peer.closed:
            return ""
        if (phase := instance.phase()) != "serving":
            return f"'{instance.name}' is still running, {_DURING[phase]}."
        owed = [_progress(request) for request in list(instance.open.values())[:_MOST_NAMED]]
        if len(instance.open) > _MOST_NAMED:
            owed.append(f"So have {len(instance.open) - _MOST_NAMED} more.")
        if instance.batch:
            owed.append(f"execute of '{instance.name}' has not returned.")
        return " ".join(owed)

    def is_stuck(self) -> bool:
        return any(request.given_up for request in self._instance.open.values())

    def progress(self) -> dict[int, int]:
        return {key: request.sent for key, request in self._instance.open.items()}

    def outlasted_shutdown(self, before: dict[int, int]) -> None:
        """Blocks, and is called without the loop's lock. A model that still sends is only slow."""
        instance = self._instance
        with self._lock:
            moved = bool(instance.open) and self.progress() != before
            owed = "" if self.is_stuck() or moved else self.outstanding()
        if owed:
            stacks = self.stacks()
            with self._lock:
                text = f"{owed} Triton cannot unload the model, and its shutdown times out."
                instance.notice("hangs-triton", text, stacks)

    def _worker_died(self, request: Request, death: m.Death) -> None:
        if request.counted and not request.given_up:
            advice = f"Its worker {death.cause}. Send the final flag from a finally block."
            self._give_up(request, "worker-died", advice, death.traceback)

    def _give_up(self, request: Request, kind: FindingKind, text: str, where: str) -> None:
        request.given_up = True
        self._instance.notice(
            kind, f"{_progress(request)} {text}", where, hangs=not request.cancelled
        )


def _progress(request: Request) -> str:
    count = {0: "no response", 1: "1 response"}.get(request.sent, f"{request.sent} responses")
    return f"Request {request.key} to '{request.model.name}' got {count} and no final flag."


def _taken_at(site: Site | None) -> str:
    return f"Its sender was taken at:\n{show([site])}" if site else ""


def _numbers(requests: list[Request]) -> str:
    named = ", ".join(str(request.key) for request in requests[:_MOST_NAMED])
    more = " and more" * (len(requests) > _MOST_NAMED)
    return f"request{'s' * (len(requests) > 1)} {named}{more}"
