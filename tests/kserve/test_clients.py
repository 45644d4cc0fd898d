"""NVIDIA's own clients and curl, against `pbconform serve`."""

import asyncio
import json
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import grpc as grpcio
import numpy as np
import pytest
from http_requests import CONFIG
from serving import curl
from tritonclient import grpc, http
from tritonclient.grpc import aio as grpc_aio
from tritonclient.http import aio as http_aio
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, shared_memory

from pbconform.bundled import bundled
from pbconform.protocol.dtypes import NUMERIC
from pbconform.targets.interface import wait_until


@pytest.fixture(params=["grpc", "http"])
def module(request):
    return {"grpc": grpc, "http": http}[request.param]


@pytest.fixture
def client(served, module):
    with module.InferenceServerClient(served.grpc if module is grpc else served.http) as client:
        yield client


def given(module, values, name=None, **options):
    dtype = np_to_triton_dtype(values.dtype)
    tensor = module.InferInput(name or dtype, list(values.shape), dtype)
    return tensor.set_data_from_numpy(values, **options)


def number(module, value):
    return [given(module, np.array([value], np.int32), "N")]


def as_json(method, *arguments):
    is_grpc = isinstance(method.__self__, grpc.InferenceServerClient)
    return method(*arguments, as_json=True) if is_grpc else method(*arguments)


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_model_ready("add_sub", "1")
    assert not client.is_model_ready("absent")
    metadata = as_json(client.get_server_metadata)
    assert metadata["name"] == "triton"
    assert {"system_shared_memory", "trace"} & {*metadata["extensions"]} == {"system_shared_memory"}
    assert as_json(client.get_model_metadata, "add_sub")["inputs"][1]["name"] == "INPUT1"


def test_every_type_comes_back_unchanged(client, module):
    arrays = [np.arange(5).astype(dtype) for dtype in NUMERIC.values()]
    arrays += [np.array([b"", b"\xff\0"], object)]
    result = client.infer("mirror", [given(module, a) for a in arrays], parameters={"k": 1})
    for array in arrays:
        answer = result.as_numpy(np_to_triton_dtype(array.dtype))
        assert (answer.dtype, answer.tolist()) == (array.dtype, array.tolist())
    assert result.as_numpy("PARAMETERS").tolist() == [b'{"k":1}']


@pytest.mark.parametrize("algorithm", [None, "gzip", "deflate"])
def test_large_tensors(client, module, algorithm):
    large, small = np.random.default_rng(1).random(200_000), np.arange(3, dtype=np.int8)
    keys = ["request_compression_algorithm", "response_compression_algorithm"]
    options = dict.fromkeys(["compression_algorithm"] if module is grpc else keys, algorithm)
    result = client.infer("mirror", [given(module, large), given(module, small)], **options)
    assert np.array_equal(result.as_numpy("FP64"), large)
    assert np.array_equal(result.as_numpy("INT8"), small)


def test_a_sequence_keeps_its_state(client, module):
    def add(value, **flags):
        inputs = [given(module, np.array([[value]], np.int32), "IN")]
        return client.infer("running_sum", inputs, sequence_id=9, **flags).as_numpy("SUM").item()

    assert [add(1, sequence_start=True), add(2), add(4, sequence_end=True)] == [1, 3, 7]


def test_many_clients_at_once_get_their_own_answers(served, module):
    def ask(value):
        with module.InferenceServerClient(served.grpc if module is grpc else served.http) as own:
            inputs = [given(module, np.full(value * 500, value, np.int32))]
            return {n for _ in range(10) for n in own.infer("mirror", inputs).as_numpy("INT32")}

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, range(1, 13))) == [{value} for value in range(1, 13)]


def test_load_with_files_and_unload(client, module):
    name = f"uploaded_{module.__name__[-4:]}"
    code = bundled("model_zoo/mirror/1/model.py").read_bytes()
    client.load_model(name, config=CONFIG, files={"file:1/model.py": code})
    assert client.is_model_ready(name)
    client.unload_model(name)
    assert not client.is_model_ready(name)


def test_shared_memory_at_an_offset(client, module):
    name, values = f"pbconform-test-{uuid.uuid4().hex}", np.array([1, 2, 3], np.float32)
    handle = shared_memory.create_shared_memory_region(name, f"/{name}", 4096 + 64)
    try:
        shared_memory.set_shared_memory_region(handle, [values], 4096 + 4)
        client.register_system_shared_memory(name, f"/{name}", 64, offset=4096)
        source, sink = module.InferInput("FP32", [3], "FP32"), module.InferRequestedOutput("FP32")
        source.set_shared_memory(name, 12, 4)
        sink.set_shared_memory(name, 12, 52)
        client.infer("mirror", [source], outputs=[sink])
        found = shared_memory.get_contents_as_numpy(handle, np.float32, [3], 4096 + 52).tolist()
        assert found == [1, 2, 3]
        sink.set_shared_memory(name, 12, 53)
        with pytest.raises(InferenceServerException, match=r"Invalid offset \+ byte size"):
            client.infer("mirror", [source], outputs=[sink])
    finally:
        client.unregister_system_shared_memory(name)
        shared_memory.destroy_shared_memory_region(handle)


def test_extensions_that_are_missing_say_so(client, module):
    for ask in (
        client.get_trace_settings,
        lambda: client.register_cuda_shared_memory("gpu", b"A" * 86 + b"==", 0, 8),
    ):
        with pytest.raises(InferenceServerException, match="unsupported") as raised:
            ask()
        assert raised.value.status() == ("StatusCode.UNIMPLEMENTED" if module is grpc else "501")


def test_a_stream_and_its_cancellation(served):
    replies = SimpleQueue()
    with grpc.InferenceServerClient(served.grpc) as client:
        client.start_stream(lambda result, error: replies.put(error or result))
        client.async_stream_infer("count", number(grpc, 2), enable_empty_final_response=True)
        results = [replies.get(timeout=30).get_response() for _ in range(3)]
        finals = [result.parameters["triton_final_response"].bool_param for result in results]
        assert finals == [False, False, True]
        client.async_stream_infer("patient", number(grpc, 9999), request_id="the stream")
        assert replies.get(timeout=30).as_numpy("OUT") == 0
        client.stop_stream(cancel_requests=True)
    assert wait_until(lambda: "the stream was cancelled" in served.log(), 10)


def test_asyncio_clients(served):
    async def requests():
        yield {"model_name": "count", "inputs": number(grpc, 3)}

    async def ask():
        values = np.array([1.5], np.float32)
        async with (
            grpc_aio.InferenceServerClient(served.grpc) as over_grpc,
            http_aio.InferenceServerClient(served.http) as over_http,
        ):
            results = await asyncio.gather(
                over_grpc.infer("mirror", [given(grpc, values)]),
                over_http.infer("mirror", [given(http, values, binary_data=False)]),
            )
            assert [result.as_numpy("FP32").item() for result in results] == [1.5, 1.5]
            return [r.as_numpy("OUT").item() async for r, _ in over_grpc.stream_infer(requests())]

    assert asyncio.run(asyncio.wait_for(ask(), 30)) == [0, 1, 2]


def test_the_standard_health_check_and_a_message_that_is_none(served):
    with grpcio.insecure_channel(served.grpc) as channel:
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=30) == b"\x08\x01"
        service = "/inference.GRPCInferenceService"
        for call in (
            lambda: channel.unary_unary(f"{service}/ModelInfer")(b"\x3a\xff", timeout=30),
            lambda: list(channel.stream_stream(f"{service}/ModelStreamInfer")(iter([b"\xff"]), 30)),
        ):
            with pytest.raises(grpcio.RpcError, match="Unable to parse request"):
                call()


def test_curl_infers_generates_and_reads_metrics(served):
    tensor = {"name": "FP32", "datatype": "FP32", "shape": [1, 2], "data": [[0.5, 2]]}
    status, body = curl(
        served.http, "/v2/models/grid/infer", "-d", json.dumps({"inputs": [tensor]})
    )
    assert (status, json.loads(body)["outputs"]) == (200, [tensor | {"data": [0.5, 2]}])
    status, body = curl(served.http, "/v2/models/spare/generate", "-d", '{"BYTES": "hi"}')
    assert (status, json.loads(body)["BYTES"]) == (200, "hi")
    _, body = curl(served.http, "/v2/models/count/generate_stream", "-d", '{"N": 3}')
    assert [json.loads(event[6:])["OUT"] for event in body.split("\n\n")[:-1]] == [0, 1, 2]
    line = 'nv_inference_count{model="spare",version="1"} 1\n'
    assert wait_until(lambda: line in curl(served.metrics, "/metrics")[1], 10)


def test_events_come_as_they_are_sent_and_hanging_up_cancels(served):
    url = f"http://{served.http}/v2/models/patient/generate_stream"
    command = ["curl", "-sN", "--noproxy", "*", url, "-d", '{"N": 9999, "id": "the curl"}']
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        first = reader.stdout.readline()
        reader.kill()
    assert first.startswith(b'data: {"OUT":0,')
    assert wait_until(lambda: "the curl was cancelled" in served.log(), 10)
