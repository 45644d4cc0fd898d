import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from pbconform.paths import PATHS, REPOSITORY, WrongAnswerError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.versions import NEWEST, parse_version
from pbconform.targets import open_target


def start(repository, models):
    options = ServerOptions(repositories=(str(repository),), load_at_start=tuple(models))
    return closing(open_target("reference").start(options))


@pytest.mark.parametrize("path", PATHS.values(), ids=PATHS)
def test_a_path_runs_with_only_its_own_models(path):
    with start(REPOSITORY, path.models) as session:
        assert 0 < path.run(session, 2) < 60


@pytest.mark.parametrize(
    ("name", "model", "old", "new", "problem"),
    [
        ("plain", "echo", "as_numpy()", "as_numpy() + 1", "the echo differs"),
        ("bls", "echo", "as_numpy()", "as_numpy() + 1", "the echo differs"),
        ("async", "echo", "as_numpy()", "as_numpy() + 1", "an echo differs"),
        ("send", "items", "[number]", "[0]", "lost, changed or reordered"),
        ("bls-stream", "items", "[number]", "[0]", "lost or reordered"),
        ("error", "refuser", '"refused"', '"other"', "came as 'other'"),
        ("cancel", "waiter", "if cancelled", "if not cancelled", "never cancelled"),
        ("readiness", "ready", "+= 1", "+= 0", "called 0 times for 2 checks"),
    ],
)
def test_a_wrong_answer_is_never_a_time(tmp_path, name, model, old, new, problem):
    shutil.copytree(REPOSITORY, tmp_path, dirs_exist_ok=True)
    source = tmp_path / model / "1/model.py"
    source.write_text(source.read_text().replace(old, new))
    path = PATHS[name]
    with start(tmp_path, path.models) as session, pytest.raises(WrongAnswerError, match=problem):
        path.run(session, 2)


def test_a_path_says_what_a_target_lacks():
    target = SimpleNamespace(
        name="old", server_version=parse_version("2.51"), backend_version=NEWEST, capabilities=()
    )
    assert PATHS["cancel"].lacking(target) == ""
    assert PATHS["readiness"].lacking(target).startswith("server 2.51 (24.10) lacks ")
    assert PATHS["send"].lacking(target) == "old lacks streaming"
