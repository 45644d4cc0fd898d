"""Each file of a backend build is the one that runs, or the run is refused."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

import pbconform
from pbconform.targets import open_target
from pbconform.targets.triton import cache as triton_cache
from pbconform.targets.triton.stub_python import find_interpreter

pytestmark = pytest.mark.triton

UTILS = "triton_python_backend_utils.py"


@pytest.fixture(scope="module")
def triton(pytestconfig):
    """A real server, with its release and its own backend: the run's installation, or 2.51."""
    name = pytestconfig.option.pb_target
    if name.startswith("triton:/"):
        with closing(open_target(name)) as target:
            release = "{}.{}".format(*target.server_version)
        return name, release, Path(name.removeprefix("triton:"), "backends/python")
    python = find_interpreter(triton_cache.WHEELS["2.51"].pythons)
    root = triton_cache.fetch_release("2.51")
    return "triton:2.51", "2.51", triton_cache.backend_with_stub(root, python.version)


@pytest.fixture
def build(tmp_path, triton):
    return shutil.copytree(triton[2], tmp_path / "build")


@pytest.fixture
def infer(triton, build, write_model):
    repository = write_model("m", "return [answer(1)]")

    def run():
        with (
            closing(open_target(triton[0], build, triton[1])) as target,
            pbconform.start(repository, target) as server,
        ):
            return server.infer("m")["Y"].tolist()

    return run


def damage(file):
    """The stub keeps its ending, which names its Python."""
    with file.open("r+b") as opened:
        opened.write(b"raise ImportError('broken')\n#")


@pytest.mark.parametrize(
    ("name", "place"),
    [
        (UTILS, "working directory"),
        (UTILS, "PYTHONPATH"),
        (UTILS, "models/m/1"),
        ("libtriton_python.so", "models/m"),
        ("triton_python_backend_stub", "models/m"),
    ],
)
def test_a_good_copy_cannot_stand_in_for_a_broken_file(
    build, infer, tmp_path, monkeypatch, name, place
):
    (folder := tmp_path / place).mkdir(exist_ok=True)
    shutil.copy(build / name, folder)
    damage(build / name)
    if place == "working directory":
        monkeypatch.chdir(folder)
    elif place == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(folder))
    with pytest.raises(pbconform.TargetError, match=f"would take {folder / name} in place of"):
        infer()


def test_a_run_may_start_in_the_builds_own_folder(build, infer, monkeypatch):
    monkeypatch.chdir(build)
    assert infer() == [1]
