"""A check that could not fail is a mistake in the case, with its file and line."""

import textwrap
from contextlib import closing

import pytest
from jsonschema import Draft7Validator
from model_sources import write_class

from pbconform.cases.json_schema import case_file_schema
from pbconform.cases.loading import load_cases
from pbconform.cases.matching import Matcher
from pbconform.cases.runner import Runner
from pbconform.targets import open_target
from pbconform.text.yaml_files import Mistake, read_yaml

HEAD = """\
repository: models
cases:
  - id: x
    steps:
"""
FIRST_STEP = 5


@pytest.fixture(scope="module")
def write_case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_class(folder / "models", "one", "def execute(self, requests): return [answer(1)]")
    write_class(folder / "models", "boom", "def execute(self, requests): raise ValueError('boom')")

    def write(*steps, keys=""):
        path = folder / "my.cases.yaml"
        path.write_text(HEAD + "".join(f"      - {step}\n" for step in steps) + f"    {keys}\n")
        return path

    return write


@pytest.fixture(scope="module")
def run_case(write_case):
    # The gRPC front has every kind of step.
    with closing(open_target("reference:grpc")) as target, closing(Runner(target)) as runner:

        def run(*steps, keys=""):
            (case,) = load_cases(write_case(*steps, keys=keys))
            return runner.run(case, following=case)

        yield run


NULLS = [
    "{infer: one, expect: {error: null}}",
    "{infer: one, expect: {outputs: {Y: {dtype: INT32, data: null}}}}",
    "{infer: one, expect: {outputs: {Y: {data: [1], shape: ~}}}}",
    "{infer: one, expect: {parameters: null}}",
    "{infer: one, expect: {output_names: null}}",
    "{infer: one, takes: null}",
    "{infer: one, version: null}",
    "{infer: boom, expect: {error: {code: null}}}",
    "{infer: boom, expect: {error: {message: null}}}",
    "{infer: boom, expect: {error: {lacks: null}}}",
    "{stream: one, expect: [id: null]}",
    "{load: one, expect: null}",
    "{logged: text, count: null}",
    "{batch: one, requests: [{}], expect: [[error: null]]}",
    "{calls: one, expect: [X: {dtype: INT32, data: null}]}",
    "{repeat: 2, steps: [{infer: one, expect: {error: null}}]}",
]
REFUSED = [
    *((step, "is null") for step in NULLS),
    ("{noted: n, expect: }", "a value is missing"),
    ("{noted: n, expect: {message: first, second}}", "a value is missing"),
    ("{noted: n, expect: {lacks: null}}", "'lacks' takes"),
    # Operators that do not suit what the step sees.
    ("{config: one, expect: {lacks: python}}", "use 'lacks_keys'"),
    ("{metrics: nv_inference, expect: {lacks: one}}", "{each: {lacks: ...}}"),
    ("{index: one, expect: {lacks: UNAVAILABLE}}", "this is a list"),
    ("{index: one, expect: [lacks: UNAVAILABLE]}", "this is a mapping"),
    ("{http: GET /v2, expect: {lacks: error}}", "this is a mapping"),
    ("{infer: one, expect: {parameters: {lacks: secret}}}", "this is a mapping"),
    ("{noted: n, count: 1, expect: {lacks: text}}", "this is a list"),
    ("{config: one, expect: {each: {lacks: python}}}", "'each' is for a list"),
    ("{infer: boom, expect: {error: {message: {each: {lacks: boom}}}}}", "'each' is for a list"),
    ("{infer: boom, expect: {error: {message: {at_least: a}}}}", "takes a finite number"),
    ("{config: one, expect: {any_order: [name]}}", "'any_order' is for a list"),
    *(
        (f"{{logged: {test}, count: 0}}", problem)
        for test, problem in [
            ("{contain: error}", "did you mean 'contains'?"),
            ("{contains: 404}", "in quotes"),
            ("{lacks: 404}", "in quotes"),
            ("{starts_with: 404}", "takes text"),
            ("{ends_with: [a, b]}", "takes text"),
            ("{matches: 404}", "takes text"),
            ("{matches: '('}", "no regular expression"),
            ("{at_least: 1}", "is for a number"),
            ("{at_most: 1}", "is for a number"),
            ("{has: {a: 1}}", "is for a mapping"),
            ("{length: long}", "so it is never"),
            ("{is: 404}", "so it is never"),
            ("{one_of: []}", "one or more tests"),
            ("{one_of: [404]}", "so it is never"),
            ("{}", "so it is never"),
            ('"two\\nlines"', "line break"),
        ]
    ),
    # Tests that everything passes.
    ("{infer: boom, expect: {error: {contains: ''}}}", "no empty text"),
    ("{infer: boom, expect: {error: {contains: []}}}", "one or more parts"),
    ("{infer: boom, expect: {error: {lacks: []}}}", "one or more"),
    ("{noted: n, expect: {starts_with: ''}}", "not empty"),
    ("{noted: n, expect: {ends_with: ''}}", "not empty"),
    ("{noted: n, expect: {matches: 'a|'}}", "matches every text"),
    ("{noted: n, expect: {matches: '^.*'}}", "matches every text"),
    ("{noted: n, expect: {json: {has: {}}}}", "one or more members"),
    ("{noted: n, expect: {one_of: [1, contains: []]}}", "one or more parts"),
    ("{noted: n, expect: {length: {at_least: 0}}}", "checks nothing"),
    ("{noted: n, expect: {at_most: .inf}}", "finite"),
    ("{infer: one, takes: {at_least: 0}}", "checks nothing"),
    ("{infer: one, expect: {outputs: {}}}", "output_names: []"),
    ("{infer: one, expect: {outputs: {Y: {data: [1], tolerance: .inf}}}}", "infinite"),
    ("{infer: one, expect: {outputs: {Y: {dtype: FP32, tolerance: 0.1}}}}", "needs data"),
    ("{crowd: one, streams: 1, output: Y, requests: [expect: [contains: []]]}", "one or more"),
    ("{logged: ''}", "no empty text"),
    ('{metrics: "a\\nb", expect: []}', "line break"),
    ("{stream: one, expect: [], then: more}", "checks nothing"),
    ("{receive: a, expect: [], then: more}", "checks nothing"),
    ("{load: []}", "length >= 1"),
    ("{batch: one, requests: [], expect: []}", "length >= 1"),
    ("{parallel: [[]]}", "no steps"),
    # Keys that would be ignored.
    ("{server_ready: true, expect: false}", "would be ignored"),
    ("{stream: one, as: a, then: silence}", "put 'then' in a 'receive' step"),
    ("{environment: m/env, escape: absolute}", ".tar.gz"),
]


@pytest.mark.parametrize(("step", "problem"), REFUSED, ids=[step for step, _ in REFUSED])
def test_it_is_refused_when_the_file_is_read(write_case, step, problem):
    path = write_case(step)
    with pytest.raises(Mistake) as raised:
        load_cases(path)
    assert str(raised.value).startswith(f"{path}:{FIRST_STEP}: ")
    assert problem in raised.value.text


@pytest.mark.parametrize("rest", ["error:", "error:\n  contains: #42 is not there"])
def test_a_blank_value_is_blamed_on_its_own_line(write_case, rest):
    path = write_case("infer: boom\n        expect:\n" + textwrap.indent(rest, " " * 10))
    with pytest.raises(Mistake, match="a value is missing") as raised:
        load_cases(path)
    assert raised.value.line == FIRST_STEP + 2 + rest.count("\n")


def test_a_null_from_an_axis_is_refused_too(write_case):
    path = write_case("{infer: one, expect: {error: $error}}", keys="matrix: {error: [null]}")
    with pytest.raises(Mistake, match="'error' is null"):
        load_cases(path)


def test_the_json_schema_refuses_the_same_nulls(write_case):
    schema = Draft7Validator(case_file_schema())
    assert [step for step in NULLS if schema.is_valid(read_yaml(write_case(step)))] == []


def test_what_can_fail_is_accepted(write_case):
    steps = [
        "{noted: n, expect: null}",
        "{noted: n, expect: {has: {a: null}}}",
        "{noted: n, expect: {matches: '^[^x]*$'}}",
        "{noted: n, expect: {at_least: 0}}",
        "{infer: actor, script: [return: null]}",
        "{infer: one, expect: {outputs: {}, output_names: []}}",
        "{infer: boom, expect: {error: {}}}",
        "{environment: m/env, activate: null}",
        "{config: one, expect: {lacks_keys: dynamic_batching, contains: backend}}",
        "{metrics: nv_, expect: {each: {lacks: one}}}",
    ]
    (case,) = load_cases(write_case(*steps, keys="since:"))
    assert len(case.steps) == len(steps)


@pytest.mark.parametrize(
    ("expected", "seen"),
    [
        ({"lacks": "python"}, {"backend": "python"}),
        ({"lacks": "python"}, ["backend python"]),
        ({"lacks": "python"}, []),
        ({"lacks": 1}, [[1]]),
        ({"each": "a"}, "aa"),
        ({"each": "a"}, {"a": 1}),
        ({"any_order": ["a", "b"]}, "ba"),
        ({"at_least": 1}, True),
        ({"at_most": 1}, False),
        ({"differs_from": "pid"}, {"raised": "OSError"}),
    ],
)
def test_a_value_that_does_not_suit_its_operator_fails(expected, seen):
    """Where only a run shows the value's type, it may be the target that is wrong."""
    (mismatch,) = Matcher({"pid": 7}).compare(expected, seen, "value", 3)
    assert mismatch.line == 3


UNREAD = "the reply to 'a' is never read"
UNKNOWN = "no repository has a model 'onee', and 'unknown_models' does not list it; did you mean"
FOUND_IN_A_RUN = [
    (["{infer: boom, as: a}"], 0, UNREAD),
    (["{stream: boom, as: a}"], 0, UNREAD),
    (["{infer: boom, as: a}", "discard: server"], 0, UNREAD),
    (["{infer: boom, as: a}", "{infer: one, as: a}", "{receive: a, expect: {}}"], 0, UNREAD),
    (["{repeat: 2, steps: [{infer: one, as: a}]}", "{receive: a, expect: {}}"], 0, UNREAD),
    (["open: a", "{write: boom, to: a}"], 1, UNREAD),
    (["open: a", "{receive: a, expect: [], then: silence}", "{write: boom, to: a}"], 2, UNREAD),
    (["{infer: onee, expect: {error: {}}}"], 0, UNKNOWN),
    (["{stream: onee, expect: [error: {}]}"], 0, UNKNOWN),
    (["{ready: onee, expect: false}"], 0, UNKNOWN),
    (["{load: [onee], expect: {error: {}}}"], 0, UNKNOWN),
    (["unload: onee"], 0, UNKNOWN),
    (["{index: onee, expect: []}"], 0, UNKNOWN),
    (["{stubs: onee, expect: []}"], 0, UNKNOWN),
    (["{regions: onee, expect: []}"], 0, UNKNOWN),
    (["{start: {load: [onee], at_start: true}, expect: {error: {}}}"], 0, UNKNOWN),
    (["{config: one, as: before}"], 0, "no step uses 'before'"),
    (["{config: one, as: it, expect: {same_as: it}}"], 0, "no earlier step has saved 'it'"),
    (["{register: r, size: 4}", "{peek: r, offset: 4, expect: ''}"], 1, "no bytes"),
]


@pytest.mark.parametrize(
    ("steps", "blamed", "problem"), FOUND_IN_A_RUN, ids=[" ".join(row[0]) for row in FOUND_IN_A_RUN]
)
def test_it_is_a_mistake_when_the_case_runs(run_case, steps, blamed, problem):
    attempt = run_case(*steps)
    assert (attempt.observed, attempt.problem_line) == ("error", FIRST_STEP + blamed)
    assert attempt.problem.startswith("mistake in the case: ")
    assert problem in attempt.problem


def test_a_note_that_no_script_posts_cannot_be_expected_to_be_absent(run_case):
    steps = ["{noted: run, count: 0, expect: []}", "{infer: one, script: [{value: 1, note: ran}]}"]
    assert "no script of this case notes 'run'; did you mean 'ran'?" in run_case(*steps).problem


def test_a_case_can_say_that_it_means_an_unknown_model(run_case):
    steps = ["{ready: onee, expect: false}", "{infer: onee, expect: {error: {code: NOT_FOUND}}}"]
    assert run_case(*steps, keys="unknown_models: [onee]").observed == "passed"


def test_a_request_that_is_cancelled_need_not_be_read(run_case):
    assert run_case("{stream: one, as: a}", "cancel: a").observed == "passed"
