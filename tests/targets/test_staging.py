"""The copy that real Triton serves has the original's refusals, and none of its own."""

import pytest

from pbconform.targets.staging import StagedRepository, stage, stage_model

LARGE = 9 << 20


@pytest.fixture
def model(tmp_path):
    (tmp_path / "models/m/1").mkdir(parents=True)
    return tmp_path / "models/m"


@pytest.mark.parametrize("copy_with", [stage, stage_model])
def test_of_large_files_only_weights_are_linked(model, tmp_path, copy_with):
    (model / "labels").write_bytes(b"cat\n" * (LARGE // 4))
    for name in ("weights.bin", "libtriton_python.so"):
        (model / name).write_bytes(bytes(LARGE))
    copy_with(model, tmp_path / "copy")
    linked = {path.name: path.is_symlink() for path in (tmp_path / "copy").glob("[!1]*")}
    assert linked == {"labels": False, "weights.bin": True, "libtriton_python.so": False}


def test_a_link_leaves_the_copy_only_if_it_leaves_the_model(model, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    for path in (outside / "labels.txt", outside / "code.py", model / "1/own.txt"):
        path.write_text(path.name)
    (model / "lists").symlink_to("../../outside")
    (model / "relative").symlink_to("1/own.txt")
    (model / "absolute").symlink_to(model / "1/own.txt")
    (tmp_path / "alias").symlink_to(model)
    copy = tmp_path / "copy"
    stage_model(tmp_path / "alias", copy)
    assert (copy / "lists/labels.txt").resolve() == outside.resolve() / "labels.txt"
    # Triton writes bytecode beside code, which must not reach the original.
    for name, text in {
        "relative": "own.txt",
        "absolute": "own.txt",
        "lists/code.py": "code.py",
    }.items():
        assert (copy / name).resolve().is_relative_to(copy.resolve())
        assert (copy / name).read_text() == text


def test_a_dangling_link_is_kept_until_the_original_goes(model, tmp_path):
    (model / "weights").symlink_to("absent")
    staged = StagedRepository(model.parent, tmp_path / "copy")
    link = staged.path / "m/weights"
    assert (link.is_symlink(), link.exists()) == (True, False)
    (model / "weights").unlink()
    staged.refresh()
    assert not link.is_symlink()
