"""The mutants fit the code, and their runner tells a catch from a survivor and from a bad edit."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

MATRIX = """\
cases:
  - id: send/closed
    steps:
      - stream: actor_decoupled
        script: [send: {final: true}, {send: {final: true}, note: again}]
        expect: []
      - {noted: again, expect: {has: {raised: TritonModelException}}}
"""


def run(root, *arguments):
    command = [sys.executable, root / "fixtures/mutants/run.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


def mutant(name, file, old, new):
    return f"- {{id: {name}, bug: A bug., try: send/x, file: {file}, old: '{old}', new: '{new}'}}\n"


@pytest.fixture
def checkout(tmp_path):
    """One with a matrix of one case, and no mutants."""
    for part in ("harness", "model_zoo", "fixtures/mutants"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("*.yaml"))
    shutil.copytree(ROOT / "reports/baselines", tmp_path / "reports/baselines")
    (tmp_path / "conformance/send").mkdir(parents=True)
    (tmp_path / "conformance/send/one.cases.yaml").write_text(MATRIX)
    shutil.copy(ROOT / "conformance/requirements.yaml", tmp_path / "conformance")
    return tmp_path


def test_every_mutant_still_applies():
    finished = run(ROOT, "--check")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert int(finished.stdout.split()[0]) >= 80


def test_an_edit_that_no_longer_fits_says_where_its_text_went(checkout):
    text = mutant("moved", "stub/pb_utils/bls.py", "class InferenceResponseSender(", "")
    (checkout / "fixtures/mutants/my.yaml").write_text("\n" + text)
    finished = run(checkout, "--check")
    assert finished.returncode == 1
    assert (
        "my.yaml:2: the `old` text of my/moved must occur once in stub/pb_utils/bls.py"
        in finished.stdout
    )
    assert "occurs 0 times; stub/pb_utils/sender.py has it" in finished.stdout


def test_verdicts(checkout):
    rules = "protocol/sender_rules.py"
    (checkout / "fixtures/mutants/my.yaml").write_text(
        mutant("reopens", rules, '_BARE_FLAG: "ended"', '_BARE_FLAG: "streaming"')
        + mutant("harmless", rules, "FINAL = 1", "FINAL = 2 - 1")
        + mutant("fatal", "stub/runtime/lifecycle.py", "= module.TritonPythonModel()", "= 1 / 0")
        + mutant("misspelt", "stub/pb_utils/sender.py", "final = flags ==", "final = flag ==")
    )
    before = (checkout / "harness/pbconform" / rules).read_text()
    finished = run(checkout)
    verdicts = {
        name: word for word, name in re.findall(r"^(\w+) +\d+ s  (\S+)", finished.stdout, re.M)
    }
    assert verdicts == {
        "unmutated": "passed",
        "my/reopens": "caught",
        "my/harmless": "survived",
        "my/fatal": "invalid",
        "my/misspelt": "invalid",
    }, finished.stdout + finished.stderr
    assert finished.returncode == 1
    assert (checkout / "harness/pbconform" / rules).read_text() == before


def test_a_matrix_that_fails_without_a_mutant_fails_the_run(checkout):
    broken = MATRIX.replace("TritonModelException", "KeyError")
    (checkout / "conformance/send/one.cases.yaml").write_text(broken)
    finished = run(checkout)
    assert finished.returncode == 1
    assert finished.stdout.startswith("invalid")
