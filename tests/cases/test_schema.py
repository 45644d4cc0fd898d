import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from pbconform.bundled import bundled
from pbconform.cases.json_schema import case_file_schema
from pbconform.cli import main
from pbconform.text.yaml_files import read_yaml

SAMPLES = Path(__file__).parents[1] / "samples"
CASES = Draft7Validator(case_file_schema())


def test_the_whole_matrix_fits_the_schema():
    Draft7Validator.check_schema(CASES.schema)
    files = sorted(bundled("conformance").rglob("*.cases.yaml"))
    assert files
    assert [file.name for file in files if not CASES.is_valid(read_yaml(file))] == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("infer: m", "infre: m"),
        ("inputs:", "input:"),
        ("code: INTERNAL", "code: INTERN"),
        ("SEND-01", "SEND-1"),
        ("repeat: $n", "repeat: n"),
        ("reply:", "replay:"),
        ("ready: m", "ready: [m]"),
    ],
)
def test_a_mistake_does_not_fit(right, wrong):
    text = """
cases:
  - id: c
    covers: [SEND-01]
    matrix: {n: [1, 2]}
    steps:
      - repeat: $n
        steps:
          - {infer: m, inputs: {X: [1]}, script: [reply: {}], expect: {error: {code: INTERNAL}}}
      - parallel: [[ready: m]]
"""
    assert CASES.is_valid(yaml.safe_load(text))
    assert not CASES.is_valid(yaml.safe_load(text.replace(right, wrong)))


@pytest.mark.parametrize("sample", ["baseline-format-1.yaml", "results-format-1.json"])
def test_the_other_files_have_schemas_too(capsys, sample):
    assert main(["schema", sample.partition("-")[0]]) == 0
    validator = Draft7Validator(json.loads(capsys.readouterr().out))
    document = read_yaml(SAMPLES / sample)
    validator.validate(document)
    assert not validator.is_valid(document | {"format": 3})
