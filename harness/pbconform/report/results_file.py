"""The format of `results.json`, from which every report is made, and the verdict on a whole run.

A run has failed if a case or anything else in it failed. It has passed only if it is also whole:
it came to its end, collected every file, lacks no shard, and ran at least one case. Any other run
is incomplete.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from pbconform.protocol.results import CaseResult
from pbconform.protocol.versions import parse_version, show_release

NAME = "results.json"
# The format stores a run's problems as text, so two kinds of them are recognised by these words.
NOT_COLLECTED = "Not collected: "
FAILED_IN = " failed in its "


class ResultsError(Exception):
    """A file that is not a readable `results.json`."""


_DEVICE_LABELS = {"gpu": " (GPU)", "simulated": " (simulated device, not a GPU result)"}


class TargetRecord(msgspec.Struct, omit_defaults=True):
    name: str
    server_version: str
    backend_version: str
    capabilities: list[str]
    baseline: str | None
    device: str = "cpu"
    build_path: str = ""
    """The folder of the backend under test, if there is one."""
    build_sha256: str = ""
    stubs: str = ""
    """The Python and NumPy that models run with, where the target knows them."""
    notes: list[str] = []
    """What a reader should know about the target, though it fails nothing."""

    @property
    def server(self) -> str:
        return _with_tag(self.server_version)

    @property
    def backend(self) -> str:
        return _with_tag(self.backend_version)

    @property
    def build(self) -> str:
        return f"{self.build_path}, SHA-256 {self.build_sha256}" if self.build_path else ""

    @property
    def label(self) -> str:
        """The name leaves out folders, since each shard may have its Triton in another one."""
        label, kind = self.name, self.name.partition(":")[0]
        if self.server_version and kind in ("triton", "grpc"):
            label = f"triton:{self.server}" if kind == "triton" else f"{label}, {self.server}"
        if self.backend_version != self.server_version:
            label += f" with backend {self.backend}"
        if self.build_sha256:
            label += f", build {self.build_sha256[:8]}"
        return label + _DEVICE_LABELS.get(self.device, "")


def _with_tag(version: str) -> str:
    try:
        return show_release(parse_version(version))
    except ValueError:
        return version


class Selection(msgspec.Struct, frozen=True):
    """The tests that a shard was cut from."""

    tests: int
    sha256: str
    """The checksum of their names, in the order in which the shards took them."""


class RunRecord(msgspec.Struct):
    finished: bool = True
    started: str = ""
    shard: tuple[int, int] | None = None
    """The K and N of `--pb-shard`."""
    cut_from: Selection | None = None
    missing_shards: list[int] = []
    """The numbers of the shards that a merge was not given."""
    running: list[str] = []
    """The cases that were under way when the run stopped."""
    problems: list[str] = []
    """What fails the run apart from its cases."""
    gaps: list[str] = []
    """Why a run that came to its end has still not seen everything."""

    @property
    def failed_tests(self) -> set[str]:
        """The problems that report a failed test other than a case."""
        return {problem for problem in self.problems if FAILED_IN in problem}


class Results(msgspec.Struct, kw_only=True):
    format: Literal[1]
    target: TargetRecord
    run: RunRecord = msgspec.field(default_factory=RunRecord)
    cases: list[CaseResult]

    @property
    def is_whole(self) -> bool:
        run = self.run
        uncollected = any(problem.startswith(NOT_COLLECTED) for problem in run.problems)
        lacks_something = run.missing_shards or run.gaps or uncollected
        return run.finished and self._has_run_a_case and not lacks_something

    @property
    def _has_run_a_case(self) -> bool:
        return any(case.observed != "unsupported" for case in self.cases)

    @property
    def failing(self) -> list[CaseResult]:
        return in_order(case for case in self.cases if case.fails_run)

    @property
    def headline(self) -> str:
        """How much fails the run, in the words that the terminal and every report share."""
        cases, problems = len(self.failing), len(self.run.problems)
        counts = [f"{cases} case{'s' * (cases > 1)}"] if cases else []
        if problems:
            counts.append(f"{problems} {'other ' * bool(cases)}problem{'s' * (problems > 1)}")
        verb = "fail" if cases + problems > 1 else "fails"
        caveat = ", but it is incomplete" * (self.verdict == "incomplete")
        return f"{' and '.join(counts) or 'No case'} {verb} the run{caveat}"

    @property
    def verdict(self) -> Literal["passed", "failed", "incomplete"]:
        if self.run.problems or any(case.fails_run for case in self.cases):
            return "failed"
        return "passed" if self.is_whole else "incomplete"

    @property
    def remarks(self) -> list[str]:
        """The reasons, apart from its cases, why the run failed or is incomplete."""
        remarks = [*self.run.problems, *self.run.gaps]
        if self.run.missing_shards:
            remarks.append(f"Missing shards: {', '.join(map(str, self.run.missing_shards))}.")
        if not self.run.finished:
            during = f" during {', '.join(self.run.running)}" if self.run.running else ""
            remarks.append(f"The run stopped early{during}.")
        elif not self._has_run_a_case:
            remarks.append("No case ran.")
        return remarks

    @property
    def notes(self) -> list[str]:
        """Facts that a reader should know, although they do not change the verdict."""
        fixed: dict[str, list[str]] = {}
        still_shown = {case.reason for case in self.cases if case.outcome == "known-failure"}
        for case in in_order(self.cases):
            # Only a pass that the baseline did not expect has a reason.
            if case.outcome == "passed" and case.reason:
                fixed.setdefault(case.reason, []).append(case.id)
        return [
            *([f"The build under test is {self.target.build}."] if self.target.build else []),
            *self.target.notes,
            *(
                f"{'Partly fixed' if why in still_shown else 'Fixed'} here, "
                f"since {', '.join(ids)} passed: {why}"
                for why, ids in fixed.items()
            ),
        ]


def locate(path: Path) -> Path:
    """A report folder stands for the results in it."""
    return path / NAME if path.is_dir() else path


def read_results(path: Path) -> Results:
    try:
        document = json.loads(path.read_bytes())
        if isinstance(document, dict) and document.get("format", 1) != 1:
            raise ResultsError(
                f"{path}: has format {document['format']!r}, and this pbconform reads format 1"
            )
        return msgspec.convert(document, Results)
    except OSError as error:
        raise ResultsError(f"{path}: cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise ResultsError(f"{path}:{error.lineno}: invalid JSON: {error.msg}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ResultsError(f"{path}: not the results of a pbconform run: {error}") from None


def in_order(cases: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(cases, key=lambda case: (case.id, case.file))
