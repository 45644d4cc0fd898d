"""A backend maintainer's use: their own build inside a real server."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest

import pbconform
from pbconform.bundled import bundled
from pbconform.targets import open_target
from pbconform.targets.triton import cache as triton_cache
from pbconform.targets.triton.stub_python import find_interpreter

pytestmark = pytest.mark.triton

NEWER = "blsc/cancel/reaches-the-callee[plain-caller]"
FILES = ("libtriton_python.so", "triton_python_backend_stub", "triton_python_backend_utils.py")


@pytest.fixture(scope="module")
def stock():
    root = triton_cache.fetch_release("2.51")
    python = find_interpreter(triton_cache.WHEELS["2.51"].pythons)
    return root, triton_cache.backend_with_stub(root, python.version)


def run(folder, selection, *options):
    command = [sys.executable, "-m", "pbconform", "run", "-k", selection, *options]
    finished = subprocess.run(
        [*command, f"--pb-report={folder}"], capture_output=True, text=True, timeout=240
    )
    results = json.loads((folder / "results.json").read_text())
    return finished, {case["id"]: case["outcome"] for case in results["cases"]}


def test_a_backend_counts_as_the_newest_so_missing_features_fail_the_run(tmp_path, stock):
    options = ["--pb-target=triton:r24.10", f"--pb-backend-dir={stock[1]}"]
    finished, outcomes = run(tmp_path, NEWER, *options)
    assert (finished.returncode, outcomes) == (1, {NEWER: "failed"})
    checksum = hashlib.sha256(b"".join((stock[1] / name).read_bytes() for name in FILES))
    build = f"{stock[1]}, SHA-256 {checksum.hexdigest()}"
    assert build in finished.stdout
    assert build in (tmp_path / "report.html").read_text()
    assert "pbconform on triton:2.51 (24.10) with backend newest" in finished.stdout


def test_a_declared_version_excuses_them_in_a_server_given_by_its_folder(tmp_path, stock):
    root, backend = stock
    old, defect = "parm/request/reserved-prefix-exception", "tens/dlpack-import/repeated-rows"
    options = [f"--pb-target=triton:{root}", f"--pb-backend-dir={backend}"]
    selection = f"{NEWER} or {old} or {defect}"
    finished, outcomes = run(tmp_path, selection, *options, "--pb-backend-version=24.10")
    assert outcomes == {NEWER: "known-failure", old: "passed", defect: "known-failure"}
    assert finished.returncode == 0


def test_a_build_without_a_known_defect_passes_and_is_told_so(tmp_path, stock):
    # This defect came with 2.68, so the older backend looks like a newest one that fixes it.
    case = "proc/shutdown/no-region-after-a-kill"
    options = ["--pb-target=triton:2.51", f"--pb-backend-dir={stock[1]}"]
    finished, outcomes = run(tmp_path, case, *options)
    assert (finished.returncode, outcomes) == (0, {case: "passed"})
    assert f"Fixed here, since {case} passed" in finished.stdout
    assert "Fixed here" in (tmp_path / "summary.md").read_text()


def test_a_large_library_is_not_linked_and_a_later_rebuild_changes_nothing(tmp_path, stock):
    build = shutil.copytree(stock[1], tmp_path / "build")
    os.truncate(build / FILES[0], 20 << 20)
    target = open_target("triton:2.51", build, "2.51")
    try:
        (build / FILES[0]).write_bytes(b"half written")
        with pbconform.start(bundled("model_zoo"), target, load=["count"]) as server:
            assert server.is_ready("count")
    finally:
        target.close()


def test_a_build_finds_the_servers_library_by_its_usual_name(write_model, stock):
    body = "import ctypes; ctypes.CDLL('libtritonserver.so'); return [answer(1)]"
    target = open_target("triton:2.51", stock[1], "2.51")
    try:
        with pbconform.start(write_model("m", body), target) as server:
            assert server.infer("m")["Y"].tolist() == [1]
    finally:
        target.close()
