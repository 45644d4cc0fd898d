"""Listens to instances, and turns what happens to them into findings in their author's terms.

Most of these findings are about a request that will never get its final flag. Triton says nothing
in that case, and its client simply waits. The host waits too, but the finding lets a test fail at
once with the cause. So it is made only when nothing alive can end the request: its sender has been
destroyed, its stub has died, or the stub has found that no running code can reach the sender.

A worker thread that dies is not enough by itself, since another may take over. The examiner
remembers such deaths, and shows them with the stacks if a wait later runs out.
"""

from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import RLock
from weakref import WeakKeyDictionary, WeakSet

from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import InstanceLifecycle
from pbconform.host.core.request import Request
from pbconform.host.process.devices import has_device_output
from pbconform.host.process.instance import Execution, Instance
from pbconform.host.process.peer import Handlers, Peer
from pbconform.protocol import messages as m
from pbconform.protocol.findings import FindingKind
from pbconform.protocol.releases import FEATURES, tritons_with
from pbconform.protocol.versions import show_release
from pbconform.text.frames import show

_DURING: dict[m.Phase, str] = {
    "importing": "while it imported the model or completed its config",
    "initializing": "in initialize",
    "serving": "between requests",
    "finalizing": "in finalize",
    "ended": "after finalize",
}
_MOST_NAMED = 8


@dataclass
class _Notes:
    """What the examiner remembers of one instance."""

    deaths: dict[int | None, m.Death] = field(default_factory=dict)
    """By the key of a request that the dead worker had. The latest death is also under None."""
    audit: Future[None] | None = None
    audited_at: tuple[int, int] = (0, 0)


class Examiner:
    def __init__(self, instances: InstanceLifecycle, findings: Findings, lock: "RLock") -> None:
        self.hopeless: WeakSet[Request] = WeakSet()
        """The requests of which a finding has said that they will never end."""
        self._lock = lock
        self._notes: WeakKeyDictionary[Instance, _Notes] = WeakKeyDictionary()
        self.handlers: Handlers = {
            m.Notice: lambda peer, n: peer.instance.notice(n.kind, n.message, n.where),
            m.Raised: lambda peer, raised: findings.note_origin(peer.instance.model, raised.origin),
            m.Died: self._on_worker_died,
            m.Orphaned: self._on_orphaned,
            m.Audited: lambda peer, _: self._end_audit(peer.instance),
        }
        instances.on("executed", _on_executed)
        instances.on("overdue", _on_overdue)
        instances.on("sender_dropped", self._on_sender_dropped)
        instances.on_change(_on_death, after="died")
        instances.on_change(_on_death_at_start, before="starting", after="died")
        instances.on("exit", self._end_audit)
        instances.on("exit_in_finalize", self._end_audit)

    def audit(self, instance: Instance) -> Future[None] | None:
        """Have an idle stub look for held tensors, if it has served anything since it last did."""
        notes, served = self._notes_on(instance), (instance.last_key, len(instance.open))
        idle = not (instance.batch or instance.peer.closed) and instance.phase() == "serving"
        if idle and notes.audit is None and served != notes.audited_at:
            notes.audited_at, notes.audit = served, Future()
            instance.peer.post(m.Audit())
        return notes.audit

    def stacks(self, instance: Instance) -> str:
        """The stub's stacks, and the tracebacks of its workers that have died. This blocks."""
        stacks = instance.process.stacks()
        with self._lock:
            deaths = self._open_deaths(instance).values()
        earlier = dict.fromkeys(f"\nEarlier, a {d.cause}:\n{d.traceback}" for d in deaths)
        return "".join([stacks, *earlier]).lstrip()

    def is_stuck(self, instance: Instance) -> bool:
        return any(request in self.hopeless for request in instance.open.values())

    def outlasted_shutdown(self, instance: Instance, before: dict[int, int]) -> None:
        """Report a model that held up the shutdown, unless it was still sending. This blocks."""
        with self._lock:
            moved = bool(instance.open) and progress(instance) != before
            owed = "" if self.is_stuck(instance) or moved else outstanding(instance)
        if owed:
            stacks = self.stacks(instance)
            with self._lock:
                text = f"{owed} Triton cannot unload the model, and its shutdown times out."
                instance.notice("hangs-triton", text, stacks)

    def _notes_on(self, instance: Instance) -> _Notes:
        return self._notes.setdefault(instance, _Notes())

    def _end_audit(self, instance: Instance, _: object = None) -> None:
        notes = self._notes_on(instance)
        audit, notes.audit = notes.audit, None
        if audit is not None:
            audit.set_result(None)

    def _open_deaths(self, instance: Instance) -> dict[int | None, m.Death]:
        deaths = self._notes_on(instance).deaths
        return {key: deaths[key] for key in (*instance.open, None) if key in deaths}

    def _on_worker_died(self, peer: Peer, died: m.Died) -> None:
        latest = dict.fromkeys([*died.keys, None], died.death)
        self._notes_on(peer.instance).deaths = self._open_deaths(peer.instance) | latest

    def _on_orphaned(self, peer: Peer, orphaned: m.Orphaned) -> None:
        if request := peer.instance.open.get(orphaned.key):
            self._blame_worker(peer.instance, request, orphaned.death)

    def _on_sender_dropped(self, instance: Instance, detail: tuple[Request, m.Dropped]) -> None:
        request, dropped = detail
        if dropped.death is not None:
            self._blame_worker(instance, request, dropped.death)
            return
        text = (
            "The model let go of it, so the client waits for ever. Return a response for each "
            "request, or send the final flag."
        )
        where = f"Its sender was taken at:\n{show([dropped.taken_at])}" if dropped.taken_at else ""
        self._give_up(instance, request, "sender-dropped", text, where)

    def _blame_worker(self, instance: Instance, request: Request, death: m.Death) -> None:
        advice = f"Its worker {death.cause}. Send the final flag from a finally block."
        self._give_up(instance, request, "worker-died", advice, death.traceback)

    def _give_up(
        self, instance: Instance, request: Request, kind: FindingKind, text: str, where: str
    ) -> None:
        if request.source != "placeholder" and request not in self.hopeless:
            self.hopeless.add(request)
            instance.notice(kind, f"{_unfinished(request)} {text}", where, not request.cancelled)


def progress(instance: Instance) -> dict[int, int]:
    """How many responses each open request has had, by the request's id."""
    return {request.id: request.responses for request in instance.open.values()}


def outstanding(instance: Instance) -> str:
    """What the stub still has to do, in a sentence or a few. It is empty for an idle stub."""
    if instance.peer.closed:
        return ""
    if (phase := instance.phase()) != "serving":
        return f"'{instance.name}' is still running, {_DURING[phase]}."
    owed = [_unfinished(request) for request in list(instance.open.values())[:_MOST_NAMED]]
    if len(instance.open) > _MOST_NAMED:
        owed.append(f"So have {len(instance.open) - _MOST_NAMED} more.")
    if instance.batch:
        owed.append(f"execute of '{instance.name}' has not returned.")
    return " ".join(owed)


def _on_executed(instance: Instance, execution: Execution) -> None:
    results, batch = execution.results, execution.batch
    if None in results and any(map(has_device_output, results)):
        instance.notice(
            "crashes-triton",
            f"execute of '{instance.model}' returned device tensors for one request of a batch "
            "and None for another, which crashes "
            f"{tritons_with('none-beside-device-output-crashes')}. Answer all of them in the "
            "same way.",
        )
    # The death of a stub also fails its batch, but that has a finding of its own.
    if not (execution.finished_before and instance.alive):
        return
    if not batch[0].model.decoupled:
        instance.notice(
            "crashes-triton",
            f"execute of '{instance.model}' failed after a sender of its batch had sent the "
            f"final flag, which crashes {tritons_with('raise-after-final-flag-crashes')} for a "
            "model that is not decoupled.",
        )
    elif execution.finished_before < len(batch):
        instance.notice(
            "hangs-triton",
            f"execute of '{instance.model}' failed with only some of its batch finished. "
            f"{tritons_with('partly-finished-batch-kept')} never release the rest, so their "
            "shutdown hangs. Catch the exception, and send each open request an error.",
        )


def _on_overdue(instance: Instance, _: None) -> None:
    if instance.phase() == "finalizing":
        text = f"finalize of '{instance.model}' did not return, and Triton waits for it for ever."
        instance.notice("hangs-triton", text)


def _on_death(instance: Instance, phase: m.Phase) -> None:
    when = _DURING[phase]
    if instance.batch:
        when = f"in execute, while serving {_numbers(instance.batch)}"
    elif instance.open:
        when = f"after execute, while serving {_numbers(instance.open.values())}"
    text = f"The stub of '{instance.model}' {instance.process.ending} {when}."
    if phase == "serving":
        text += (
            f" Triton {FEATURES['no-stub-restart'].releases} never restart '{instance.name}', "
            f"and before {show_release(FEATURES['dead-stub-not-ready'].first)} the model's "
            "readiness stays true."
        )
    # The requests of the batch get an error, and any other open request gets nothing.
    unanswered = len(instance.open) > sum(not each.closed for each in instance.batch)
    instance.notice("stub-died", text, instance.process.report.crash(), hangs=unanswered)


def _on_death_at_start(instance: Instance, _: m.Phase) -> None:
    if instance.only_completes_config:
        text = f"The stub of '{instance.name}' died in auto-complete, which hangs Triton."
        instance.notice("hangs-triton", text)


def _unfinished(request: Request) -> str:
    sent = request.responses
    count = {0: "no response", 1: "1 response"}.get(sent, f"{sent} responses")
    return f"Request {request.key} to '{request.model.name}' got {count} and no final flag."


def _numbers(requests: Iterable[Request]) -> str:
    keys = [str(request.key) for request in requests]
    more = " and more" * (len(keys) > _MOST_NAMED)
    return f"request{'s' * (len(keys) > 1)} {', '.join(keys[:_MOST_NAMED])}{more}"
