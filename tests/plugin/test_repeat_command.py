"""The command under a failure is run as it stands, in a checkout and from a wheel."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FILE, CASE = "conformance/log/records.cases.yaml", "log/records/every-stage"
# A case that passes although its baseline lists it fails the run.
BASELINE = f"format: 2\nknown_failures: [{{case: {CASE}, kind: failed, looks_like: x, reason: y}}]"
OLD = "cases: [{id: old, until: {server: '2.70'}, steps: [server_ready: false]}]"
CONFTEST = """
from pbconform.hooks import hookimpl

@hookimpl
def pbconform_targets():
    return []
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The folder that a wheel has been unpacked into."""
    folder = tmp_path_factory.mktemp("site-packages")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True, timeout=120)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        archive.extractall(folder)
    return folder


def fails(command, folder, package=ROOT / "harness"):
    """Runs a command that has one failure. Gives its output, and the command that it offers."""
    folder.mkdir(exist_ok=True)
    (folder / "known.yaml").write_text(BASELINE)
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(package)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert "\n1 case fails the run.\n" in done.stdout
    return done.stdout, done.stdout.partition("To repeat it: ")[2].splitlines()[0]


def test_a_bundled_case_has_one_command_that_every_install_accepts(wheel, tmp_path):
    first = tmp_path / "first"
    options = f"--pb-baseline {first}/known.yaml --pb-report report"
    output, command = fails(f"pbconform run conformance/log -k {CASE} {options}", first, wheel)
    assert f"{wheel}/pbconform/data/{FILE}:" in output
    assert command == f"pbconform run {FILE}::{CASE} --pb-baseline=known.yaml"
    (result,) = json.loads((first / "report/results.json").read_text())["cases"]
    assert result["command"] == command
    assert str(wheel) not in (first / "report/report.html").read_text()

    assert fails(command, tmp_path / "second", wheel)[1] == command
    assert fails(command, tmp_path / "third")[1] == command


def test_a_copy_of_a_bundled_file_is_bundled_until_it_is_edited(tmp_path):
    copy = tmp_path / FILE
    copy.parent.mkdir(parents=True)
    shutil.copy(ROOT / FILE, copy)
    selection = f"{FILE}::{CASE} --pb-baseline=known.yaml"
    assert fails(f"pytest {selection}", tmp_path)[1] == f"pbconform run {selection}"
    copy.write_text(f"cases: [{{id: {CASE}, title: Edited, steps: [server_ready: true]}}]")
    assert fails(f"pytest {selection}", tmp_path)[1] == f"pytest {selection}"
    assert "\nEdited\n" in fails(f"pbconform run {selection}", tmp_path)[0]


def test_a_run_with_hooks_in_its_conftest_is_repeated_by_pytest(tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    command = f"pytest --pb-matrix {FILE}::{CASE} --pb-baseline=known.yaml"
    assert fails(command, tmp_path)[1] == command


def test_a_known_failure_is_repeated_with_its_evidence(run_cases, pytester):
    _, results = run_cases(OLD)
    command = results["old"]["command"]
    output, again = fails(command, pytester.path)
    assert ("expected: false" in output, again) == (True, command)
