"""One model instance: hands batches to its stub, and routes the responses."""

from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic

from pbconform.host.core.input_data import check_batch
from pbconform.host.core.request import Request
from pbconform.host.core.services import Services
from pbconform.host.diagnostics.examiner import Examiner
from pbconform.host.process.backend_options import BackendOptions
from pbconform.host.process.devices import has_device_output
from pbconform.host.process.measuring import coverage_settings
from pbconform.host.process.peer import Peer
from pbconform.host.process.readiness import ReadinessCheck
from pbconform.host.process.stub_process import StubProcess
from pbconform.host.process.terminal import lend_terminal
from pbconform.ipc.channel import CANCEL_SLOTS, PHASE, Ends
from pbconform.protocol import messages as m
from pbconform.protocol import parameters
from pbconform.protocol.errors import Code, CorruptionError, StatusError
from pbconform.protocol.findings import Finding, FindingKind
from pbconform.protocol.releases import tritons_with


class Instance:
    def __init__(
        self, services: Services, model: str, start: m.Start, backend: BackendOptions
    ) -> None:
        self.name = start.name
        self.model = model
        self.unhealthy = f"Stub process '{self.name}' is not healthy."
        self.alive = True
        self.started: Future[m.Started] = Future()
        self.readiness = ReadinessCheck(self, services)
        self.on_free: Callable[[Instance, list[Request]], None] = lambda *_: None
        """Called with the batch that has just ended."""
        self._services = services
        self._backend = backend
        self._expected_to_end = self._killed = False
        self.batch: list[Request] = []
        self._batch_started = self._batch_sent = 0.0
        self.open: dict[int, Request] = {}
        self.last_key = 0
        self.examiner = Examiner(self, services.loop.lock)
        self._keys = services.request_keys[model]
        start.release = services.options.triton_version
        start.measure = self._measure = coverage_settings()
        self._free_slots: list[int] = []
        self._handlers = {
            **services.handlers,
            m.Started: self._on_started,
            m.Sent: self._on_sent,
            m.Executed: self._on_executed,
            m.Dropped: self._on_dropped,
            m.Notice: lambda _, n: self.notice(n.kind, n.message, n.where),
            m.Raised: lambda _, r: services.findings.note_origin(model, r.origin),
            m.Died: self.examiner.on_died,
            m.Orphaned: self.examiner.on_orphaned,
            m.Audited: self.examiner.on_audited,
            m.Probed: self.readiness.on_probed,
        }
        self.process = StubProcess(
            services, self.name, backend, start.backend_file or start.model_file
        )
        with services.loop.lock:
            if services.closing:
                self.process.ends.close()
                self.process.discard()
                raise StatusError("UNAVAILABLE", "Server not ready")
            try:
                self.peer = Peer(self.process.ends, self, services.loop, self._handlers)
            except OSError as error:
                self.process.discard()
                raise StatusError("INTERNAL", f"Failed to map shared memory: {error}") from None
            self.peers = [self.peer]
            services.instances[self] = None
            services.loop.watch(self.peer.channel.fd_socket, self._on_descriptors)
            self.process.watch(self._on_exit, self._is_awaited)
            self.peer.post(start)

    def execute(self, batch: list[Request]) -> None:
        if not self.alive or len(self.open) + len(batch) > CANCEL_SLOTS:
            crowded = f"'{self.name}' has reached the limit of {CANCEL_SLOTS} open requests"
            for request in batch:
                request.drop("BACKEND", "INTERNAL", crowded if self.alive else self.unhealthy)
                request.instance, request.released = self, True
            self.on_free(self, batch)
            return
        self._batch_started = monotonic()
        jobs, doubtful = [], False
        for request in batch:
            doubtful |= request.doubtful
            if request.instance is None and request.counted:
                request.model.counters.pending -= 1
            if request.instance is None or request.key not in self.open:
                request.instance, request.key, request.senders = self, next(self._keys), 0
                request.slot = self._free_slots.pop() if self._free_slots else len(self.open)
                self.open[request.key] = request
            request.senders += 1
            if request.cancelled:
                self.flag_cancelled(request)
            elif request.held_by:
                self.flag_held(request)
            jobs.append(m.Job(request.key, request.slot, request.inference))
        self.batch, self.last_key = batch, batch[-1].key
        if not (doubtful and self._refuses_batch()):
            self.peer.post(m.Execute(jobs))
            self._batch_sent = monotonic()

    def _refuses_batch(self) -> bool:
        most_rows = self.batch[0].model.config.max_batch_size
        try:
            check_batch([request.inference for request in self.batch], self.name, most_rows)
        except StatusError as error:
            self._batch_sent = monotonic()
            self._end_batch([], error.message, code=error.code or "INTERNAL")
            return True
        return False

    def flag_cancelled(self, request: Request) -> None:
        self._flag(request, request.key)

    def flag_held(self, request: Request) -> None:
        self._flag(request, -request.key if request.held_by else 0)

    def _flag(self, request: Request, word: int) -> None:
        # Between two passes of a request, its slot may serve another.
        if not self.peer.closed and request.key in self.open:
            self.peer.channel.cancel_flags[request.slot] = word

    def finalize(self) -> None:
        """Ask the stub to end, and kill it if it has not within the stub timeout."""
        if self.alive:
            self._expected_to_end = True
            self.peer.post(m.Finalize())
            self._services.loop.call_later(self._backend.stub_timeout, self._overdue)

    def kill(self) -> None:
        self._expected_to_end = self._killed = True
        self.process.save_coverage_and_kill() if self._measure else self.process.kill()

    def phase(self) -> m.Phase:
        return m.PHASES[self.peer.channel.gauges[PHASE] % len(m.PHASES)]

    def siblings(self) -> list["Instance"]:
        return [other for other in self._services.instances if other.model == self.model]

    def notice(self, kind: FindingKind, message: str, where: str = "", hangs: bool = False) -> None:
        self._services.findings.append(Finding(kind, self.model, message, where, hangs))

    def distrust(self, peer: Peer, reason: str) -> None:
        """Nothing more on a corrupt channel can be believed, so the instance ends."""
        self._services.log.write("ERROR", reason)
        self._close(peer)
        self.process.kill()

    def hung_up(self, peer: Peer) -> None:
        # The stub's own end is learnt from its lifeline, which also gives the status.
        if peer is not self.peer:
            self._close(peer)

    def _is_awaited(self) -> bool:
        return self._expected_to_end or bool(self.batch or self.open) or not self.started.done()

    def _overdue(self) -> None:
        if not self.peer.closed and self.phase() == "finalizing":
            text = f"finalize of '{self.model}' did not return, and Triton waits for it for ever."
            self.notice("hangs-triton", text)
        self.kill()

    def _on_descriptors(self) -> None:
        try:
            fds = self.peer.channel.receive_descriptors()
            if len(fds) == len(Ends._fields):
                self.peers.append(Peer(Ends(*fds), self, self._services.loop, self._handlers))
            elif len(fds) == 1:
                lend_terminal(fds[0])
            else:
                self._services.loop.unwatch(self.peer.channel.fd_socket)
        except OSError as error:
            self.distrust(self.peer, f"cannot take a channel from '{self.name}': {error}")

    def _on_started(self, peer: Peer, started: m.Started) -> None:
        self.readiness.has_is_ready = started.has_is_ready
        if started.error is None:
            # With a config, it has done all that it was started for.
            self._expected_to_end |= bool(started.config)
            self.started.set_result(started)
        else:
            self._expected_to_end = True
            self.started.set_exception(StatusError("INTERNAL", started.error))

    def _on_sent(self, peer: Peer, sent: m.Sent) -> None:
        result = sent.result and self._checked(peer, sent.result, returned=False)
        # The request is gone if `execute` failed while another thread was sending.
        if request := (self._take(sent.key) if sent.final else self.open.get(sent.key)):
            request.sent += result is not None
            request.sent_aside = sent.aside
            request.respond(result, sent.final)

    def _on_executed(self, peer: Peer, executed: m.Executed) -> None:
        results = [r and self._checked(peer, r, returned=True) for r in executed.results]
        if None in results and any(map(has_device_output, results)):
            self.notice(
                "crashes-triton",
                f"execute of '{self.model}' returned device tensors for one request of a batch and "
                "None for another, which crashes "
                f"{tritons_with('none-beside-device-output-crashes')}. Answer all of them in the "
                "same way.",
            )
        if executed.error and self.batch:
            self.examiner.batch_failed()
        self._end_batch(results, executed.error, executed.rescheduled)

    def _end_batch(
        self,
        results: list[m.Result | None],
        error: str | None,
        rescheduled: tuple[int, ...] = (),
        code: Code = "INTERNAL",
    ) -> None:
        returned = monotonic()
        batch, self.batch = self.batch, []
        again = set(rescheduled)
        for request in batch:
            if request.key in again and self._reschedule(request):
                continue
            request.released = True
            # A stream may stay open for long, and its inputs are the stub's to keep now.
            request.inference.inputs = []
        if error is not None:
            results = [m.Result([], m.Failure(code, error.partition("\0")[0]))] * len(batch)
        for request, result in zip(batch, results, strict=False):
            if result is not None and self._take(request.key):
                request.respond(result, True)
        if batch:
            batch[0].model.counters.count_execution(
                batch, self._batch_started, self._batch_sent, returned, error is not None
            )
            self.on_free(self, batch)

    def _reschedule(self, request: Request) -> bool:
        try:
            request.model.scheduler.reschedule(request)
        except StatusError as error:
            self._services.log.write("ERROR", f"Failed to release request: {error.message}")
            return False
        return True

    def _on_dropped(self, peer: Peer, dropped: m.Dropped) -> None:
        request = self.open.get(dropped.key)
        if request is None:
            return
        request.senders -= 1
        if request.senders:
            return
        self._take(dropped.key)
        # A request that awaits another pass gets another sender.
        if not request.released or request.closed:
            return
        if request.counted:
            self.examiner.sender_dropped(request, dropped)
        request.close()

    def _take(self, key: int) -> Request | None:
        request = self.open.get(key)
        if request is not None:
            if request.held_by and not request.cancelled:
                # Another thread may be waiting in a `send`, which nothing could release later.
                self._flag(request, 0)
            del self.open[key]
            self._free_slots.append(request.slot)
        return request

    def _checked(self, peer: Peer, result: m.Result, returned: bool) -> m.Result:
        try:
            peer.blocks.accept(result.outputs)
        except CorruptionError as error:
            self._services.log.write("ERROR", str(error))
            return m.Result([], m.Failure("INTERNAL", str(error)))
        if result.error is not None:
            # It passes through Triton as a C string.
            result.error.message = result.error.message.partition("\0")[0]
        if result.parameters != m.NO_PARAMETERS:
            taken, problem = parameters.read(result.parameters)
            result.parameters = parameters.compact(taken)
            if problem and returned:
                text = f"'{self.model}' returned response parameters that abort Triton: {problem}"
                self.notice("crashes-triton", text)
                return m.Result([], m.Failure("INTERNAL", text))
            if problem:
                text = f"Some response parameters that '{self.model}' sent were lost: {problem}"
                self.notice("parameters-lost", text)
        return result

    def _close(self, peer: Peer) -> None:
        if peer.closed:
            return
        peer.close()
        self.peers.remove(peer)
        for forget in self._services.on_peer_closed:
            forget(peer)
        for instance in list(self._services.instances):
            for other in instance.peers.copy():
                other.forget(peer.arena_id)

    def _on_exit(self, status: int | None) -> None:
        phase = "serving" if self.peer.closed else self.phase()
        for peer in self.peers.copy():
            peer.drain()
            self._close(peer)
        self.alive = False
        del self._services.instances[self]
        if not (self._killed or (self._expected_to_end and phase != "finalizing")):
            self.examiner.stub_died(phase)
        self.examiner.on_audited()
        if not self.started.done():
            self.started.set_exception(StatusError("INTERNAL", self.unhealthy))
        self.readiness.answer(self.unhealthy)
        if self.batch:
            self._end_batch([], self.unhealthy)
        # Triton tells a stream nothing when its stub dies after `execute` has returned.
        while self.open:
            self.open.popitem()[1].close()
