"""The logic around CUDA, on the simulated device. None of this is a GPU result."""

import json
import random
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from msgspec.structs import replace

import pbconform
from pbconform.bundled import bundled
from pbconform.ipc.device import DeviceError
from pbconform.ipc.device_pool import DevicePools, DeviceReceiver, describe
from pbconform.ipc.sharing import SharedBlocks
from pbconform.ipc.simulated_driver import CAPACITY, SimulatedDriver
from pbconform.protocol import messages as m
from pbconform.protocol.errors import CorruptionError

POOL = 2 << 20


class Pair:
    """An owner and a receiver, each with a driver of its own as in two processes."""

    def __init__(self):
        self.overflows, self.released = [], []
        self.owner, self.stub = SimulatedDriver(), SimulatedDriver()
        self.pools = DevicePools(self.owner, 2, POOL, self.overflows.append)
        self.receiver = DeviceReceiver(lambda: self.stub, self._release)

    def _release(self, block_id):
        self.released.append((block_id, len(self.stub.mapped)))


@pytest.fixture
def pair():
    pair = Pair()
    yield pair
    pair.pools.close()


def test_live_blocks_never_overlap_and_all_memory_comes_back(pair):
    rng, live = random.Random(7), {}
    for step in range(2000):
        if live and rng.random() < 0.5:
            block, data = live.pop(rng.choice(list(live)))
            assert block.view == data
        else:
            data = rng.randbytes(rng.choice((1, 255, 257, 70_000)))
            block = pair.pools.allocate(rng.randrange(2), len(data))
            block.fill(data)
            assert block.address % 256 == 0
            live[step] = block, data
    assert pair.pools.used() > 0
    del block
    live.clear()
    assert pair.pools.used() == 0
    assert len(pair.owner.allocated) == 2


def test_a_pool_is_opened_once(pair):
    blocks = [pair.pools.allocate(0, 4) for _ in range(3)]
    for block_id, block in enumerate(blocks):
        block.fill(b"%4d" % block_id)
        assert pair.receiver.receive(describe(block, block_id)).view == b"%4d" % block_id
    assert pair.released == [(0, 1), (1, 1), (2, 1)]
    assert pair.overflows == []


def test_a_block_past_the_pool_is_closed_before_it_is_released_and_then_freed(pair):
    block = pair.pools.allocate(1, POOL + 1)
    view = pair.receiver.receive(describe(block, 5)).part(1, 3)
    view.fill(b"abc")
    assert (block.view[:4], pair.overflows, pair.released) == (b"\0abc", [POOL + 1], [])
    del view
    assert pair.released == [(5, 0)]
    assert (pair.pools.used(), len(pair.owner.allocated)) == (POOL + 1, 3)
    del block
    assert (pair.pools.used(), len(pair.owner.allocated)) == (0, 2)


def test_a_closed_pool_lasts_as_long_as_its_blocks(pair):
    block = pair.pools.allocate(0, 3)
    block.fill(b"abc")
    pair.pools.close()
    assert (block.view, len(pair.owner.allocated)) == (b"abc", 1)
    del block
    assert pair.owner.allocated == {}


def test_an_exported_block_waits_for_the_device_before_it_is_released(pair):
    pair.stub.wait = lambda device: pair.released.append("waited")
    block = pair.pools.allocate(0, 4)
    pair.receiver.receive(describe(block, 1))
    pair.receiver.receive(describe(block, 2)).home.exported = True
    assert pair.released == [(1, 1), "waited", (2, 1)]


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        ({"offset": POOL - 3}, CorruptionError),
        ({"size": POOL + 1}, CorruptionError),
        ({"offset": 2**63}, CorruptionError),
        ({"device": 1}, CorruptionError),
        ({"handle": b"nonsense"}, DeviceError),
    ],
)
def test_a_bad_descriptor_is_refused_and_released(pair, damage, error):
    block = pair.pools.allocate(0, 4)
    pair.receiver.receive(describe(block, 0))
    with pytest.raises(error):
        pair.receiver.receive(replace(describe(block, 1), **damage))
    assert [block_id for block_id, _ in pair.released] == [0, 1]


def test_the_host_takes_no_device_descriptor_from_a_stub(pair):
    tensor = m.WireTensor("X", "UINT8", (4,), describe(pair.pools.allocate(0, 4), 0))
    with pytest.raises(CorruptionError, match="only the host shares"):
        SharedBlocks(lambda _: None, lambda _: None).accept([tensor])


def test_a_failed_allocation_says_why_and_keeps_nothing(pair):
    with pytest.raises(DeviceError, match="out of memory"):
        pair.pools.allocate(0, CAPACITY + 1)
    with pytest.raises(DeviceError, match="invalid device ordinal"):
        pair.pools.allocate(2, 1)
    assert (pair.pools.used(), pair.overflows) == (0, [])


def test_a_stub_loads_no_driver_before_its_model_needs_one(write_model):
    body = 'return [answer(any(name.endswith("_driver") for name in sys.modules))]'
    repository = write_model("m", body, "instance_group { kind: KIND_GPU gpus: 1 }")
    with pbconform.start(repository, device="simulated") as server:
        assert server.infer("m")["Y"].tolist() == [0]
        assert server.config("m")["instance_group"][0]["gpus"] == [1]


def test_without_the_option_a_model_sees_no_gpu(write_model, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    repository = write_model("m", 'return [answer(len(os.environ["CUDA_VISIBLE_DEVICES"]))]')
    with pbconform.start(repository) as server:
        assert server.infer("m")["Y"].tolist() == [0]


DEVICE_OUTPUT = """
sys.path.append({zoo!r})
from scripted import devices
array = devices.upload(request.inputs()[0].as_numpy())
return [pb_utils.InferenceResponse([pb_utils.Tensor.from_dlpack("Y", array)])]
""".format(zoo=str(bundled("model_zoo/actor/1")))

BATCHING = "max_batch_size: 2 dynamic_batching {} instance_group { kind: KIND_CPU }"

PASS_ON = """
call = pb_utils.InferenceRequest(
    model_name="maker", inputs=request.inputs(), requested_output_names=["Y"]
)
return [call.exec()]
"""


@pytest.mark.parametrize(
    ("values", "pool", "says"),
    [([], 1 << 20, "empty and in device memory"), ([1], 0, "pool has size 0")],
)
def test_what_crashes_triton_is_a_finding(write_model, values, pool, says):
    write_model("maker", DEVICE_OUTPUT)
    repository = write_model("caller", PASS_ON)
    with pbconform.start(repository, device="simulated", cuda_pool_size=pool) as server:
        with suppress(pbconform.InferenceError):
            server.infer("caller", {"X": np.array(values, np.int32)})
        found = {(finding.kind, says in finding.message) for finding in server.findings()}
        assert found == {("crashes-triton", True)}


@pytest.mark.parametrize(
    ("ending", "says"),
    [
        ('return [pb_utils.InferenceResponse([out], pb_utils.TritonError("no"))] * 2', "an error"),
        (
            "requests[1].get_response_sender().send(answer([1]), 1)\n"
            "return [pb_utils.InferenceResponse([out]), None]",
            "None for another",
        ),
        ("return [pb_utils.InferenceResponse([out]), answer([1])]", None),
    ],
)
def test_responses_that_triton_cannot_take_are_findings(write_model, ending, says):
    body = DEVICE_OUTPUT.rpartition("return")[0] + 'out = pb_utils.Tensor.from_dlpack("Y", array)\n'
    repository = write_model("m", body + ending, BATCHING)
    with pbconform.start(repository, device="simulated") as server:
        with suppress(pbconform.InferenceError):
            server.batch("m", [{"X": [[1]]}, {"X": [[2]]}])
        found = [(finding.kind, says in finding.message) for finding in server.findings()]
        assert found == [("crashes-triton", True)] * bool(says)


def test_a_closed_server_keeps_no_device_memory(write_model, resources):
    write_model("maker", DEVICE_OUTPUT)
    repository = write_model("caller", PASS_ON)
    before = resources()
    with pbconform.start(repository, device="simulated", cuda_pool_size=1024) as server:
        for size in (3, 5000):
            assert server.infer("caller", {"X": list(range(size))})["Y"].tolist() == [*range(size)]
    assert resources() == before


def test_pb_server_has_the_runs_device(pytester, write_model):
    repository = write_model("maker", DEVICE_OUTPUT, "instance_group { kind: KIND_GPU }")
    pytester.makeini(f"[pytest]\npb_repository = {repository}")
    pytester.makepyfile(
        "def test(pb_server): assert pb_server.infer('maker', {'X': [4]})['Y'] == 4"
    )
    pytester.runpytest_subprocess("--pb-device=simulated").assert_outcomes(passed=1)


AXIS = """
devices: [cpu, gpu]
cases:
  - id: where
    steps:
      - infer: actor
        script:
          - {response: {outputs: {OUT: [1]}}, as: made}
          - {call: tools.places, args: [ref: made], note: place}
          - reply: {}
      - {noted: place, expect: {OUT: host}}
  - {id: only, needs: [gpu], steps: [ready: actor]}
"""


def test_the_device_is_an_axis_and_a_simulated_run_says_so(run_cases, pytester):
    finished, cases = run_cases(AXIS, "--pb-device=simulated")
    assert {name: case["outcome"] for name, case in cases.items()} == {
        "where": "passed",
        "where[simulated]": "failed",
        "only": "passed",
    }
    assert cases["where[simulated]"]["mismatches"][0]["observed"] == "0"
    finished.stdout.fnmatch_lines(["*simulated device, not a GPU result*"])
    target = json.loads((pytester.path / "report/results.json").read_text())["target"]
    assert target["device"] == "simulated"
    assert "cuda" not in target["capabilities"]


def test_a_plain_run_reports_gpu_cases_as_unsupported(run_cases):
    _, cases = run_cases(AXIS)
    outcomes = {name: case["outcome"] for name, case in cases.items()}
    assert outcomes == {"where": "passed", "only": "unsupported"}


@pytest.mark.parametrize("command", [["run", "--pb-device=gpu"], ["serve", "--device=gpu"]])
def test_a_missing_gpu_is_an_error_at_once(command, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    repository = [f"--model-repository={tmp_path}"] if command[0] == "serve" else []
    finished = subprocess.run(
        [sys.executable, "-m", "pbconform", *command, *repository],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert finished.returncode != 0
    assert "there is no usable GPU: " in finished.stderr
    assert "Traceback" not in finished.stderr
