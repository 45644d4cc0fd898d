"""The targets that go over the wire."""

import socket
from contextlib import closing

import pytest
from serving import serving

import pbconform
from pbconform.bundled import bundled
from pbconform.kserve.settings import show_address
from pbconform.protocol.options import ServerOptions
from pbconform.targets import open_target

CASES = """
cases:
  - id: unloads
    steps:
      - {infer: mirror, inputs: {INT8: [1]}, expect: {outputs: {INT8: [1]}}}
      - unload: mirror
  - id: streams
    steps: [{stream: count, inputs: {N: [1]}, expect: [outputs: {OUT: [0]}]}]
  - id: http
    steps: [{http: GET /v2/health/live, expect: {has: {status: 200}}}]
  - id: reads-the-log
    steps: [{logged: no such line, count: 0}]
  - id: has-its-own-model
    models: {own: {from: add_sub}}
    steps: [load: own]
"""


def passed(cases):
    assert {case["outcome"] for case in cases.values()} == {"passed", "unsupported"}
    return {name for name, case in cases.items() if case["outcome"] == "passed"}


def test_http_alone_cannot_pass_a_case_that_streams(run_cases):
    _, cases = run_cases(CASES, "--pb-target=reference:http")
    assert cases.keys() - passed(cases) == {"streams"}


def test_a_running_server_does_what_it_can_and_is_left_as_it_was(run_cases):
    flags = "--model-control-mode=explicit", "--load-model=add_sub"
    with serving(bundled("model_zoo"), *flags) as server:
        name = f"grpc://{server.grpc}"
        _, cases = run_cases(CASES, f"--pb-target={name}?http={server.http.partition(':')[2]}")
        assert passed(cases) == {"unloads", "streams", "http"}
        with pbconform.start(bundled("model_zoo"), name, load=[]) as after:
            assert [after.is_ready(m) for m in ("add_sub", "count", "mirror")] == [
                True,
                False,
                False,
            ]
        assert "unloaded 'add_sub'" not in server.log()


@pytest.mark.triton
def test_a_triton_without_model_control_serves_what_it_has(run_cases):
    options = ServerOptions(
        repositories=(str(bundled("model_zoo")),),
        explicit_control=False,
        load_at_start=("board", "count"),
    )
    with closing(open_target("triton:2.51").start(options)) as triton:
        name = f"grpc://{show_address(triton.client.addresses['grpc'])}"
        assert open_target(name).baseline_name == "triton"
        assert passed(run_cases(CASES, f"--pb-target={name}")[1]) == {"streams"}
        with pytest.raises(pbconform.LoadError, match="does not serve 'add_sub'"):
            pbconform.start(bundled("model_zoo"), name, load=["add_sub"])


def test_an_address_without_a_server_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(pbconform.TargetError, match="no Triton answers at"):
            open_target(f"grpc://{show_address(reserved.getsockname())}")
    for name in ("grpc://127.0.0.1", "grpc://127.0.0.1:x", "grpc://127.0.0.1:1?other=1"):
        with pytest.raises(pbconform.TargetError, match="not of the form"):
            open_target(name)


@pytest.mark.parametrize("target", ["reference:grpc", "reference:http"])
def test_the_api_works_over_the_wire_and_leaves_nothing(write_model, resources, target):
    repository = write_model("one", "return [answer(1, parameters={'k': 'v'})]")
    with pbconform.start(repository, target):
        pass
    before = resources()
    with pbconform.start(repository, target) as server:
        response = server.infer("one", {"X": [1]}, request_id="mine")
        assert (response["Y"], response.parameters, response.id) == (1, {"k": "v"}, "mine")
        with pytest.raises(pbconform.InferenceError, match="NOT_FOUND"):
            server.infer("absent")
    assert resources() == before
