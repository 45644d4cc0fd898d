"""A written baseline passes the run that wrote it, whatever the run and the old entries."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_results import case

from pbconform.protocol.releases import Packages
from pbconform.protocol.results import FAILURE_KINDS, Mismatch
from pbconform.protocol.versions import NEWEST, parse_version
from pbconform.report.baseline import Baseline, Entry, read_baseline
from pbconform.report.baseline_text import Revision, write_revision
from pbconform.report.baseline_update import NoBaselineFits, update_baseline
from pbconform.report.verdict import judge

GRID = [{"style": style, "n": n} for style in ("plain", "async") for n in "12"]
# Two files share the id c, and d has a twin on a GPU.
SUITE = [
    *(("one", "c", labels) for labels in GRID),
    ("two", "c", {}),
    ("two", "d", {}),
    ("two", "d", {"device": "gpu"}),
    *(("two", "e", labels | twin) for labels in GRID[:2] for twin in ({}, {"device": "gpu"})),
]
RELEASES = ["2.41", "2.51", "2.65"]

texts = st.sampled_from(["one", "two", "", "no reply within 4.9 s", "[a] ?*", "/tmp/a/b 12345"])
texts |= st.text(max_size=8) | st.text("ab \n", min_size=300, max_size=320)
bounds = st.sampled_from([None, None, None, *RELEASES, "bls-cancel"])
entries = st.builds(
    Entry,
    case=st.sampled_from(["c", "d", "e", "one::c", "two::c", "two::d", "gone"]),
    kind=st.sampled_from([*FAILURE_KINDS, ["failed", "crashed"]]),
    reason=st.just("why"),
    where=st.sampled_from([{}, {}, {"n": "1"}, {"style": ["async"], "n": "2"}, {"device": "gpu"}]),
    intermittent=st.booleans(),
    looks_like=st.sampled_from([None, "one", ["one", "two"], "*"]),
    defect=st.sampled_from([None, None, "ordering-ignored"]),
    since=bounds,
    until=bounds,
    not_on=st.sampled_from([[], [], ["2.51"]]),
    numpy_below=st.sampled_from([None, None, "2.1"]),
)
versions = st.sampled_from([NEWEST, *map(parse_version, [*RELEASES, "2.51.1"])])
targets = st.builds(
    SimpleNamespace,
    server_version=versions,
    backend_version=versions,
    stub_packages=st.sampled_from([None, Packages("3.12", "1.26.4"), Packages("3.12", "2.2.0")]),
)
mismatches = st.lists(st.builds(Mismatch, st.just(1), texts, texts, texts), max_size=1)


@st.composite
def runs(draw):
    """Most have only what a baseline can excuse, since any other result ends the update."""
    may_be_hopeless = draw(st.integers(0, 3)) == 3
    results = []
    for file, name, labels in draw(st.lists(st.sampled_from(SUITE), unique_by=repr, min_size=1)):
        kinds = ["passed", *FAILURE_KINDS, "unsupported", *["error"] * may_be_hopeless]
        observed = draw(st.sampled_from(kinds))
        details = {
            "problem": draw(texts),
            "mismatches": draw(mismatches),
            "outside_versions": draw(st.booleans()) and (may_be_hopeless or observed != "passed"),
        }
        variant = f"{name}[{'-'.join(labels.values())}]" if labels else name
        results.append(case(variant, observed, file=file, labels=labels, **details))
    return results


def failing(baseline, results, target):
    def fails(result):
        case_id = result.id.partition("[")[0]
        name = baseline.name_of(case_id, Path(result.file), is_shared=case_id == "c")
        # As in a run, an entry that may mean either file is a mistake.
        if case_id == "c" and baseline.entry_for(("c", result.labels), target):
            return True
        entry = baseline.entry_for((name, result.labels), target)
        return judge(result, "too new" if result.outside_versions else None, entry).fails_run

    return [result.id for result in results if fails(result)]


@settings(
    max_examples=150,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(st.lists(entries, max_size=5), runs(), targets)
def test_the_run_passes_or_nothing_is_written(old, results, target):
    variants = [(at + name, labels) for file, name, labels in SUITE for at in ("", f"{file}::")]
    with TemporaryDirectory() as folder:
        path = Path(folder, "known.yaml")
        for result in results:
            result.file = str(Path(folder, result.file))
        write_revision(Baseline(path, []), Revision([], old))
        before = path.read_bytes()
        try:
            update_baseline(read_baseline(path), results, variants, {"c"}, target)
        except NoBaselineFits:
            assert path.read_bytes() == before
            assert any(
                each.observed == "error" or (each.observed == "passed" and each.outside_versions)
                for each in results
            )
        else:
            written = read_baseline(path)
            assert failing(written, results, target) == []
            assert written.stale(variants) == []
