"""One request to a host in the client's own process.

No network lies between them, yet the client must get the replies that it would get from Triton
over gRPC. So the call follows the same `reply_rules` as the gRPC front does.

The host delivers on whichever thread holds its lock, and that only puts a result in a queue. The
tensors are copied into arrays later, on the client's thread.
"""

from queue import SimpleQueue
from typing import TYPE_CHECKING

from pbconform.host.frontend import failure_of, parameters_of
from pbconform.ipc.arena import buffer_of
from pbconform.ipc.device import DeviceError
from pbconform.protocol import messages as m
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import CorruptionError, InferenceError, StatusError
from pbconform.protocol.parameters import IS_FINAL
from pbconform.protocol.reply_rules import ReplyState, grpc_rules
from pbconform.protocol.tensors import to_array
from pbconform.targets.interface import Call, take

if TYPE_CHECKING:
    from pbconform.host.core.request import Request as HostRequest
    from pbconform.host.server import Host


class InProcessCall(Call):
    def __init__(self, host: "Host", request: Request) -> None:
        self._host = host
        self._request = request
        self._rules = grpc_rules(request)
        self._replies: SimpleQueue[m.Result | StatusError | None] = SimpleQueue()
        self._accepted: HostRequest | None = None
        self._state: ReplyState[m.Result] | None = None
        try:
            host.submit(request, self._deliver, self._accept)
        except StatusError as error:
            self._replies.put(self._rules.refusal(error.code, error.message))
            self._end()

    def next(self, timeout: float) -> Reply:
        replies, waiting = self._replies, self._host.waiting
        waiting.add(self)
        try:
            if replies.empty():
                self._host.poll_until(replies.qsize)
            reply: m.Result | InferenceError | None = take(replies, timeout, self._request.model)
        finally:
            waiting.discard(self)
        return self._decode(reply) if isinstance(reply, m.Result) else reply

    def cancel(self) -> None:
        with self._host.lock:
            if (accepted := self._accepted) and self._state:
                self._replies.put(self._state.cancel())
                self._end()
                accepted.cancel()

    def is_lost(self) -> bool:
        with self._host.lock:
            accepted = self._accepted
            return bool(accepted and accepted.state == "abandoned" and self._replies.empty())

    def _accept(self, request: "HostRequest") -> None:
        self._accepted, self._version = request, request.model.version
        self._state = ReplyState(self._rules, request.model.decoupled)

    def _deliver(self, result: m.Result | None, final: bool) -> None:
        if (state := self._state) is None:
            return
        if result is not None and (failure := failure_of(result, self._request.model)):
            reply = state.step(self._rules.error(failure.code, failure.message), final)
        else:
            reply = state.step(result, final)
        if reply is not None:
            self._replies.put(reply)
        if state.is_over:
            self._end()

    def _end(self) -> None:
        # The host's request refers back to this call, so keeping it would make a cycle that only
        # the garbage collector could free. The state may hold a result, and so shared memory.
        self._accepted = self._state = None
        self._replies.put(None)

    def _decode(self, result: m.Result) -> Response | InferenceError:
        request = self._request
        try:
            outputs = {
                tensor.name: to_array(tensor.dtype, tensor.shape, buffer_of(tensor.data))
                for tensor in result.outputs
            }
        except (CorruptionError, DeviceError) as error:
            return self._rules.error("INTERNAL", str(error))
        parameters = parameters_of(result.parameters)
        if request.streaming:
            # On a stream Triton overwrites this parameter with its own, which our clients hide.
            parameters.pop(IS_FINAL, None)
        return Response(outputs, parameters, request.model, self._version, request.id)
