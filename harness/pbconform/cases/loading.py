"""Reads a case file into cases that are ready to run."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pbconform.bundled import bundled
from pbconform.cases.matrix import Matrix
from pbconform.cases.python_actions import check_python
from pbconform.cases.requirements import requirements
from pbconform.cases.schema import CaseSpec, Devices, FileSpec
from pbconform.cases.setup import Setup
from pbconform.cases.steps import Step, all_steps, parse_steps
from pbconform.protocol.options import DeviceKind
from pbconform.protocol.spans import check_bound, why_outside
from pbconform.protocol.versions import parse_version
from pbconform.targets.interface import Capability, Target
from pbconform.text.yaml_files import (
    Mistake,
    check_keys,
    convert,
    line_of,
    mistakes_in,
    nearest,
    read_yaml,
)

SUFFIX = ".cases.yaml"

MAX_CASES = 100_000
MAX_MATRIX_VALUES = 20_000_000
"""Both limits apply to one file, with its matrices written out."""

# A key may be left blank down to this depth, which is that of a case's own keys. Deeper down, a
# blank would quietly leave a check out.
_DEEPEST_BLANK = 3


@dataclass(frozen=True)
class Case:
    spec: CaseSpec
    labels: dict[str, str]
    steps: list[Step]
    line: int
    devices: Devices | None = None
    """This is None for a case that runs once, with whatever device the run has."""
    setup: Setup | None = None
    """The overrides and stand-ins. This is None unless the case tests a user's models."""
    predates_kinds: bool = False
    """Whether it covers a requirement on the zoo in a file without `kind`, as older cases do.

    Such a case may leave requests unread, and name unknown models without listing them.
    """
    _: KW_ONLY
    path: Path
    repository: Path
    load: list[str] | None
    """The models that the shared server starts with, or None for all of them."""
    uses_zoo: bool
    """Whether the shared server is the zoo's, which loads models on demand."""
    device: DeviceKind = "cpu"
    """The device that its server has."""
    on_device: bool = False
    """Whether this is the variant whose scripts put their tensors on that device."""

    @property
    def id(self) -> str:
        return f"{self.spec.id}[{'-'.join(self.labels.values())}]" if self.labels else self.spec.id

    @property
    def needs(self) -> set[Capability]:
        needs = {need for step in all_steps(self.steps) for need in step.needs}
        # A case's own models go into a scratch repository, which takes a flag of the server.
        if self.spec.models:
            needs.add("server-flags")
        if server := self.spec.server:
            needs.add("server-flags")
            if server.shm_limit:
                needs.add("shm-limit")
        return needs | set(self.spec.needs)

    @property
    def gpu_limit(self) -> int | None:
        """How many GPUs its server may see. That decides how many instances a model gets."""
        if self.devices is None or self.device == "cpu":
            return None
        return 2 if "two-gpus" in self.spec.needs else 1

    @property
    def advisory(self) -> bool:
        """Whether it tests the backend, and every requirement that it covers is a `should`."""
        levels = {requirements()[name].level for name in self.spec.covers}
        return self.setup is None and levels == {"should"}

    def outside_versions(self, target: Target) -> str | None:
        """Why this target is expected to fail the case, if it is."""
        return why_outside(self.spec.since, self.spec.until, target)


def load_cases(path: Path, project_repository: Path | None = None) -> list[Case]:
    """Read a file. If it tests models but names no repository, the project's is used."""
    with mistakes_in(path):
        return _load(path, project_repository)


def _load(path: Path, project_repository: Path | None) -> list[Case]:
    document = read_yaml(path, _DEEPEST_BLANK)
    file = convert(document, FileSpec, 1, "case file")
    own = None if file.kind == "conformance" else project_repository
    if file.repository is not None:
        own = (path.parent / file.repository).resolve()
    if own and not own.is_dir():
        line = line_of(document, "repository", 1)
        raise Mistake(line, f"the repository {own} is not a folder")
    repository = own or bundled("model_zoo")
    tests_models = file.kind == "models" if file.kind else own is not None
    check_keys(parse_version, file, document, 1, "triton_version")
    uses_zoo = own is None and file.load is None
    load = [] if uses_zoo else file.load
    in_file = partial(Case, path=path, repository=repository, load=load, uses_zoo=uses_zoo)
    cases: dict[str, Case] = {}
    file_setup = Setup(**{key: getattr(file, key) for key in Setup.__struct_fields__})
    for line, matrix in _matrices(document["cases"], file):
        for labels, filled in matrix.variants():
            spec = convert(filled, CaseSpec, line, "case")
            _check_covers(spec, filled, line)
            check_keys(check_bound, spec, filled, line, "since", "until")
            steps = parse_steps(filled["steps"], line)
            check_python(spec, steps, filled, path)
            devices = spec.devices or file.devices or (None if own else ["cpu"])
            setup = _setup_of(tests_models, file_setup, spec, line)
            is_early = bool(spec.covers) and file.kind is None and not tests_models
            case = in_file(spec, labels, steps, line, devices, setup, is_early)
            if cases.setdefault(case.id, case) is not case:
                raise Mistake(line, f"the id '{case.id}' is used on line {cases[case.id].line} too")
    return list(cases.values())


def _matrices(written: Any, file: FileSpec) -> list[tuple[int, Matrix]]:
    """Each case's line and matrix. Their total size is checked before any is expanded."""
    matrices, cases, values = [], 0, 0
    for index, case in enumerate(written):
        line = line_of(written, index, 1)
        matrices.append((line, matrix := Matrix(case, file.axes, line)))
        if (cases := cases + matrix.count) > MAX_CASES:
            raise Mistake(line, f"the file has more than the limit of {MAX_CASES:,} cases")
        if (values := values + matrix.values) > MAX_MATRIX_VALUES:
            text = f"matrices expand to more than the limit of {MAX_MATRIX_VALUES:,} values"
            raise Mistake(line, text)
    return matrices


def _setup_of(tests_models: bool, setup: Setup, spec: CaseSpec, line: int) -> Setup | None:
    if not tests_models:
        if setup != Setup() or spec.allow:
            raise Mistake(line, "overrides, stand-ins and 'allow' are for 'kind: models'")
        return None
    has_overrides = setup != Setup(triton_version=setup.triton_version)
    if has_overrides and spec.server and spec.server.loads_at_start:
        raise Mistake(line, "overrides and stand-ins need a server that loads models on request")
    return setup


def _check_covers(spec: CaseSpec, written: Any, line: int) -> None:
    for name in spec.covers:
        if name not in requirements():
            text = f"unknown requirement '{name}'; {nearest(name, requirements())}"
            raise Mistake(line_of(written, "covers", line), text)


def for_device(cases: list[Case], device: DeviceKind) -> list[Case]:
    """Give the run's device to the cases that use it, and repeat those with `gpu` in `devices`."""
    if device == "cpu":
        return cases
    plain = [
        replace(case, device=device) if "gpu" in case.needs or case.devices is None else case
        for case in cases
    ]
    # The repeats come after the others, so that consecutive cases still share their servers.
    return plain + [
        replace(case, device=device, on_device=True, labels={**case.labels, "device": device})
        for case in cases
        if "gpu" in (case.devices or ()) and "gpu" not in case.needs
    ]
