"""Gathers a run's results, and writes its reports and baseline. Under xdist, on the controller."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pytest

from pbconform.cases.loading import SUFFIX
from pbconform.cases.requirements import requirements
from pbconform.plugin.baselines import KnownVariants, find_baseline
from pbconform.plugin.notes import say_once
from pbconform.plugin.run import usage_errors
from pbconform.protocol.releases import Packages
from pbconform.protocol.results import FAILURE_KINDS, CaseResult
from pbconform.protocol.versions import NEWEST, Version, parse_version
from pbconform.report.baseline import Baseline
from pbconform.report.baseline_text import write_revision
from pbconform.report.baseline_update import revise
from pbconform.report.folder import PAGE, clear_reports, write_reports
from pbconform.report.results_file import Journal, Results, RunRecord, TargetRecord, write_results
from pbconform.report.text import count_outcomes, one_line

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class _Versions(NamedTuple):
    """Those of a target that only the workers may have opened."""

    server_version: Version
    backend_version: Version
    stub_packages: Packages | None

    @classmethod
    def of(cls, target: TargetRecord) -> "_Versions":
        shown = (target.server_version, target.backend_version)
        server, backend = (NEWEST if text == "newest" else parse_version(text) for text in shown)
        return cls(server, backend, Packages.from_text(target.stubs))


class Recorder:
    def __init__(self, config: pytest.Config, target: TargetRecord | None = None) -> None:
        """Without a `target`, it is learnt from the first result."""
        self._config = config
        options = config.option
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self._run = RunRecord(finished=False, started=started, shard=options.pb_shard)
        unknown = TargetRecord(options.pb_target, "", "", [], None)
        self._results = Results(format=1, target=target or unknown, run=self._run, cases=[])
        self._notes: list[tuple[str, str]] = []
        """Lines for the terminal, each with its colour."""
        self._folder: Path | None = None
        self._journal: Journal | None = None
        if options.pb_report and not options.collectonly:
            self._folder = folder = config.invocation_params.dir / options.pb_report
            with usage_errors(OSError):
                clear_reports(folder)
                self._journal = Journal(folder)
            config.add_cleanup(self._journal.close)
            self._save()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        problem = f"Not collected: {one_line(report.longreprtext or report.nodeid, 300)}"
        # Every worker reports it.
        if report.failed and problem not in self._run.problems:
            self._run.problems.append(problem)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if case := _case_id(nodeid):
            self._run.running.append(case)
            self._save()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        case, result = _case_id(report.nodeid), None
        if record := getattr(report, "pb_result", None):
            result = msgspec.convert(record, CaseResult)
            self._results.target = msgspec.convert(report.pb_target, TargetRecord)
        elif report.failed and case in self._run.running:
            result = _lost(case, report)
        elif report.failed:
            self._run.problems.append(f"{report.nodeid} failed in its {report.when}.")
        elif not report.skipped:
            return
        if case in self._run.running:
            self._run.running.remove(case)
        if result:
            self._results.cases.append(result)
        self._save(result)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        stopped = session.shouldfail or session.shouldstop
        self._run.finished = session.exitstatus in _COMPLETE and not stopped
        results = self._results
        if results.cases and results.target.baseline:
            name = Path(results.target.baseline).stem
            baseline = find_baseline(self._config, name, bool(results.target.build))
            known = KnownVariants(self._config, (case.file for case in results.cases))
            if baseline and self._config.option.pb_update_baseline:
                self._update(baseline, known)
            elif baseline:
                for stale in baseline.stale(known):
                    self._fail(f"stale baseline: {stale}")
                if vague := sum(not entry.patterns for _, entry in baseline.entries):
                    note = (
                        f"{baseline.path.name}: {vague} of its entries excuse any failure of their "
                        "kind. --pb-update-baseline adds what each looks like."
                    )
                    self._notes.append((note, "yellow"))
        if self._run.problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._folder:
            write_results(self._folder, results)
            write_reports(self._folder, {results.target.label: results}, requirements())
            self._notes.append((f"report: {self._folder / PAGE}", "bold"))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not (cases := self._results.cases):
            return
        terminalreporter.section(f"pbconform on {self._results.target.label}")
        for case in sorted(cases, key=lambda case: case.id):
            if case.observed in FAILURE_KINDS and _is_advisory(case):
                terminalreporter.line(f"should, but {case.observed}: {case.id}", yellow=True)
        for note in self._results.notes:
            say_once(terminalreporter, one_line(note, 1000))
        for note, colour in self._notes:
            terminalreporter.line(note, **{colour: True})
        terminalreporter.line(count_outcomes(cases))

    def _update(self, baseline: Baseline, known: KnownVariants) -> None:
        entries = [entry for _, entry in baseline.entries]
        if not self._run.finished or self._run.problems:
            self._fail(f"{baseline.path} was not updated, since the run broke off or had errors")
        elif (stale := baseline.stale(known)) and known.unreadable:
            # Its case may be in the file that cannot be read, and its reason would be lost.
            self._fail(
                f"{baseline.path} was not updated: {stale[0]}, or mend {known.unreadable[0]}"
            )
        else:
            revision = revise(
                entries, self._results.cases, known.found(), _Versions.of(self._results.target)
            )
            try:
                changes = write_revision(baseline, revision) or ["no change"]
            except OSError as error:
                self._fail(f"{baseline.path} was not updated: {error.strerror}")
            else:
                self._notes += [(f"{baseline.path.name}: {line}", "yellow") for line in changes]

    def _fail(self, problem: str) -> None:
        self._run.problems.append(problem)
        self._notes.append((problem, "red"))

    def _save(self, result: CaseResult | None = None) -> None:
        if self._journal:
            self._journal.update(self._results, result)


def _case_id(nodeid: str) -> str:
    return nodeid.partition(f"{SUFFIX}::")[2]


def _lost(case: str, report: pytest.TestReport) -> CaseResult:
    """A case whose worker died, or whose set-up failed. No baseline can excuse that."""
    return CaseResult(
        id=case,
        title="",
        covers=[],
        file=report.fspath,
        line=1,
        observed="error",
        outcome="error",
        fails_run=True,
        problem=report.longreprtext,
    )


def _is_advisory(case: CaseResult) -> bool:
    known = requirements()
    return {known[name].level for name in case.covers if name in known} == {"should"}
