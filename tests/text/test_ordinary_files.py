"""Files as people save them, values that do not fit, and runs in which nothing ran."""

import json
from pathlib import Path

import numpy as np
import pytest
from repositories import CONFIG, TARGETS, write_files

import pbconform
from pbconform.api.values import as_tensor
from pbconform.check.samples import SampleFile
from pbconform.cli import main
from pbconform.modelconfig import ModelConfig
from pbconform.report.baseline import read_baseline
from pbconform.report.results_file import read_results
from pbconform.text.yaml_files import Mistake

SAMPLES = Path(__file__).parents[1] / "samples"
ECHO = 'return [answer(*pb_utils.get_input_tensor_by_name(request, "X").as_numpy())]'
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "trailing-tabs": lambda text: text.replace(":\n", ":\t\n").encode(),
}


def sampled(path, dtype="INT32"):
    entry = {"name": "X", "data_type": f"TYPE_{dtype}", "dims": [-1], "optional": False}
    (sample,) = SampleFile(path, ["m"]).samples("m", ModelConfig(input=[entry]))
    return sample.inputs["X"].tolist()


@pytest.mark.parametrize("way", SAVED)
def test_baselines_samples_and_results_read_the_same_however_saved(tmp_path, way):
    def saved(text):
        return write_files(tmp_path, {"mes données": SAVED[way](text)}) / "mes données"

    baseline, results = SAMPLES / "baseline-format-1.yaml", SAMPLES / "results-format-1.json"
    assert read_baseline(saved(baseline.read_text())).entries == read_baseline(baseline).entries
    assert read_results(saved(results.read_text())) == read_results(results)
    assert sampled(saved("---\n# é\nm:\n- inputs:\n    X: [&one 1,\t*one]\n---\n")) == [1, 1]


def test_json_samples_may_spell_what_is_not_finite_as_python_does(tmp_path):
    numbers = [float("nan"), float("inf"), float("-inf")]
    write_files(tmp_path, {"s.json": json.dumps({"m": [{"inputs": {"X": numbers}}]})})
    assert repr(sampled(tmp_path / "s.json", "FP32")) == repr(numbers)


def test_an_empty_file_is_called_so(tmp_path):
    with pytest.raises(Mistake, match=r"known\.yaml:1: the file is empty"):
        read_baseline(write_files(tmp_path, {"known.yaml": "# Later.\n"}) / "known.yaml")


CONFIGS = {
    "crlf": (CONFIG.replace("\n", "\r\n"), None),
    "tabs": (CONFIG.replace(" ", "\t"), None),
    "comments": ("# é\n" + CONFIG.replace("\n", "  # note\n").rstrip(), None),
    "latin-1-comment": (("# é\n" + CONFIG).encode("latin-1"), None),
    "text": (CONFIG + 'parameters { key: "clé" value { string_value: "日本" } }', None),
    "bom": (CONFIG.encode("utf-8-sig"), "1:1 : Triton refuses a byte order mark"),
    "utf-16": (CONFIG.encode("utf-16"), "1:1 : Triton refuses a byte order mark"),
    "no-break-space": (CONFIG.replace("input ", "input\xa0"), "2:6 "),
    "curly-quotes": (CONFIG.replace('"python"', "“python”"), "1:10 : '“'"),
    "slashes": (CONFIG + "// note\n", "4:1 "),
    "upper-case": (CONFIG.replace("output", "Output"), "3:1 "),
    "plus": (CONFIG + "max_batch_size: +0\n", "4:17 "),
}


@pytest.mark.parametrize("target", TARGETS)
def test_a_config_loads_exactly_where_triton_loads_it(write_model, tmp_path, target):
    for name, (text, _) in CONFIGS.items():
        write_files(write_model(name, ECHO) / name, {"config.pbtxt": text})
    repository = (tmp_path / "models").rename(tmp_path / "mes modèles")
    with pbconform.start(repository, target, load=[]) as server:
        for name, (_, cause) in CONFIGS.items():
            if cause is None:
                server.load(name)
                assert server.infer(name, {"X": [7]})["Y"] == 7
                continue
            with pytest.raises(pbconform.LoadError, match="failed to read text proto") as raised:
                server.load(name)
            # Triton's own message has no cause.
            assert target != "reference" or f"{name}/config.pbtxt:{cause}" in str(raised.value)


def test_a_project_may_have_spaces_and_accents_in_every_path(pytester, write_model):
    project = pytester.mkdir("mon projet é")
    write_model("m", ECHO).rename(project / "mes modèles")
    write_files(project / "mes modèles", {"plus/config.pbtxt": CONFIGS["plus"][0]})
    cases = """\
        repository: mes modèles
        load: [m]
        cases:
          - {id: naïve, steps: [{infer: m, inputs: {X: [1]}, expect: {outputs: {Y: [1]}}}]}
          - {id: échec, steps: [{infer: m, inputs: {X: [1]}, expect: {outputs: {Y: [1.5]}}}]}
          - {id: cut, steps: [{infer: m, inputs: {X: [1.5]}}]}
          - {id: copy, models: {n: {from: plus}}, steps: [load: n]}
    """
    known = "format: 1\nknown_failures: [{case: échec, kind: failed, reason: Voilà}]"
    write_files(project, {"les cas.cases.yaml": cases, "connus é.yaml": known})
    options = [f"--pb-baseline={project}/connus é.yaml", f"--pb-report={project}/le rapport"]
    pytester.runpytest_subprocess(project, *options, timeout=240)
    results = {case.id: case for case in read_results(project / "le rapport/results.json").cases}
    assert (results["naïve"].outcome, results["échec"].outcome) == ("passed", "known-failure")
    assert "1.5 does not fit INT32" in results["échec"].mismatches[0].expected
    assert "1.5 does not fit INT32" in results["cut"].problem
    assert results["cut"].problem_line == 6
    assert "config.pbtxt:4:17" in results["copy"].problem


MISFITS = [
    ("INT8", 128),
    ("UINT8", -1),
    ("INT32", 1.5),
    ("INT32", "1"),
    ("INT32", None),
    ("INT64", 2**63),
    ("UINT64", 2**64),
    ("INT64", 9007199254740993.0),
    ("BOOL", 2),
    ("FP16", 65520),
    ("BF16", 1e39),
    ("FP32", 1e39),
    ("FP64", 10**309),
]


@pytest.mark.parametrize(("dtype", "value"), MISFITS, ids=lambda part: str(part)[:20])
def test_a_value_that_does_not_fit_is_refused(tmp_path, dtype, value):
    for given in (value, [0, value], (0, value), [np.zeros(1, np.int8), [value]]):
        with pytest.raises(ValueError, match=f"does not fit {dtype}"):
            as_tensor(given, dtype)
    write_files(tmp_path, {"s.yaml": f"m:\n- inputs:\n    X: [0, {json.dumps(value)}]"})
    with pytest.raises(Mistake, match=f"s.yaml:3: input 'X': .* does not fit {dtype}"):
        sampled(tmp_path / "s.yaml", dtype)


@pytest.mark.parametrize(
    ("dtype", "written", "problem"),
    [
        ("FP64", "[1e999]", "'1e999' does not fit FP64"),
        ("STRING", "[007]", "7 does not fit BYTES"),
        ("STRING", "[{hex: 0010}]", "hexadecimal digits in quotes"),
        ("INT8", "{raw: '0102', dtype: INT8, shape: [1]}", "2 bytes do not fit INT8"),
        ("STRING", "{raw: '01', dtype: BYTES, shape: [1]}", "incomplete length field"),
        ("INT8", "{raw: xy, dtype: INT8, shape: [1]}", "hexadecimal digits"),
        ("INT8", "{file: wide.npy}", "INT64 .* does not fit the config's INT8"),
    ],
)
def test_a_sample_is_never_bent_to_fit(tmp_path, dtype, written, problem):
    np.save(tmp_path / "wide.npy", np.array([300]))
    write_files(tmp_path, {"s.yaml": f"m:\n- inputs:\n    X: {written}"})
    with pytest.raises(Mistake, match=f"s.yaml:3: .*{problem}"):
        sampled(tmp_path / "s.yaml", dtype)


@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["alone", "xdist"])
def test_a_run_of_unsupported_cases_does_not_pass(run_cases, workers):
    run, _ = run_cases("cases: [{id: only, needs: [gpu], steps: [ready: actor]}]", *workers)
    assert run.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    run.stdout.fnmatch_lines(["pbconform: no case ran*"])
    assert main(["report", "report", "-o", "again", "--check"]) == 1
    assert main(["diff", "report", "report"]) == 1


def test_a_misnamed_case_file_is_pointed_out(pytester):
    pytester.makefile(".cases.yml", my="cases: []")
    run = pytester.runpytest_subprocess()
    assert run.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    run.stdout.fnmatch_lines(["pbconform: my.cases.yml was not collected*"])
