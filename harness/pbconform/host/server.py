"""The reference server. Its methods may be called from any thread."""

from collections.abc import Callable, Collection, Sequence
from concurrent import futures
from functools import partial
from typing import Any, TypeVar

from pbconform.host import frontend
from pbconform.host.bls import BlsRouter
from pbconform.host.control import ModelControl
from pbconform.host.core.request import Deliver, Request
from pbconform.host.core.services import Services
from pbconform.host.core.statistics import render_statistics
from pbconform.host.diagnostics import faults
from pbconform.host.diagnostics.call_checks import check_part
from pbconform.host.metrics import Metrics
from pbconform.host.process.launcher import Launcher
from pbconform.host.process.trimming import trim_periodically
from pbconform.host.repository.manager import ModelManager
from pbconform.host.repository.model import Model
from pbconform.host.repository.registry import Registry
from pbconform.ipc.channel import REGION_SIZE, REGION_USED
from pbconform.modelconfig import config_to_json
from pbconform.protocol import client
from pbconform.protocol import messages as m
from pbconform.protocol.errors import DeadlineError, StatusError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Fault, IndexEntry, Region, StubInfo
from pbconform.protocol.reply_rules import grpc_rules
from pbconform.system import clock
from pbconform.system.threads import in_thread

T = TypeVar("T")

# SIGKILL cannot be refused, so this is only reached if the fork server itself is stopped.
_REAP_SECONDS = 10
_START_SECONDS = 300.0
# Only a thread that keeps the interpreter lock makes an audit take long. `finalize` has another.
_AUDIT_SECONDS = 5


class Host:
    def __init__(self, options: ServerOptions, launcher: Launcher, log_fd: int) -> None:
        self.services = services = Services(options, launcher, log_fd)
        self.lock = services.loop.lock
        self.poll_until = services.loop.poll_until
        self.waiting = services.loop.waiting
        self.registry = Registry(services)
        self.manager = ModelManager(services, self.registry)
        self._metrics = Metrics(services)
        self._bls = BlsRouter(services, self.registry)
        ModelControl(services, self.registry, self.manager)
        self._part_checks = {
            streaming: partial(check_part, services, streaming) for streaming in (False, True)
        }
        with self.lock:
            trim_periodically(services)
        record = services.log.record
        services.handlers[m.Log] = lambda _, log: record(log.level, log.file, log.line, log.text)

    def submit(
        self,
        given: client.Request,
        deliver: Deliver,
        on_accepted: Callable[[Request], None] = lambda request: None,
    ) -> Request:
        """Raises StatusError for a refused request. The one returned is guarded by `lock`.

        The lock is taken only once, since with many callers each time costs two changes of thread.
        `on_accepted` is called under it, before anything is delivered.
        """
        if self.services.closing:
            raise StatusError("UNAVAILABLE", "Server not ready")
        model = self.registry.find(given.model, given.version)
        grpc_rules(given).check_model(model.decoupled)
        # Outside the lock, since copying a large input takes a while.
        inference, priority = frontend.to_inference(given, self.services.arena)
        with self.lock:
            if model.retired:
                model = self.registry.find(given.model, given.version)
            request = Request(model, inference, deliver, priority)
            model.signature.admit(request)
            request.doubtful |= not frontend.check_data(given, inference)
            if not model.decoupled:
                request.check_part = self._part_checks[given.streaming]
            on_accepted(request)
            model.enqueue(request)
        return request

    def load(self, name: str, timeout: float) -> None:
        """Past the deadline the load goes on, as Triton's does when its client gives up."""
        _in_thread(lambda: self.manager.load(name), timeout, f"'{name}' did not load")

    def load_at_start(self, names: Sequence[str], timeout: float = _START_SECONDS) -> None:
        """Load models as a starting server does, with or without explicit control."""
        _in_thread(lambda: self.manager.load_at_start(names), timeout, "the models did not load")

    def unload(self, name: str, timeout: float) -> None:
        failure = f"'{name}' did not unload"
        gone = _in_thread(lambda: self.manager.unload(name), timeout, failure)
        if not _all_done(gone, timeout):
            raise DeadlineError(f"{failure} within {timeout:g} s")

    def is_ready(self, name: str, version: int | None) -> bool:
        with self.lock:
            try:
                model = self.registry.find(name, version)
            except StatusError:
                return False
        return self._check(model)

    def is_server_ready(self) -> bool:
        if not self.services.options.strict_readiness:
            return True
        with self.lock:
            settled, models = self.registry.all_settled(), self.registry.ready_models()
        return settled and all(map(self._check, models))

    def config(self, name: str, version: int | None) -> dict[str, Any]:
        with self.lock:
            return config_to_json(self.registry.find(name, version).config)

    def index(self) -> list[IndexEntry]:
        with self.lock:
            return self.registry.index()

    def drain(self) -> None:
        with self.lock:
            self.services.drain()

    def metrics(self, with_latencies: bool = True) -> str:
        with self.lock:
            self.services.drain()
            models = self.registry.ready_models()
            return render_statistics(models, with_latencies) + self._metrics.render()

    def statistics(self, name: str, version: int | None) -> dict[str, Any]:
        with self.lock:
            self.services.drain()
            return self.registry.find(name, version).statistics()

    def findings(self) -> list[Finding]:
        with self.lock:
            self.services.drain()
            audits = [instance.examiner.audit() for instance in self.services.instances]
        futures.wait(filter(None, audits), _AUDIT_SECONDS)
        with self.lock:
            return self.services.findings.copy()

    def stacks(self) -> str:
        with self.lock:
            self.services.drain()
            owing = {i: text for i in self.services.instances if (text := i.examiner.outstanding())}
        stacks = [in_thread(instance.examiner.stacks) for instance in owing]
        told = [f"{text}\n{s.result()}" for text, s in zip(owing.values(), stacks, strict=True)]
        return "\n\n".join(told) or "No model is working on a request."

    def diagnosis(self) -> Diagnosis:
        with self.lock:
            instances = self.services.instances
            stuck = any(i.examiner.is_stuck() for i in instances) or self._bls.has_lost_call()
            return self.services.findings.diagnosis(stuck)

    def stubs(self) -> list[StubInfo]:
        with self.lock:
            return [
                StubInfo(i.model, i.name, i.process.pid, i.process.region_name)
                for i in self.services.instances
                if i.process.pid is not None
            ]

    def regions(self) -> list[Region]:
        with self.lock:
            return [
                Region(i.process.region_name, gauges[REGION_SIZE], gauges[REGION_USED])
                for i in self.services.instances
                if not i.peer.closed and (gauges := i.peer.channel.gauges)
            ]

    def shared_bytes(self) -> int:
        """The tensor data that is really held in arenas for stubs, beside the regions' accounts."""
        with self.lock:
            self.services.drain()
            peers = [peer for instance in self.services.instances for peer in instance.peers]
            shared = sum(len(block) for peer in peers for block in peer.blocks.shared.values())
            devices = self.services.devices
            return shared + self.services.arena.used() + (devices.pools.used() if devices else 0)

    def inject(self, instance: str, fault: Fault) -> None:
        with self.lock:
            target = next(i for i in self.services.instances if i.name == instance)
            faults.inject(target.peer, fault)

    def shut_down(self, wind_down: Callable[[float], float] = lambda timeout: timeout) -> bool:
        """Let open requests end and finalize every model. False if the exit timeout expired.

        `wind_down` closes the fronts first. It is given the timeout, and returns what is left.
        """
        with self.lock:
            progress = {
                instance: instance.examiner.progress() for instance in self.services.instances
            }
        left = wind_down(self.services.options.exit_timeout)
        gone = self.manager.unload_all()
        self.services.log.write("INFO", "Waiting for in-flight requests to complete.")
        orderly = _all_done(gone, left)
        if not orderly:
            self.services.log.write("ERROR", "Exit timeout expired. Exiting immediately.")
            for instance, before in progress.items():
                instance.examiner.outlasted_shutdown(before)
        return orderly

    def close(self) -> None:
        """Kill whatever still runs."""
        services = self.services
        with self.lock:
            if services.closing:
                return
            services.closing = True
            instances = list(services.instances)
            for instance in instances:
                instance.kill()
        futures.wait([instance.process.exited for instance in instances], _REAP_SECONDS)
        self.manager.remove_uploads()
        services.loop.close()
        services.environments.close()
        services.log.close()
        if services.devices:
            services.devices.close()
        del services.arena

    def _check(self, model: Model) -> bool:
        verdict: futures.Future[str | None] = futures.Future()
        with self.lock:
            model.check_ready(verdict.set_result)
        # Each instance's check has a timer of its own, so this is only a backstop.
        limit = self.services.options.readiness_timeout * len(model.instances) + _REAP_SECONDS
        _all_done([verdict], limit)
        return verdict.result(0) is None


def _all_done(work: Collection["futures.Future[Any]"], timeout: float) -> bool:
    return clock.wait(lambda seconds: not futures.wait(work, seconds).not_done, timeout)


def _in_thread(work: Callable[[], T], timeout: float, failure: str) -> T:
    outcome = in_thread(work)
    if not _all_done([outcome], timeout):
        raise DeadlineError(f"{failure} within {timeout:g} s")
    return outcome.result()
