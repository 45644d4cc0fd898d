"""The matrix's expectations can fail: a sample of what `trials.py` shows for all of them."""

from contextlib import closing
from random import Random

import pytest
from trials import matrix_cases, trials_of, try_case

from pbconform.cases.loading import load_cases
from pbconform.cases.operators import OPERATORS
from pbconform.cases.runner import Runner
from pbconform.cases.steps import all_steps
from pbconform.cases.steps.expectations import ExpectedError, ExpectedReply
from pbconform.cases.steps.flow import Repeat
from pbconform.cases.tensors import TensorSpec
from pbconform.targets import open_target
from pbconform.text.yaml_files import line_of

# What a step can expect, as against the names of outputs and members.
WORDS = {"expect", "then", "takes", "server_ready", "escaped", *OPERATORS}.union(
    *(kind.__struct_fields__ for kind in (ExpectedReply, ExpectedError, TensorSpec))
)


@pytest.fixture(scope="module")
def target():
    with closing(open_target("reference")) as opened:
        yield opened


@pytest.fixture
def runner(target):
    with closing(Runner(target)) as running:
        yield running


def sample(target):
    """One trial for each verb and each thing that it can expect, chosen with a fixed seed."""
    kinds = {}
    for case in matrix_cases():
        if case.needs <= target.capabilities and is_quick(case, target):
            for trial in filter(fails_at_once, trials_of(case)):
                kinds.setdefault(kind_of(trial), []).append(trial)
    return [Random(kind).choice(trials) for kind, trials in kinds.items()]


def is_quick(case, target):
    """A server of its own may take most of a second to start."""
    return not (case.spec.server or case.spec.soak or case.outside_versions(target))


def fails_at_once(trial):
    """The others fail by waiting in vain, for 5 s or to the case's end."""
    step = trial.step
    waits = getattr(step, "eventually", False) or step.verb == "logged"
    return not waits and getattr(step, "then", "") != "silence"


def kind_of(trial):
    words = [key for key in trial.wrong.keys if key in WORDS]
    return f"{trial.step.verb} {words[-1]}"


def lines_of(trial):
    """A mismatch is put at its step, or at the key within it."""
    return {trial.step.line(), *lines_in(trial.step.written)} - {0}


def lines_in(written):
    if isinstance(written, dict | list):
        for key in written if isinstance(written, dict) else range(len(written)):
            yield line_of(written, key, 0)
            yield from lines_in(written[key])


def test_a_case_with_a_wrong_expectation_fails_at_that_step(target, runner):
    trials = sample(target)
    assert len(trials) > 40
    wrong_verdicts = []
    for trial in trials:
        attempt = runner.run(trial.changed_case(), following=trial.case)
        lines = [mismatch.line for mismatch in attempt.mismatches] or [attempt.problem_line]
        if attempt.observed != "failed" or not {*lines} <= lines_of(trial):
            wrong_verdicts.append(f"{trial}: {attempt.observed} at {lines} {attempt.problem}")
    assert wrong_verdicts == []


def test_every_step_that_expects_something_can_be_made_wrong():
    for case in matrix_cases():
        tried = {id(trial.step) for trial in trials_of(case)}
        expecting = [step for step in all_steps(case.steps) if "expect" in step.written]
        assert [step.written for step in expecting if id(step) not in tried] == []


@pytest.mark.parametrize("is_reached", [True, False])
def test_an_expectation_that_is_never_reached_is_reported(
    runner, tmp_path, monkeypatch, is_reached
):
    path = tmp_path / "my.cases.yaml"
    path.write_text("cases: [{id: x, steps: [{repeat: 1, steps: [ready: add_sub]}]}]")
    if not is_reached:
        monkeypatch.setattr(Repeat, "run", lambda step, scene: None)
    (case,) = load_cases(path)
    verdicts = [verdict for _, verdict in try_case(runner, case)]
    assert verdicts == ["failed in a replay" if is_reached else "passed"]
