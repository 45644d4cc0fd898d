"""A model finds the interpreter as a new one, although many stubs are forks.

The matrix has what is the same on every Triton, in `life/interpreter`.
"""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest
from repositories import TARGETS, write_files

import pbconform
from pbconform.host.process.forkable import can_be_forked

CONFIG = 'backend: "python" output { name: "Y" data_type: TYPE_STRING dims: 1 }'
REST = """
import json
import numpy as np
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def execute(self, requests):
        text = np.array([json.dumps(seen)], object)
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", text)])]
"""


def write_probe(repository, name, code, files={}):  # noqa: B006
    """Its code runs first, and leaves in `seen` what the model answers."""
    files = {"config.pbtxt": CONFIG, "1/model.py": code + REST, **files}
    write_files(repository / name, files)


def seen_by(server, name):
    return json.loads(server.infer(name, {})["Y"][0])


BLAS_THREADS = """
import ctypes, os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy
blas = ctypes.CDLL(next(line.split()[-1] for line in open("/proc/self/maps") if "openblas" in line))
names = [f"{p}openblas_get_num_threads{s}" for p in ("scipy_", "") for s in ("64_", "")]
seen = next(getattr(blas, name)() for name in names if hasattr(blas, name))
"""
OWN_SECRETS = """
import os, sys
import numpy
sys.path.insert(0, os.path.dirname(__file__))
import secrets
sys.path.pop(0)
seen = hasattr(secrets, "OWN")
"""
MSGSPEC = """
import enum, typing, decimal, numbers, msgspec
class Colour(enum.Enum):
    RED = "red"
decoded = msgspec.json.decode('["red"]', type=typing.List[typing.Optional[Colour]])
seen = [decoded == [Colour.RED], isinstance(decimal.Decimal(1), numbers.Number)]
"""
SPAWNED = """
import subprocess, sys
code = f"import sys; sys.path = {sys.path!r}; import "
fails = lambda name: bool(subprocess.run([sys.executable, "-Bc", code + name]).returncode)
seen = [fails("triton_python_backend_utils"), fails("c_python_backend_utils")]
"""


@pytest.mark.parametrize("target", TARGETS)
def test_what_depends_on_the_libraries_is_as_on_triton(tmp_path, target):
    write_probe(tmp_path, "blas", BLAS_THREADS)
    write_probe(tmp_path, "own_secrets", OWN_SECRETS, {"1/secrets.py": "OWN = True"})
    write_probe(tmp_path, "shared_classes", MSGSPEC)
    write_probe(tmp_path, "spawning", SPAWNED)
    with pbconform.start(tmp_path, target) as server:
        assert seen_by(server, "blas") == 1
        # The containers' NumPy 1 has imported the standard module by then.
        assert seen_by(server, "own_secrets") is False
        assert seen_by(server, "shared_classes") == [True, True]
        assert seen_by(server, "spawning") == [False, True]


@pytest.mark.parametrize(
    ("here", "in_plain_python"),
    [
        ("json", "json"),
        ("inspect, socket", "inspect, socket"),
        (
            "triton_python_backend_utils",
            "json, struct, numpy, inspect, pathlib, secrets, threading",
        ),
    ],
)
def test_an_import_brings_the_modules_that_it_would_in_any_interpreter(
    tmp_path, pb_target, here, in_plain_python
):
    """So the stub's own imports are invisible, and its second half needs none beyond its first."""
    code = (
        "import sys\nbefore = set(sys.modules)\nimport {}\nnew = set(sys.modules) - before\n"
        "seen = sorted({{name.split('.')[0] for name in new if name[0] != '_'}})\n"
    )
    plain = [sys.executable, "-c", code.format(in_plain_python) + "print(*seen)"]
    expected = subprocess.check_output(plain, text=True, timeout=60).split()
    write_probe(tmp_path, "m", code.format(here))
    with pbconform.start(tmp_path, pb_target) as server:
        seen = {*seen_by(server, "m")} - {"pbconform", "triton_python_backend_utils"}
    assert seen == {*expected}


def test_a_copy_of_pb_utils_is_named_when_it_lacks_something(tmp_path, pb_target):
    copy = "1/triton_python_backend_utils.py"
    write_probe(tmp_path, "m", "seen = 1", {copy: "def get_input_tensor_by_name(r, n): pass"})
    with pytest.raises(pbconform.LoadError) as raised:
        pbconform.start(tmp_path, pb_target)
    assert raised.value.message.endswith("no attribute 'deserialize_bytes_tensor';\n")
    assert f"{tmp_path}/m/{copy} hides the backend's module" in str(raised.value)
    assert "lacks deserialize_bytes_tensor. Delete the file." in str(raised.value)


def test_a_whole_copy_of_pb_utils_works(tmp_path, pb_target):
    copy = """
import json, struct
deserialize_bytes_tensor = None

def serialize_byte_tensor(strings):
    return b"".join(struct.pack("<I", len(text)) + text.encode() for text in strings)

class ModelConfig:
    def __init__(self, text):
        self._model_config = json.loads(text)
"""
    write_probe(tmp_path, "m", "seen = 'text'", {"1/triton_python_backend_utils.py": copy})
    with pbconform.start(tmp_path, pb_target) as server:
        assert seen_by(server, "m") == "text"


@pytest.mark.parametrize(
    ("source", "is_forked"),
    [
        ("import json, os.path, numpy as np\nfrom collections import deque", True),
        ("import sys; print(1, file=sys.stderr)", True),
        ("for key, value in table.items(): names = sorted(table.keys())", True),
        ("x in {'a', 'b'}; event.set()", True),
        ("# pbconform: may be forked\r\nimport torch", True),
        ("for x in {'a', 'b'}: pass", False),
        ("list(set(words))", False),
        ("{word for word in words}", False),
        ("map(hash, words)", False),
        ("'a'.__hash__()", False),
        ("mine = a.keys(); mine - b", False),
        ("np.load(file, allow_pickle=True)", False),
        ("import pickle", False),
        ("import logging.config; logging.config.dictConfig(settings)", False),
        ("import torch", False),
        ("def later():\n    from helper import labels", False),
        ("from . import json", False),
        ("import os; os.environ['OMP_NUM_THREADS'] = '1'", False),
        ("from os import environ as variables", False),
        ("from os import *", False),
        ("import sys; sys.path.insert(0, '.')", False),
        ("import sys as system", False),
        ("from sys import path", False),
        ("import os; os.sys.path", False),
        ("exec(text)", False),
        ("text = '# pbconform: may be forked'; import torch", False),
        ("class class", False),
    ],
)
def test_only_a_model_that_cannot_tell_is_forked(tmp_path, source, is_forked):
    (tmp_path / "model.py").write_text(source)
    assert can_be_forked(str(tmp_path / "model.py"), {}) is is_forked


def test_a_package_file_beside_the_model_is_part_of_it(tmp_path):
    write_files(tmp_path, {"model.py": "", "__init__.py": "import torch"})
    assert not can_be_forked(str(tmp_path / "model.py"), {})


def test_a_module_on_pythonpath_is_the_models_and_not_the_stubs(tmp_path, pb_target, monkeypatch):
    write_probe(tmp_path / "models", "using", "import dataclasses\nseen = dataclasses.OWN")
    write_probe(tmp_path / "models", "plain", "seen = 1")
    library = write_files(tmp_path / "lib", {"dataclasses.py": "OWN = 7"})
    monkeypatch.setenv("PYTHONPATH", str(library))
    with pbconform.start(tmp_path / "models", pb_target) as server:
        assert [seen_by(server, name) for name in ("using", "plain")] == [7, 1]


@pytest.mark.parametrize("target", TARGETS)
def test_a_module_that_breaks_numpy_1_fails_the_load(tmp_path, target):
    code = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))"
    write_probe(tmp_path, "m", code, {"1/secrets.py": "KEY = 'abc'"})
    with pytest.raises(pbconform.LoadError, match=r"cannot import name '?randbits"):
        pbconform.start(tmp_path, target)


@pytest.mark.parametrize("release", [None, "24.10"])
def test_a_forked_model_can_reconfigure_a_stream_that_is_a_pipe(tmp_path, release):
    code = "import sys\nsys.stdout.reconfigure(encoding='utf-8')\nprint('ready')\nseen = 1"
    write_probe(tmp_path, "m", code)
    program = f"import pbconform, sys; pbconform.start(sys.argv[1], triton_version={release!r})"
    command = [sys.executable, "-c", f"{program}.close()", tmp_path]
    assert "ready" in subprocess.check_output(command, text=True, timeout=60)


def test_a_child_in_an_execution_environment_can_import_pb_utils(tmp_path, pb_target):
    setting = 'key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/env" }'
    write_probe(tmp_path, "m", SPAWNED, {"config.pbtxt": f"{CONFIG} parameters {{ {setting} }}"})
    venv.create(tmp_path / "m/env", symlinks=True)
    (packages,) = (tmp_path / "m/env/lib").glob("python*/site-packages")
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    with pbconform.start(tmp_path, pb_target) as server:
        assert seen_by(server, "m") == [False, True]


def test_a_module_in_the_working_directory_is_ahead_of_ours(tmp_path, pb_target, monkeypatch):
    write_probe(tmp_path / "models", "m", "import queue\nseen = queue.OWN")
    monkeypatch.chdir(
        write_files(tmp_path / "here", {"queue.py": "OWN = 7\nSimpleQueue = Queue = 0"})
    )
    with pbconform.start(tmp_path / "models", pb_target) as server:
        assert seen_by(server, "m") == 7


def test_a_plain_model_is_forked(tmp_path, pb_target):
    write_probe(tmp_path, "m", "seen = open('/proc/self/cmdline').read().split('\\0')")
    with pbconform.start(tmp_path, pb_target) as server:
        assert "pbconform.stub.runtime.fork_server" in seen_by(server, "m")


def test_a_variable_that_numpy_reads_reaches_a_forked_model(tmp_path, pb_target, monkeypatch):
    code = "import numpy\nseen = getattr(numpy, '_core', None) or numpy.core\n"
    code += "seen = __import__(seen.__name__ + '.multiarray', fromlist='*')._get_madvise_hugepage()"
    write_probe(tmp_path, "m", f"# pbconform: may be forked\n{code}")
    for value in (False, True):
        monkeypatch.setitem(os.environ, "NUMPY_MADVISE_HUGEPAGE", str(int(value)))
        with pbconform.start(tmp_path, pb_target) as server:
            assert seen_by(server, "m") is value
