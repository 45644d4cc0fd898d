"""What all steps have in common: how they are read from YAML, checked and run.

A step is a struct whose fields are its YAML keys. One of them is its verb, by which its class is
found. A case that cannot fail is worse than none, so as much as possible is checked while the file
is read: first the types of the fields, then the nulls, and last each class's own `parse_parts`.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, ClassVar

import msgspec
from msgspec import field

from pbconform import hooks
from pbconform.cases.operators import Amount, check_test
from pbconform.cases.scene import Scene, require
from pbconform.cases.scripts import Part
from pbconform.cases.tensors import TensorSpec
from pbconform.protocol.errors import StatusError
from pbconform.protocol.results import Mismatch
from pbconform.system import clock
from pbconform.targets.interface import Capability
from pbconform.text.yaml_files import Map, Mistake, Seq, convert, line_of, nearest

# This is ample time for a signal or a log line to arrive on a loaded machine.
SETTLE_SECONDS = 5.0


class Step(Part, dict=True, kw_only=True):
    verb: ClassVar[str] = ""
    needs: ClassVar[tuple[Capability, ...]] = ()
    written: ClassVar[Any]
    """The step's YAML, which has the line numbers. It is set on each instance."""
    names_model: ClassVar[bool] = False
    """Whether the verb's value is the name of a model."""

    takes: Any = None
    """A test of the seconds that the step took."""

    def line(self, *keys: str | int) -> int:
        """The line of the innermost of these keys that the YAML has."""
        container, line = self.written, self.written.line
        for key in keys:
            line = line_of(container, key, line)
            try:
                container = container[key]
            except (KeyError, IndexError, TypeError):
                break
        return int(line)

    def parse_parts(self) -> None:
        """Check what the schema alone cannot."""

    def parts(self) -> list["Step"]:
        return []

    def models(self) -> list[str]:
        """The models that it names, which must exist unless the case says otherwise."""
        return [getattr(self, self.verb)] if self.names_model else []

    def implied_models(self) -> list[str]:
        """The zoo models that the step uses without naming them."""
        return []

    def run(self, scene: Scene) -> None:
        raise NotImplementedError


class Probe(Step, kw_only=True):
    """A step that looks at something and compares it with `expect`."""

    sees: ClassVar[Any] = Any
    """The type of what it observes, so that a test that does not suit it is found early."""

    # The default comes from a factory, since the JSON Schema has no way to show `...`.
    expect: Any = field(default_factory=lambda: ...)
    eventually: bool = False
    save_as: str = field(default="", name="as")

    def parse_parts(self) -> None:
        if self.expected() is ... and not self.save_as:
            raise Mistake(
                self.line(), f"'{self.verb}' needs 'expect' or 'as', or it checks nothing"
            )
        if "expect" in self.written and self.expected() is not self.expect:
            text = f"the value of '{self.verb}' is what it expects, so 'expect' would be ignored"
            raise Mistake(self.line("expect"), text)
        if self.expected() is not ...:
            check_test(self.expected(), self.sees, self.line("expect"))

    def expected(self) -> Any:
        return self.expect

    def observe(self, scene: Scene) -> Any:
        raise NotImplementedError

    def run(self, scene: Scene) -> None:
        seen: Any = ...

        def check() -> list[Mismatch]:
            nonlocal seen
            seen = self.observe(scene)
            if self.expected() is ...:
                return []
            what = f"{self.verb} {self.written[self.verb]}"
            return scene.compare(self.expected(), seen, what, self.line("expect"))

        try:
            if self.eventually:
                scene.eventually(check, SETTLE_SECONDS)
            else:
                require(check())
        finally:
            if seen is not ...:
                scene.timeline.observed(self.verb, seen)
        # The value is saved last, or `same_as` could compare the value with itself.
        if self.save_as:
            scene.saved[self.save_as] = seen


def step_kinds() -> dict[str, type[Step]]:
    """The built-in kinds and those of plugins, by verb."""
    hooks.register_installed()
    return hooks.contributions("pbconform_steps", __package__, verb_of)


def verb_of(kind: object) -> str | None:
    is_step = isinstance(kind, type) and issubclass(kind, Step)
    return vars(kind).get("verb") if is_step else None


def parse_steps(written: Any, line: int) -> list[Step]:
    steps, kinds = [], step_kinds()
    for index, entry in enumerate(convert(written, list[Any], line, "steps")):
        where = line_of(written, index, line)
        convert(entry, dict[str, Any], where, "step")
        # The first verb counts, because one step's verb can be another step's option.
        verb = next((key for key in entry if key in kinds), None)
        if verb is None:
            first = next(iter(entry), "")
            raise Mistake(where, f"unknown step '{first}'; {nearest(first, sorted(kinds))}")
        step = convert(entry, kinds[verb], where, verb)
        vars(step)["written"] = entry
        check_parts(step, entry)
        if step.takes is not None:
            check_test(step.takes, Amount, step.line("takes"))
        step.parse_parts()
        steps.append(step)
    return steps


def all_steps(steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from all_steps(step.parts())


def run_steps(steps: list[Step], scene: Scene) -> None:
    for step in steps:
        scene.line, start = step.line(), clock.monotonic()
        scene.timeline.step(scene.line, step.verb, step.written[step.verb])
        try:
            scene.require_models(step.models(), step.line())
            step.run(scene)
        except StatusError as error:
            require([Mismatch(step.line(), step.verb, "success", str(error))])
        if step.takes is not None:
            seconds = round(clock.monotonic() - start, 3)
            require(scene.compare(step.takes, seconds, "seconds taken", step.line("takes")))


def check_parts(part: Any, written: Any) -> None:
    """Compare a struct with its YAML, and raise Mistake for a null that would count as absent.

    Each struct within it can add checks of its own in `check_written`.
    """
    # A field of type Any holds the YAML itself, in which there are no structs.
    if part is written:
        return
    if isinstance(part, msgspec.Struct) and isinstance(written, Map):
        fields = _fields(type(part))
        for key, value in written.items():
            if value is None and fields[key].default is None:
                text = f"'{key}' is null; give it a value, or leave it out"
                raise Mistake(line_of(written, key, 0), text)
            # A script has no expectations, and there a null is Python's None.
            if isinstance(value, (Map, Seq)) and key != "script":
                check_parts(getattr(part, fields[key].name), value)
        if isinstance(part, (Part, TensorSpec)):
            part.check_written(written)
    elif isinstance(part, (dict, list)):
        for key in part if isinstance(part, dict) else range(len(part)):
            check_parts(part[key], written[key])


@cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}
