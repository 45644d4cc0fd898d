"""Scripts that users stored, with `tools.*`, `repeat` and `company`, still run on the zoo."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from pbconform.cases.loading import load_cases
from pbconform.cases.runner import Runner
from pbconform.targets import open_target

STORED = Path(__file__).parents[1] / "samples/scripts-format-1.yaml"


def test_stored_scripts_still_pass():
    cases = [replace(case, device="simulated") for case in load_cases(STORED)]
    target = open_target("reference", device="simulated")
    with closing(target), closing(Runner(target)) as runner:
        attempts = {case.id: runner.run(case, following=case) for case in cases}
    assert len(attempts) > 90
    assert {name: each for name, each in attempts.items() if each.observed != "passed"} == {}
