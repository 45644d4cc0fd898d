"""Routes BLS calls, which are the requests that one model makes to another.

A call becomes an ordinary request to the callee, and each of its responses is posted back to the
caller's channel. Whatever refuses the call reaches the caller as a response with an error.
"""

from functools import partial

from pbconform.host.core.model import Model
from pbconform.host.core.pacing import ModelBacklog, Pacing
from pbconform.host.core.request import Request
from pbconform.host.diagnostics.bls_cycles import Wait, Waits
from pbconform.host.process.devices import Devices
from pbconform.host.process.instance import Instance
from pbconform.host.process.peer import Handlers, Peer
from pbconform.host.repository.registry import Registry
from pbconform.protocol import messages as m
from pbconform.protocol import parameters
from pbconform.protocol.errors import CorruptionError, StatusError
from pbconform.protocol.releases import tritons_with


class BlsRouter:
    def __init__(
        self, registry: Registry, waits: Waits, pacing: Pacing, devices: Devices | None
    ) -> None:
        self._registry, self._waits, self._pacing, self._devices = registry, waits, pacing, devices
        self._streams: dict[tuple[Peer, int], Request] = {}
        self._backlogs: dict[tuple[Peer, int], ModelBacklog] = {}
        self.handlers: Handlers = {
            m.BlsCall: self._on_call,
            m.CancelCall: self._on_cancel,
            m.Taken: self._on_taken,
        }

    def has_lost_call(self) -> bool:
        """Whether a model awaits a stream that has ended without its final flag."""
        return any(request.state == "abandoned" for request in self._streams.values())

    def _on_call(self, peer: Peer, call: m.BlsCall) -> None:
        call.model = call.model.partition("\0")[0]
        try:
            peer.blocks.accept(call.inference.inputs)
            model = self._registry.find(call.model, None if call.version == -1 else call.version)
        except CorruptionError as error:
            self._refuse(peer, call, str(error))
        except StatusError:
            self._refuse_unready(peer, call)
        else:
            # Triton runs the callee's readiness check before every call.
            model.check_ready(partial(self._start, peer, call, model))

    def _start(self, peer: Peer, call: m.BlsCall, model: Model, not_ready: str | None) -> None:
        if not_ready is not None or model.retired:
            self._refuse_unready(peer, call)
            return
        number, streaming, place = call.call, call.decoupled, call.place
        wait: Wait | None = None

        def deliver(result: m.Result | None, final: bool) -> None:
            nonlocal wait
            if wait is not None:
                # The caller is certain to wait only for the first response of a stream.
                wait.thread = "other"
                if final or not streaming:
                    self._waits.end(wait)
                    # The wait refers to the request, which refers to this function: a cycle.
                    wait = None
            if final and streaming:
                self._streams.pop((peer, number), None)
                self._backlogs.pop((peer, number), None)
            elif result is None:
                peer.instance.notice(
                    "crashes-triton",
                    f"'{model.name}' answered a BLS call and sent the final flag separately, "
                    f"which crashes {tritons_with('bare-flag-crashes-bls')}. Send both at once.",
                )
                return
            elif streaming:
                self._count_unread(peer, number, result)
            if self._devices and result is not None:
                result = self._devices.as_outputs(peer, result, place)
            peer.post(m.Answer(number, result, final))

        try:
            _take_in(call, model)
            parent = _being_served(peer.instance, call)
            request = Request(model, call.inference, deliver, "bls", parent)
            if streaming:
                self._streams[peer, number] = request
            # A child that the model forked does not hold its instance.
            if peer is peer.instance.peer:
                wait = self._waits.begin(peer.instance, request, call.thread)
            model.enqueue(request)
        except StatusError as error:
            self._streams.pop((peer, number), None)
            if wait is not None:
                self._waits.end(wait)
                wait = None
            self._refuse(peer, call, error.message)

    def _refuse_unready(self, peer: Peer, call: m.BlsCall) -> None:
        reason = f"Failed for execute the inference request. Model '{call.model}' is not ready."
        self._refuse(peer, call, reason)

    def _refuse(self, peer: Peer, call: m.BlsCall, reason: str) -> None:
        text = f"Model {call.model} - Error when running inference: {reason}"
        peer.post(m.Answer(call.call, m.Result([], m.Failure("INTERNAL", text)), True))

    def _count_unread(self, peer: Peer, call: int, result: m.Result) -> None:
        # The stream is forgotten once its caller has died.
        if request := self._streams.get((peer, call)):
            if (backlog := self._backlogs.get((peer, call))) is None:
                backlog = ModelBacklog(self._pacing, peer.instance.open.values)
                self._backlogs[peer, call] = backlog
            backlog.add(m.weight_of_result(result), request)

    def _on_taken(self, peer: Peer, taken: m.Taken) -> None:
        if backlog := self._backlogs.get((peer, taken.call)):
            backlog.take(taken.weight)

    def _on_cancel(self, peer: Peer, cancel: m.CancelCall) -> None:
        request = self._streams.get((peer, cancel.cancelled_call))
        if request is not None and request.instance and request.released:
            peer.instance.notice(
                "cancel-ignored",
                f"cancel() has no effect on this call to '{request.model.name}': Triton forgets "
                "a BLS request once the callee's execute has returned.",
                cancel.where,
            )
        elif request is not None:
            request.cancel()
        peer.post(m.Outcome(cancel.call))

    def forget(self, peer: Peer) -> None:
        """Drop the calls of a process that has ended."""
        self._streams = {key: call for key, call in self._streams.items() if key[0] is not peer}
        self._backlogs = {key: each for key, each in self._backlogs.items() if key[0] is not peer}
        if peer is peer.instance.peer:
            self._waits.forget(peer.instance)


def _being_served(caller: Instance, call: m.BlsCall) -> Request | None:
    """The request on whose behalf a call is made. A stub does not say, so it may be unknown.

    For a call from a thread of the model's own, we can only guess that it is the one open request.
    """
    if call.thread == "execute":
        return caller.batch[0] if len(caller.batch) == 1 else None
    return next(iter(caller.open.values())) if len(caller.open) == 1 else None


def _take_in(call: m.BlsCall, model: Model) -> None:
    """Check and rewrite a model's request, as Triton does when it builds its own from it."""
    if model.decoupled and not call.decoupled:
        raise StatusError(
            "INTERNAL",
            f"Model {model.name} is using the decoupled. The current BLS request call doesn't "
            "support models using the decoupled transaction policy. Please use 'decoupled=True' "
            "argument to the 'exec' or 'async_exec' calls for decoupled models.'",
        )
    inference = call.inference
    inference.id = inference.id.partition("\0")[0]
    if isinstance(inference.correlation_id, str):
        inference.correlation_id = inference.correlation_id.partition("\0")[0]
        if len(inference.correlation_id.encode()) > 128:
            text = "string correlation ID cannot be longer than 128 characters"
            raise StatusError("INTERNAL", text)
    if inference.parameters != m.NO_PARAMETERS:
        taken, problem = parameters.read(inference.parameters)
        if problem:
            raise StatusError("INTERNAL", problem)
        inference.parameters = parameters.compact(taken)
