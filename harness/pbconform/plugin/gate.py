"""Runs cases and judges them, in each process that has cases to run.

A case never raises into pytest. The runner returns an attempt, which says only what was observed.
The gate looks up the case's entry in the baseline, has `report/verdict.py` judge the two, and keeps
the result with the item. When pytest makes its report of that item, the gate rewrites the outcome:
whatever fails the run becomes a failure, an unsupported case a skip, and an excused one an xfail.

The gate also attaches the result, and the facts about the target, to that report as plain data.
Reports are all that xdist carries from a worker to the controller while tests run, so the recorder
works the same with and without workers.

A case that has been reported already may turn out to be why its server later fails to stop. xdist
lets a worker report only on the test that it is running, so the earlier case's new result travels
on the current report, and the recorder announces it.

A baseline entry may name a case by its id alone. If two collected files have that id, the entry
could excuse the wrong case, so each case that it would cover is an error until it names a file.
"""

import json
import os
import shlex
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pbconform.bundled import matrix_name
from pbconform.cases.blame import BlamingRunner
from pbconform.cases.loading import Case
from pbconform.cases.requirements import requirements
from pbconform.cases.source import excerpts
from pbconform.plugin import has_our_hooks
from pbconform.plugin.baselines import find_baseline
from pbconform.plugin.target import current_target, facts_of, has_own_backend, is_as_it_was_run
from pbconform.protocol.results import Attempt, CaseResult
from pbconform.report.baseline import Entry
from pbconform.report.text import explain
from pbconform.report.verdict import Verdict, judge, judge_for_update

_GATE = pytest.StashKey["Gate"]()
_RESULT = pytest.StashKey[CaseResult]()
_LATE = pytest.StashKey[list[tuple[str, CaseResult]]]()
_REPEATED_OPTIONS = ("target", "backend_dir", "backend_version", "baseline", "device")


def current_gate(config: pytest.Config) -> "Gate":
    if _GATE not in config.stash:
        config.stash[_GATE] = Gate(config)
        config.pluginmanager.register(config.stash[_GATE])
    return config.stash[_GATE]


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._target = target = current_target(config)
        self._baseline = find_baseline(config, target.baseline_name, not has_own_backend(target))
        # The bundled baseline is exact only for the releases that it was made from, each with its
        # own backend. On any other target, a case that it lists may have been fixed.
        self._may_be_fixed = not config.option.pb_baseline and not is_as_it_was_run(target)
        baseline_file = self._baseline.path.name if self._baseline else None
        self.target_facts = facts_of(target, baseline_file, bool(config.option.pb_baseline))
        self._runner = BlamingRunner(target, self._is_known_report)
        self._is_interrupted = False
        config.add_cleanup(lambda: self._runner.close(hurry=self._is_interrupted))
        self._node_ids: dict[int, str] = {}
        """The test of each case that has run, by the case's identity."""
        self._following: Case | None = None
        """The next case, by which the runner decides whether to keep the server."""
        self._files_by_id: defaultdict[str, set[Path]] = defaultdict(set)
        config.addinivalue_line("markers", "soak: a long case, run only with --pb-soak or -m soak")
        for family in sorted({requirement.family for requirement in requirements().values()}):
            config.addinivalue_line("markers", f"{family}: covers a {family.upper()} requirement")

    def run_case(self, item: pytest.Item, case: Case) -> None:
        entry, _ = self._entry_for(case)
        # A defect that crashes a server in one run may only corrupt its heap in another, so the
        # runner is told which cases have such a defect.
        may_damage = bool(entry and (entry.intermittent or "crashed" in entry.kinds))
        self._node_ids[id(case)] = item.nodeid
        attempt, earlier = self._runner.run(
            case, self._following, may_damage, lambda seen: bool(entry and entry.excuses(seen))
        )
        item.stash[_RESULT] = self._result(case, attempt)
        item.stash[_LATE] = [(self._node_ids[id(c)], self._result(c, seen)) for c, seen in earlier]

    def _is_known_report(self, summary: str) -> bool:
        if self._baseline is None or self._config.option.runxfail:
            return False
        return bool(self._baseline.entry_for_report(summary, self._target))

    def _result(self, case: Case, attempt: Attempt) -> CaseResult:
        outside = case.outside_versions(self._target)
        entry, ambiguity = self._entry_for(case)
        if self._baseline:
            entry = self._baseline.entry_for_crash(attempt, self._target) or entry
        if self._config.option.pb_update_baseline:
            verdict = judge_for_update(attempt, outside, entry)
        elif ambiguity:
            verdict = Verdict("error", True, ambiguity)
        else:
            is_advisory = case.advisory and self._baseline is None
            verdict = judge(
                attempt, outside, entry, is_advisory=is_advisory, may_be_fixed=self._may_be_fixed
            )
        if verdict.outcome == "known-failure" and self._config.option.runxfail:
            verdict = Verdict(attempt.observed, True, verdict.reason)
        result = CaseResult(
            id=case.id,
            title=case.spec.title,
            covers=case.spec.covers,
            file=shown(self._config, case.path),
            line=case.line,
            labels=case.labels,
            outside_versions=bool(outside),
            **verdict._asdict(),
            **msgspec.structs.asdict(attempt),
        )
        if result.outcome not in ("passed", "unsupported"):
            blamed = [result.problem_line, *(wrong.line for wrong in result.mismatches)]
            result.source, result.command = excerpts(case, blamed), self._command(case, result)
            result = _as_utf8(result)
        return result

    def _entry_for(self, case: Case) -> tuple[Entry | None, str]:
        """The case's entry, and a complaint if that entry could mean another file's case."""
        baseline, target = self._baseline, self._target
        if baseline is None:
            return None, ""
        others = self._files_by_id[case.spec.id] - {case.path}
        name = baseline.name_of(case.spec.id, case.path, bool(others))
        if others and (vague := baseline.entry_for((case.spec.id, case.labels), target)):
            line = next(line for line, entry in baseline.entries if entry is vague)
            return vague, (
                f"{shown(self._config, baseline.path)}:{line}: {shown(self._config, min(others))} "
                f"has a case '{case.spec.id}' too, so the entry must name its file, as in "
                f"'{name}'. --pb-update-baseline writes that."
            )
        return baseline.entry_for((name, case.labels), target), ""

    def pytest_keyboard_interrupt(self) -> None:
        self._is_interrupted = True

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if case := _case_of(item):
            self._files_by_id[case.spec.id].add(case.path)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not self._soaks():
            long = [item for item in items if _case_of(item) and item.get_closest_marker("soak")]
            self._config.hook.pytest_deselected(items=long)
            left_out = set(long)
            items[:] = [item for item in items if item not in left_out]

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
        item.user_properties.append(("outcome", result.outcome))
        report.pb_result = msgspec.to_builtins(result)
        report.pb_late = msgspec.to_builtins(item.stash[_LATE])
        report.pb_target = msgspec.to_builtins(self.target_facts)
        case = _case_of(item)
        if case and len(self._files_by_id[case.spec.id]) > 1:
            report.pb_shared_id = case.spec.id
        if case and case.setup:
            report.pb_note = self._target.unlike_container(case.setup.triton_version)
        if result.fails_run:
            report.outcome, report.longrepr = "failed", explain(result)
        elif result.outcome == "unsupported":
            report.outcome = "skipped"
            report.longrepr = (str(item.path), result.line, f"unsupported: {result.problem}")
        elif result.outcome != "passed":
            report.outcome, report.wasxfail = "skipped", result.reason
        return report

    def _soaks(self) -> bool:
        return bool(self._config.option.pb_soak or "soak" in self._config.option.markexpr)

    def _command(self, case: Case, result: CaseResult) -> str:
        config, options = self._config, self._config.option
        name = matrix_name(case.path)
        # `pbconform run` reads no conftest.py, so it would lack a target or step from one.
        plugins = config.pluginmanager.get_plugins()
        if (name or options.pb_matrix) and not any(map(has_our_hooks, plugins)):
            words = ["pbconform", "run"]
        else:
            words = ["pytest", *["--pb-matrix"] * bool(name)]
        words.append(f"{name or result.file}::{result.id}")
        for option in _REPEATED_OPTIONS:
            if (value := getattr(options, f"pb_{option}")) not in (None, "reference", "cpu"):
                value = shown(config, Path(value)) if os.path.isabs(value) else value
                words.append(f"--pb-{option.replace('_', '-')}={value}")
        # Without this option, a known failure would be repeated with none of its evidence.
        if options.runxfail or result.outcome == "known-failure":
            words.append("--runxfail")
        words += ["--pb-debug-allocator"] * options.pb_debug_allocator
        return shlex.join(words + ["--pb-soak"] * self._soaks())


def shown(config: pytest.Config, path: Path) -> str:
    """The path as the user would type it in the folder where pytest was started."""
    here = config.invocation_params.dir
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _as_utf8(result: CaseResult) -> CaseResult:
    """Replaces lone surrogates, which a model can report but xdist and the reports refuse."""
    data = json.dumps(msgspec.to_builtins(result), ensure_ascii=False).encode(errors="replace")
    return msgspec.json.decode(data, type=CaseResult)


def _case_of(item: pytest.Item | None) -> Case | None:
    case = getattr(item, "case", None)
    return case if isinstance(case, Case) else None
