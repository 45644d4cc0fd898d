"""A model gets the same findings, whichever front its requests come through."""

from contextlib import suppress
from typing import get_args

import numpy as np
import pytest
from model_sources import DECOUPLED, instances, write_class, write_ensemble
from repositories import write_files

import pbconform
from pbconform.protocol.findings import FindingError, FindingKind
from pbconform.targets.interface import wait_until

FRONTS = ("reference", "reference:grpc", "reference:http")
ERROR = "pb_utils.InferenceResponse(error=pb_utils.TritonError('no'))"
ODD_PARAMETER = "pb_utils.InferenceResponse([], parameters={'k': 2**63})"
SEND = "request.get_response_sender().send"


def execute(body, more=""):
    lines = "".join(f"    {line}\n" for line in ("(request,) = requests", *body.splitlines()))
    return f"def execute(self, requests):\n{lines}{more}"


CORRECT = execute("return [answer(1)]")
# Each model is named for the kind of its finding, up to a dot. The values are its class and config.
FAULTY = {
    "api-missing": [CORRECT + "def is_ready(self): return True"],
    "bls-cycle": [execute("return [call('bls-cycle', 1).exec()]")],
    "broken-in-release": [
        CORRECT,
        "max_batch_size: 1 dynamic_batching { preserve_ordering: true }",
    ],
    "cancel-ignored": [
        execute("""\
first = call("holder", 0).exec(decoupled=True)
second = call("holder", 0).exec(decoupled=True)
first.cancel()
third = call("holder", 1).exec(decoupled=True)
return [answer(len([*first, *second, *third]))]""")
    ],
    "crashes-triton": [execute(f"return [{ODD_PARAMETER}]")],
    "error-lost": [execute(f"{SEND}({ERROR}); {SEND}(flags=FINAL)")],
    "error-lost.raised": [execute(f"{SEND}(answer(1)); raise ValueError")],
    "finalize-failed": [CORRECT + "def finalize(self): raise ValueError"],
    "hangs-triton": [
        CORRECT + "def auto_complete_config(config):\n"
        "    try: pb_utils.is_model_ready('holder')\n"
        "    finally: return config"
    ],
    "input-missing": [CORRECT, 'input { name: "NEEDED" data_type: TYPE_INT32 dims: 1 }'],
    "leaks-on-triton": [
        execute("call('holder', 1).exec(decoupled=True)\nreturn [answer(1)]"),
    ],
    "output-mismatch": [
        execute("return [pb_utils.InferenceResponse([pb_utils.Tensor('Y', np.zeros(1))])]")
    ],
    "parameters-lost": [execute(f"{SEND}({ODD_PARAMETER}, FINAL)")],
    "response-count": [execute("return []")],
    "sender-dropped": [execute("pass")],
    "stand-in-failed": [CORRECT],
    "strides-ignored": [
        execute("""\
import ctypes
array = np.arange(4, dtype=np.int32)[::2]
capsule = array.__dlpack__()
ctypes.pythonapi.PyCapsule_SetDestructor(ctypes.py_object(capsule), None)
return [pb_utils.InferenceResponse([pb_utils.Tensor.from_dlpack("Y", capsule)])]""")
    ],
    "stub-died": [execute("os._exit(7)")],
    "tensors-held": [
        execute("self.kept.append(request.inputs()[0]); return [answer(1)]", "kept = []")
    ],
    "worker-died": [execute("spawn(lambda sender: 1 / 0, request.get_response_sender())")],
}
# It answers at once, and ends all its requests when it is given a 1.
HOLDER = execute(
    f"""\
self.senders.append(request.get_response_sender())
{SEND}(answer(1))
while number(request) and self.senders:
    self.senders.pop().send(flags=FINAL)""",
    "senders = []",
)
PRUNED = """\
platform: "ensemble"
input { name: "X" data_type: TYPE_INT32 dims: -1 }
output [{ name: "Y" data_type: TYPE_INT32 dims: -1 }, { name: "Z" data_type: TYPE_INT32 dims: -1 }]
ensemble_scheduling { step [
  { model_name: "correct" model_version: -1
    input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" } },
  { model_name: "correct" model_version: -1
    input_map { key: "X" value: "Y" } output_map { key: "Y" value: "Z" } }
] }
"""
EVERY_KIND = get_args(FindingKind)


def fail(inputs):
    raise AssertionError("not like this")


def shown(server):
    return sorted((found.model, found.kind, found.message) for found in server.findings())


def findings_of_all(repository, front):
    options = {"fakes": {"stand-in-failed": fail}, "triton_version": "2.65"}
    server = pbconform.start(repository, front, allow=EVERY_KIND, **options)
    try:
        server.allow()
        for model in (*FAULTY, "tensors-held", "correct"):
            with suppress(pbconform.InferenceError, FindingError):
                server.infer(model, {"X": [1]})
        with pytest.raises(pbconform.InferenceError):
            server.infer("step-pruned", {"X": [1]}, outputs=["Z"])
        with suppress(FindingError):
            server.unload("finalize-failed")
        return shown(server)
    finally:
        server.close(force=True)


def test_each_kind(tmp_path):
    for name, source in {**FAULTY, "correct": [CORRECT], "holder": [HOLDER, DECOUPLED]}.items():
        write_class(tmp_path, name, *source)
    write_files(tmp_path, {"step-pruned/config.pbtxt": PRUNED, "step-pruned/1/.keep": ""})
    direct, over_grpc, over_http = (findings_of_all(tmp_path, front) for front in FRONTS)
    assert over_grpc == direct
    assert over_http == direct
    expected = sorted((name, name.partition(".")[0]) for name in (*FAULTY, "step-pruned"))
    assert [(model, kind) for model, kind, _ in direct] == expected
    # That one needs an older release, and so has a test of its own.
    assert {kind for _, kind in expected} == {*EVERY_KIND} - {"numpy-unsupported"}


@pytest.mark.parametrize("front", FRONTS)
def test_a_numpy_that_the_release_cannot_use(tmp_path, front):
    write_class(tmp_path, "m", CORRECT)
    with pbconform.start(tmp_path, front, allow=EVERY_KIND, triton_version="2.51") as server:
        kinds = [found.kind for found in server.findings()]
    assert kinds == ["numpy-unsupported"] * (not np.__version__.startswith("1."))


@pytest.mark.parametrize("front", FRONTS)
def test_each_caller_is_told_that_a_dead_stub_took_its_request(tmp_path, front):
    body = execute(
        "self.kept.append(request.get_response_sender())\nnumber(request) and os._exit(7)",
        "kept = []",
    )
    with pbconform.start(write_class(tmp_path, "m", body), front) as server:
        streams = [server.stream("m", {"X": [0]}) for _ in range(2)]
        assert wait_until(lambda: server.session.statistics("m")["execution_count"] == 2, 30)
        with suppress(pbconform.InferenceError, FindingError):
            server.infer("m", {"X": [1]})
        for stream in streams:
            with pytest.raises(FindingError, match="stub-died"):
                next(stream)
        # A shutdown would wait out its timeout for the HTTP requests that are left open.
        server.close(force=True)


# Triton takes no notice of an HTTP client that hangs up, so nothing is ever cancelled there.
@pytest.mark.parametrize("front", FRONTS[:2])
def test_what_a_cancellation_brings(tmp_path, front):
    body = execute(f"""\
pb_utils.Logger.log_info("begun")
while not (request.is_cancelled() or os.path.exists({str(tmp_path / "go")!r})):
    time.sleep(0.01)
{SEND}(answer(1)); {SEND}(flags=FINAL)""")
    write_ensemble(write_class(tmp_path, "m", body, instances(2)), "wrapped", "m")
    with pbconform.start(tmp_path, front, triton_version="2.55") as server:
        abandoned = server.stream("wrapped", {"X": [1]})
        server.wait_for_log("begun")
        abandoned.abandon()
        assert [found.kind for found in server.findings()] == ["cancel-ignored"]
        server.check()
        call = server.session.submit(server.request("m", {}, {}, (), "", None))
        server.wait_for_log("begun", times=2)
        call.cancel()
        assert wait_until(lambda: len(server.findings()) == 2, 30)
        assert "for a cancelled call" in server.findings()[1].message
        (tmp_path / "go").touch()
