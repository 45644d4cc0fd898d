"""`pbconform check`, on models that are right, that are wrong, and that are merely choosy."""

import json
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from repositories import TARGETS, write_files

from pbconform.cli import main

EXAMPLES = str(Path(__file__).parents[2] / "examples/models")
FILLED = ["--placeholder", "max_batch_size=8", "--placeholder", "threshold=0.5"]
MODEL = """\
import json, os, time
import numpy as np
import triton_python_backend_utils as pb_utils

def value(request, name="X"):
    return pb_utils.get_input_tensor_by_name(request, name).as_numpy()

def answer(array):
    return pb_utils.InferenceResponse([pb_utils.Tensor("Y", array)])

class TritonPythonModel:
    def execute(self, requests):
        request = requests[0]
{}
"""
TENSORS = """
input {{ name: "X" data_type: TYPE_{0} dims: [-1] }}
output {{ name: "Y" data_type: TYPE_{0} dims: [-1] }}
"""
ECHO = "return [answer(value(each)) for each in requests]"
BATCHES = "max_batch_size: 4 dynamic_batching { max_queue_delay_microseconds: 600000000 }"
STREAMS = "model_transaction_policy { decoupled: true }"
OPTIONAL = 'input { name: "SCALE" data_type: TYPE_INT32 dims: [1] optional: true }'


@pytest.fixture
def model(tmp_path):
    def write(body, config="", name="m", dtype="INT32"):
        code = MODEL.format(textwrap.indent(textwrap.dedent(body), " " * 8))
        files = {"config.pbtxt": TENSORS.format(dtype) + config, "1/model.py": code}
        return str(write_files(tmp_path / "models" / name, files).parent)

    return write


@pytest.fixture
def check(capsys):
    """Gives the exit status, each model's outcomes by check, and all that was printed."""

    def run(*arguments):
        status, (printed, errors) = main(["check", *map(str, arguments)]), capsys.readouterr()
        tables = {
            name: dict(re.findall(r"^  (\w.*?)  +(\w+(?: \w+)?)(?:  |$)", rows, re.MULTILINE))
            for name, rows in re.findall(r"^(\w+)\n((?:  .*\n)+)", printed, re.MULTILINE)
        }
        return status, tables, printed + errors

    return run


def test_a_correct_repository_passes_with_its_engine_stood_in_for(check, resources):
    before = resources()
    status, tables, printed = check(EXAMPLES, *FILLED)
    assert (status, resources()) == (0, before)
    assert tables["classifier"] == {"load": "stood in"}
    assert tables["moderate"]["single"] == tables["moderate_stream"]["optional inputs"] == "ok"
    tried = ["load", "single", "several rows", "batch", "cancellation", "unload"]
    assert tables["preprocess"] == dict.fromkeys(tried, "ok")
    assert "5 model(s): 1 stood in, 4 ok" in printed


def test_a_streaming_model_is_not_blamed_for_its_queue_delay(check, model):
    body = "for each in requests: each.get_response_sender().send(answer(value(each)), flags=1)"
    status, tables, _ = check(model(body, f"{BATCHES} {STREAMS}"), "--timeout", 5)
    assert (status, tables["m"]["single"], tables["m"]["batch"]) == (0, "ok", "ok")


FORGETS_THE_FLAG = """
    if not request.is_cancelled():
        request.get_response_sender().send(answer(value(request)), flags=1)
"""
CALLS_ITSELF = """
    inputs = request.inputs()
    pb_utils.InferenceRequest(model_name="m", inputs=inputs, requested_output_names=[]).exec()
"""
SWAPS = "return [answer(value(each)) for each in requests[::-1]]"
RAISES_AT_THE_END = f"type(self).finalize = lambda _: 1 / 0\n{ECHO}"


@pytest.mark.parametrize(
    ("body", "config", "row", "outcome", "text"),
    [
        ("syntax error", "", "load", "failed", "SyntaxError"),
        ("return [answer(value(request) / 2)]", "", "single", "failed", "[output-mismatch]"),
        (CALLS_ITSELF, "", "single", "failed", "[bls-cycle]"),
        ("os._exit(3)", "", "single", "failed", "[stub-died]"),
        ("time.sleep(600)", "", "single", "failed", "time.sleep(600)"),
        ("return [answer(value(request))]", BATCHES, "batch", "failed", "[response-count]"),
        (SWAPS, BATCHES, "batch", "warning", "another answer in a batch"),
        (
            "return [answer(value(request)[:1])]",
            "max_batch_size: 2",
            "several rows",
            "warning",
            "[1, 3]",
        ),
        (
            "return [answer(value(request, 'SCALE'))]",
            OPTIONAL,
            "optional inputs",
            "failed",
            "without SCALE",
        ),
        (FORGETS_THE_FLAG, STREAMS, "cancellation", "failed", "[sender-dropped]"),
        (RAISES_AT_THE_END, "", "unload", "failed", "[finalize-failed]"),
        ("raise ValueError('[red]no[/]')", "", "single", "not exercised", "ValueError: [red]no[/]"),
        (
            f"assert request.flags() == 3\n{ECHO}",
            "sequence_batching {}",
            "sequence",
            "warning",
            "request 1",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_put_down_to_its_check_and_spares_other_models(
    check, model, body, config, row, outcome, text
):
    model(ECHO, name="sound")
    status, tables, printed = check(model(body, config), "--timeout", 1 if "sleep" in body else 60)
    assert (tables["m"][row], status) == (outcome, int(outcome == "failed"))
    assert text in printed
    assert tables["sound"] == dict.fromkeys(["load", "single", "cancellation", "unload"], "ok")


@pytest.mark.parametrize("target", TARGETS[1:])
def test_real_triton_shows_what_can_be_seen_from_outside(check, model, target):
    repository = model("return [answer(value(request))]", "max_batch_size: 2 dynamic_batching {}")
    status, tables, printed = check(repository, "--target", target)
    assert (status, tables["m"]["single"], tables["m"]["batch"]) == (1, "ok", "failed")
    assert "only the reference makes findings" in printed


def test_an_endless_stream_is_cancelled(check, model):
    body = """
        while not request.is_cancelled():
            request.get_response_sender().send(answer(value(request)))
        request.get_response_sender().send(flags=1)
    """
    status, tables, _ = check(model(body, STREAMS))
    assert (status, set(tables["m"].values())) == (0, {"ok"})


def test_a_kind_can_be_allowed_and_a_model_faked_or_chosen(check, model):
    model("import tensorrt_llm", name="heavy")
    repository = model("return [answer(value(request) / 2)]")
    status, tables, _ = check(repository, "--allow", "output-mismatch", "--fake", "heavy")
    assert (status, tables["heavy"]) == (0, {"load": "stood in"})
    assert list(check(f"{repository}/heavy")[1]) == list(check(repository, "heavy")[1]) == ["heavy"]


def test_samples_exercise_a_choosy_model_and_their_errors_count(check, model, tmp_path):
    body = f"assert all(b'JFIF' in value(each).flat[0] for each in requests), 'no JPEG'\n{ECHO}"
    repository = model(body, BATCHES, dtype="STRING")
    assert check(repository)[1]["m"]["single"] == "not exercised"
    samples = "m:\n- inputs: {X: {file: cat.jpg}}\n- inputs: {X: JFIF}\n"
    write_files(tmp_path, {"cat.jpg": b"\xff\xd8JFIF\0", "samples.yaml": samples})
    status, tables, _ = check(repository, "--samples", tmp_path / "samples.yaml")
    assert (status, set(tables["m"].values())) == (0, {"ok"})
    write_files(tmp_path, {"samples.yaml": samples + "- inputs: {X: PNG}"})
    status, _, printed = check(repository, "--samples", tmp_path / "samples.yaml")
    assert (status, "the sample on line 4: AssertionError: no JPEG" in printed) == (1, True)


def test_samples_may_be_json_as_python_writes_it(check, model, tmp_path):
    text = "\N{PILE OF POO} \\ud83d\\udca9"
    repository = model(f"assert value(request)[0].decode() == {text!a}\n{ECHO}", dtype="STRING")
    (tmp_path / "samples.json").write_text(json.dumps({"m": [{"inputs": {"X": text}}]}))
    assert check(repository, "--samples", tmp_path / "samples.json")[1]["m"]["single"] == "ok"


@pytest.mark.parametrize(
    ("samples", "problem"),
    [
        ("n: []", "1: there is no model 'n'"),
        ("m:\n- X: [1]", "2: unknown key 'X'"),
        ("m:\n- inputs:\n    x: [1]", "3: there is no input 'x'; did you mean 'X'"),
        ("m:\n- inputs: {}", "2: this sample lacks the required input 'X'"),
        ("m:\n- inputs: {X: [1.5]}", "2: input 'X': 1.5 does not fit INT32"),
        ("m:\n- inputs: {X: [[1], [2]]}", "INT32 [2,1] does not fit the config's INT32 [-1]"),
        ("m:\n- inputs: {X: {file: wide.npy}}", "INT64 [2] does not fit"),
        ("m:\n- inputs: {X: {file: absent.npy}}", "No such file"),
    ],
)
def test_a_wrong_sample_is_the_files_mistake(check, model, tmp_path, samples, problem):
    np.save(tmp_path / "wide.npy", np.zeros(2, np.int64))
    write_files(tmp_path, {"samples.yaml": samples})
    status, _, printed = check(model(ECHO), "--samples", tmp_path / "samples.yaml")
    assert (status, "samples.yaml:" in printed, problem in printed) == (2, True, True)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([f"{EXAMPLES}/absent"], "is not a folder"),
        ([EXAMPLES, "moderat"], "did you mean 'moderate'"),
        ([EXAMPLES, "--placeholder", "threshold"], "NAME=VALUE"),
        ([EXAMPLES, "--allow", "all"], "not a kind of finding"),
        ([EXAMPLES, "--timeout", "nan"], "--timeout"),
    ],
)
def test_a_wrong_argument_is_named(check, arguments, problem):
    status, _, printed = check(*arguments)
    assert (status, problem in printed) == (2, True)
