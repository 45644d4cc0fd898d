import textwrap

import pytest

from pbconform.cases.loading import load_cases
from pbconform.report.baseline import Entry
from pbconform.text.yaml_files import Mistake, read_yaml

GOOD = """\
cases:
  - id: adds  # é
    title: Adds
    steps:
      - infer: add_sub
        inputs: {INPUT0: [1, 2, 3, 4]}
        expect:
          error: {code: INVALID_ARG}
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "my cases.cases.yaml"
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    return write


@pytest.mark.parametrize(
    ("right", "wrong", "line", "message"),
    [
        ("cases:", "case:", 1, "unknown key 'case'; did you mean 'cases'?"),
        ("title:", "Title:", 3, "unknown key 'Title'; did you mean 'title'?"),
        ("infer:", "infre:", 5, "unknown step 'infre'; did you mean 'infer'?"),
        ("expect:", "expects:", 7, "unknown key 'expects'; did you mean 'expect'?"),
        ("code:", "coed:", 8, "unknown key 'coed'; did you mean 'code'?"),
        ("INVALID_ARG", "INVALID_ARGUMENT", 8, "did you mean 'INVALID_ARG'?"),
        ("[1, 2, 3, 4]", "{dat: [1]}", 6, "unknown key 'dat'; did you mean 'data'?"),
        ("title: Adds", "id: again", 3, "the key 'id' is repeated"),
        ("title: Adds", "covers: [SEND-1]", 3, "unknown requirement 'SEND-1'; did you mean 'SEND-"),
        ("title: Adds", "since: {backend: 2.60}", 3, "got float; put it in quotes"),
        ("title: Adds", "matrix: [style]", 3, "unknown axis 'style'"),
        ("title: Adds", "matrix: {size: [1, 2]}", 3, "the axis 'size' is never used"),
        ("title: Adds", "title: !!python/name:os.system", 3, "tags such as"),
        ("title: Adds", "title: *nothing", 3, "no anchor &nothing"),
        ("title: Adds", "models: {m: {files: {../x: y}}}", 3, "key of files"),
        ("    title", "\ttitle", 3, "in '\\ttitle: Adds'"),
        ("[1, 2, 3, 4]", "[1, 2", 6, "invalid YAML"),
        ("expect:", "script: [{sned: {}}]\n        expect:", 7, "did you mean 'send'?"),
        ("expect:", "script: [{note: x}]\n        expect:", 7, "exactly one of"),
        ("expect:", "as: x\n        expect:", 8, "put 'expect' in a 'receive' step"),
        ("      - infer", "      - config: m\n      - infer", 5, "checks nothing"),
        ("cases:", "repository: absent\ncases:", 1, "is not a folder"),
        ("cases:", "cases:\n  - {id: adds, steps: [ready: m]}", 3, "is used on line 2 too"),
    ],
)
def test_a_mistake_is_one_line_with_its_place(write, right, wrong, line, message):
    path = write(GOOD.replace(right, wrong))
    with pytest.raises(Mistake) as raised:
        load_cases(path)
    assert str(raised.value).startswith(f"{path}:{line}: ")
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.rstrip().encode(),
    ],
    ids=["bom", "utf-16", "crlf", "no-final-newline"],
)
def test_a_file_reads_the_same_however_it_was_saved(write, saved):
    assert load_cases(write(saved)) == load_cases(write(GOOD))


def test_another_encoding_is_named_with_its_line(write):
    with pytest.raises(Mistake, match=r":2: .*save the file as UTF-8"):
        load_cases(write(GOOD.encode("cp1252")))


def test_plain_values_follow_yaml_1_2(write):
    values = read_yaml(write("[no, on, 1e-3, 010, 0x10, TRUE, ~, 2027-01-02, 1:30, '1']"))
    assert repr(values) == "['no', 'on', 0.001, 10, 16, True, None, '2027-01-02', '1:30', '1']"


def test_a_matrix_fills_values_keys_and_text(write):
    text = """
        axes: {size: [1, 2]}
        cases:
          - id: m
            title: costs $$${size} for $kind.model
            matrix: [size, {kind: {old: {model: a, key: X}, new: {model: b, key: Y}}}]
            steps:
              - {infer: $kind.model, inputs: {$kind.key: [$size]}}
    """
    cases = load_cases(write(text))
    assert [case.id for case in cases] == ["m[1-old]", "m[1-new]", "m[2-old]", "m[2-new]"]
    assert cases[3].spec.title == "costs $2 for b"
    assert (cases[3].steps[0].infer, cases[3].steps[0].inputs) == ("b", {"Y": [2]})


def test_a_matrix_neither_drops_nor_merges_keys(write):
    text = (
        "cases: [{id: m, matrix: {key: [%s]}, steps: [{infer: m, inputs: {matrix: 1, $key: 2}}]}]"
    )
    assert load_cases(write(text % "X"))[0].steps[0].inputs == {"matrix": 1, "X": 2}
    with pytest.raises(Mistake, match="the key 'matrix' is repeated"):
        load_cases(write(text % "matrix"))


def test_batching_may_be_written_by_its_earlier_name(write):
    text = "cases: [{id: m, matrix: {KEY: [alone, batch]}, steps: [{infer: actor, KEY: $KEY%s}]}]"
    for key in ("batching", "company"):
        cases = load_cases(write((text % ", script: []").replace("KEY", key)))
        assert [(case.id, case.steps[0].implied_models()) for case in cases] == [
            ("m[alone]", []),
            ("m[batch]", ["actor_batched"]),
        ]
    with pytest.raises(Mistake, match="'company' is the earlier name of 'batching'"):
        load_cases(write((text % ", script: [], batching: alone").replace("KEY", "company")))


@pytest.mark.parametrize("in_baseline", ["batching", "company"])
@pytest.mark.parametrize("in_case", ["batching", "company"])
def test_a_baseline_knows_that_axis_by_either_name(in_baseline, in_case):
    entry = Entry("m", "failed", "why", {in_baseline: "batch"}, looks_like="*")
    assert entry.covers(("m", {in_case: "batch"}))
    assert not entry.covers(("m", {in_case: "alone"}))
