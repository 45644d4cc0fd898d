"""The step that holds many streams of one model open at once, and cancels some."""

from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Annotated, Any

from msgspec import Meta

from pbconform.cases.operators import check_test, show
from pbconform.cases.scene import Scene, require
from pbconform.cases.scripts import Part
from pbconform.cases.steps.base import SETTLE_SECONDS, Step
from pbconform.cases.steps.expectations import show_reply
from pbconform.cases.steps.requests import inputs_of
from pbconform.cases.tensors import TensorValue
from pbconform.protocol.client import Request, Response
from pbconform.protocol.parameters import Value
from pbconform.protocol.results import Mismatch
from pbconform.targets.interface import Call
from pbconform.text.yaml_files import Mistake

# Each stream takes a thread and, over gRPC, one of the connection's streams.
_MOST_STREAMS = 1000


class Member(Part):
    expect: Annotated[list[Any], Meta(min_length=1)]
    """The elements of the output, through all of a stream's responses."""
    inputs: dict[str, TensorValue] = {}


class Crowd(Step, kw_only=True):
    """Starts `streams` streams, which take the `requests` in turn, and reads them side by side.

    `cancelling` of them are cancelled after a random number of elements, and must have had a
    beginning of what they expect. All others must get the whole of it.
    """

    verb = "crowd"
    names_model = True
    needs = ("streaming",)
    crowd: str
    streams: Annotated[int, Meta(ge=1, le=_MOST_STREAMS)]
    output: str
    requests: Annotated[list[Member], Meta(min_length=1)]
    parameters: dict[str, Value] = {}
    cancelling: Annotated[int, Meta(ge=0)] = 0
    seed: int = 0
    may_keep: Annotated[int, Meta(ge=0)] | None = None
    """The bytes of shared memory that may remain in use after the step.

    It is for a case that ends its server, since the runner cannot check that one afterwards.
    """

    def parse_parts(self) -> None:
        if self.cancelling > self.streams:
            raise Mistake(self.line("cancelling"), "'cancelling' exceeds 'streams'")
        if len(self.requests) > self.streams:
            raise Mistake(self.line("streams"), "too few 'streams' to send all the 'requests'")
        for index, member in enumerate(self.requests):
            check_test(member.expect, list, self.line("requests", index, "expect"))

    def run(self, scene: Scene) -> None:
        inputs = [
            inputs_of(self, scene, self.crowd, None, member.inputs, ("requests", index))
            for index, member in enumerate(self.requests)
        ]
        random = Random(self.seed)
        cuts = {
            number: random.randrange(len(self.requests[number % len(inputs)].expect))
            for number in random.sample(range(self.streams), self.cancelling)
        }

        def follow(number: int) -> None:
            name = f"crowd-{self.line()}-{number}"
            request = Request(
                self.crowd, inputs[number % len(inputs)], [], self.parameters, name, streaming=True
            )
            call = scene.calls[name] = scene.session.submit(request)
            require(self._read(scene, call, name, number % len(inputs), cuts.get(number)))

        process = None if self.may_keep is None else scene.session.process
        before = process.shared_memory_in_use() if process else 0
        scene.side_by_side([partial(follow, number) for number in range(self.streams)])

        def leaks() -> list[Mismatch]:
            kept, line = scene.process.shared_memory_in_use() - before, self.line("may_keep")
            return scene.compare({"at_most": self.may_keep}, kept, "shared memory kept", line)

        if process:
            scene.eventually(leaks, SETTLE_SECONDS)

    def _read(
        self, scene: Scene, call: Call, name: str, index: int, cut: int | None
    ) -> Iterator[Mismatch]:
        expected, line = self.requests[index].expect, self.line("requests", index, "expect")
        seen: list[Any] = []
        cancelled = False
        while True:
            if cut is not None and len(seen) >= cut and not cancelled:
                call.cancel()
                cancelled = True
            reply = scene.next_reply(call, f"the reply to {name} after {len(seen)} elements")
            if not isinstance(reply, Response):
                break
            if reply.id != name or self.output not in reply:
                what = f"{show_reply(reply)}, for '{reply.id}'"
                yield Mismatch(line, f"a reply to {name}", f"its own, with {self.output}", what)
                return
            seen += map(_plain, reply[self.output].ravel().tolist())
        # The stream may have ended before its cancellation arrived.
        if cancelled and reply is not None and reply.code == "CANCELLED":
            expected = expected[: len(seen)]
            reply = scene.next_reply(call, f"the end of {name}")
        if reply is not None:
            yield Mismatch(line, f"{name} after {show(seen)}", "the end", show_reply(reply))
        else:
            yield from scene.compare(expected, seen, f"{self.output} of {name}", line)


def _plain(element: Any) -> Any:
    return element.decode(errors="backslashreplace") if isinstance(element, bytes) else element
