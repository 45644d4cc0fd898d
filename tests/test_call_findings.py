"""Findings about BLS calls and metrics, which the matrix cannot see."""

import os
import signal

import pytest

import pbconform
from pbconform.targets.interface import wait_until

DECOUPLED = "model_transaction_policy { decoupled: true }"
TWO_INSTANCES = "instance_group { count: 2 kind: KIND_CPU }"
COUNTER = "pb_utils.MetricFamily('n', 'd', pb_utils.MetricFamily.COUNTER)"


def request_to(model, options=""):
    lists = "inputs=[], requested_output_names=[]"
    return f"pb_utils.InferenceRequest(model_name='{model}', {lists}, {options})"


def calls(model):
    """A body that calls a model, and leaves its pid for the test that must break the deadlock."""
    return f"""
        pb_utils.Logger.log_info(f"pid={{os.getpid()}}=")
        return [{request_to(model)}.exec()]
    """


def kinds(server):
    return [finding.kind for finding in server.findings()]


@pytest.mark.parametrize(
    ("callees", "config", "chain"),
    [
        ({"a": "a"}, "", "'a_0' calls 'a'"),
        ({"a": "b", "b": "a"}, "", "'b_0' calls 'a', 'a_0' calls 'b'"),
        ({"a": "a"}, TWO_INSTANCES, "'a_0_1' calls 'a'"),
    ],
)
def test_a_deadlock_names_its_calls(write_model, callees, config, chain):
    for name, callee in callees.items():
        repository = write_model(name, calls(callee), config)
    with pbconform.start(repository) as server:
        server.stream("a")
        assert wait_until(server.findings, 10)
        (finding,) = server.findings()
        for pid in server.logs().split("pid=")[1:]:
            os.kill(int(pid.partition("=")[0]), signal.SIGKILL)
    assert finding.kind == "bls-cycle"
    assert chain in finding.message
    assert finding.where.endswith("model.py(13): execute")


def test_a_self_call_that_another_instance_serves_is_no_deadlock(write_model):
    inner = request_to("a", "request_id='inner'")
    body = f"return [answer(1) if request.request_id() else {inner}.exec()]"
    with pbconform.start(write_model("a", body, TWO_INSTANCES)) as server:
        for _ in range(4):
            assert server.infer("a")["Y"].tolist() == [1]
        assert kinds(server) == []


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (f"next({request_to('b')}.exec(decoupled=True))", ["leaks-on-triton"]),
        (f"list({request_to('b')}.exec(decoupled=True))", []),
        (f"{request_to('nobody')}.exec(decoupled=True)", []),
        (f"{request_to('b')}.is_cancelled()", ["crashes-triton"]),
        (f"f = {COUNTER}; f.Metric().increment(-1)", ["crashes-triton"]),
        (f"f = {COUNTER}; f.Metric({{'a b': 'c'}})", ["crashes-triton"]),
        (f"f = {COUNTER}; f.Metric(buckets=[1])", []),
        (f"f = {COUNTER}; m = f.Metric(); {COUNTER}.Metric(); m.value()", ["crashes-triton"]),
        (f"f = {COUNTER}; {COUNTER}.Metric(); f.Metric().value()", []),
    ],
)
def test_harm_is_recorded_even_if_the_model_goes_on(write_model, statement, expected):
    streams = "s = request.get_response_sender(); s.send(answer(1)); s.send(flags=1)"
    write_model("b", streams, DECOUPLED)
    body = f"""
        try:
            {statement}
        except pb_utils.TritonModelException:
            pass
        pb_utils.Logger.log_info("went on")
        return [answer(1)]
    """
    with pbconform.start(write_model("a", body)) as server:
        server.stream("a")
        assert wait_until(lambda: "went on" in server.logs(), 10)
        assert kinds(server) == expected
