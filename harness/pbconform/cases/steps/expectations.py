"""What a case can expect of a response or an error."""

from collections.abc import Iterator
from typing import Any

from pbconform.cases.operators import check_test, show
from pbconform.cases.scene import Scene
from pbconform.cases.scripts import Part
from pbconform.cases.steps.base import Step
from pbconform.cases.tensors import TensorValue, compare_tensor, show_array
from pbconform.kserve.status import HTTP_STATUS, HttpError
from pbconform.protocol.client import Reply, Response
from pbconform.protocol.errors import Code, StatusError
from pbconform.protocol.results import Mismatch
from pbconform.text.yaml_files import Map, Mistake, line_of

Keys = tuple[str | int, ...]


class ExpectedError(Part):
    code: Code | None = None
    message: Any = None
    contains: str | list[str] | None = None
    lacks: str | list[str] | None = None

    def check_written(self, written: Map) -> None:
        for key, test in self._tests_of_text().items():
            check_test(test, str, line_of(written, key, 0))

    def compare(self, error: StatusError, scene: Scene, step: Step, at: Keys) -> Iterator[Mismatch]:
        codes: tuple[Code | None, ...] = (None, error.code)
        if isinstance(error, HttpError):
            codes = (None, *(code for code, n in HTTP_STATUS.items() if n == error.status))
        if self.code not in codes:
            seen = error.code or "none: only a stream with stop_on_error has codes"
            yield Mismatch(
                step.line(*at, "code"), "error code", str(self.code), f"{seen} ({error.message})"
            )
        for key, test in self._tests_of_text().items():
            yield from scene.compare(test, error.message, "error text", step.line(*at, key))

    def _tests_of_text(self) -> dict[str, Any]:
        return {
            key: value if key == "message" else {key: value}
            for key in ("message", "contains", "lacks")
            if (value := getattr(self, key)) is not None
        }


class ExpectedFailure(Part):
    error: ExpectedError


class ExpectedReply(Part):
    outputs: dict[str, TensorValue] = {}
    """Other outputs may be there too, unless `output_names` is given."""
    output_names: list[str] | None = None
    parameters: Any = None
    id: str | None = None
    model: str | None = None
    version: int | None = None
    error: ExpectedError | None = None

    def __post_init__(self) -> None:
        about_response = (self.output_names, self.parameters, self.id, self.model, self.version)
        if self.error and (self.outputs or any(part is not None for part in about_response)):
            raise ValueError("a reply is an error or a response, never both")

    def check_written(self, written: Map) -> None:
        if "outputs" in written and not self.outputs and self.output_names is None:
            text = "empty 'outputs' match any response; to expect none, write 'output_names: []'"
            raise Mistake(line_of(written, "outputs", 0), text)
        if self.parameters is not None:
            check_test(self.parameters, dict, line_of(written, "parameters", 0))

    def compare(
        self, reply: Reply, what: str, scene: Scene, step: Step, at: Keys
    ) -> Iterator[Mismatch]:
        if self.error and isinstance(reply, StatusError):
            yield from self.error.compare(reply, scene, step, (*at, "error"))
            return
        if self.error or not isinstance(reply, Response):
            wanted = "an error" if self.error else "a response"
            yield Mismatch(step.line(*at), what, wanted, show_reply(reply))
            return
        for name, value in self.outputs.items():
            line = step.line(*at, "outputs", name)
            if name in reply:
                yield from compare_tensor(value, reply[name], f"{name} of {what}", line)
            else:
                yield Mismatch(line, f"outputs of {what}", f"one named {name}", show(list(reply)))
        names = self.output_names and sorted(self.output_names)
        for key, expected, seen in (
            ("output_names", names, sorted(reply)),
            ("parameters", self.parameters, reply.parameters),
            ("id", self.id, reply.id),
            ("model", self.model, reply.model),
            ("version", self.version, reply.version),
        ):
            if expected is not None:
                yield from scene.compare(expected, seen, f"{key} of {what}", step.line(*at, key))


def show_reply(reply: Reply) -> str:
    if reply is None:
        return "the end"
    if isinstance(reply, StatusError):
        return f"the error {reply}"
    outputs = "; ".join(f"{name} = {show_array(array)}" for name, array in reply.items())
    return f"a response with {outputs or 'no outputs'}"
