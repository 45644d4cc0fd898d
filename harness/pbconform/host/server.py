"""The reference server as its fronts and targets see it. Any thread may call its methods.

`Host.__init__` is the one place where the parts of the host are built and connected.
"""

from collections.abc import Callable, Collection, Sequence
from concurrent import futures
from functools import partial
from typing import Any, TypeVar

from pbconform.host import frontend
from pbconform.host.bls import BlsRouter
from pbconform.host.control import ModelControl
from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import RequestLifecycle
from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.core.model import Model
from pbconform.host.core.pacing import Pacing
from pbconform.host.core.request import Deliver, Request, Source
from pbconform.host.diagnostics import faults
from pbconform.host.diagnostics.bls_cycles import Waits
from pbconform.host.diagnostics.examiner import Examiner, outstanding, progress
from pbconform.host.diagnostics.request_checks import RequestChecks
from pbconform.host.diagnostics.statistics import keep_statistics, render_statistics
from pbconform.host.metrics import Metrics
from pbconform.host.process.devices import Devices
from pbconform.host.process.environments import Environments
from pbconform.host.process.instances import Instances
from pbconform.host.process.launcher import Launcher
from pbconform.host.process.peer import Handlers
from pbconform.host.repository.loading import Loader
from pbconform.host.repository.manager import ModelManager
from pbconform.host.repository.registry import Registry
from pbconform.ipc.arena import TRIM_SECONDS, Arena, new_arena_fd
from pbconform.ipc.channel import REGION_SIZE, REGION_USED
from pbconform.ipc.spinning import Spinner
from pbconform.modelconfig import config_to_json
from pbconform.protocol import client
from pbconform.protocol import messages as m
from pbconform.protocol.errors import DeadlineError, StatusError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Fault, IndexEntry, Region, StubInfo
from pbconform.protocol.reply_rules import grpc_rules
from pbconform.system import clock
from pbconform.system.linux import return_freed_memory
from pbconform.system.threads import in_thread

T = TypeVar("T")

# No stub can refuse SIGKILL, so this runs out only if the fork server itself is stopped.
_REAP_SECONDS = 10
_START_SECONDS = 300.0
# An audit is slow only if a thread of the model keeps the interpreter lock. Nothing is lost when
# this runs out, since the stub also looks for held tensors when it is finalized.
_AUDIT_SECONDS = 5


class Host:
    def __init__(
        self, options: ServerOptions, launcher: Launcher, log_fd: int, owns_heap: bool = False
    ) -> None:
        """With `owns_heap` the process is only a server, so it gives malloc's free memory back."""
        self.options = options
        self.log = log = Log(log_fd, options.log_verbose)
        self._owns_heap = owns_heap
        self._arena = Arena(new_arena_fd())
        self.devices = devices = (
            None if options.device == "cpu" else Devices(options, self._arena, log)
        )
        self._loop = loop = Loop(log.flush, partial(log.write, "ERROR"), Spinner(options.device))
        self.lock, self.poll_until, self.waiting = loop.lock, loop.poll_until, loop.waiting
        self._findings = findings = Findings()
        self._environments = environments = Environments(log)
        requests = RequestLifecycle()
        self.instances = instances = Instances(options, launcher, loop, log, findings)
        self.pacing = pacing = Pacing(loop, lambda: (each.open.values() for each in instances))
        self.registry = registry = Registry(options.repositories, log)
        loader = Loader(
            options, instances, environments, devices, registry, requests, pacing, log, findings
        )
        self.manager = ModelManager(registry, loader, loop.lock)

        self._examiner = Examiner(instances.lifecycle, findings, loop.lock)
        RequestChecks(requests, findings, options.triton_version)
        keep_statistics(requests, instances.lifecycle)

        waits = Waits(loop, instances, self._examiner.hopeless)
        self._bls = BlsRouter(registry, waits, pacing, devices)
        self._metrics = Metrics(loop, instances)
        handlers: Handlers = {
            **self._bls.handlers,
            **self._metrics.handlers,
            **ModelControl(registry, self.manager, loop.lock).handlers,
            **self._examiner.handlers,
            **waits.handlers,
            **({m.Reserve: devices.on_reserve} if devices else {}),
            m.LogRecord: lambda _, r: log.record(r.level, r.file, r.line, r.text),
        }
        instances.route(handlers, self._bls.forget)
        with self.lock:
            self._trim()

    def submit(
        self,
        given: client.Request,
        deliver: Deliver,
        on_accepted: Callable[[Request], None] = lambda request: None,
    ) -> Request:
        """Take a client's request, or raise StatusError. Use the result only under `lock`.

        The lock is taken only once, since with many callers each time costs two changes of thread.
        `on_accepted` is called under it, before anything is delivered.
        """
        if self.instances.closing:
            raise StatusError("UNAVAILABLE", "Server not ready")
        model = self.registry.find(given.model, given.version)
        grpc_rules(given).check_model(model.decoupled)
        # Copying a large input takes a while, so it is done outside the lock.
        inference, priority = frontend.to_inference(given, self._arena)
        with self.lock:
            if model.retired:
                model = self.registry.find(given.model, given.version)
            source: Source = "stream" if given.streaming else "call"
            request = Request(model, inference, deliver, source, None, priority)
            request.needs_batch_check |= not frontend.check_data(given, inference)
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
        if not self.options.strict_readiness:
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
            self.instances.drain()

    def metrics(self, with_latencies: bool = True) -> str:
        with self.lock:
            self.instances.drain()
            models = self.registry.ready_models()
            return render_statistics(models, with_latencies) + self._metrics.render()

    def statistics(self, name: str, version: int | None) -> dict[str, Any]:
        with self.lock:
            self.instances.drain()
            return self.registry.find(name, version).statistics()

    def findings(self) -> list[Finding]:
        with self.lock:
            self.instances.drain()
            audits = [self._examiner.audit(instance) for instance in self.instances]
        futures.wait(filter(None, audits), _AUDIT_SECONDS)
        with self.lock:
            return self._findings.copy()

    def stacks(self) -> str:
        with self.lock:
            self.instances.drain()
            owing = {i: text for i in self.instances if (text := outstanding(i))}
        stacks = [in_thread(partial(self._examiner.stacks, instance)) for instance in owing]
        told = [f"{text}\n{s.result()}" for text, s in zip(owing.values(), stacks, strict=True)]
        return "\n\n".join(told) or "No model is working on a request."

    def diagnosis(self) -> Diagnosis:
        with self.lock:
            stuck = any(map(self._examiner.is_stuck, self.instances)) or self._bls.has_lost_call()
            return self._findings.diagnosis(stuck)

    def stubs(self) -> list[StubInfo]:
        with self.lock:
            return [
                StubInfo(i.model, i.name, i.process.pid, i.process.region_name)
                for i in self.instances
                if i.process.pid is not None
            ]

    def regions(self) -> list[Region]:
        with self.lock:
            return [
                Region(i.process.region_name, gauges[REGION_SIZE], gauges[REGION_USED])
                for i in self.instances
                if not i.peer.closed and (gauges := i.peer.channel.gauges)
            ]

    def shared_bytes(self) -> int:
        """The tensor data that is really held in arenas for stubs, beside the regions' accounts."""
        with self.lock:
            self.instances.drain()
            peers, devices = self.instances.peers(), self.devices
            shared = sum(len(block) for peer in peers for block in peer.blocks.shared.values())
            return shared + self._arena.used() + (devices.pools.used() if devices else 0)

    def inject(self, instance: str, fault: Fault) -> None:
        with self.lock:
            target = next(i for i in self.instances if i.name == instance)
            faults.inject(target.peer, fault)

    def shut_down(self, wind_down: Callable[[float], float] = lambda timeout: timeout) -> bool:
        """Let open requests end and finalize every model. False if the exit timeout expired.

        `wind_down` closes the fronts first. It is given the timeout, and returns what is left.
        """
        with self.lock:
            earlier = {instance: progress(instance) for instance in self.instances}
        left = wind_down(self.options.exit_timeout)
        gone = self.manager.unload_all()
        self.log.write("INFO", "Waiting for in-flight requests to complete.")
        orderly = _all_done(gone, left)
        if not orderly:
            self.log.write("ERROR", "Exit timeout expired. Exiting immediately.")
            for instance, before in earlier.items():
                self._examiner.outlasted_shutdown(instance, before)
        return orderly

    def close(self) -> None:
        """Kill whatever still runs."""
        with self.lock:
            if self.instances.closing:
                return
            self.instances.closing = True
            instances = list(self.instances)
            for instance in instances:
                instance.kill()
        futures.wait([instance.process.exited for instance in instances], _REAP_SECONDS)
        self.manager.remove_uploads()
        self._loop.close()
        self._environments.close()
        self.log.close()
        if self.devices:
            self.devices.close()
        del self._arena

    def _trim(self) -> None:
        """Give idle buffers back to the system, now and at intervals."""
        if self.instances.closing:
            return
        self._loop.call_later(TRIM_SECONDS, self._trim)
        self.instances.trim()
        if not self._arena.trim() and self._owns_heap:
            # gRPC and the backlog of a stream free their memory at times that we do not know.
            return_freed_memory()

    def _check(self, model: Model) -> bool:
        reason: futures.Future[str | None] = futures.Future()
        with self.lock:
            model.check_ready(reason.set_result)
        # Each instance's check has a timer of its own, so this is only a backstop.
        limit = self.options.readiness_timeout * model.instance_count + _REAP_SECONDS
        _all_done([reason], limit)
        return reason.result(0) is None


def _all_done(work: Collection["futures.Future[Any]"], timeout: float) -> bool:
    return clock.wait(lambda seconds: not futures.wait(work, seconds).not_done, timeout)


def _in_thread(work: Callable[[], T], timeout: float, failure: str) -> T:
    outcome = in_thread(work)
    if not _all_done([outcome], timeout):
        raise DeadlineError(f"{failure} within {timeout:g} s")
    return outcome.result()
