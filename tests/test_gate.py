"""A backend maintainer's use: their own build inside a real server."""

import json
import subprocess
import sys

import pytest

from pbconform.targets import triton_cache

pytestmark = pytest.mark.triton

CASES = {
    "blsc/cancel/reaches-the-callee[plain-caller]": "newer",
    "parm/response/third-argument": "newer",
    "parm/request/reserved-prefix-exception": "old",
}


@pytest.fixture(scope="module")
def stock():
    root = triton_cache.fetch_release("2.51")
    python = triton_cache.find_interpreter(triton_cache.RELEASES["2.51"][1])
    return root, triton_cache.backend_with_stub(root, python.version)


def run(folder, *options):
    command = [sys.executable, "-m", "pbconform", "run", "-k", " or ".join(CASES), *options]
    status = subprocess.run([*command, f"--pb-report={folder}"], timeout=240).returncode
    results = json.loads((folder / "results.json").read_text())
    return status, {(CASES[case["id"]], case["outcome"]) for case in results["cases"]}


def test_a_backend_counts_as_the_newest_so_missing_features_fail_the_run(tmp_path, stock):
    finished = run(tmp_path, "--pb-target=triton:2.51", f"--pb-backend-dir={stock[1]}")
    assert finished == (1, {("newer", "failed"), ("old", "passed")})


def test_a_declared_version_excuses_them_in_a_server_given_by_its_folder(tmp_path, stock):
    root, backend = stock
    options = [f"--pb-backend-dir={backend}", "--pb-backend-version=2.51"]
    finished = run(tmp_path, f"--pb-target=triton:{root}", *options)
    assert finished == (0, {("newer", "known-failure"), ("old", "passed")})
