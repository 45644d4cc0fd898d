import random
from itertools import product
from types import SimpleNamespace

import pytest
from made_results import case

from pbconform.protocol.versions import NEWEST, parse_version
from pbconform.report import baseline_update
from pbconform.report.baseline import Baseline, Entry, read_baseline
from pbconform.report.baseline_text import Revision, write_revision
from pbconform.report.verdict import judge

GRID = [{"style": style, "n": n} for style, n in product(["plain", "async", "thread"], "12")]

BASELINE = """\
# Our build.
format: 1
known_failures:
  # Reported upstream.
  - {case: a, kind: failed, looks_like: "*", reason: stays as it is}   # in brackets

  # Goes with its entry.
  - case: b
    kind: failed
    reason: mended
  # Stays with its entry.
  - case: d
    kind: failed
    reason: "it: hangs"
  - {case: e, kind: failed, reason: did not run}
  - {case: gone, kind: failed, reason: no such case}
"""

UPDATED = """\
# Our build.
format: 1
known_failures:
  # Reported upstream.
  - {case: a, kind: failed, looks_like: "*", reason: stays as it is}   # in brackets
  - case: c
    kind: crashed
    looks_like: status -6
    reason: Not explained yet.
  # Stays with its entry.
  - case: d
    kind: timeout
    looks_like: no reply within * s
    reason: >-
      it: hangs
  - {case: e, kind: failed, reason: did not run}
"""


def on(release):
    version = parse_version(release) if release else NEWEST
    return SimpleNamespace(server_version=version, backend_version=version)


def revise(entries, results, variants, release=None):
    return baseline_update.revise(entries, results, variants, on(release))


def update(path, results, names, release=None):
    baseline = read_baseline(path)
    entries = [entry for _, entry in baseline.entries]
    revision = revise(entries, results, [(name, {}) for name in names], release)
    return write_revision(baseline, revision)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_what_changed_is_rewritten(tmp_path, newline):
    path = tmp_path / "known.yaml"
    path.write_text(BASELINE, newline=newline)
    results = [case("a", "failed"), case("b"), case("c", "crashed", problem="status -6")]
    results += [
        case("d", "timeout", problem="no reply within 4.9 s"),
        case("e", "error"),
        case("f", "failed", outside_versions=True),
    ]
    changes = update(path, results, "abcdef")
    assert path.read_bytes().decode() == UPDATED.replace("\n", newline)
    assert "removed gone (failed), whose reason was: no such case" in changes
    assert update(path, results, "abcdef") == []


@pytest.mark.parametrize(
    "entries",
    [
        "[{case: a, kind: failed, reason: why}, {case: b, kind: failed, reason: why}]",
        "\n- {case: a, kind: failed, reason: &why why}\n- {case: b, kind: failed, reason: *why}",
    ],
    ids=["brackets", "anchor"],
)
def test_any_layout_keeps_its_reasons(tmp_path, entries):
    path = tmp_path / "known.yaml"
    path.write_text(f"format: 1\nknown_failures: {entries}")
    update(path, [case("a")], "ab")
    assert [entry for _, entry in read_baseline(path).entries] == [Entry("b", "failed", "why")]
    update(path, [case("b")], "ab")
    assert path.read_text() == "format: 2\nknown_failures: []\n"


@pytest.mark.parametrize(
    "text", ["1e3", "Null", "010", "a: b #c", "two\nlines", "- [", "é 🙂\x85", "long " * 50 + "x"]
)
def test_any_text_is_read_back(tmp_path, text):
    entry = Entry("c", ["failed", "crashed"], text, {"axis": [text, "other"]}, True, [text, "x"])
    write_revision(Baseline(tmp_path / "new.yaml", []), Revision([], [entry]))
    assert [read for _, read in read_baseline(tmp_path / "new.yaml").entries] == [entry]


def test_an_entry_narrows_to_the_variants_that_still_fail():
    results = [
        case("c", "passed" if labels["style"] == "async" else "failed", labels=labels)
        for labels in GRID
    ]
    assert revise([Entry("c", "failed", "why")], results, []) == (
        [[Entry("c", "failed", "why", {"style": ["plain", "thread"]}, looks_like="*")]],
        [],
    )


def test_a_twin_on_a_gpu_is_told_from_its_original():
    twin, known = {"device": "gpu"}, Entry("c", "failed", "why", looks_like="*")
    for_twin, variants = Entry("c", "failed", "why", twin, looks_like="*"), [("c", {}), ("c", twin)]
    assert revise([known, for_twin], [case("c")], variants).successors == [[], [for_twin]]
    twin_fails = case("c[gpu]", "failed", labels=twin)
    assert revise([known], [case("c"), twin_fails], variants).successors == [[for_twin]]
    assert len(revise([], [case("c", "failed"), twin_fails], variants).added) == 1


def test_an_original_is_told_from_a_twin_that_passes():
    results = [case("c", "failed"), case("c[gpu]", labels={"device": "gpu"})]
    assert [entry.where for entry in revise([], results, []).added] == [{"device": "cpu"}]


def test_an_intermittent_entry_survives_a_pass_and_gains_kinds():
    racy = Entry("c", "failed", "races", intermittent=True)
    assert revise([racy], [case("c")], []).successors == [[racy]]
    assert revise([racy], [case("c", "crashed")], []).successors[0][0].kind == ["failed", "crashed"]


def test_a_format_1_file_gains_what_its_failures_look_like(tmp_path):
    path = tmp_path / "known.yaml"
    path.write_text(
        "format: 1\nknown_failures:\n"
        "  - {case: a, kind: failed, reason: why}\n  - {case: b, kind: failed, reason: why}\n"
    )
    update(path, [case("a", "failed", problem="one")], "ab")
    assert path.read_text().startswith("format: 1\n")
    update(path, [case("b", "failed", problem="two")], "ab")
    assert path.read_text().startswith("format: 2\n")
    assert [entry.looks_like for _, entry in read_baseline(path).entries] == ["one", "two"]


def test_another_look_replaces_the_old_one_unless_that_may_recur():
    results = [case("c", "failed", problem="new")]
    for intermittent, patterns in ((False, ["new"]), (True, ["old", "new"])):
        entry = Entry("c", "failed", "why", {}, intermittent, "old")
        assert revise([entry], results, []).successors[0][0].patterns == patterns


def test_a_hang_outside_its_versions_gets_an_entry():
    hang = case("c", "timeout", problem="no reply", outside_versions=True)
    assert [entry.looks_like for entry in revise([], [hang], []).added] == ["no reply"]


def test_a_run_on_one_release_changes_nothing_for_the_others(tmp_path):
    path = tmp_path / "known.yaml"
    entry = "  - {{case: {}, kind: failed, looks_like: old, defect: ordering-ignored}}\n".format
    path.write_text("format: 2\nknown_failures:\n" + entry("a") + entry("b"))
    results = [case("a"), case("b", "failed", problem="new"), case("c", "failed", problem="new")]
    update(path, results, "abc", "26.01")
    baseline = read_baseline(path)

    def looks(release):
        entries = [baseline.entry_for((name, {}), on(release)) for name in "abc"]
        return [entry and entry.looks_like for entry in entries]

    assert looks("26.01") == [None, "new", "new"]
    assert looks("25.12") == looks("26.02") == ["old", "old", None]
    assert looks("25.08") == [None, None, None]
    assert update(path, results, "abc", "26.01") == []


def test_an_entry_that_a_feature_explained_keeps_its_reason_when_it_changes(tmp_path):
    path = tmp_path / "known.yaml"
    path.write_text(
        "format: 2\nknown_failures:\n"
        "  - {case: a, kind: failed, looks_like: old, until: bls-cancel}\n"
    )
    update(path, [case("a", "failed", problem="new")], "a", "24.10")
    entry = read_baseline(path).entry_for(("a", {}), on("24.10"))
    assert entry.looks_like == "new"
    assert entry.why == "The release lacks cancel() of a BLS iterator."


@pytest.mark.parametrize("seed", range(40))
def test_the_run_would_pass_and_what_did_not_run_is_judged_as_before(seed):
    pick = random.Random(seed).choice
    wheres = [{}, {"n": "1"}, {"style": ["plain", "async"]}, {"style": "thread", "n": "2"}]
    old = [Entry("c", pick(["failed", "timeout"]), f"why {n}", pick(wheres)) for n in range(2)]
    seen = [pick(["passed", "failed", "crashed", None]) for _ in GRID]
    results = [
        kind and case("c", kind, labels=at, problem=pick(["one", "two"]))
        for kind, at in zip(seen, GRID, strict=True)
    ]
    revision = revise(old, filter(None, results), [("c", labels) for labels in GRID])
    new = [entry for entries in (*revision.successors, revision.added) for entry in entries]
    for observed, result, labels in zip(seen, results, GRID, strict=True):
        before, after = (
            next((entry for entry in entries if entry.covers(("c", labels))), None)
            for entries in (old, new)
        )
        if observed:
            assert not judge(result, None, after).fails_run
        else:
            assert bool(before) == bool(after)
            assert not before or (set(before.kinds) <= set(after.kinds) and not after.patterns)
        if before and observed != "passed":
            assert after.reason == before.reason


def test_the_option_writes_a_baseline_that_the_next_run_passes(run_cases, pytester):
    text = """
cases:
  - {id: mixed, matrix: {model: [count, nobody]}, unknown_models: [nobody],
     steps: [ready: $model, ready: count]}
"""
    options = ["--pb-baseline=known.yaml"]
    finished, _ = run_cases(text, *options, "--pb-update-baseline", "-n", "1")
    assert finished.ret == 0
    finished.stdout.fnmatch_lines(["known.yaml: added mixed where {model: nobody} (failed)*"])
    run_cases(text, *options)[0].assert_outcomes(passed=1, xfailed=1)
    another_failure = text.replace("ready: $model", "infer: $model")
    run_cases(another_failure, *options, "-k", "nobody")[0].assert_outcomes(failed=1)

    before = (pytester.path / "known.yaml").read_text()
    pytester.makefile(".cases.yaml", other="cases: [")
    renamed = text.replace("mixed", "renamed")
    finished, _ = run_cases(renamed, *options, "--pb-update-baseline", "my.cases.yaml")
    assert finished.ret == 1
    finished.stdout.fnmatch_lines(["*was not updated*other.cases.yaml*"])
    assert (pytester.path / "known.yaml").read_text() == before
