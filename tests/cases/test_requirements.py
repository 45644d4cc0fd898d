"""Holds the matrix to the catalogue: each requirement has a case, each fragment is asserted."""

import re
from collections import defaultdict

import pytest

from pbconform.bundled import bundled
from pbconform.cases.loading import SUFFIX, load_cases
from pbconform.cases.requirements import requirements
from pbconform.protocol.releases import FEATURES
from pbconform.protocol.versions import show_version
from pbconform.targets.reference.target import ReferenceTarget

REFERENCE = ReferenceTarget("reference:grpc")
# What --pb-device gpu adds.
REFERENCE.capabilities |= {"gpu", "cuda"}

QUOTED = re.compile(r'(?<![^\s(\[{=b])"(?! )([^"]*)"')
VARIABLE = re.compile(r"<(?!class |id_unknown)[^<>]*>|\.\.\.")

CASES = [
    case for path in sorted(bundled("conformance").rglob(f"*{SUFFIX}")) for case in load_cases(path)
]
COVERING = defaultdict(list)
for case in CASES:
    for name in case.spec.covers:
        COVERING[name].append(case)

CHECKED = list(requirements())


def expected_texts(value, expected=False):
    """Every key and string under `expect` or `logged`. A stimulus asserts nothing."""
    if isinstance(value, dict):
        for key, item in value.items():
            if expected:
                yield key
            yield from expected_texts(item, expected or key in ("expect", "logged"))
    elif isinstance(value, list):
        for item in value:
            yield from expected_texts(item, expected)
    elif expected and isinstance(value, str):
        yield value


def asserts(steps, fragment):
    # Backslashes escape a regular expression's brackets.
    text = "\n".join(expected_texts(steps)).replace("\\", "")
    return all(part.strip() in text for part in VARIABLE.split(fragment))


def holds_the_reference(case):
    """The reference has an empty baseline, so such a case passes there whenever the matrix does."""
    return case.needs <= REFERENCE.capabilities and not case.outside_versions(REFERENCE)


@pytest.mark.parametrize("name", CHECKED)
def test_requirement_has_a_case(name):
    if requirements()[name].set_aside:
        assert COVERING[name], "it must still run on Triton"
    else:
        assert any(map(holds_the_reference, COVERING[name]))


@pytest.mark.parametrize("name", CHECKED)
def test_quoted_fragments_are_asserted(name):
    missing = {
        fragment
        for fragment in QUOTED.findall(requirements()[name].says)
        if not any(asserts(case.spec.steps, fragment) for case in COVERING[name])
    }
    assert missing == set()


def test_a_fragment_counts_only_where_it_is_expected():
    fragment = "Stub process '<instance>' is not healthy."
    text = "Stub process 'm_0' is not healthy."
    assert asserts([{"infer": "m", "expect": {"error": {"contains": text}}}], fragment)
    assert not asserts([{"infer": "m", "script": [{"raise": text}]}], fragment)
    assert not asserts([{"logged": "Stub process 'm_0' is gone."}], fragment)


def test_cases_say_what_they_cover_under_unique_ids():
    assert [case.id for case in CASES if not (case.spec.covers and case.spec.title)] == []
    assert [case.id for case in CASES if not case.id.startswith(case.path.parent.name + "/")] == []
    assert len({case.id for case in CASES}) == len(CASES)


def test_a_requirement_that_is_newer_has_only_cases_that_say_so():
    assert [
        case.id
        for case in CASES
        if case.spec.since is None and all(requirements()[name].since for name in case.spec.covers)
    ] == []


def features_of(case):
    since = case.spec.since or []
    return [FEATURES[name] for name in ([since] if isinstance(since, str) else since)]


def test_the_matrix_takes_its_releases_from_the_table():
    """A case names features, and a requirement's release is that of a feature of its cases."""
    firsts = {
        name: {show_version(each.first) for case in cases for each in features_of(case)}
        for name, cases in COVERING.items()
    }
    stated = {name: entry.since for name, entry in requirements().items() if entry.since}
    assert {name: since for name, since in stated.items() if since not in firsts[name]} == {}


def test_few_requirements_are_set_aside():
    assert sum(bool(entry.set_aside) for entry in requirements().values()) <= 10
