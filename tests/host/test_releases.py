"""What `triton_version` reports, and the evidence for it."""

import re
import sys

import pytest
from model_sources import DECOUPLED, write_class

import pbconform
from pbconform.protocol.release_table import RELEASES
from pbconform.protocol.releases import DEFECTS, FEATURES, Packages
from pbconform.protocol.versions import (
    parse_version,
    show_release,
    show_version,
    tag_of,
    version_before,
)

RELEASE_KINDS = ("api-missing", "broken-in-release")

CALLEE = """
    def execute(self, requests):
        sender = requests[0].get_response_sender()
        error = pb_utils.TritonError("no", pb_utils.TritonError.NOT_FOUND)
        for _ in range(number(requests[0])):
            sender.send(answer(1))
        sender.send(pb_utils.InferenceResponse(error=error), FINAL)
"""
REQUEST = "pb_utils.InferenceRequest(model_name='b', inputs=[], requested_output_names=[], {})"
FAMILY = "pb_utils.MetricFamily('{0}', 'd', pb_utils.MetricFamily.{0})"
CONFIG = "pb_utils.ModelConfig('{\"input\": []}')"
STATEMENTS = {
    "bls-cancel": "s = call('b', 0).exec(decoupled=True); list(s); s.cancel()",
    "bls-error-code": "next(call('b', 0).exec(decoupled=True)).error().code()",
    "bls-stream-error": "list(call('b', 1).exec(decoupled=True))",
    "response-parameters": "pb_utils.InferenceResponse([], parameters=None)",
    "read-response-parameters": "answer(1).parameters()",
    "plain-sender": "requests[0].get_response_sender()",
    "text-correlation-id": REQUEST.format("correlation_id='a'"),
    "trace-context": "requests[0].trace().get_context()",
    "histogram": FAMILY.format("HISTOGRAM"),
    "metric-buckets": f"f = {FAMILY.format('GAUGE')}; f.Metric({{}}, None)",
    "request-parameters": REQUEST.format("parameters={}"),
    "transaction-policy": f"{CONFIG}.set_model_transaction_policy({{}})",
    "optional-input": f"{CONFIG}.add_input(dict(name='a', data_type='', dims=[], optional=True))",
    "release-flags": "requests[0].set_release_flags(1)",
    "float-parameters": "requests[0].parameters()",
    "request-timeout": "requests[0].timeout()",
}
REQUESTS = {
    "bf16": {"inputs": {"B": [1.0]}},
    "float-parameters": {"parameters": {"ratio": 0.5}},
    "request-timeout": {"parameters": {"timeout": 60_000_000}},
}
ITERATIVE = "sequence_batching { iterative_sequence: true }"
CONFIGS = {
    "iterative-sequence": ITERATIVE,
    "iterative-sequence-broken": ITERATIVE,
    "max-inflight-requests": """
        platform: "ensemble"
        input { name: "X" data_type: TYPE_INT32 dims: -1 }
        output { name: "Y" data_type: TYPE_INT32 dims: -1 }
        ensemble_scheduling {
          max_inflight_requests: 1
          step {
            model_name: "m" model_version: -1
            input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" }
          }
        }""",
    "model-metrics": "model_metrics {}",
    "ordering-ignored": "dynamic_batching { preserve_ordering: true }",
    "runtime-field": 'runtime: "libtriton_python.so"',
    "text-corrid-control": (
        'sequence_batching { control_input { name: "ID" control '
        "{ kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_STRING } } }"
    ),
}
WHOLE_MODELS = {
    "is-ready": ("m", "def execute(self, requests): return [answer(1)]\ndef is_ready(self): 1", ""),
    "space-in-name": ("m 1", "def execute(self, requests): return [answer(1)]", ""),
    "non-ascii-name": ("mé", "def execute(self, requests): return [answer(1)]", ""),
    "async-decoupled": (
        "m",
        "async def execute(self, requests): requests[0].get_response_sender().send(flags=FINAL)",
        DECOUPLED,
    ),
    "sender-prunes": (
        "m",
        "def execute(self, requests):\n"
        "    extra = pb_utils.InferenceResponse([pb_utils.Tensor('Z', np.zeros(1))])\n"
        "    requests[0].get_response_sender().send(extra, FINAL)",
        DECOUPLED,
    ),
    "bf16": (
        "m",
        "def execute(self, requests):\n"
        "    pb_utils.get_input_tensor_by_name(requests[0], 'B').to_dlpack()\n"
        "    return [answer(1)]",
        'input { name: "B" data_type: TYPE_BF16 dims: 1 }',
    ),
    "awaited-stream-use-after-free": (
        "m",
        "async def execute(self, requests):\n"
        "    list(await call('b', 0).async_exec(decoupled=True))\n"
        "    return [answer(1)]",
        "",
    ),
}


def write_use(repository, feature):
    body = f"def execute(self, requests):\n    {STATEMENTS.get(feature)}\n    return [answer(1)]"
    name, body, config = WHOLE_MODELS.get(feature, ("m", body, ""))
    write_class(repository, name, body, config)
    if "call('b'" in body:
        write_class(repository, "b", CALLEE, DECOUPLED)
    return name


def reported(repository, target, model, release, **request):
    with pbconform.start(repository, target, triton_version=release) as server:
        if model:
            list(server.stream(model, **request))
        return [found for found in server.findings() if found.kind in RELEASE_KINDS]


def test_every_feature_and_defect_with_words_for_a_finding_is_tried_here():
    worded = {name for name, each in (FEATURES | DEFECTS).items() if each.otherwise or each.breaks}
    # That one has tests of its own, in test_ascii_locale.py.
    assert worded - {"locale-encoding"} == {*STATEMENTS, *WHOLE_MODELS, *CONFIGS}


@pytest.mark.parametrize("name", sorted(FEATURES.keys() & {*STATEMENTS, *WHOLE_MODELS}))
def test_a_use_is_a_finding_only_before_its_release(tmp_path, pb_target, name):
    feature, model = FEATURES[name], write_use(tmp_path, name)
    older, request = version_before(feature.first), REQUESTS.get(name, {})
    (finding,) = reported(tmp_path, pb_target, model, tag_of(older), **request)
    assert f"uses {feature.what}, which Triton {show_release(older)} lacks" in str(finding)
    assert "model.py" in finding.where or name.endswith("-name")
    assert reported(tmp_path, pb_target, model, show_version(feature.first), **request) == []


@pytest.mark.parametrize(
    ("release", "is_broken"), [("26.03", False), ("26.04", True), ("2.70", True), ("2.71", False)]
)
def test_a_use_of_what_is_broken_is_a_finding_in_those_releases(
    tmp_path, pb_target, release, is_broken
):
    model = write_use(tmp_path, "awaited-stream-use-after-free")
    found = reported(tmp_path, pb_target, model, release)
    assert [each.kind for each in found] == ["broken-in-release"] * is_broken
    assert all("2.68 (26.04) to 2.70 (26.06)" in each.message for each in found)


def test_watching_a_sender_leaves_the_error_of_an_unbound_one_as_it_is(tmp_path, pb_target):
    body = "def execute(self, requests): call('m', 0).get_response_sender().send(answer(1))"
    write_class(tmp_path, "m", body)
    older = tag_of(version_before(FEATURES["sender-prunes"].first))
    with (
        pbconform.start(tmp_path, pb_target, triton_version=older) as server,
        pytest.raises(pbconform.InferenceError, match="has no reference to the decoupled state"),
    ):
        server.infer("m")


@pytest.mark.parametrize("name", CONFIGS)
def test_a_setting_is_a_finding_just_where_it_does_not_work(tmp_path, pb_target, name):
    write_class(tmp_path, "m", "def execute(self, requests): return [answer(1)]")
    if name == "max-inflight-requests":
        (tmp_path / "pipeline/1").mkdir(parents=True)
        (tmp_path / "pipeline/config.pbtxt").write_text(CONFIGS[name])
    else:
        with (tmp_path / "m/config.pbtxt").open("a") as config:
            config.write(f"\n{CONFIGS[name]}")
    trait = (FEATURES | DEFECTS)[name]
    edges = [version_before(trait.first), trait.first]
    if trait.mended:
        edges += [version_before(trait.mended), trait.mended]
    kinds = [[f.kind for f in reported(tmp_path, pb_target, None, tag_of(v))] for v in edges]
    broken = ["broken-in-release"]
    assert kinds == ([[], broken, broken, []] if trait.mended else [["api-missing"], []])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("2.51", "2.51 (24.10)"),
        ("2.51.0", "2.51 (24.10)"),
        ("24.10", "2.51 (24.10)"),
        ("r24.10", "2.51 (24.10)"),
        ("24.10-py3", "2.51 (24.10)"),
        ("25.06", "2.59 (25.06)"),
        ("25.07", "2.59.1 (25.07)"),
        ("26.09", "2.73 (26.09)"),
        ("2.77", "2.77 (27.01)"),
        ("2.30", "2.30"),
    ],
)
def test_a_release_has_two_names(text, shown):
    assert show_release(parse_version(text)) == shown


@pytest.mark.parametrize(
    "text", ["24.1", "24.13", "3.0", "r2.51", "99.01", "2.510", "22.12", "2", "2.51\n"]
)
def test_any_other_version_is_refused(text):
    with pytest.raises(ValueError, match=r"neither a Triton version|older than 23\.10"):
        parse_version(text)


def test_the_table_has_every_month_in_order_and_mends_only_what_was_broken():
    tags = [f"{year}.{month:02}" for year in range(23, 27) for month in range(1, 13)]
    assert [row.tag for row in RELEASES] == tags[9 : 9 + len(RELEASES)]
    versions = [parse_version(row.version) for row in RELEASES]
    assert versions == sorted(set(versions))
    names = [name for row in RELEASES for name in (*row.adds, *row.breaks)]
    assert len(names) == len(set(names))
    for row in RELEASES:
        assert all(DEFECTS[name].first < parse_version(row.version) for name in row.mends)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("since: bls-cancl", "since: unknown feature 'bls-cancl'; did you mean 'bls-cancel'?"),
        ('until: {server: "3.1"}', "until: '3.1' is neither a Triton version*"),
        ("since: {server: 24.10}", "*put it in quotes"),
    ],
)
def test_a_wrong_release_in_a_case_has_its_line(run_cases, line, problem):
    finished, _ = run_cases(f"cases:\n  - id: c\n    {line}\n    steps: [ready: actor]")
    finished.stdout.fnmatch_lines([f"my.cases.yaml:3: {problem}"])


def test_only_the_differences_from_the_container_are_said():
    def said(python, numpy):
        return Packages(python, numpy).unlike_container(parse_version("25.02"))

    assert said("3.12", "1.26.4") == ""
    assert said("3.12", "2.1.0") == (
        "Models run with NumPy 2.1.0 here, but the stock container of Triton 2.55 (25.02) has "
        "NumPy 1."
    )
    assert "with Python 3.11 and NumPy 2.1.0 here" in said("3.11", "2.1.0")


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_run_says_once_that_its_python_is_not_the_containers(pytester, write_model, workers):
    repository = write_model("m", "return [answer(1)]")
    tag = "25.02" if sys.version_info[:2] == (3, 10) else "24.10"
    pytester.makeini(f"[pytest]\npb_repository = {repository}\npb_triton_version = {tag}")
    pytester.makepyfile(
        "import pytest\npytestmark = pytest.mark.pb_allow('numpy-unsupported')\n"
        "def test_one(pb_server): pass\ndef test_two(pb_server): pass"
    )
    case = "{id: c, allow: [numpy-unsupported], steps: [ready: m]}"
    pytester.makefile(".cases.yaml", my=f"repository: {repository}\ncases: [{case}]")
    finished = pytester.runpytest_subprocess("-n", workers)
    finished.assert_outcomes(passed=3)
    assert finished.stdout.str().count(f"({tag}) has Python") == 1


@pytest.mark.triton
def test_triton_2_51_refuses_just_the_calls_that_are_reported_for_it(tmp_path):
    raising = {
        name: text for name, text in STATEMENTS.items() if "raises" in FEATURES[name].otherwise
    }
    branches = "".join(
        f"\n    if number(requests[0]) == {index}: {text}"
        for index, text in enumerate(raising.values())
    )
    write_class(tmp_path, "m", f"def execute(self, requests):{branches}\n    return [answer(1)]")
    with pbconform.start(write_class(tmp_path, "b", CALLEE, DECOUPLED), "triton:2.51") as server:
        replies = [server.stream("m", {"X": [i]}).remaining()[0] for i in range(len(raising))]
    errors = {
        name: f"raises {re.search(r'message: (.*?):', reply.message)[1]}"
        for name, reply in zip(raising, replies, strict=True)
        if isinstance(reply, pbconform.InferenceError)
    }
    missing = [name for name in raising if not FEATURES[name].is_in((2, 51, 0))]
    assert errors == {name: FEATURES[name].otherwise for name in missing}
