import json
from pathlib import Path

import msgspec
import pytest
from made_results import case, saved
from markdown_it import MarkdownIt

from pbconform.cli import main
from pbconform.protocol.results import OUTCOMES, Mismatch
from pbconform.report.baseline import read_baseline
from pbconform.report.folder import Journal
from pbconform.report.results_file import read_results
from pbconform.report.text import explain
from pbconform.targets.reference.target import ReferenceTarget

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def report(tmp_path):
    """Runs `pbconform report --check`. Gives its status and the summary."""

    def run(*files):
        status = main(["report", *map(str, files), "-o", str(tmp_path / "out"), "--check"])
        return status, (tmp_path / "out/summary.md").read_text()

    return run


def test_the_first_results_format_opens_whole(report, tmp_path):
    path = SAMPLES / "results-format-1.json"
    status, summary = report(path)
    assert (status, summary.splitlines()[0]) == (1, "# pbconform on reference: failed")
    old, copy = (json.loads(file.read_text()) for file in (path, tmp_path / "out/results.json"))
    assert {entry["outcome"] for entry in old["cases"]} == set(OUTCOMES)
    assert {key: copy[key] for key in old} == old


def test_the_first_baseline_format_opens_whole():
    baseline = read_baseline(SAMPLES / "baseline-format-1.yaml")
    assert len(baseline.entries) == 7
    target = ReferenceTarget
    racy = baseline.entry_for(("bls/iterator/back-to-back", {}), target)
    assert (racy.kinds, racy.intermittent) == (["failed", "crashed", "timeout"], True)
    assert racy.reason.endswith("corrupts the heap.")
    assert racy.excuses(case("c", "crashed", problem="in any way"))
    assert baseline.entry_for(("bls/request/correlation-id", {"id": "digits"}), target)
    assert not baseline.entry_for(("bls/request/correlation-id", {"id": "number"}), target)


def test_shards_merge_and_a_missing_one_is_noticed(report, tmp_path):
    shards = [saved(tmp_path / f"{k}.json", case(f"c{k}"), shard=(k, 3)) for k in (1, 2, 3)]
    assert report(*shards, shards[0])[0] == 0
    merged = read_results(tmp_path / "out/results.json")
    assert ([entry.id for entry in merged.cases], merged.run.shard) == (["c1", "c2", "c3"], None)
    status, summary = report(shards[0], shards[2])
    assert status == 1
    assert "- Missing shards: 2." in summary
    assert main(["diff", shards[1], str(tmp_path / "out")]) == 1


def test_an_input_is_not_overwritten(report, tmp_path):
    (tmp_path / "out").mkdir()
    first = Path(saved(tmp_path / "out/results.json", case("a"), shard=(1, 2)))
    before = first.read_bytes()
    assert report(first.parent, saved(tmp_path / "2.json", case("b"), shard=(2, 2)))[0] == 0
    assert first.read_bytes() == before


def test_targets_stand_side_by_side_by_what_they_did(report, tmp_path):
    both = case("both", covers=["SEND-01"])
    excused = case("newer", "timeout", outcome="known-failure", covers=["BLSC-01"])
    status, summary = report(
        saved(tmp_path / "a.json", both, case("newer", covers=["BLSC-01"]), target="new"),
        saved(tmp_path / "b.json", both, excused, target="old"),
        saved(tmp_path / "c.json", both, case("newer", "unsupported"), target="far"),
    )
    assert status == 0
    pytest.LineMatcher(summary.splitlines()).fnmatch_lines(
        [
            "| Family | new | old | far |",
            "| BLSC | 1/1 | **0/1** | - |",
            "| SEND | 1/1 | 1/1 | 1/1 |",
            "Of 2 requirements, 1 hold *",
            "| **BLSC-01** The iterator * | 1/1 | **0/1** | - |",
        ]
    )
    assert "SEND-01" not in summary
    assert not (tmp_path / "out/results.json").exists()


def test_two_runs_of_one_target_are_not_merged(report, tmp_path):
    before = saved(tmp_path / "before.json", case("a"))
    summary = report(before, saved(tmp_path / "after.json", case("a", "failed")))[1]
    assert "| Verdict | passed | failed |" in summary
    assert "after.json) |" in summary


@pytest.mark.parametrize(
    ("cases", "run", "verdict", "remark"),
    [
        ([], {}, "incomplete", "No case ran."),
        ([case("a")], {"finished": False, "running": ["b"]}, "incomplete", "early during b."),
        ([case("a")], {"problems": ["stale baseline"]}, "failed", "stale baseline"),
    ],
)
def test_only_a_whole_run_passes(report, tmp_path, cases, run, verdict, remark):
    status, summary = report(saved(tmp_path / "a.json", *cases, **run))
    assert (status, summary.splitlines()[0]) == (1, f"# pbconform on reference: {verdict}")
    assert remark in summary
    assert ("fails the run, but it is incomplete" in summary) == (verdict == "incomplete")


def test_markup_stays_text_in_the_summary(report, tmp_path):
    text = "<img src=x> [a](b) **c** _d_ `e` | f &amp; \\ ~~g~~"
    failing = case("__a__[*]", "failed", mismatches=[Mismatch(1, "x", "y", f"{text}\n# h")])
    summary = report(saved(tmp_path / "a.json", failing))[1]
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(summary)
    last = [token for token in tokens if token.type == "inline"][-1].children
    assert [child.content for child in last if child.content] == [
        "__a__[*]",
        f" failed: x: expected y, observed {text} # h",
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "bad.json: cannot be read"),
        (b'{"format": 1,\n "cases": [', "bad.json:2: invalid JSON"),
        (b'{"format": 2}', "has format 2"),
        (b"[]", "not the results of a pbconform run"),
        (b"\x89PNG\r\n", "not the results of a pbconform run"),
    ],
)
def test_a_bad_file_is_one_message_and_nothing_is_written(
    report, tmp_path, capsys, content, problem
):
    if content:
        (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(SystemExit, match="2"):
        report(tmp_path / "bad.json")
    assert problem in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_results_that_an_editor_saved_are_the_same(tmp_path, encoding):
    path = SAMPLES / "results-format-1.json"
    (tmp_path / "saved.json").write_text(path.read_text(), encoding, newline="\r\n")
    assert read_results(tmp_path / "saved.json") == read_results(path)


def test_the_journal_is_valid_after_every_write(tmp_path):
    results = read_results(Path(saved(tmp_path / "empty.json", finished=False)))
    journal = Journal(tmp_path)
    for running, done in [(["long" * 99], None), ([], case("a")), (["b"], None), ([], case("b"))]:
        results.run = msgspec.structs.replace(results.run, running=running)
        results.cases += [done] if done else []
        journal.update(results, done)
        assert read_results(tmp_path / "results.json") == results
    journal.close()


@pytest.mark.parametrize(
    ("failures", "problems", "headline"),
    [
        (0, [], "No case fails the run"),
        (1, [], "1 case fails the run"),
        (0, ["stale"], "1 problem fails the run"),
        (2, ["stale"], "2 cases and 1 other problem fail the run"),
    ],
)
def test_every_report_counts_what_fails_the_run_alike(
    report, tmp_path, capsys, failures, problems, headline
):
    cases = [case(f"c{number}", "failed") for number in range(failures)]
    cases += [
        case("advice", "failed", fails_run=False),
        case("a", "failed", outcome="known-failure"),
    ]
    summary = report(saved(tmp_path / "a.json", *cases, problems=problems))[1]
    for text in (summary, capsys.readouterr().out, (tmp_path / "out/report.html").read_text()):
        assert headline in text
        assert "1 failed (excused)" in text


@pytest.mark.parametrize(
    "cause",
    [
        "Signal (6) received.",
        "==77==ERROR: AddressSanitizer: heap-use-after-free",
        "Fatal Python error: Aborted",
        "free(): invalid pointer",
    ],
)
def test_a_long_stack_does_not_push_the_cause_out_of_the_terminal(cause):
    log = "\n".join(["Signal (15) received.", *["earlier"] * 50, cause, *["frame"] * 90])
    text = explain(case("c", "crashed", log=log))
    assert "The target's log, lines 47 to 86 of 142:" in text
    assert cause in text
