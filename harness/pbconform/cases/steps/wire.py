"""Steps that speak one protocol, for what only its clients can see."""

import json
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from pbconform.cases.scene import Scene
from pbconform.cases.steps.base import Probe, Step
from pbconform.cases.steps.requests import Sending, named_call
from pbconform.text.yaml_files import Mistake


class Http(Probe, kw_only=True):
    """Sends a request such as `GET /v2`, and sees `{status, body}`. A JSON body is parsed."""

    verb = "http"
    sees = dict[str, Any]
    needs = ("http",)
    http: Annotated[str, Meta(pattern=r"^[A-Z]+ /[!-~]*$")]
    body: Any = None
    """Text is sent as it is, and any other value as JSON."""
    headers: dict[str, str] = {}

    def observe(self, scene: Scene) -> Any:
        method, path = self.http.split()
        text = self.body if isinstance(self.body, str | None) else json.dumps(self.body)
        data = (text or "").encode()
        exchange = partial(scene.wire.http.exchange, method, path, data, self.headers)
        answer = scene.within_deadline(exchange, f"{path} got no answer")
        body = answer.body.decode(errors="replace")
        with suppress(ValueError):
            body = json.loads(body)
        return {"status": answer.status, "body": body}


class Open(Step, kw_only=True):
    """Opens a gRPC stream, whose messages `receive` reads with all their parameters."""

    verb = "open"
    needs = ("grpc",)
    open: str
    headers: dict[str, str] = {}

    def run(self, scene: Scene) -> None:
        stream = scene.streams[self.open] = scene.wire.open_stream(self.headers)
        call = scene.calls[self.open] = scene.timeline.follow(stream)
        scene.unread[call] = self.open, self.line()


def _send(step: Step, scene: Scene, stream: str, request: Any) -> None:
    named_call(step, scene, stream)
    if stream not in scene.streams:
        raise Mistake(step.line(), f"'{stream}' is a request, and not a stream from an 'open' step")
    scene.streams[stream].send(request)


class Write(Sending, kw_only=True):
    """Sends a request on an open stream."""

    verb = "write"
    needs = ("grpc",)
    write: str
    to: str

    def parse_parts(self) -> None:
        super().parse_parts()
        for key in {"as", "headers", "outputs_in"} & self.written.keys():
            raise Mistake(self.line(key), f"a request on an open stream has no '{key}'")

    def run(self, scene: Scene) -> None:
        _send(self, scene, self.to, self.request(scene, self.write, streaming=True))
        scene.unread[scene.calls[self.to]] = self.to, self.line()


class Close(Step, kw_only=True):
    """Closes the client's side of an open stream."""

    verb = "close"
    needs = ("grpc",)
    close: str

    def run(self, scene: Scene) -> None:
        _send(self, scene, self.close, None)
