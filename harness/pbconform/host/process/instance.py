"""One instance of a model: it hands batches to its stub, and routes the responses that come back.

An instance runs one batch at a time. A request can outlive its batch, since a decoupled model goes
on sending after `execute` has returned. So the instance keeps two collections: `batch` holds the
requests inside `execute`, and `open` holds every request for which the stub still has a sender.

Each open request has a *slot*, which is one word in the channel's shared memory. The host writes
the request's key there to cancel it, or the negative key to make its `send` wait. The model can
then read `is_cancelled()` without a message, and a word left by the slot's previous request is
harmless because it has another key.

The host trusts nothing that a stub writes. A bad tensor fails its request, and a bad message ends
the instance. The states of an instance are in `core.lifecycle`.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from time import monotonic
from typing import Any, NamedTuple

from msgspec import Struct

from pbconform.host.core.findings import Findings
from pbconform.host.core.input_data import check_batch
from pbconform.host.core.lifecycle import InstanceEvent, InstanceLifecycle, InstanceState
from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.core.request import Request
from pbconform.host.core.terminal import lend_terminal
from pbconform.host.process.peer import Handlers, Peer
from pbconform.host.process.readiness import ReadinessCheck
from pbconform.host.process.stub_process import StubProcess
from pbconform.ipc.channel import CANCEL_SLOTS, PHASE, Ends
from pbconform.protocol import messages as m
from pbconform.protocol import parameters
from pbconform.protocol.errors import Code, CorruptionError, StatusError
from pbconform.protocol.findings import FindingKind


class Execution(Struct):
    """One call of `execute`, whose results have been delivered. Its times are monotonic."""

    batch: list[Request]
    started: float
    sent: float
    returned: float
    results: list[m.Result | None]
    failed: bool
    finished_before: int
    """If it failed, how many of the batch had been sent their final flag by then."""


class Wiring(NamedTuple):
    """What all the instances of a host report to."""

    handlers: Handlers
    """These answer the messages that are not about a stub's own requests."""
    on_peer_closed: Callable[[Peer], None]
    lifecycle: InstanceLifecycle
    loop: Loop
    log: Log
    findings: Findings
    readiness_timeout: float


class Instance:
    def __init__(
        self, model: str, start: m.StartModel, stub: StubProcess, keys: Iterator[int], to: Wiring
    ) -> None:
        """Raises OSError if the stub's channel cannot be mapped."""
        self.name = start.name
        self.model = model
        self.process = stub
        self.state: InstanceState = "starting"
        self.only_completes_config = start.args is None
        self.unhealthy = f"Stub process '{self.name}' is not healthy."
        self.started: Future[m.Started] = Future()
        self.batch: list[Request] = []
        self.open: dict[int, Request] = {}
        self.last_key = 0
        self.on_free: Callable[[Instance, list[Request]], None] = lambda *_: None
        """The scheduler sets this, to be told of each batch that ends."""
        self._keys = keys
        self._on_peer_closed = to.on_peer_closed
        self._transitions = to.lifecycle.transitions
        self._loop, self._log, self._findings = to.loop, to.log, to.findings
        self._batch_started = self._batch_sent = 0.0
        self._free_slots: list[int] = []
        self._handlers: Handlers = {
            **to.handlers,
            m.Started: self._on_started,
            m.Sent: self._on_sent,
            m.Executed: self._on_executed,
            m.Dropped: self._on_dropped,
            m.Probed: lambda peer, probed: peer.instance.readiness.answer(probed.reason),
        }
        self.peer = Peer(stub.ends, self, to.loop, self._handlers)
        self.peers = [self.peer]
        """The stub's own channel, and one for each child that the model has forked."""
        self.readiness = ReadinessCheck(self.peer.post, to.loop, to.readiness_timeout)
        to.loop.watch(self.peer.channel.fd_socket, self._on_descriptors)
        stub.watch(self._on_exit, self._is_awaited)
        self.peer.post(start)

    @property
    def alive(self) -> bool:
        return self.state not in ("exited", "died")

    def move(self, event: InstanceEvent, detail: Any = None) -> None:
        self.state, listeners = self._transitions[self.state][event]
        for listener in listeners:
            listener(self, detail)

    def execute(self, batch: list[Request]) -> None:
        if not self.alive or len(self.open) + len(batch) > CANCEL_SLOTS:
            crowded = f"'{self.name}' has reached the limit of {CANCEL_SLOTS} open requests"
            for request in batch:
                request.drop("BACKEND", "INTERNAL", crowded if self.alive else self.unhealthy)
                request.instance = self
            self.on_free(self, batch)
            return
        self._batch_started = monotonic()
        jobs, needs_check = [], False
        for request in batch:
            needs_check |= request.needs_batch_check
            # A rescheduled request keeps its key for as long as the stub has a sender for it.
            if request.instance is None or request.key not in self.open:
                request.instance, request.key, request.senders = self, next(self._keys), 0
                request.slot = self._free_slots.pop() if self._free_slots else len(self.open)
                self.open[request.key] = request
            request.senders += 1
            request.move("dispatch")
            if request.cancelled or request.held_by:
                self.tell_stub(request)
            jobs.append(m.Job(request.key, request.slot, request.inference))
        self.batch, self.last_key = batch, batch[-1].key
        if not (needs_check and self._refuses_batch()):
            self.peer.post(m.Execute(jobs))
            self._batch_sent = monotonic()

    def tell_stub(self, request: Request) -> None:
        # Between two passes of a rescheduled request, its slot may serve another request.
        if not self.peer.closed and request.key in self.open:
            word = request.key if request.cancelled else -request.key if request.held_by else 0
            self.peer.channel.cancel_flags[request.slot] = word

    def finalize(self) -> None:
        """Ask the stub to end, and kill it if it has not done so within the stub timeout."""
        if self.alive:
            self.move("finalize")
            self.peer.post(m.Finalize())
            patience = self.process.backend.stub_timeout
            timer = self._loop.call_later(patience, lambda: self.kill("overdue"))
            # Until it is due, the timer would keep the ended instance in memory.
            self.process.exited.add_done_callback(lambda _: timer.cancel())

    def kill(self, event: InstanceEvent = "kill") -> None:
        self.move(event)
        self.process.kill_after_saving_coverage()

    def phase(self) -> m.Phase:
        """What the stub says that it is doing."""
        if self.peer.closed:
            return "serving"
        return m.PHASES[self.peer.channel.gauges[PHASE] % len(m.PHASES)]

    def notice(self, kind: FindingKind, message: str, where: str = "", hangs: bool = False) -> None:
        self._findings.add(kind, self.model, message, where, hangs)

    def distrust(self, peer: Peer, reason: str) -> None:
        """End the instance, because nothing more on a corrupt channel can be believed."""
        self._log.write("ERROR", reason)
        self._close(peer)
        self.process.kill()

    def hung_up(self, peer: Peer) -> None:
        # The end of the stub itself is learnt from the fork server, which also knows its status.
        if peer is not self.peer:
            self._close(peer)

    def _refuses_batch(self) -> bool:
        most_rows = self.batch[0].model.config.max_batch_size
        try:
            check_batch([request.inference for request in self.batch], self.name, most_rows)
        except StatusError as error:
            self._batch_sent = monotonic()
            self._end_batch([], error.message, code=error.code or "INTERNAL")
            return True
        return False

    def _is_awaited(self) -> bool:
        return self.state != "serving" or bool(self.batch or self.open)

    def _on_descriptors(self) -> None:
        """A forked child sends the ends of a new channel, and a debugger sends one socket."""
        try:
            fds = self.peer.channel.receive_descriptors()
            if len(fds) == len(Ends._fields):
                self.peers.append(Peer(Ends(*fds), self, self._loop, self._handlers))
            elif len(fds) == 1:
                lend_terminal(fds[0])
            else:
                self._loop.unwatch(self.peer.channel.fd_socket)
        except OSError as error:
            self.distrust(self.peer, f"cannot take a channel from '{self.name}': {error}")

    def _on_started(self, peer: Peer, started: m.Started) -> None:
        self.readiness.has_is_ready = started.has_is_ready
        self.move("initialized" if started.error is None and not started.config else "leaving")
        if started.error is None:
            self.started.set_result(started)
        else:
            self.started.set_exception(StatusError("INTERNAL", started.error))

    def _on_sent(self, peer: Peer, sent: m.Sent) -> None:
        result = sent.result and self._checked(peer, sent.result, returned=False)
        # The request is gone if `execute` failed while another thread was sending.
        if request := (self._take(sent.key) if sent.final else self.open.get(sent.key)):
            request.sent_aside = sent.aside
            request.respond(result, sent.final)

    def _on_executed(self, peer: Peer, executed: m.Executed) -> None:
        results = [r and self._checked(peer, r, returned=True) for r in executed.results]
        self._end_batch(results, executed.error, executed.rescheduled)

    def _end_batch(
        self,
        results: list[m.Result | None],
        error: str | None,
        rescheduled: tuple[int, ...] = (),
        code: Code = "INTERNAL",
    ) -> None:
        batch, self.batch = self.batch, []
        if not batch:
            return
        returned, finished = monotonic(), 0
        if error is not None:
            finished = sum(request.closed for request in batch)
            results = [m.Result([], m.Failure(code, error.partition("\0")[0]))] * len(batch)
        again = set(rescheduled)
        for request in batch:
            if not (request.key in again and self._reschedule(request)):
                request.move("release")
                # A stream may stay open for long, and the host must not keep its inputs alive.
                request.inference.inputs = []
        for request, result in zip(batch, results, strict=False):
            if result is not None and self._take(request.key):
                request.respond(result, True)
        times = self._batch_started, self._batch_sent, returned
        self.move("executed", Execution(batch, *times, results, error is not None, finished))
        self.on_free(self, batch)

    def _reschedule(self, request: Request) -> bool:
        request.move("reschedule")
        try:
            request.model.scheduler.reschedule(request)
        except StatusError as error:
            self._log.write("ERROR", f"Failed to release request: {error.message}")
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
        # A rescheduled request is not lost, since its next pass gets a new sender.
        if request.state == "released":
            self.move("sender_dropped", (request, dropped))
            request.abandon()

    def _take(self, key: int) -> Request | None:
        """Remove an open request, and free its slot."""
        request = self.open.get(key)
        if request is not None:
            if request.held_by and not (request.cancelled or self.peer.closed):
                # Another thread may be waiting in a `send`, which nothing could release later.
                self.peer.channel.cancel_flags[request.slot] = 0
            del self.open[key]
            self._free_slots.append(request.slot)
        return request

    def _checked(self, peer: Peer, result: m.Result, returned: bool) -> m.Result:
        """Take in a response as Triton's backend does. One that it cannot take becomes an error."""
        try:
            peer.blocks.accept(result.outputs)
        except CorruptionError as error:
            self._log.write("ERROR", str(error))
            return m.Result([], m.Failure("INTERNAL", str(error)))
        if result.error is not None:
            # The message passes through Triton as a C string.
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
        if not peer.closed:
            peer.close()
            self.peers.remove(peer)
            self._on_peer_closed(peer)

    def _on_exit(self) -> None:
        phase = self.phase()
        for peer in self.peers.copy():
            peer.drain()
            self._close(peer)
        self.move("exit_in_finalize" if phase == "finalizing" else "exit", phase)
        if not self.started.done():
            self.started.set_exception(StatusError("INTERNAL", self.unhealthy))
        self.readiness.answer(self.unhealthy)
        self._end_batch([], self.unhealthy)
        # Triton tells a stream nothing when its stub dies after `execute` has returned.
        while self.open:
            self.open.popitem()[1].abandon()
