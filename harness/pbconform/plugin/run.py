"""One pytest run's target, baseline and results."""

import os
import shlex
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pbconform.bundled import bundled
from pbconform.cases.loading import SUFFIX, Case, load_cases
from pbconform.cases.requirements import requirements
from pbconform.cases.runner import Runner
from pbconform.protocol.errors import TargetError
from pbconform.protocol.results import CaseResult
from pbconform.protocol.versions import show_version
from pbconform.report.baseline import Baseline, Variant, read_baseline
from pbconform.report.results_file import TargetRecord, write_results
from pbconform.report.text import count_outcomes, explain
from pbconform.report.verdict import judge
from pbconform.targets import open_target
from pbconform.yaml_files import Mistake

_RUN = pytest.StashKey["Run"]()
_RESULT = pytest.StashKey[CaseResult]()
_REPEATED_OPTIONS = ("target", "backend_dir", "backend_version", "baseline")


def current_run(config: pytest.Config) -> "Run":
    if _RUN not in config.stash:
        try:
            config.stash[_RUN] = Run(config)
        except (TargetError, Mistake, OSError) as error:
            raise pytest.UsageError(str(error)) from None
        config.pluginmanager.register(config.stash[_RUN])
    return config.stash[_RUN]


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._here = config.invocation_params.dir
        options = config.option
        self._report_dir = options.pb_report and self._here / options.pb_report
        if self._report_dir:
            self._report_dir.mkdir(parents=True, exist_ok=True)
        self.target = open_target(
            options.pb_target, options.pb_backend_dir, options.pb_backend_version
        )
        config.add_cleanup(self.target.close)
        self._baseline = self._find_baseline()
        self._runner = Runner(self.target)
        config.add_cleanup(self._runner.close)
        self._following: Case | None = None
        self._results: list[CaseResult] = []
        self._stale: list[Mistake] = []
        config.addinivalue_line("markers", "soak: a long case, run only with --pb-soak or -m soak")
        for family in sorted({requirement.family for requirement in requirements().values()}):
            config.addinivalue_line("markers", f"{family}: covers a {family.upper()} requirement")

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self._here) if path.is_relative_to(self._here) else path)

    def run_case(self, item: pytest.Item, case: Case) -> None:
        attempt = self._runner.run(case, self._following)
        verdict = judge(
            attempt.observed,
            case.outside_versions(self.target),
            self._baseline.entry_for((case.spec.id, case.labels)) if self._baseline else None,
            excused=case.advisory and self._baseline is None,
        )
        item.stash[_RESULT] = CaseResult(
            id=case.id,
            title=case.spec.title,
            covers=case.spec.covers,
            file=self.shown(case.path),
            line=case.line,
            **verdict._asdict(),
            **msgspec.structs.asdict(attempt),
        )

    def record(self, result: dict[str, Any]) -> None:
        self._results.append(msgspec.convert(result, CaseResult))

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        options = self._config.option
        if not options.pb_soak and "soak" not in options.markexpr:
            long = [item for item in items if _case_of(item) and item.get_closest_marker("soak")]
            self._config.hook.pytest_deselected(items=long)
            items[:] = [item for item in items if item not in long]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, nextitem: pytest.Item | None) -> Generator[None, Any, Any]:
        self._following = _case_of(nextitem)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        result = item.stash.get(_RESULT, None)
        if result is None or report.when != "call":
            return report
        del item.stash[_RESULT]
        # Plain data, so that xdist can carry it to the controller.
        report.pb_result = msgspec.to_builtins(result)
        if result.fails_run:
            report.outcome, report.longrepr = "failed", explain(result, self._command(result))
        elif result.outcome == "unsupported":
            report.outcome = "skipped"
            report.longrepr = (str(item.path), result.line, f"unsupported: {result.problem}")
        elif result.outcome != "passed":
            report.outcome, report.wasxfail = "skipped", result.reason
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput"):
            return
        if self._baseline and self._results:
            self._stale = self._baseline.stale(self._known_variants())
        if self._stale and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._report_dir:
            target = TargetRecord(
                self.target.name,
                show_version(self.target.server_version),
                show_version(self.target.backend_version),
                sorted(self.target.capabilities),
                self._baseline.path.name if self._baseline else None,
            )
            write_results(self._report_dir, target, self._results)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._results:
            return
        terminalreporter.section(f"pbconform on {self.target.name}")
        for result in sorted(self._results, key=lambda result: result.id):
            should = {requirements()[name].level for name in result.covers} == {"should"}
            if should and result.observed in ("failed", "timeout", "crashed"):
                terminalreporter.line(f"should, but {result.observed}: {result.id}", yellow=True)
        for stale in self._stale:
            terminalreporter.line(f"stale baseline: {stale}", red=True)
        terminalreporter.line(count_outcomes(self._results))

    def _find_baseline(self) -> Baseline | None:
        if given := self._config.option.pb_baseline:
            return read_baseline(self._here / given)
        own = bundled(f"reports/baselines/{self.target.baseline_name}.yaml")
        return read_baseline(own) if own.is_file() else None

    def _known_variants(self) -> Iterator[Variant]:
        """Every case that an entry could mean, so that a partial run makes none stale."""
        ran = sorted({self._here / result.file for result in self._results})
        for path in (*ran, *_case_files(bundled("conformance"))):
            yield from _variants(path)
        for path in _case_files(self._config.rootpath):
            yield from _variants(path)

    def _command(self, result: CaseResult) -> str:
        options = self._config.option
        words = ["pbconform", "run"] if options.pb_matrix else ["pytest"]
        words.append(f"{result.file}::{result.id}")
        for name in _REPEATED_OPTIONS:
            if (value := getattr(options, f"pb_{name}")) not in (None, "reference"):
                words.append(f"--pb-{name.replace('_', '-')}={value}")
        return shlex.join(words + ["--pb-soak"] * ("soak" in options.markexpr or options.pb_soak))


def _case_of(item: pytest.Item | None) -> Case | None:
    case = getattr(item, "case", None)
    return case if isinstance(case, Case) else None


def _case_files(root: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(root):
        children[:] = [child for child in children if child[0] != "." and child != "site-packages"]
        yield from (Path(folder, file) for file in files if file.endswith(SUFFIX))


def _variants(path: Path) -> list[Variant]:
    try:
        return [(case.spec.id, case.labels) for case in load_cases(path)]
    except Mistake:
        # Reported when that file is collected.
        return []
