"""Findings about BLS calls and metrics, which the matrix cannot see."""

import pytest

import pbconform
from pbconform.targets.interface import wait_until

DECOUPLED = "model_transaction_policy { decoupled: true }"
COUNTER = "pb_utils.MetricFamily('n', 'd', pb_utils.MetricFamily.COUNTER)"


def request_to(model, options=""):
    lists = "inputs=[], requested_output_names=[]"
    return f"pb_utils.InferenceRequest(model_name='{model}', {lists}, {options})"


def kinds(server):
    return [finding.kind for finding in server.findings()]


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
        ("pb_utils.load_model('nobody')", ["crashes-triton"]),
        ("pb_utils.is_model_ready('b')", []),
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


@pytest.mark.parametrize(("flags", "expected"), [(0, []), (1, ["crashes-triton"])])
def test_is_cancelled_after_the_final_flag(write_model, flags, expected):
    body = f"""
        self.sender = request.get_response_sender()
        self.sender.send(answer(1), {flags})
        pb_utils.Logger.log_info(f"cancelled: {{request.is_cancelled()}}")
        if not {flags}:
            self.sender.send(flags=1)
    """
    with pbconform.start(write_model("a", body, DECOUPLED)) as server:
        server.stream("a")
        assert wait_until(lambda: "cancelled: False" in server.logs(), 10)
        assert kinds(server) == expected
