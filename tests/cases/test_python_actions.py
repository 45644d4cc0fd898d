"""The Python that a script carries: how it is checked, what it sees, and where it fails."""

import textwrap
from contextlib import closing

import pytest

from pbconform.cases.loading import load_cases
from pbconform.cases.names import zoo_models_of
from pbconform.cases.runner import Runner
from pbconform.targets import open_target
from pbconform.text.yaml_files import Mistake

HEAD = """\
kind: conformance
cases:
  - id: x
"""


@pytest.fixture
def load(tmp_path):
    def load(case):
        # The name of a zoo model in the path must not get that model loaded.
        path = tmp_path / "llm é.cases.yaml"
        path.write_text(HEAD + textwrap.indent(textwrap.dedent(case), "    "), "utf-8")
        return load_cases(path)

    return load


@pytest.fixture(scope="module")
def runner():
    with closing(open_target("reference")) as target, closing(Runner(target)) as running:
        yield running


@pytest.fixture
def run(load, runner):
    return lambda text: [runner.run(case, following=case) for case in load(text)]


def line_with(text, case):
    return (HEAD + case).partition(text)[0].count("\n") + 1


def assert_all_pass(attempts):
    assert {(each.observed, each.problem, *map(str, each.mismatches)) for each in attempts} == {
        ("passed", "")
    }


@pytest.mark.parametrize(
    "use",
    [
        "steps: [{infer: actor, script: [*code]}]",
        "steps: [{infer: actor, script: [{<<: *code, note: n}]}]",
        "steps: [{repeat: 1, steps: [{infer: actor, script: [background: [*code]]}]}]",
        "steps: [{infer: actor, script: [together: [[], [{repeat: 1, do: [*code]}]]]}]",
        "steps: [{infer: actor, script: [bls: {model: caller, script: [*code]}]}]",
        "steps: [{infer: actor, script: [request: {model: caller, script: [*code]}]}]",
        "steps: [load: m]\n    models: {m: {from: actor, hooks: {initialize: [*code]}}}",
    ],
)
def test_a_syntax_error_is_a_mistake_at_its_line(tmp_path, use):
    path = tmp_path / "my.cases.yaml"
    path.write_text(f"shared: &code\n  python: |\n    a = 1\n\n    b = = 2\n{HEAD}    {use}\n")
    with pytest.raises(Mistake) as raised:
        load_cases(path)
    assert str(raised.value) == f"{path}:5: python: invalid syntax"


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("a = = 1", "invalid syntax"),
        ("return 1", "'return' outside function"),
        ("from os import *", "only allowed at module level"),
        ('"a = 1\\nb = 2"', "write several lines as 'python: |'"),
        ('"\\0"', "null bytes"),
    ],
)
def test_so_is_bad_code_on_one_line(load, code, problem):
    with pytest.raises(Mistake) as raised:
        load(f"steps:\n  - infer: actor\n    script:\n      - python: {code}\n")
    assert raised.value.line == 7
    assert problem in raised.value.text


def test_reading_a_file_runs_none_of_it_and_loads_no_further_model(load, tmp_path):
    hooks = f'{{initialize: [python: \'open("{tmp_path}/ran", "w")\']}}'
    (case,) = load(f"steps: [load: m]\nmodels: {{m: {{from: actor, hooks: {hooks}}}}}")
    assert not (tmp_path / "ran").exists()
    assert zoo_models_of(case.spec, case.steps) == {"actor", "board"}


@pytest.mark.parametrize("style", ["plain", "async", "thread"])
def test_an_exception_leads_to_its_lines(run, style):
    case = f"""\
        steps:
          - infer: actor
            style: {style}
            script:
              - python: |
                  def divide(number):
                      return 1 / number

                  divide(0)
        """
    (attempt,) = run(case)
    summary, places = attempt.problem.split("\n\n")
    assert summary == "a script raised ZeroDivisionError: division by zero"
    assert [place.rpartition("/")[2] for place in places.splitlines()] == [
        f"llm é.cases.yaml:{line_with(text, case)}" for text in ("divide(0)", "1 / number")
    ]


def test_python_and_the_other_actions_share_their_names(run):
    case = """\
        steps:
          - infer: actor
            inputs: {DATA: [3]}
            script:
              - {value: 10, as: factor}
              - {value: 0, as: not a variable}
              - python: |
                  scaled = [factor * int(item) for item in inputs["DATA"].as_numpy()]
                  self.earlier = scaled
                  del factor
              - {value: {ref: factor}, note: deleted}
              - reply: {outputs: {OUT: {ref: scaled}}}
            expect: {outputs: {OUT: [30]}}
          - {noted: deleted, expect: {has: {raised: KeyError}}}
          - stream: actor
            style: async
            script:
              - python: |
                  import asyncio
                  await asyncio.sleep(0)
                  response = pb_utils.InferenceResponse([make_tensor("OUT", self.earlier)])
                  sender.send(response, flags=1)
              - drop: earlier
            expect: [outputs: {OUT: [30]}]
        """
    assert_all_pass(run(case))


def test_an_axis_gives_text_as_code_and_the_rest_as_literals(run):
    case = """\
        matrix:
          given:
            flag: {code: true, seen: true}
            nothing: {code: null, seen: null}
            nested: {code: [{a: false}, b], seen: [{a: false}, b]}
            text: {code: 1 + 1, seen: 2}
        steps:
          - {infer: actor, script: [python: 'note("seen", $given.code)', reply: {}]}
          - {noted: seen, expect: $given.seen}
        """
    assert_all_pass(run(case))


def test_an_exception_or_its_absence_is_noted_and_nothing_outlives_the_script(run):
    # The runner fails a case whose input is still in shared memory after it.
    case = """\
        steps:
          - infer: actor
            inputs: {DATA: {ramp: 200000}}
            script:
              - python: |
                  import gc
                  gc.disable()
                  tensor = inputs["DATA"]

                  def look(name):
                      return getattr(tensor, name)

                  for name in ("shape", "colour"):
                      with note_exception("looked"):
                          look(name)
              - reply: {}
          - {noted: looked, count: 2, expect: [null, has: {raised: AttributeError}]}
        """
    assert_all_pass(run(case))


@pytest.mark.parametrize(
    ("code", "name", "is_known"),
    [
        ('note("ran", 1)', "ran", True),
        ('note_exception("ran")', "ran", True),
        ('note(f"on {instance}", 1)', "on actor_0", True),
        ('note("ran", "run")', "run", False),
        ('note(f"{name}", 1)', "run", False),
        ("note(name, 1)", "run", False),
    ],
)
def test_a_note_that_is_expected_to_be_absent_must_be_one_that_the_code_has(
    run, code, name, is_known
):
    script = f"[return: [null], python: '{code}']"
    steps = f"{{noted: {name}, count: 0, expect: []}}, {{infer: actor, script: {script}, as: r}}"
    (attempt,) = run(f"steps: [{steps}, cancel: r]")
    assert ("no script of this case notes" not in attempt.problem) == is_known
