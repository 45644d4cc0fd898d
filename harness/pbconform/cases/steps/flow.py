"""Steps made of other steps."""

from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from pbconform.cases.scene import Scene
from pbconform.cases.steps.base import Step, parse_steps, run_steps
from pbconform.text.yaml_files import Mistake


class Repeat(Step, kw_only=True):
    verb = "repeat"
    repeat: Annotated[int, Meta(ge=1)]
    steps: Annotated[list[Any], Meta(min_length=1)]

    def parse_parts(self) -> None:
        self.steps = parse_steps(self.written["steps"], self.line("steps"))

    def parts(self) -> list[Step]:
        return self.steps

    def run(self, scene: Scene) -> None:
        for _ in range(self.repeat):
            run_steps(self.steps, scene)


class Parallel(Step, kw_only=True):
    """Runs each list of steps on a thread of its own, `copies` times over."""

    verb = "parallel"
    parallel: Annotated[list[Any], Meta(min_length=1)]
    copies: Annotated[int, Meta(ge=1, le=256)] = 1

    def parse_parts(self) -> None:
        self.parallel = [
            parse_steps(branch, self.line("parallel", index))
            for index, branch in enumerate(self.parallel)
        ]
        if [] in self.parallel:
            raise Mistake(self.line("parallel", self.parallel.index([])), "a branch has no steps")

    def parts(self) -> list[Step]:
        return [step for branch in self.parallel for step in branch]

    def run(self, scene: Scene) -> None:
        branches = self.parallel * self.copies
        scene.side_by_side([partial(run_steps, branch, scene) for branch in branches])
