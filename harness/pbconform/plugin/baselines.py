"""Finds a run's baseline, and the cases that its entries can mean."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import pytest

from pbconform.bundled import bundled
from pbconform.cases.devices import for_device
from pbconform.cases.loading import SUFFIX, load_cases
from pbconform.plugin.run import usage_errors
from pbconform.report.baseline import Baseline, Entry, Variant, read_baseline
from pbconform.yaml_files import Mistake


def hand_over(config: pytest.Config, worker_input: dict[str, object]) -> None:
    """A worker gets the entries of `--pb-baseline`, since its machine may not have the file."""
    if given := _given_baseline(config):
        worker_input["pb_baseline"] = msgspec.json.encode(given.entries)


def _given_baseline(config: pytest.Config) -> Baseline | None:
    if not config.option.pb_baseline:
        return None
    path = config.invocation_params.dir / config.option.pb_baseline
    if hasattr(config, "workerinput"):
        handed = config.workerinput["pb_baseline"]
        return Baseline(path, msgspec.json.decode(handed, type=list[tuple[int, Entry]]))
    if config.option.pb_update_baseline and path.parent.is_dir() and not path.exists():
        return Baseline(path, [])
    with usage_errors(Mistake):
        return read_baseline(path)


def find_baseline(config: pytest.Config, name: str | None, is_build: bool) -> Baseline | None:
    """The one that was given, or else the bundled one of that name."""
    if given := _given_baseline(config):
        return given
    # The next install would undo a change to a wheel's copy, and a build is no release.
    in_wheel = bundled(".").name == "data"
    if config.option.pb_update_baseline and (in_wheel or is_build or name is None):
        raise pytest.UsageError("--pb-update-baseline needs --pb-baseline FILE to write to")
    if name is None:
        return None
    own = bundled(f"reports/baselines/{name}.yaml")
    if not own.is_file():
        names = " or ".join(sorted(path.stem for path in bundled("reports/baselines").iterdir()))
        raise pytest.UsageError(f"the target's baseline_name is '{name}'; use {names}, or None")
    with usage_errors(Mistake):
        return read_baseline(own)


class KnownVariants:
    """Every case that an entry could mean, so that a partial run makes none stale."""

    def __init__(self, config: pytest.Config, ran: Iterable[str]) -> None:
        here = config.invocation_params.dir
        # A remote worker's path need not exist here.
        self._ran = sorted(filter(Path.is_file, {here / file for file in set(ran)}))
        self._roots = dict.fromkeys([bundled("conformance"), config.rootpath])
        self._read: dict[Path, list[Variant]] = {}
        self.unreadable: list[Mistake] = []

    def __iter__(self) -> Iterator[Variant]:
        """Lazy, since the working directory may be vast."""
        for path in self._paths():
            yield from self._variants_in(path)

    def found(self) -> list[Variant]:
        """Those in the files that ran, and in any other that has been read so far."""
        return [
            variant for path in [*self._ran, *self._read] for variant in self._variants_in(path)
        ]

    def _variants_in(self, path: Path) -> list[Variant]:
        if path not in self._read:
            try:
                cases = for_device(load_cases(path), "gpu")
            except Mistake as mistake:
                cases = []
                self.unreadable.append(mistake)
            self._read[path] = [(case.spec.id, case.labels) for case in cases]
        return self._read[path]

    def _paths(self) -> Iterator[Path]:
        yield from self._ran
        for root in self._roots:
            for folder, children, files in os.walk(root):
                children[:] = [c for c in children if c[0] != "." and c != "site-packages"]
                yield from (Path(folder, file) for file in files if file.endswith(SUFFIX))
