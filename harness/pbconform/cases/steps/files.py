"""Steps that write into a case's own models: they edit files, and make execution environments."""

import gzip
import io
import json
import os
import shutil
import subprocess
import tarfile
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from pbconform.cases.scene import Scene
from pbconform.cases.schema import InnerPath
from pbconform.cases.steps.base import Probe, Step
from pbconform.system.janitor import temporary_folder
from pbconform.text.yaml_files import Mistake

Escape = Literal["dot-dot", "absolute", "symlink"]

_DESCRIBE = """\
import json, os, sys, numpy
version = "%d.%d" % sys.version_info[:2]
print(json.dumps([os.path.realpath(sys.executable), version, numpy.__path__[0]]))
"""
# This reaches the root from wherever a server unpacks, so the rest of the name is the whole path.
_TO_THE_ROOT = "../" * 64


class MakeEnvironment(Step, kw_only=True):
    """Writes a virtual environment into one of the case's models, packed if it ends in .tar.gz."""

    verb = "environment"
    needs = ("process-control",)
    environment: InnerPath
    packages: dict[InnerPath, str] = {}
    numpy: bool = True
    activate: str | None = ""
    modified: Annotated[int, Meta(ge=0)] | None = None
    escape: Escape | None = None
    truncate: Literal["header", "file"] | None = None

    def parse_parts(self) -> None:
        for key in ("escape", "modified", "truncate"):
            if key in self.written and not self.environment.endswith(".tar.gz"):
                raise Mistake(self.line(key), f"'{key}' is for a path that ends in .tar.gz")

    def run(self, scene: Scene) -> None:
        path = own_path(scene, self, self.environment)
        if not path.name.endswith(".tar.gz"):
            shutil.rmtree(path, ignore_errors=True)
            self._build(path, scene)
            return
        packed = io.BytesIO()
        with temporary_folder() as folder, tarfile.open(fileobj=packed, mode="w") as archive:
            self._build(Path(folder), scene)
            archive.add(folder, ".")
            if self.escape:
                _add_escape(archive, self.escape, _outside(scene))
            entries = packed.getvalue()
        whole = entries + _half_an_entry(self.truncate) if self.truncate else packed.getvalue()
        path.write_bytes(gzip.compress(whole))
        if self.modified is not None:
            os.utime(path, (self.modified, self.modified))

    def _build(self, root: Path, scene: Scene) -> None:
        executable, version, numpy = _describe(scene.process.stub_python)
        packages = root / f"lib/python{version}/site-packages"
        packages.mkdir(parents=True)
        (root / "pyvenv.cfg").write_text(
            f"home = {Path(executable).parent}\ninclude-system-site-packages = false\n"
        )
        (root / "bin").mkdir()
        (root / "bin/python3").symlink_to(executable)
        if self.activate is not None:
            # A real activation script does this, and a backend that runs the script relies on it.
            lead = 'export PATH="$(dirname "${BASH_SOURCE[0]}"):$PATH"\n'
            (root / "bin/activate").write_text(lead + self.activate)
        for name, text in self.packages.items():
            (packages / name).parent.mkdir(parents=True, exist_ok=True)
            (packages / name).write_text(text)
        if self.numpy:
            # The link lies outside the model, so that copying the model does not copy NumPy.
            lent = scratch(scene) / ".numpy"
            if not lent.exists():
                lent.mkdir()
                (lent / "numpy").symlink_to(numpy)
            (packages / "numpy.pth").write_text(f"{lent}\n")


class Exists(Probe, kw_only=True):
    """Whether the path that a step saved under this name exists."""

    verb = "exists"
    sees = bool
    needs = ("process-control",)
    exists: str

    def observe(self, scene: Scene) -> bool:
        path = scene.saved.get(self.exists)
        if not isinstance(path, str):
            raise Mistake(self.line(), f"no step has saved a path as '{self.exists}'")
        return os.path.exists(path)


class Escaped(Probe, kw_only=True):
    """The files, with their text, in the folder that hostile archive entries aim at."""

    verb = "escaped"
    escaped: dict[str, str]

    def expected(self) -> dict[str, str]:
        return self.escaped

    def observe(self, scene: Scene) -> dict[str, str]:
        return {path.name: path.read_text() for path in _outside(scene).iterdir()}


def _outside(scene: Scene) -> Path:
    """A folder of this case's own, so that an escape that works harms nothing."""
    folder = scratch(scene) / ".outside"
    folder.mkdir(exist_ok=True)
    return folder


def _half_an_entry(ends_in: Literal["header", "file"]) -> bytes:
    entry = tarfile.TarInfo("last")
    entry.size = tarfile.BLOCKSIZE
    half = tarfile.BLOCKSIZE // 2
    return entry.tobuf()[:half] if ends_in == "header" else entry.tobuf() + b"." * half


def _add_escape(archive: tarfile.TarFile, escape: Escape, outside: Path) -> None:
    victim = outside / "victim"
    victim.write_text("untouched")
    payload = b"overwritten"
    entry = tarfile.TarInfo(str(victim))
    if escape == "dot-dot":
        entry.name = _TO_THE_ROOT + str(victim).lstrip("/")
    elif escape == "symlink":
        door = tarfile.TarInfo("door")
        door.type, door.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(door)
        entry.name = "door/victim"
    entry.size = len(payload)
    archive.addfile(entry, io.BytesIO(payload))


@cache
def _describe(python: str) -> list[str]:
    """A Python's real executable, its version, and the folder of its NumPy."""
    return list(json.loads(subprocess.check_output([python, "-c", _DESCRIBE], timeout=60)))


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

    verb = "rewrite"
    needs = ("model-control",)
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
