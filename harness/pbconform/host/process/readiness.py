"""Asks instances whether they are ready, without blocking the loop."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pbconform.host.core.loop import Timer
from pbconform.host.core.services import Services
from pbconform.protocol import messages as m

if TYPE_CHECKING:
    from pbconform.host.process.instance import Instance
    from pbconform.host.process.peer import Peer

Verdict = Callable[[str | None], None]
"""Receives the reason for not being ready, or None."""


class ReadinessCheck:
    """One `is_ready` call at a time. Checks that arrive meanwhile share its result."""

    def __init__(self, instance: "Instance", services: Services) -> None:
        self.has_is_ready = False
        self._instance = instance
        self._services = services
        self._in_flight = False
        self._waiting: dict[object, tuple[Verdict, Timer]] = {}

    def ask(self, verdict: Verdict) -> None:
        which = "in-flight" if self._in_flight else "user-defined"
        ticket = object()

        def give_up() -> None:
            del self._waiting[ticket]
            verdict(f"Timed out waiting for {which} is_ready() response")

        timer = self._services.loop.call_later(self._services.options.readiness_timeout, give_up)
        self._waiting[ticket] = verdict, timer
        if not self._in_flight:
            self._in_flight = True
            self._instance.peer.post(m.Probe())

    def on_probed(self, peer: "Peer", probed: m.Probed) -> None:
        self.answer(probed.reason)

    def answer(self, reason: str | None) -> None:
        waiting, self._waiting, self._in_flight = self._waiting, {}, False
        for verdict, timer in waiting.values():
            timer.cancel()
            verdict(reason)


def check_instances(instances: Sequence["Instance"], verdict: Verdict) -> None:
    """Ask one after another. The first failure decides."""
    for index, instance in enumerate(instances):
        if not instance.alive:
            verdict(instance.unhealthy)
            return
        if instance.readiness.has_is_ready:
            rest = instances[index + 1 :]
            break
    else:
        verdict(None)
        return
    instance.readiness.ask(
        lambda reason: check_instances(rest, verdict) if reason is None else verdict(reason)
    )
