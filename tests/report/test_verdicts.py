from types import SimpleNamespace

import pytest

from pbconform.protocol.results import Attempt, Mismatch
from pbconform.protocol.versions import NEWEST, parse_version
from pbconform.report.baseline import Baseline, Entry, read_baseline
from pbconform.report.symptoms import looks_like, pattern_for, symptoms_of
from pbconform.report.verdict import judge
from pbconform.text.yaml_files import Mistake

KNOWN = Entry("c", "timeout", "it hangs", looks_like="no reply*")
RACY = Entry("c", "timeout", "it races", intermittent=True, looks_like="no reply*")
ADVISORY, LENIENT = {"is_advisory": True}, {"may_be_fixed": True}


def wrong(*seen):
    mismatches = [Mismatch(1, what, "1", observed) for what, observed in seen]
    return Attempt(observed="failed", mismatches=mismatches)


def on(server, backend=None):
    backend_version = NEWEST if backend == "newest" else parse_version(backend or server)
    return SimpleNamespace(server_version=parse_version(server), backend_version=backend_version)


@pytest.mark.parametrize(
    ("observed", "too_new", "entry", "options", "verdict"),
    [
        ("passed", None, None, {}, ("passed", False)),
        ("failed", None, None, {}, ("failed", True)),
        ("crashed", None, None, ADVISORY, ("crashed", False)),
        ("unsupported", "too new", KNOWN, {}, ("unsupported", False)),
        ("error", "too new", KNOWN, ADVISORY, ("error", True)),
        ("failed", "too new", None, {}, ("known-failure", False)),
        ("crashed", "too new", None, {}, ("crashed", True)),
        ("timeout", "too new", None, {}, ("timeout", True)),
        ("timeout", "too new", KNOWN, {}, ("known-failure", False)),
        ("crashed", "too new", KNOWN, {}, ("crashed", True)),
        ("passed", "too new", None, LENIENT, ("unexpected-pass", True)),
        ("timeout", None, KNOWN, {}, ("known-failure", False)),
        ("failed", None, KNOWN, LENIENT, ("failed", True)),
        ("passed", None, KNOWN, {}, ("unexpected-pass", True)),
        ("passed", None, KNOWN, LENIENT, ("passed", False)),
        ("passed", None, RACY, {}, ("passed", False)),
        ("crashed", None, RACY, {}, ("crashed", True)),
    ],
)
def test_verdict(observed, too_new, entry, options, verdict):
    attempt = Attempt(observed=observed, problem="no reply came")
    assert judge(attempt, too_new, entry, **options)[:2] == verdict


def test_an_entry_excuses_only_the_symptoms_that_it_names():
    entry = Entry("c", "failed", "why", looks_like=["a: *, observed 2", "b[?]: *"])
    assert not judge(wrong(("a", "2")), None, entry).fails_run
    assert not judge(wrong(("a", "2"), ("b[0]", "9")), None, entry).fails_run
    assert judge(wrong(("a", "23")), None, entry).fails_run
    verdict = judge(wrong(("a", "2"), ("c", "2")), None, entry)
    assert verdict.fails_run
    assert verdict.reason.endswith("and not\n  c: expected 1, observed 2")


def test_an_abort_is_told_from_another_by_its_exception():
    def abort(exception):
        log = f"terminate called after throwing an instance of '{exception}'\n  what(): x"
        return Attempt(observed="crashed", problem="the server ended with status -6", log=log)

    entry = Entry("c", "crashed", "why", looks_like=pattern_for(*symptoms_of(abort("lock_error"))))
    assert entry.excuses(abort("lock_error"))
    assert not entry.excuses(abort("std::bad_alloc"))


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        (
            "load got no answer within 4.92 s",
            "load got no answer within 4.8 s",
            "unload within 4 s",
        ),
        ("at /tmp/a/model.py(12): x", "at /var/b/c/model.py(13): x", "at /tmp/a/model.py(12): y"),
        ('["pbconform-12-ab-1f_0c-7a"]', '["pbconform-977-cd-2e_11-3b"]', "[]"),
        ("E0102 15:11:44.3149 712 f.cc: no", "E1230 01:01:02.5 80211 f.cc: no", "f.cc: yes"),
        (
            "seconds taken: expected at most 1, observed 2.5",
            "seconds taken: expected at most 1, observed 3",
            "OUT: expected at most 1, observed 2.5",
        ),
        ("Y, observed INT32 [1]: [5000]",) * 2 + ("Y, observed INT32 [1]: [6000]",),
        ("n: expected 1000, observed 4096",) * 2 + ("n: expected 1000, observed 2048",),
        ("x" * 400 + "a", "x" * 400 + "b", "x" * 200),
    ],
)
def test_a_written_pattern_fits_another_run_but_no_other_failure(first, again, other):
    pattern = pattern_for(first)
    assert [looks_like(text, pattern) for text in (first, again, other)] == [True, True, False]


def test_an_entry_can_be_limited_to_some_variants():
    entry = Entry("c", "failed", "why", where={"route": "bls", "style": ["plain", "async"]})
    assert entry.covers(("c", {"route": "bls", "style": "async", "other": "x"}))
    assert not entry.covers(("c", {"route": "bls", "style": "thread"}))
    assert not entry.covers(("c", {}))


@pytest.mark.parametrize(
    ("limits", "inside", "outside"),
    [
        ({"defect": "ordering-ignored"}, ["2.61", "26.07"], ["2.60", "2.72", "26.09"]),
        ({"since": "24.09", "until": "2.59"}, ["2.50", "2.59.1"], ["2.49", "2.60"]),
        ({"until": "plain-sender"}, ["2.39", "2.46"], ["2.47"]),
        ({"since": "bls-cancel", "not_on": ["25.08"]}, ["2.57", "2.61"], ["2.56", "2.60"]),
    ],
)
def test_an_entry_can_be_limited_to_some_releases(tmp_path, limits, inside, outside):
    baseline = Baseline(tmp_path, [(1, Entry("c", "failed", "why", **limits))])
    assert [v for v in inside + outside if baseline.entry_for(("c", {}), on(v))] == inside


def test_a_build_has_the_newest_backends_defects_and_its_servers():
    def has(defect, target):
        return Entry("c", "failed", defect=defect).applies_to(target)

    assert has("awaited-stream-use-after-free", on("26.06"))
    assert not has("awaited-stream-use-after-free", on("26.06", "newest"))
    assert has("refusal-read-after-free", on("26.06", "newest"))
    assert has("ordering-ignored", on("26.06", "newest"))
    assert not has("ordering-ignored", on("24.10", "26.06"))


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("kind: failed, looks_like: x", "needs a 'reason'"),
        ("reason: why, looks_like: x", "kind"),
        ("kind: error, reason: why, looks_like: x", "unknown kind"),
        ("kind: failed, reason: why", "needs 'looks_like'"),
        ("kind: failed, looks_like: x, defect: ordering-ignore", "did you mean 'ordering-ignored'"),
        ("kind: failed, reason: why, looks_like: x, until: bls-cancl", "did you mean 'bls-cancel'"),
        ("kind: failed, reason: why, looks_like: x, not_on: ['3.1']", "neither a Triton version"),
    ],
)
def test_a_mistake_in_an_entry_has_its_line(tmp_path, entry, problem):
    path = tmp_path / "baseline.yaml"
    path.write_text(f"format: 2\nknown_failures:\n  - {{case: c, {entry}}}\n")
    with pytest.raises(Mistake, match=rf"baseline\.yaml:3: .*{problem}"):
        read_baseline(path)
