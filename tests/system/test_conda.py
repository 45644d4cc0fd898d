"""conda's Pythons are built for so old a Linux that their standard modules lack some names.

These tests run the product in a virtual environment that deletes those names at each start-up.
"""

import site
import subprocess
import venv
from pathlib import Path

import pytest
from model_sources import write_class

ROOT = Path(__file__).parents[2]

# conda-forge's Python 3.10.22 lacks these, among others that concern protocols.
OLD_LINUX = """
import fcntl, mmap, os, posix, select, signal, _signal

ABSENT = (
    "memfd_create", "MFD_", "F_ADD_SEALS", "F_GET_SEALS", "F_SEAL_", "pidfd_", "P_PIDFD",
    "copy_file_range", "RWF_", "MADV_FREE", "EPOLLEXCLUSIVE",
)
for module in (fcntl, mmap, os, posix, select, signal, _signal):
    for name in [name for name in vars(module) if name.startswith(ABSENT)]:
        delattr(module, name)
os.__all__[:] = [name for name in os.__all__ if not name.startswith(ABSENT)]
"""
BODY = """
    def execute(self, requests):
        {}
        return [answer(hasattr(os, "memfd_create"), *[7] * 100_000)]
"""
PROGRAM = """
import fcntl, os, sys, pbconform
print(hasattr(os, "memfd_create"), hasattr(fcntl, "F_ADD_SEALS"))
with pbconform.start(sys.argv[1]) as server:
    for model in ("forked", "fresh"):
        values = server.infer(model, {})["Y"]
        print(bool(values[0]), values[1:].sum())
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs that environment's Python, which has our packages, and returns its output."""
    home = tmp_path_factory.mktemp("conda")
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "old_linux.py").write_text(OLD_LINUX)
    ours = [f"import site; site.addsitedir({path!r})" for path in site.getsitepackages()]
    (packages / "old_linux.pth").write_text("\n".join(["import old_linux", *ours]))

    def run(*arguments):
        command = [home / "bin/python", *arguments]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_large_tensors_pass_from_both_kinds_of_stub(python, tmp_path):
    write_class(tmp_path, "forked", BODY.format("pass"))
    # A model that imports `fcntl` gets a new interpreter.
    write_class(tmp_path, "fresh", BODY.format("import fcntl"))
    assert python("-c", PROGRAM, tmp_path).splitlines() == ["False False", *["False 700000"] * 2]


def test_the_language_model_reaches_its_worker_process(python):
    case = "conformance/llm/workers.cases.yaml::llm/workers/process"
    assert "1 passed" in python("-m", "pytest", "-q", "-p", "no:cacheprovider", case)
