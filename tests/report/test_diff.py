import pytest
from made_results import case, saved

from pbconform.cli import main
from pbconform.protocol.results import Mismatch


@pytest.fixture
def diff(tmp_path, capsys):
    def run(old, new, **run):
        files = saved(tmp_path / "old.json", *old), saved(tmp_path / "new.json", *new, **run)
        return main(["diff", *files]), capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize(
    ("old", "new", "heading", "status"),
    [
        ("passed", "failed", "Regressions (1)", 1),
        ("passed", "error", "Regressions (1)", 1),
        ("crashed", "passed", "Fixes (1)", 0),
        ("failed", "timeout", "Other changes (1)", 0),
        ("passed", "unsupported", "Other changes (1)", 1),
        ("unsupported", "failed", "Other changes (1)", 1),
        ("passed", "absent", "Cases that vanished (1)", 1),
        ("absent", "failed", "New cases that do not pass (1)", 1),
    ],
)
def test_a_change_is_listed_with_both_results(diff, old, new, heading, status):
    sides = [
        [case("same"), *([case("c", seen, covers=["PROC-06"])] if seen != "absent" else [])]
        for seen in (old, new)
    ]
    returned, lines = diff(*sides)
    assert returned == status
    assert lines[2:4] == [heading, f"  c [PROC-06]: {old} -> {new}"]


def test_baselines_and_since_are_ignored(diff):
    wrong = [Mismatch(3, "OUT", "1", "2\x1b[2J")]
    old = [case("a", outcome="unexpected-pass", covers=["PROC-06"]), case("b", "failed")]
    new = [
        case("a", "failed", outcome="known-failure", covers=["PROC-06"], mismatches=wrong),
        case("b", "failed", outcome="known-failure"),
    ]
    status, lines = diff(old, new)
    assert status == 1
    pytest.LineMatcher(lines).fnmatch_lines(
        [
            r"      new: OUT: expected 1, observed 2\x1b?2J",
            "Requirements that changed*",
            "  PROC-06 *1/1 -> 0/1 *A dead stub is not restarted*",
            "1 regressed, 0 fixed, 0 changed, 0 vanished, 0 new, 1 the same",
        ]
    )


def test_a_run_that_stopped_early_proves_nothing(diff):
    status, lines = diff([case("a"), case("b")], [case("a")], finished=False, running=["b"])
    assert status == 1
    assert "new: The run stopped early during b." in lines


def test_a_file_matters_only_where_ids_repeat(diff):
    old = [case("a", file="checkout/x"), case("b", file="one"), case("b", "failed", file="two")]
    new = [case("a", file="wheel/x"), case("b", "failed", file="one"), case("b", file="two")]
    lines = diff(old, new)[1]
    assert "  one::b: passed -> failed" in lines
    assert lines[-1] == "1 regressed, 1 fixed, 0 changed, 0 vanished, 0 new, 1 the same"
