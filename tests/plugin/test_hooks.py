import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import pytest
from jsonschema import Draft7Validator

from pbconform import TargetError, hooks
from pbconform.bundled import bundled
from pbconform.cases.steps import Step, step_kinds
from pbconform.targets import TargetKind, open_target, target_kinds

USES_THE_EXAMPLE = """
cases:
  - id: verbose
    steps:
      - {infer: actor, script: [{call: pb_utils.Logger.log_verbose, args: [whisper]}, reply: {}]}
      - logged: whisper
  - {id: small, steps: [{resident_mib: actor, expect: {each: {at_least: 1, at_most: 4000}}}]}
  - {id: tiny, steps: [{resident_mib: actor, expect: {each: {at_most: 1}}}]}
"""


def test_the_example_package_installs_and_adds_its_target_and_step(
    run_cases, tmp_path, monkeypatch
):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    install += ["--no-build-isolation", "--target", tmp_path, bundled("fixtures/example_plugin")]
    subprocess.run(install, check=True, timeout=240)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    _, results = run_cases(USES_THE_EXAMPLE, "--pb-target=verbose:reference")
    assert {name: result["outcome"] for name, result in results.items()} == {
        "verbose": "passed",
        "small": "passed",
        "tiny": "failed",
    }
    schema = subprocess.check_output([sys.executable, "-m", "pbconform", "schema"], timeout=120)
    validator = Draft7Validator(json.loads(schema))
    assert validator.is_valid({"cases": [{"id": "c", "steps": [{"resident_mib": "m"}]}]})


def test_a_conftest_can_add_both_too(run_cases, pytester):
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    pytester.makeconftest("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    text = "cases: [{id: c, steps: [{batch_limit: count, expect: 0}]}]"
    finished, _ = run_cases(text, "--pb-target=ours:reference")
    finished.assert_outcomes(passed=1)


@pytest.fixture
def plug():
    plugins = []

    def register(**functions):
        plugins.append(SimpleNamespace(**functions))
        hooks.register(plugins[-1], "ours")

    yield register
    for plugin in plugins:
        hooks.unregister(plugin)


def giving(*parts):
    return hooks.hookimpl(lambda: parts)


def test_the_longest_form_that_fits_opens_the_target(plug):
    def opened(choice):
        return SimpleNamespace(argument=choice.argument, use_device=lambda device: None)

    kinds = [TargetKind(form, "", opened) for form in ("my:<a>", "my:far:<b>")]
    plug(pbconform_targets=giving(*kinds))
    assert [open_target(name).argument for name in ("my:x", "my:far:y")] == ["x", "y"]
    with pytest.raises(TargetError, match=r"unknown target 'my:': use reference, .*my:<a>"):
        open_target("my:")


class Impostor(Step):
    verb: ClassVar[str] = "infer"


@pytest.mark.parametrize(
    ("functions", "problem"),
    [
        ({"pbconform_steps": giving(Impostor)}, "pbconform.cases.steps and ours both add 'infer'"),
        ({"pbconform_targets": giving(TargetKind("reference", "", print))}, "both add 'reference'"),
        ({"pbconform_steps": giving(Step)}, "which that hook cannot add"),
        ({"pbconform_targets": giving("mine")}, "which that hook cannot add"),
        ({"pbconform_target": giving()}, "unknown hook 'pbconform_target'"),
        ({"pbconform_targets": list}, "no function marked with pbconform.hooks.hookimpl"),
    ],
)
def test_a_faulty_plugin_is_named(plug, functions, problem):
    with pytest.raises(hooks.PluginError, match=problem):
        plug(**functions)
        target_kinds(), step_kinds()
