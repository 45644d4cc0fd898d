"""What the reference refuses to run, and the parts of environments that no case can show."""

import io
import os
import sys
import tarfile
import venv
from contextlib import closing

import pytest

import pbconform
from pbconform.host.process.archives import unpack
from pbconform.host.process.environments import THIS_PYTHON, Environment
from pbconform.protocol.errors import StatusError
from pbconform.protocol.options import ServerOptions
from pbconform.targets import open_target
from pbconform.targets.interface import wait_until

IN_ENV = """parameters {
    key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/env" }
}"""
ANSWER = "return [answer(1)]"


def refusal(repository):
    with pytest.raises(pbconform.LoadError) as raised:
        pbconform.start(repository)
    return str(raised.value)


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("config", "file", "named"),
    [
        ('backend: "onnxruntime"', "", "does not implement the backend 'onnxruntime'"),
        ('platform: "tensorrt_plan"', "", "does not implement the backend 'tensorrt'"),
        ('backend: "python" runtime: "libother.so"', "", "implement the runtime 'libother.so'"),
        ('backend: "mine"', "1/libtriton_mine.so", "implement the compiled backend 'mine'"),
        ('backend: "python"', "libtriton_python.so", "implement the compiled backend 'python'"),
        ('backend: "python"', "triton_python_backend_stub", "is not linked against a libpython"),
    ],
)
def test_what_cannot_be_run_is_named(write_model, config, file, named):
    repository = write_model("m", ANSWER)
    put(repository / "m/config.pbtxt", config)
    if file:
        put(repository / "m" / file)
    # Without `start`, which would stand in for another backend.
    with (
        closing(open_target("reference")) as target,
        pbconform.Server(target.start(ServerOptions(repositories=(str(repository),)))) as server,
        pytest.raises(pbconform.LoadError, match=named),
    ):
        server.load("m")


def test_an_own_stub_matters_only_for_another_python(write_model):
    repository = write_model("m", ANSWER, 'runtime: "libtriton_python.so"')
    stub = repository / "m/triton_python_backend_stub"
    put(stub, f"libpython{THIS_PYTHON}.so.1.0")
    with pbconform.start(repository) as server:
        assert f"Triton would launch {stub}" in server.logs()
    put(stub, "libpython3.6.so.1.0")
    assert "is built for Python 3.6" in refusal(repository)


@pytest.mark.parametrize(
    ("version", "problem"), [("3.6", "is for python3.6"), (THIS_PYTHON, "cannot be run")]
)
def test_an_environment_from_elsewhere_is_refused(write_model, version, problem):
    repository = write_model("m", ANSWER, IN_ENV)
    put(repository / "m/env/bin/activate")
    (repository / f"m/env/lib/python{version}").mkdir(parents=True)
    (repository / "m/env/bin/python3").symlink_to("missing")
    assert problem in refusal(repository)


def test_an_environments_numpy_comes_first_and_its_python_ends_with_it(write_model, resources):
    repository = write_model("m", ANSWER, IN_ENV)
    venv.create(repository / "m/env", symlinks=True)
    packages = repository / f"m/env/lib/python{THIS_PYTHON}/site-packages"
    put(packages / "numpy.py", "raise SystemExit('its own')")
    before = resources()
    assert "SystemExit: its own" in refusal(repository)
    assert wait_until(lambda: resources() == before, 10)


def test_an_environment_replaces_pythonhome(tmp_path):
    environment = Environment(tmp_path)
    variables = environment.variables({"PYTHONHOME": "/elsewhere", "PATH": "/bin"})
    assert "PYTHONHOME" not in variables
    assert variables["PATH"] == f"{tmp_path}/bin:/bin"
    assert variables["LD_LIBRARY_PATH"] == f"{tmp_path}/lib"
    assert environment.python() == sys.executable


def test_a_python_based_backend_brings_its_environment(write_model, tmp_path):
    repository = write_model("m", ANSWER)
    backend = tmp_path / "backends/mine"
    put(backend / "model.py", (repository / "m/1/model.py").read_text())
    pack(backend / "pb_exec_env_model.py.tar.gz", ("bin/activate", tarfile.REGTYPE, ""))
    put(repository / "m/config.pbtxt", 'backend: "mine"')
    options = ServerOptions(repositories=(str(repository),), backend_directory=str(backend.parent))
    with closing(open_target("reference")) as target, closing(target.start(options)) as session:
        session.load("m", 60)
        assert "pb_exec_env" in str(session.config("m")["parameters"]["EXECUTION_ENV_PATH"])


def test_death_in_auto_complete_is_a_finding(write_model):
    repository = write_model("m", ANSWER)
    put(repository / "m/1/model.py", "import os; os._exit(3)")
    with pbconform.start(repository, load=[]) as server:
        with pytest.raises(pbconform.LoadError):
            server.load("m")
        assert [finding.kind for finding in server.findings()] == ["stub-died", "hangs-triton"]


def pack(path, *entries):
    with tarfile.open(path, "w:gz") as archive:
        for name, kind, link in entries:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname, entry.mode = kind, link, 0o4777
            entry.size = 3 if kind == tarfile.REGTYPE else 0
            archive.addfile(entry, io.BytesIO(b"new"))
    return path


@pytest.fixture
def root(tmp_path):
    """A folder to unpack into, beside a file that must stay as it is."""
    put(tmp_path / "victim", "old")
    (tmp_path / "root").mkdir()
    yield tmp_path / "root"
    assert (tmp_path / "victim").read_text() == "old"
    assert (tmp_path / "victim").stat().st_nlink == 1


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([("twin", tarfile.LNKTYPE, "../victim")], "Path contains '..'"),
        ([("up", tarfile.SYMTYPE, ".."), ("twin", tarfile.LNKTYPE, "up/victim")], "symlink"),
        ([("up", tarfile.SYMTYPE, ".."), ("up/victim", tarfile.SYMTYPE, "x")], "symlink"),
        ([("pipe", tarfile.FIFOTYPE, "")], "special file"),
        ([("twin", tarfile.LNKTYPE, "absent")], "Failed to unpack"),
    ],
)
def test_hostile_entries_are_refused(root, entries, reason):
    with pytest.raises(StatusError, match=reason):
        unpack(pack(root.parent / "env.tar.gz", *entries), root)


def test_a_file_replaces_a_link_and_loses_its_special_bits(root):
    entries = [("a", tarfile.SYMTYPE, "../victim"), ("a", tarfile.REGTYPE, "")]
    unpack(pack(root.parent / "env.tar.gz", *entries, ("b", tarfile.LNKTYPE, "a")), root)
    assert (root / "b").read_text() == "new"
    assert (root / "a").lstat().st_mode == 0o100755


def test_a_truncated_archive_is_an_error(root):
    (root.parent / "noise").write_bytes(os.urandom(100_000))
    path = root.parent / "env.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(root.parent / "noise", "noise")
    os.truncate(path, 50_000)
    with pytest.raises(StatusError, match="archive_read_data_block"):
        unpack(path, root)


def test_a_damaged_header_is_not_taken_for_the_end(root):
    path = root.parent / "env.tar"
    path.write_bytes(tarfile.TarInfo("empty").tobuf() + b"?" * tarfile.BLOCKSIZE)
    with pytest.raises(StatusError, match="a header is damaged"):
        unpack(path, root)
