"""Makes each expectation of the matrix wrong in turn, and fails unless its case then fails.

A case runs once, and its changed steps are judged against what it saw. Whatever that does not show
to fail, the case is really run for: durations, crowds, second servers and steps never reached.
"""

import argparse
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from replaying import Recording
from wrong_values import Wrong, replaced, wrong_steps

from pbconform.bundled import bundled
from pbconform.cases.loading import SUFFIX, Case, load_cases
from pbconform.cases.runner import Runner
from pbconform.cases.steps import Step, all_steps, parse_steps
from pbconform.targets import open_target

# A case runs on the first of these that has what it needs.
_TARGETS = [
    ("reference", "cpu"),
    ("reference:grpc", "cpu"),
    ("reference:http", "cpu"),
    ("reference", "simulated"),
    ("reference:grpc", "simulated"),
]


class Trial(NamedTuple):
    case: Case
    step: Step
    path: tuple[str | int, ...]
    """Of the step, within the case's steps."""
    wrong: Wrong

    def __str__(self):
        place = ".".join(map(str, self.wrong.keys))
        line = self.step.line(*self.wrong.keys)
        return f"{self.case.path}:{line}: {self.case.id}: {place} {self.wrong.change}"

    def changed_step(self):
        return parse_steps([self.wrong.value], self.step.line())[0]

    def changed_case(self):
        written = _replaced_at(self.case.spec.steps, self.path, self.wrong.value)
        return replace(self.case, steps=parse_steps(written, self.case.line))


def matrix_cases():
    files = sorted(bundled("conformance").rglob(f"*{SUFFIX}"))
    return [case for file in files for case in load_cases(file)]


def trials_of(case):
    return [
        Trial(case, step, path, wrong)
        for path, step in _placed(case.steps, ())
        for wrong in wrong_steps(step)
    ]


def _placed(steps, path):
    for index, step in enumerate(steps):
        yield (*path, index), step
        if step.verb == "repeat":
            yield from _placed(step.steps, (*path, index, "steps"))
        elif step.verb == "parallel":
            for number, branch in enumerate(step.parallel):
                yield from _placed(branch, (*path, index, "parallel", number))


def _replaced_at(container, path, value):
    key, *rest = path
    return replaced(container, key, _replaced_at(container[key], rest, value) if rest else value)


def try_case(runner, case):
    """A verdict for each trial of the case. The one that must not occur is `passed`."""
    recordings = {id(step): Recording(step) for step in all_steps(case.steps)}
    attempt = runner.run(case, case)
    trials = trials_of(case)
    if attempt.observed != "passed":
        yield from ((trial, f"broken: the case itself gave {attempt.observed}") for trial in trials)
        return
    # A replay that failed whatever it was given would prove nothing.
    for step in {id(trial.step): trial.step for trial in trials}.values():
        unchanged = parse_steps([step.written], step.line())[0]
        assert not recordings[id(step)].fails(unchanged), f"{case.path}:{step.line()}"
    for trial in trials:
        is_timed = trial.wrong.keys[0] == "takes"
        if not is_timed and recordings[id(trial.step)].fails(trial.changed_step()):
            yield trial, "failed in a replay"
        else:
            observed = runner.run(trial.changed_case(), case).observed
            yield trial, "failed in a run" if observed in ("failed", "timeout") else observed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", help="beginnings of case ids (default: all)")
    parser.add_argument("--target", help="in place of the reference, such as triton:2.51")
    options = parser.parse_args()
    beginnings = tuple(options.ids or [""])
    left = [case for case in matrix_cases() if case.id.startswith(beginnings)]
    if not left:
        parser.error("no case's id begins so")
    verdicts, start, tried = Counter(), time.monotonic(), 0
    for name, device in [(options.target, "cpu")] if options.target else _TARGETS:
        with closing(open_target(name, device=device)) as target, closing(Runner(target)) as runner:
            fitting = [case for case in left if _can_pass(case, target)]
            left = [case for case in left if not _can_pass(case, target)]
            tried += len(fitting)
            for case in fitting:
                for trial, verdict in try_case(runner, replace(case, device=device)):
                    verdicts[verdict] += 1
                    if not verdict.startswith("failed"):
                        print(f"{trial}: {verdict}", flush=True)
    for name, variants in Counter(case.spec.id for case in left).items():
        print(f"not tried, for what it needs: {name} ({variants})")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    print(f"{verdicts.total()} wrong expectations in {tried} cases: {counts}")
    print(f"{time.monotonic() - start:.0f} s")
    return int(not all(verdict.startswith("failed") for verdict in verdicts))


def _can_pass(case, target):
    return case.needs <= target.capabilities and not case.outside_versions(target)


if __name__ == "__main__":
    sys.exit(main())
