"""What a result keeps of a failure: its timeline and its YAML."""

import pytest

CASES = """\
shared:
  - &wrong
    outputs: {OUT: [9]}
cases:
  - id: passes
    steps: [ready: count]
  - id: fails
    # A comment within.
    steps:
      - ready: count
      - {stream: count, inputs: {N: [2]}, as: counting}
      - receive: counting
        expect: [outputs: {OUT: [0]}, *wrong]

  # A comment on the next.
  - id: long
    steps:
      - repeat: 100
        steps: [{infer: actor, inputs: {DATA: {ramp: 1000}}, script: [reply: {}]}]
      - {infer: add_sub, version: 9}
  - id: surrogate
    steps:
      - {infer: actor, script: [{value: {code_point: 0xd800}, note: odd}, reply: {}]}
      - {noted: odd, expect: even}
"""


@pytest.mark.parametrize(
    "target", ["reference", pytest.param("triton:2.51", marks=pytest.mark.triton)]
)
def test_a_failure_keeps_its_messages_and_its_text(run_cases, target):
    finished, results = run_cases(CASES, "--pb-target", target)
    assert not {"timeline", "source", "command"} & results["passes"].keys()

    timeline = results["fails"]["timeline"]
    assert [(event["kind"], event["text"]) for event in timeline] == [
        ("step", "ready: count"),
        ("received", "ready gave true"),
        ("step", "stream: count"),
        ("sent", "#1 stream to count: N [1] = 2"),
        ("step", "receive: counting"),
        ("received", "#1 response: OUT [1] = 0"),
        ("received", "#1 response: OUT [1] = 1"),
        ("received", "#1 end"),
    ]
    times = [event["seconds"] for event in timeline]
    assert times == sorted(times)
    assert 0 < times[-1] <= results["fails"]["seconds"]
    finished.stdout.fnmatch_lines(["The timeline:", "* ms > #1 stream to count: N ?1? = 2"])

    lines = CASES.splitlines()
    assert results["fails"]["source"] == [
        {"line": 1, "text": "\n".join(lines[:5])},
        {"line": 7, "text": "\n".join(lines[6:13])},
    ]

    omitted, *kept = results["long"]["timeline"]
    assert (omitted["text"], len(kept)) == ("104 earlier entries", 200)
    assert kept[-5]["text"].endswith("DATA [1000] = 0, 1, 2, 3, 4, 5, 6, 7, ...; a script")
    assert kept[-1]["text"].startswith("#101 error: ")

    assert results["surrogate"]["outcome"] == "failed"
    assert '"?"' in results["surrogate"]["mismatches"][0]["observed"]
