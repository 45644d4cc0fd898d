"""Steps for model authors: stand in for a model, look at its calls, and force a batch."""

from collections.abc import Sized
from typing import Annotated

from msgspec import Meta

from pbconform.cases.scene import Scene, require
from pbconform.cases.scripts import ErrorSpec
from pbconform.cases.setup import FakeSpec, Tensors, as_arrays
from pbconform.cases.steps.base import Step
from pbconform.cases.steps.expectations import ExpectedReply, Keys
from pbconform.cases.tensors import compare_tensor
from pbconform.protocol.parameters import Value
from pbconform.protocol.results import Mismatch
from pbconform.text.yaml_files import Mistake, nearest


class _ForAuthors(Step, kw_only=True):
    needs = ("server-flags",)

    def run(self, scene: Scene) -> None:
        if not scene.server.repository.is_ours:
            text = f"'{self.verb}' needs 'kind: models', and a server that loads models on request"
            raise Mistake(self.line(), text)
        # Models may be loaded anew, so the levels before and after the case cannot be compared.
        scene.levels_hold = False
        try:
            self.play(scene)
        except ValueError as error:
            raise Mistake(self.line(), str(error)) from None

    def play(self, scene: Scene) -> None:
        raise NotImplementedError


class FakeStep(_ForAuthors, kw_only=True):
    """Stands in for a model until the case ends."""

    verb = "fake"
    fake: str
    outputs: Tensors | None = None
    responses: list[Tensors] | None = None
    error: ErrorSpec | None = None
    config: str = ""

    def __post_init__(self) -> None:
        self._spec()

    def play(self, scene: Scene) -> None:
        scene.server.fake(self.fake, self._spec().behaviour(), config=self.config)

    def _spec(self) -> FakeSpec:
        return FakeSpec(outputs=self.outputs, responses=self.responses, error=self.error)


class Calls(_ForAuthors, kw_only=True):
    """The calls that a stand-in has had, each with those of its inputs that matter."""

    verb = "calls"
    calls: str
    expect: list[Tensors]

    def play(self, scene: Scene) -> None:
        fakes = scene.server.fakes
        if self.calls not in fakes:
            raise ValueError(f"'{self.calls}' has no stand-in; {nearest(self.calls, fakes)}")
        seen = fakes[self.calls].calls
        found = _compare_counts(self, f"calls of '{self.calls}'", self.expect, seen, ("expect",))
        for index, (inputs, call) in enumerate(zip(self.expect, seen, strict=False)):
            for name, value in inputs.items():
                line, what = self.line("expect", index, name), f"{name} of call {index + 1}"
                if name in call:
                    found += compare_tensor(value, call[name], what, line)
                else:
                    found.append(Mismatch(line, what, "an input", f"only {list(call)}"))
        require(found)


class Batch(_ForAuthors, kw_only=True):
    """Hands several requests to one `execute`."""

    verb = "batch"
    names_model = True
    batch: str
    requests: Annotated[list[Tensors], Meta(min_length=1)]
    parameters: dict[str, Value] = {}
    expect: list[ExpectedReply | list[ExpectedReply]]
    """A reply for each request, or from a decoupled model a list of replies."""

    def parse_parts(self) -> None:
        if len(self.expect) != len(self.requests):
            raise Mistake(self.line("expect"), "'expect' needs one entry for each request")

    def play(self, scene: Scene) -> None:
        server = scene.server
        types = {name: server.dtype(self.batch, None, name) for r in self.requests for name in r}
        answers = server.batch(
            self.batch,
            [as_arrays(inputs, types) for inputs in self.requests],
            parameters=self.parameters,
            timeout=scene.remaining(),
            return_errors=True,
        )
        found = []
        for index, (wanted, answer) in enumerate(zip(self.expect, answers, strict=True)):
            what, at = f"the reply to request {index + 1}", ("expect", index)
            expected = wanted if isinstance(wanted, list) else [wanted]
            replies = answer if isinstance(answer, list) else [answer]
            found += _compare_counts(self, f"replies to request {index + 1}", expected, replies, at)
            for number, (one, reply) in enumerate(zip(expected, replies, strict=False)):
                keys = (*at, number) if isinstance(wanted, list) else at
                found += one.compare(reply, what, scene, self, keys)
        require(found)


def _compare_counts(step: Step, what: str, wanted: Sized, seen: Sized, at: Keys) -> list[Mismatch]:
    if len(wanted) == len(seen):
        return []
    return [Mismatch(step.line(*at), f"the number of {what}", str(len(wanted)), str(len(seen)))]
