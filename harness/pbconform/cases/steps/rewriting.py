"""Changes to the files of a case's own models, while the server runs."""

from pathlib import Path
from typing import ClassVar

from pbconform.cases.scene import Scene
from pbconform.cases.schema import InnerPath
from pbconform.cases.steps.base import Step
from pbconform.targets.interface import Capability
from pbconform.text.yaml_files import Mistake


def scratch(scene: Scene) -> Path:
    """The temporary repository that holds the case's models."""
    return Path(scene.session.options.repositories[-1])


def own_path(scene: Scene, step: Step, inner: str) -> Path:
    model, _, rest = inner.partition("/")
    if not rest.strip("./") or model.startswith(".") or not (scratch(scene) / model).is_dir():
        raise Mistake(step.line(), f"'{inner}' is not inside one of the case's own models")
    return scratch(scene) / inner


class Rewrite(Step, kw_only=True):
    """Replaces a piece of text in a file."""

    verb: ClassVar[str] = "rewrite"
    needs: ClassVar[tuple[Capability, ...]] = ("model-control",)
    rewrite: InnerPath
    old: str
    new: str

    def run(self, scene: Scene) -> None:
        path = own_path(scene, self, self.rewrite)
        text = path.read_text() if path.is_file() else ""
        if self.old not in text:
            raise Mistake(self.line("old"), f"{self.rewrite} does not hold {self.old!r}")
        path.unlink()
        path.write_text(text.replace(self.old, self.new))
