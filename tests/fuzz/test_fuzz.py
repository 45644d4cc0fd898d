"""The fuzzer finds a planted bug, shrinks it into a case, and raises no false alarm."""

import itertools
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pbconform import targets
from pbconform.cases.loading import load_cases
from pbconform.cases.runner import Runner
from pbconform.cli import main
from pbconform.fuzz.case_text import case_text
from pbconform.fuzz.features import shared_features
from pbconform.protocol.errors import CrashError, TargetError
from pbconform.targets.reference.target import ReferenceTarget
from pbconform.text.yaml_files import read_yaml


class Flawed(ReferenceTarget):
    """The reference, but each request first passes through `flaw`."""

    def __init__(self, flaw):
        super().__init__()
        self.name, self.flaw = "flawed", flaw

    def start(self, options):
        session = super().start(options)
        submit = session.submit
        session.submit = lambda request: submit(self.flaw(request))
        return session


def garbles_stream_ids(request):
    return replace(request, id="wrong") if request.streaming else request


def crashes(request):
    if request.model != "board":
        raise CrashError("the server went away")
    return request


@pytest.fixture
def fuzz(tmp_path, monkeypatch, capsys):
    """Runs the command, with a flaw for the target named `flawed`. Gives status, text and files."""

    def run(*options, flaw=None):
        real = targets.open_target
        monkeypatch.setattr(
            targets, "open_target", lambda *a: Flawed(flaw) if a[0] == "flawed" else real(*a)
        )
        status = main(["fuzz", "--seed=1", f"--output={tmp_path}", *options])
        return status, capsys.readouterr().out, sorted(tmp_path.glob("*.cases.yaml"))

    return run


def outcome(target, path):
    with closing(target), closing(Runner(target)) as runner:
        (case,) = load_cases(path)
        return runner.run(case, None).observed


@pytest.mark.parametrize(
    "oracle", ["reference", pytest.param("triton:2.51", marks=pytest.mark.triton)]
)
def test_right_targets_agree(fuzz, oracle):
    status, text, files = fuzz(f"--against={oracle}", "--programs=150")
    assert (status, [file.read_text() for file in files]) == (0, [])
    assert "150 programs, 0 with a disagreement" in text


def test_a_disagreement_becomes_a_small_case_that_tells_the_targets_apart(fuzz):
    status, text, files = fuzz(
        "--target=flawed", "--against=reference", "--programs=40", flaw=garbles_stream_ids
    )
    assert status == 1
    assert "they differ at " in text
    smallest = min(files, key=lambda file: file.stat().st_size)
    assert len(smallest.read_text().splitlines()) < 45
    assert outcome(ReferenceTarget(), smallest) == "passed"
    assert outcome(Flawed(garbles_stream_ids), smallest) == "failed"


def test_a_crash_of_the_oracle_becomes_a_case_with_its_own_server(fuzz):
    options = ["--against=flawed", "--programs=2", "--shrink-seconds=0"]
    status, text, (file,) = fuzz(*options, flaw=crashes)
    assert status == 1
    assert "flawed " in text
    assert "2 programs, 2 with a disagreement" in text
    assert load_cases(file)[0].spec.server.own_process
    assert outcome(ReferenceTarget(), file) == "passed"


def test_a_disagreement_that_does_not_repeat_is_reported_as_such(fuzz):
    requests = itertools.count()

    def crashes_once(request):
        return crashes(request) if request.model != "board" and not next(requests) else request

    options = ["--target=flawed", "--against=reference", "--programs=3"]
    status, text, files = fuzz(*options, flaw=crashes_once)
    assert (status, len(files)) == (1, 1)
    assert "once in two tries" in text


def test_features_are_those_of_the_older_backend():
    def having(*version):
        versions = {"backend_version": version, "server_version": version}
        return SimpleNamespace(name="old", capabilities={"streaming"}, **versions)

    assert shared_features(having(2, 60, 0), having(2, 55, 0)) == (True, False, True, False)
    assert shared_features(having(2, 60, 0), having(2, 51, 0)) == (False, False, True, False)
    assert shared_features(having(2, 72, 0), having(2, 70, 0)) == (True, True, False, True)
    with pytest.raises(TargetError, match=r"needs backend 2\.47 .* and old has 2\.41"):
        shared_features(having(2, 41, 0), having(2, 60, 0))


@pytest.mark.parametrize(
    ("option", "says"),
    [
        ("--against=tritn", "unknown target"),
        ("--programs=0", "1 or more"),
        ("--target=reference:http", "needs streams"),
    ],
)
def test_bad_options(fuzz, capsys, option, says):
    with pytest.raises(SystemExit, match="2"):
        fuzz("--against=reference", option)
    assert says in capsys.readouterr().err


@settings(database=None, deadline=None, derandomize=True)
@given(st.lists(st.text() | st.floats() | st.integers() | st.booleans() | st.none()))
@example(["1e3", "0x1F", "010", "TRUE", "nUll", "no", "~", ".nan", "a ", "", 1e20, 1e-7, -0.0])
def test_values_come_back_from_a_case_file_unchanged(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "values.yaml"
    path.write_text(case_text({"values": values}))
    assert repr(list(read_yaml(path)["cases"][0]["values"])) == repr(values)
