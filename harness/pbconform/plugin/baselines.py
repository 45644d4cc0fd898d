"""Finds a run's baseline, and the cases that its entries can mean.

A run often has only some of the cases, so an entry cannot be called stale just because its case did
not run. It is stale only if no case matches it in the files that ran, in the bundled matrix, or
anywhere under pytest's root folder. Those files are read only as far as needed, since the root
folder may be huge.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path

import msgspec
import pytest

from pbconform.bundled import bundled
from pbconform.cases.loading import SUFFIX, for_device, load_cases
from pbconform.plugin.target import usage_errors
from pbconform.report.baseline import Baseline, Entry, Variant, read_baseline
from pbconform.text.yaml_files import Mistake


def encode_for_worker(config: pytest.Config) -> bytes:
    """A worker gets the entries of `--pb-baseline`, since its machine may not have the file."""
    given = _given_baseline(config)
    return msgspec.json.encode([str(given.path), given.entries])


def _given_baseline(config: pytest.Config) -> Baseline:
    path = config.invocation_params.dir / config.option.pb_baseline
    if hasattr(config, "workerinput"):
        handed = config.workerinput["pb_baseline"]
        its_path, entries = msgspec.json.decode(handed, type=tuple[str, list[tuple[int, Entry]]])
        return Baseline(Path(its_path), entries)
    if config.option.pb_update_baseline and path.parent.is_dir() and not path.exists():
        return Baseline(path, [])
    with usage_errors(Mistake):
        return read_baseline(path)


def find_baseline(config: pytest.Config, name: str | None, is_build: bool) -> Baseline | None:
    """The baseline that `--pb-baseline` names, or else the bundled one of this name."""
    if config.option.pb_baseline:
        return _given_baseline(config)
    # The bundled baselines describe releases, so a run on someone's own build must not rewrite
    # them. Nor is a wheel's copy rewritten, since the next install would undo the change.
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
    """Every variant of a case that an entry could mean, whether or not it ran."""

    def __init__(self, config: pytest.Config, baseline: Baseline, ran: Iterable[str]) -> None:
        self._config, self._baseline = config, baseline
        here = config.invocation_params.dir
        # A file that ran on a remote worker need not exist on this machine.
        self._ran = sorted(filter(Path.is_file, {here / file for file in set(ran)}))
        self._read: dict[Path, list[Variant]] = {}
        self.unreadable: list[Mistake] = []

    def __iter__(self) -> Iterator[Variant]:
        roots = dict.fromkeys([bundled("conformance"), self._config.rootpath])
        for path in chain(self._ran, *map(_case_files, roots)):
            yield from self._under_both_names(path)

    def found(self) -> list[Variant]:
        """The variants in the files that ran, and in every other file that has been read so far."""
        return list(chain(*map(self._under_both_names, [*self._ran, *self._read])))

    def shared_ids(self) -> set[str]:
        """The case ids that occur in more than one file of this run or of this project."""
        project = _case_files(self._config.rootpath, self._config.getini("norecursedirs"))
        files = {path.resolve(): path for path in [*project, *self._ran]}.values()
        uses = Counter(name for path in files for name in dict(self._variants_in(path)))
        return {name for name, count in uses.items() if count > 1}

    def _under_both_names(self, path: Path) -> list[Variant]:
        """An entry may name a case as `ID` or as `FILE::ID`."""
        prefix, plain = self._baseline.prefix_for(path), self._variants_in(path)
        return plain + [(prefix + name, labels) for name, labels in plain]

    def _variants_in(self, path: Path) -> list[Variant]:
        if path not in self._read:
            try:
                # A run on a GPU has every variant that a run on the CPU has, and more.
                cases = for_device(load_cases(path), "gpu")
            except Mistake as mistake:
                cases = []
                self.unreadable.append(mistake)
            self._read[path] = [(case.spec.id, case.labels) for case in cases]
        return self._read[path]


def _case_files(root: Path, ignored: Iterable[str] = ()) -> Iterator[Path]:
    patterns = [".*", "site-packages", *ignored]
    for folder, children, files in os.walk(root):
        children[:] = [name for name in children if not any(fnmatch(name, p) for p in patterns)]
        yield from (Path(folder, file) for file in files if file.endswith(SUFFIX))
