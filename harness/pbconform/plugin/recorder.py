"""Gathers the results of a run, and writes its reports and its baseline.

There is one recorder in a run, and under xdist it is on the controller. The controller collects no
tests and may be unable to open the target, so the recorder learns both from reports and hooks.

A run that did not see everything must never look like one that passed. So `results.json` says that
the run is unfinished from the start, is brought up to date around every case, and says otherwise
only once every selected test has been reported. A case whose worker died has no result, so the
recorder makes one up as an error. A file that could not be collected, or another test that failed,
is a problem of the run. Workers that tested different targets leave a gap in it.

The baseline is dealt with last. An entry that matches no case fails the run. With
`--pb-update-baseline` the file is rewritten instead, but only after a run without problems or gaps.
"""

from datetime import datetime, timezone
from typing import Any

import msgspec
import pytest

from pbconform.cases.loading import SUFFIX
from pbconform.cases.requirements import requirements
from pbconform.plugin.baselines import KnownVariants, find_baseline
from pbconform.plugin.notes import say_once
from pbconform.plugin.shards import CUT_FROM
from pbconform.plugin.target import TargetFacts, usage_errors
from pbconform.protocol.results import FAILURE_KINDS, CaseResult
from pbconform.report.baseline import Baseline
from pbconform.report.baseline_update import NoBaselineFits, update_baseline
from pbconform.report.folder import PAGE, Journal, write_reports, write_results
from pbconform.report.results_file import (
    FAILED_IN,
    NOT_COLLECTED,
    Results,
    RunRecord,
    Selection,
    TargetRecord,
)
from pbconform.report.text import count_outcomes, explain, one_line
from pbconform.text.control_characters import escape_controls

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        options = config.option
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self._run = RunRecord(finished=False, started=started, shard=options.pb_shard)
        unknown = TargetRecord(options.pb_target, "", "", [], None)
        self._results = Results(format=1, target=unknown, run=self._run, cases=[])
        self._target: TargetFacts | None = None
        self._notes: list[tuple[str, str]] = []
        """The lines to show at the end of the run, each with its colour."""
        self._selected: set[str] = set()
        self._seen: set[str] = set()
        """The tests that have run or been skipped."""
        self._shared_ids: set[str] = set()
        """The case ids that occur in more than one collected file."""
        self._journal: Journal | None = None
        if options.pb_report and not options.collectonly:
            with usage_errors(OSError):
                self._journal = Journal(config.invocation_params.dir / options.pb_report)
            config.add_cleanup(self._journal.close)
            self._save()

    def note_target(self, target: TargetFacts) -> None:
        """Each result brings these facts too, since perhaps only the workers have the target."""
        earlier, self._target = self._target, target
        self._results.target = target.record
        if earlier is None:
            self._save()
        elif earlier.record.label != target.record.label:
            labels = " and ".join(sorted([earlier.record.label, target.record.label]))
            if (gap := f"The workers tested different things: {labels}.") not in self._run.gaps:
                self._run.gaps.append(gap)
                self._notes.append((gap, "red"))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = {item.nodeid for item in session.items}
        self._note_cut(self._config.stash.get(CUT_FROM, None))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._selected.update(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._note_cut(getattr(node, "workeroutput", {}).get("pb_cut_from"))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        problem = f"{NOT_COLLECTED}{one_line(report.longreprtext or report.nodeid, 300)}"
        # Every worker collects every file, so the same failure arrives once from each.
        if report.failed and problem not in self._run.problems:
            self._run.problems.append(problem)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if case := _case_id(nodeid):
            self._run.running.append(case)
            self._save()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "pb_revised"):
            return
        for nodeid, revised in getattr(report, "pb_late", ()):
            self._revise(nodeid, msgspec.convert(revised, CaseResult), report)
        case, result = _case_id(report.nodeid), None
        if report.when == "call" or not report.passed:
            self._seen.add(report.nodeid)
        if record := getattr(report, "pb_result", None):
            result = msgspec.convert(record, CaseResult)
            self.note_target(msgspec.convert(report.pb_target, TargetFacts))
            if shared := getattr(report, "pb_shared_id", None):
                self._shared_ids.add(shared)
        elif report.failed and case in self._run.running:
            result = _lost(case, report)
        elif report.failed:
            self._run.problems.append(f"{report.nodeid}{FAILED_IN}{report.when}.")
        elif not report.skipped:
            return
        if case in self._run.running:
            self._run.running.remove(case)
        if result:
            self._results.cases.append(result)
        self._save(result)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        stopped = session.shouldfail or session.shouldstop
        # pytest.exit() can end a run half way with any status.
        saw_all = self._selected <= self._seen
        self._run.finished = session.exitstatus in _COMPLETE and not stopped and saw_all
        results = self._results
        if results.cases and self._target:
            self._settle_baseline(self._target)
        if (self._run.problems or self._run.gaps) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if journal := self._journal:
            write_results(journal.folder, results)
            write_reports(journal.folder, {results.target.label: results}, requirements())
            self._notes.append((f"report: {journal.folder / PAGE}", "bold"))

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
            terminalreporter.line(escape_controls(note), **{colour: True})
        terminalreporter.line(count_outcomes(cases))
        terminalreporter.line(f"{self._results.headline}.", red=self._results.verdict == "failed")

    def _revise(self, nodeid: str, result: CaseResult, carrier: pytest.TestReport) -> None:
        """Replace the result of a case that has turned out to be the cause of later trouble."""
        cases = self._results.cases
        cases[:] = [case for case in cases if (case.file, case.id) != (result.file, result.id)]
        cases.append(result)
        if self._journal:
            self._journal.rewrite(self._results)
        if result.fails_run:
            # pytest has counted the test already, and takes a second failure only for a teardown.
            place, text = (
                (result.file, result.line - 1, result.id),
                escape_controls(explain(result)),
            )
            report = pytest.TestReport(nodeid, place, {}, "failed", text, "teardown")
            vars(report).update(pb_revised=True)
            if hasattr(carrier, "node"):
                vars(report).update(node=carrier.node)
            self._config.hook.pytest_runtest_logreport(report=report)

    def _settle_baseline(self, target: TargetFacts) -> None:
        if baseline := find_baseline(self._config, target.baseline_name, bool(target.record.build)):
            known = KnownVariants(self._config, baseline, (c.file for c in self._results.cases))
            if not self._config.option.pb_update_baseline:
                self._review(baseline, known)
            elif obstacle := self._update(baseline, known, target):
                self._fail(f"{baseline.path} was not updated{obstacle}")

    def _review(self, baseline: Baseline, known: KnownVariants) -> None:
        for stale in baseline.stale(known):
            self._fail(f"stale baseline: {stale}")
        if vague := sum(not entry.patterns for _, entry in baseline.entries):
            note = (
                f"{baseline.path.name}: {vague} of its entries excuse any failure of their "
                "kind. --pb-update-baseline adds what each looks like."
            )
            self._notes.append((note, "yellow"))

    def _update(self, baseline: Baseline, known: KnownVariants, target: TargetFacts) -> str:
        """Rewrites the baseline, or else returns the end of a sentence that says why not."""
        if not self._run.finished or self._run.problems or self._run.gaps:
            return ", since the run broke off or had errors"
        if (stale := baseline.stale(known)) and known.unreadable:
            # The entry's case may be in the unreadable file, and removing it would lose its reason.
            return f": {stale[0]}, or mend {known.unreadable[0]}"
        here = self._config.invocation_params.dir
        cases = [msgspec.structs.replace(c, file=str(here / c.file)) for c in self._results.cases]
        variants, shared = known.found(), self._shared_ids | known.shared_ids()
        try:
            changes = update_baseline(baseline, cases, variants, shared, target) or ["no change"]
        except NoBaselineFits as error:
            return f", since {error}"
        except OSError as error:
            return f": {error.strerror}"
        self._notes += [(f"{baseline.path.name}: {line}", "yellow") for line in changes]
        return ""

    def _note_cut(self, cut_from: object) -> None:
        if cut_from:
            self._run.cut_from = msgspec.convert(cut_from, Selection)

    def _fail(self, problem: str) -> None:
        self._run.problems.append(problem)
        self._notes.append((problem, "red"))

    def _save(self, result: CaseResult | None = None) -> None:
        if self._journal:
            self._journal.update(self._results, result)


def _case_id(nodeid: str) -> str:
    return nodeid.partition(f"{SUFFIX}::")[2]


def _lost(case: str, report: pytest.TestReport) -> CaseResult:
    """The result of a case whose worker died or whose set-up failed. No baseline excuses it."""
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
