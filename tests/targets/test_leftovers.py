"""Triton makes a folder in /tmp that only an orderly exit removes.

These tests learn its name from Triton's own refusal of an empty execution environment, which is
not how pbconform finds it.
"""

import os
import re
import signal
import subprocess
import sys
import tarfile
import uuid
from contextlib import closing
from pathlib import Path

import pytest

import pbconform
from pbconform.api import Server
from pbconform.bundled import bundled
from pbconform.protocol.options import ServerOptions
from pbconform.system.threads import side_by_side
from pbconform.targets import open_target
from pbconform.targets.interface import wait_until

pytestmark = pytest.mark.triton

PACKED = """parameters {
    key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/empty.tar.gz" }
}"""


@pytest.fixture
def models(write_model):
    repository = Path(write_model("packed", "return [answer(1)]", PACKED))
    tarfile.open(repository / "packed/empty.tar.gz", "w:gz").close()
    return repository


def folder_in(text):
    folder = Path(re.search(r"(/tmp/python_env_\w+)/0/bin/activate", text)[1])
    assert folder.is_dir()
    return folder


def folder_of(server, model="packed"):
    with pytest.raises(pbconform.LoadError) as refusal:
        server.load(model)
    return folder_in(str(refusal.value))


def test_each_killed_server_takes_its_own_folder_and_no_other(models):
    with (
        pbconform.start(models, "triton:2.51", load=[]) as crashing,
        pbconform.start(models, "triton:2.51", load=[]) as other,
    ):
        first, second = side_by_side(folder_of, [crashing, other])
        os.kill(crashing.session.pid, signal.SIGKILL)
        crashing.close(force=True)
        assert (first.exists(), second.exists()) == (False, True)
        other.close(force=True)
        assert not second.exists()


def test_the_folder_of_a_load_at_the_start_goes_too(models):
    options = ServerOptions(
        repositories=(str(models),), load_at_start=("packed",), exit_on_error=False
    )
    with closing(open_target("triton:2.51")) as target, closing(target.start(options)) as session:
        folder = folder_in(session.logs())
    assert not folder.exists()


def test_a_folder_that_another_program_makes_during_a_later_load_stays(models, write_model):
    write_model("later", "return [answer(1)]")
    foreign = Path(f"/tmp/python_env_{uuid.uuid4().hex[:6]}")
    code = models / "later/1/model.py"
    code.write_text(f"{code.read_text()}\nos.makedirs({str(foreign)!r}, exist_ok=True)\n")
    backends = str(bundled("fixtures/backends"))
    options = ServerOptions(repositories=(str(models),), backend_directory=backends)
    with closing(open_target("triton:2.51")) as target, closing(target.start(options)) as session:
        server = Server(session)
        own = folder_of(server)
        server.load("later")
    assert (own.exists(), foreign.exists()) == (False, True)
    foreign.rmdir()


def test_the_folder_goes_when_the_caller_is_killed(models):
    program = """if True:
        import sys, pbconform
        server = pbconform.start(sys.argv[1], "triton:2.51", load=[])
        try:
            server.load("packed")
        except pbconform.LoadError as error:
            print(repr(str(error)), flush=True)
            input()
    """
    command = [sys.executable, "-c", program, models]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        folder = folder_in(it.stdout.readline())
        it.kill()
    assert wait_until(lambda: not folder.exists(), 30)
