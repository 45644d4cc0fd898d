import pytest

from pbconform.report.baseline import Entry, read_baseline
from pbconform.report.verdict import judge
from pbconform.yaml_files import Mistake

KNOWN = Entry("c", "timeout", "it hangs")
RACY = Entry("c", "timeout", "it races", intermittent=True)


@pytest.mark.parametrize(
    ("observed", "too_new", "entry", "excused", "verdict"),
    [
        ("passed", None, None, False, ("passed", False)),
        ("failed", None, None, False, ("failed", True)),
        ("crashed", None, None, True, ("crashed", False)),
        ("unsupported", "too new", KNOWN, False, ("unsupported", False)),
        ("error", "too new", KNOWN, True, ("error", True)),
        ("crashed", "too new", None, False, ("known-failure", False)),
        ("passed", "too new", None, False, ("unexpected-pass", True)),
        ("timeout", None, KNOWN, False, ("known-failure", False)),
        ("failed", None, KNOWN, False, ("failed", True)),
        ("passed", None, KNOWN, False, ("unexpected-pass", True)),
        ("passed", None, RACY, False, ("passed", False)),
        ("crashed", None, RACY, False, ("crashed", True)),
    ],
)
def test_verdict(observed, too_new, entry, excused, verdict):
    assert judge(observed, too_new, entry, excused)[:2] == verdict


def test_an_entry_can_be_limited_to_some_variants():
    entry = Entry("c", "failed", "why", where={"route": "bls", "style": ["plain", "async"]})
    assert entry.covers(("c", {"route": "bls", "style": "async", "other": "x"}))
    assert not entry.covers(("c", {"route": "bls", "style": "thread"}))
    assert not entry.covers(("c", {}))


@pytest.mark.parametrize("entry", ["kind: failed", "reason: why", "kind: error, reason: why"])
def test_an_entry_needs_a_reason_and_a_kind_of_failure(tmp_path, entry):
    path = tmp_path / "baseline.yaml"
    path.write_text(f"format: 1\nknown_failures:\n  - {{case: c, {entry}}}\n")
    with pytest.raises(Mistake, match=r"baseline\.yaml:3: "):
        read_baseline(path)
