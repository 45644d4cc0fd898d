"""Carries out one script.

An actor makes only the calls that its script asks for. It works around no defect of a backend,
since that would change the stimulus on every backend without the case saying so.

Every action is a coroutine, so that one interpreter serves all styles. Outside an event loop none
of them suspends, and `run_now` drives them.
"""

import builtins
import json
from collections import ChainMap
from functools import partial

import numpy as np
import triton_python_backend_utils as pb_utils

from . import values
from .board import CaseOver, NotedException, Page
from .running import blocking, in_thread, together
from .tools import TOOLS

_FINAL = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL
_POLL_SECONDS = 0.002
_OPTIONS = {"args", "kwargs", "until", "do", "class", "as", "keep", "note", "uncaught", "source"}
_NO_SOURCE = {"file": "<python>", "line": 1}


class Instance:
    """A script's `self`, whose attributes are the names that scripts keep for their instance."""

    def __init__(self, kept):
        self.__dict__ = kept


class Performance:
    def __init__(self, envelope, names, kept, replies_by_sender=False):
        self.envelope = envelope
        constants = {"pb_utils": pb_utils, "self": Instance(kept), "tools": TOOLS}
        self.names = ChainMap({}, names, kept, constants)
        self.reply = None
        self.returned = []
        """Holds what a `return` action gave."""
        self._kept = kept
        self._page = Page(envelope, kept.get("instance", ""))
        self._replies_by_sender = replies_by_sender
        self._answered = False

    async def perform(self, script, unattended=False):
        """`unattended` means that the backend will not end the request if this raises."""
        try:
            await self._run(script)
        except BaseException as error:
            if getattr(error, "is_scripted", False):
                raise
            if not isinstance(error, CaseOver):
                self._page.report_failure(error)
            if not unattended:
                raise
            if "request" in self.names and not self._answered:
                failure = pb_utils.InferenceResponse(error=pb_utils.TritonError(repr(error)))
                self._send(failure, _FINAL)

    async def _run(self, script):
        for action in script:
            if self.returned:
                break
            await self._act(action)

    async def _act(self, action):
        (verb,) = action.keys() - _OPTIONS
        try:
            result = await getattr(self, f"_do_{verb}")(action[verb], action)
        except CaseOver:
            raise
        except BaseException as error:
            if "note" in action:
                self._page.note(action["note"], error)
                return
            if verb == "raise" or action.get("uncaught"):
                error.is_scripted = True
            raise
        if "as" in action:
            self.names[action["as"]] = result
        if "keep" in action:
            self._kept[action["keep"]] = result
        if "note" in action:
            self._page.note(action["note"], result)

    def _look_up(self, path):
        first, *steps = path.split(".")
        found = self._sender() if first == "sender" else self.names[first]
        for step in steps:
            if isinstance(found, dict):
                found = found[step]
            elif step.lstrip("-").isdigit():
                found = found[int(step)]
            else:
                found = getattr(found, step)
        return found

    def _sender(self):
        # A script asks only when it needs one, because old backends refuse a model that is not
        # decoupled.
        return self.names["request"].get_response_sender()

    def _build(self, value):
        return values.build(value, self._look_up)

    def _tensors(self, specs):
        on_device = self.envelope["on_device"]
        return [values.tensor(name, self._build(value), on_device) for name, value in specs.items()]

    def _response(self, spec):
        if "response" in spec:
            return self._build(spec["response"])
        arguments = {"output_tensors": self._tensors(spec.get("outputs", {}))}
        if "error" in spec:
            code = (
                [getattr(pb_utils.TritonError, spec["error"]["code"])]
                if "code" in spec["error"]
                else []
            )
            arguments["error"] = pb_utils.TritonError(spec["error"]["message"], *code)
        if "parameters" in spec:
            arguments["parameters"] = self._build(spec["parameters"])
        return pb_utils.InferenceResponse(**arguments)

    def _send(self, response, flags, sender=None):
        (sender or self._sender()).send(response, flags=flags)
        self._answered |= sender is None and flags == _FINAL

    def _request(self, spec, envelope=None, inputs=()):
        inputs = [*inputs, *self._tensors(spec.get("inputs", {}))]
        if "script" in spec:
            envelope = {
                **self.envelope,
                "style": spec.get("style", "plain"),
                "script": spec["script"],
            }
        if envelope:
            shape = (spec["rows"], 1) if spec.get("rows") else (1,)
            inputs.append(pb_utils.Tensor("SCRIPT", np.full(shape, json.dumps(envelope), object)))
        arguments = self._build(spec.get("options", {}))
        if "parameters" in spec:
            arguments["parameters"] = self._build(spec["parameters"])
        return pb_utils.InferenceRequest(
            model_name=spec["model"],
            inputs=inputs,
            requested_output_names=spec.get("outputs", []),
            **arguments,
        )

    async def _do_python(self, code, action):
        # This import is late because most stubs run no Python, and `ast` would slow their start.
        from . import python_actions

        own, of_request, kept, _ = self.names.maps
        given = {
            "np": np,
            "pb_utils": pb_utils,
            "self": self.names["self"],
            "note": self._page.note,
            "note_exception": partial(NotedException, self._page),
            "ramp": values.ramp,
            "make_tensor": partial(values.tensor, on_device=self.envelope["on_device"]),
            **{name: kept[name] for name in ("args", "instance") if name in kept},
            **of_request,
        }
        await python_actions.run(code, action.get("source", _NO_SOURCE), given, own, self._sender)

    async def _do_send(self, spec, action):
        has_response = spec.keys() & {"outputs", "error", "parameters", "response"}
        flags = self._build(spec.get("flags", int(spec.get("final", False))))
        response = self._response(spec) if has_response else None
        self._send(response, flags, self._build(spec.get("sender")))

    async def _do_reply(self, spec, action):
        if self._replies_by_sender:
            self._send(self._response(spec), _FINAL)
        else:
            self.reply = self._response(spec)

    async def _do_response(self, spec, action):
        return self._response(spec)

    async def _do_return(self, value, action):
        self.returned.append(self._build(value))

    async def _do_raise(self, argument, action):
        name = action.get("class", "ValueError")
        raise getattr(builtins if hasattr(builtins, name) else pb_utils, name)(argument)

    async def _do_request(self, spec, action):
        return self._request(spec)

    async def _do_bls(self, spec, action):
        request, decoupled = self._request(spec), spec.get("decoupled", False)
        if spec.get("awaited"):
            return await request.async_exec(decoupled=decoupled)
        return request.exec(decoupled=decoupled)

    async def _do_relay(self, spec, action):
        """Pass this request on through BLS, and what comes back to the client."""
        own = self.names["request"]
        passed_on = {
            "model": spec["model"],
            "rows": spec["rows"],
            "outputs": sorted(own.requested_output_names()),
        }
        # The oldest backends have no such argument, so it is left out unless it is needed.
        if parameters := json.loads(own.parameters()):
            passed_on["parameters"] = parameters
        inputs = [tensor for tensor in own.inputs() if tensor.name() != "SCRIPT"]
        request = self._request(passed_on, spec["envelope"], inputs)
        if not spec["decoupled"]:
            self.reply = request.exec()
            return
        responses = request.exec(decoupled=True)
        # An empty response may stand for the final flag, which shows only when nothing follows.
        empty = None
        for response in responses:
            if empty is not None:
                self._send(empty, 0)
            empty = None if response.output_tensors() or response.has_error() else response
            if empty is None:
                self._send(response, 0)
        self._send(None, _FINAL)

    async def _do_next(self, path, action):
        iterator, ended = self._look_up(path), []

        def step():
            # A future cannot carry StopIteration, and a coroutine cannot raise it.
            try:
                return next(iterator)
            except StopIteration as stop:
                ended.append(values.describe_exception(stop))

        response = await blocking(step)
        return ended[0] if ended else response

    async def _do_drain(self, path, action):
        return await blocking(list, self._look_up(path))

    async def _do_call(self, path, action):
        function = self._look_up(path)
        args, kwargs = self._build(action.get("args", [])), self._build(action.get("kwargs", {}))
        result = function(*args, **kwargs)
        while "until" in action and result != action["until"]:
            await blocking(self._page.pause, _POLL_SECONDS)
            result = function(*args, **kwargs)
        return result

    async def _do_value(self, value, action):
        return self._build(value)

    async def _do_drop(self, name, action):
        del next(names for names in self.names.maps if name in names)[name]

    async def _do_wait(self, name, action):
        return await blocking(self._page.wait, name)

    async def _do_signal(self, name, action):
        self._page.note(name, True)

    async def _do_repeat(self, times, action):
        for index in range(times):
            self.names["index"] = index
            await self._run(action["do"])

    async def _do_background(self, script, action):
        branch = self._branch()
        in_thread(lambda: branch.perform(script, unattended=True))

    async def _do_together(self, scripts, action):
        await together([partial(self._branch().perform, script) for script in scripts])

    def _branch(self):
        names = {**self.names.maps[1], **self.names.maps[0]}
        return Performance(self.envelope, names, self._kept, replies_by_sender=True)
