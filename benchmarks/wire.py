"""Times `tritonclient` against `pbconform serve` and against real Triton."""

import json
import os
import re
import sys
import tempfile
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np
import servers
from grpc import insecure_channel
from timing import Contender, Row, timed
from tritonclient import grpc, http
from tritonclient.utils import np_to_triton_dtype, shared_memory
from wide import IMAGE, MANY, WORDS

from pbconform.kserve.settings import show_address
from pbconform.paths import REPOSITORY
from pbconform.targets.interface import wait_until
from pbconform.targets.parts import START_SECONDS
from pbconform.targets.server_process import ServerProcess

LOAD = ("echo", "items")
CONFIGS = {"many": servers.echo_config(names=MANY)}


class Listening(NamedTuple):
    grpc: str
    http: str
    has_crashed: Callable[[], bool] = lambda: False

    def client(self, module):
        return module.InferenceServerClient(self.grpc if module is grpc else self.http)


@contextmanager
def serving():
    command = [sys.executable, "-m", "pbconform", "serve", "--allow-metrics=false"]
    command += ["--http-port=0", "--grpc-port=0", "--model-control-mode=explicit"]
    command += ["--allow-client-shm=true"]
    command += [f"--load-model={name}" for name in (*LOAD, *CONFIGS)]
    with (
        servers.repository(CONFIGS) as folder,
        tempfile.NamedTemporaryFile("r") as log,
        open(log.name, "ab") as output,
    ):
        command += [f"--model-repository={each}" for each in (REPOSITORY, folder)]
        process = ServerProcess(command, os.environ, output.fileno())
        try:
            if not wait_until(lambda: "HTTPService" in Path(log.name).read_text(), START_SECONDS):
                sys.exit(log.read())
            yield Listening(*re.findall(r'Started (?:GRPC|HTTP)\w+ at (.*)"', log.read()))
        finally:
            process.kill()


@contextmanager
def triton(name):
    with servers.running(name, LOAD, CONFIGS) as server:
        addresses = (
            show_address(server.session.client.addresses[front]) for front in ("grpc", "http")
        )
        yield Listening(*addresses, lambda: servers.has_crashed(server))


def noise(size):
    return {"DATA": np.random.default_rng(size).integers(0, 256, size, np.uint8)}


def given(module, name, array):
    return module.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))


def prepare(module, arrays, **options):
    """The inputs and outputs of an echo, and the check of its result."""
    inputs = [given(module, n, a).set_data_from_numpy(a, **options) for n, a in arrays.items()]

    def check(result):
        for name, array in arrays.items():
            answer = result.as_numpy(name)
            if array.dtype == object and options:
                # JSON's strings come back as text.
                answer = [text.encode() for text in answer]
            assert np.array_equal(answer, array)

    return inputs, [module.InferRequestedOutput(name, **options) for name in arrays], check


def with_client(module, measure):
    def connected(server, samples):
        with server.client(module) as client:
            yield from measure(client, samples)

    return connected


def echo(module, arrays, model="echo", **options):
    inputs, outputs, check = prepare(module, arrays, **options)
    work = timed(lambda client: client.infer(model, inputs, outputs=outputs), check)
    return with_client(module, work)


def clients(module, count, calls=15):
    """Per request. Each client has a thread and data of its own."""
    prepared = [prepare(module, noise(16 + number)) for number in range(count)]

    def work(server):
        def ask(echo):
            with server.client(module) as client:
                return [client.infer("echo", echo[0], outputs=echo[1]) for _ in range(calls)]

        with ThreadPoolExecutor(count) as threads:
            return list(threads.map(ask, prepared))

    def check(answers):
        for (_, _, check_one), results in zip(prepared, answers, strict=True):
            for result in results:
                check_one(result)

    return timed(work, check, count * calls)


def streamed_echoes(count):
    """Per request, with all of them sent on one stream before any is read."""
    inputs, _, check_one = prepare(grpc, noise(16))

    def work(client):
        replies = SimpleQueue()
        client.start_stream(lambda result, error: replies.put(error or result))
        for _ in range(count):
            client.async_stream_infer("echo", inputs)
        results = [replies.get(timeout=60) for _ in range(count)]
        client.stop_stream()
        return results

    return with_client(grpc, timed(work, lambda results: list(map(check_one, results)), count))


def through_shared_memory(module, array):
    def measure(client, samples):
        name, size = f"pbconform-bench-{uuid.uuid4().hex}", array.nbytes
        handle = shared_memory.create_shared_memory_region(name, f"/{name}", 2 * size)
        source, sink = given(module, "DATA", array), module.InferRequestedOutput("DATA")
        source.set_shared_memory(name, size)
        sink.set_shared_memory(name, size, size)

        def check(_):
            answer = shared_memory.get_contents_as_numpy(handle, np.uint8, [size], size)
            assert np.array_equal(answer, array)
            answer[:] = 0

        try:
            shared_memory.set_shared_memory_region(handle, [array])
            client.register_system_shared_memory(name, f"/{name}", 2 * size)
            work = timed(lambda client: client.infer("echo", [source], outputs=[sink]), check)
            yield from work(client, samples)
            client.unregister_system_shared_memory(name)
        finally:
            shared_memory.destroy_shared_memory_region(handle)

    return with_client(module, measure)


def stream_item(server, samples, count=2000):
    request = grpc.service_pb2.ModelInferRequest(
        model_name="items",
        inputs=[{"name": "COUNT", "datatype": "INT32", "shape": [1]}],
        raw_input_contents=[np.int32(count).tobytes()],
    )

    def check(items):
        data = b"".join(item.infer_response.raw_output_contents[0] for item in items)
        assert data == np.arange(count, dtype=np.int32).tobytes()

    with insecure_channel(server.grpc) as channel:
        stub = grpc.service_pb2_grpc.GRPCInferenceServiceStub(channel)
        work = timed(lambda stub: list(stub.ModelStreamInfer(iter([request]))), check, count)
        yield from work(stub, samples)


def generated_event(count):
    def work(server):
        with closing(HTTPConnection(server.http, timeout=60)) as line:
            line.request("POST", "/v2/models/items/generate_stream", json.dumps({"COUNT": count}))
            return line.getresponse().read()

    def check(body):
        events = [json.loads(event.removeprefix(b"data: ")) for event in body.split(b"\n\n")[:-1]]
        assert [event["ITEM"] for event in events] == list(range(count))

    return timed(work, check, count)


def model_ready(module):
    def check(is_ready):
        assert is_ready

    return with_client(module, timed(lambda client: client.is_model_ready("echo"), check))


def on_both(name, module):
    tensors = {name: noise(16 + number)["DATA"] for number, name in enumerate(MANY)}
    return [
        Row(f"{name} echo, 70 KB", echo(module, noise(70_000)), 200),
        Row(f"{name} echo, 9 MB", echo(module, noise(9_000_000)), 8),
        Row(f"{name} echo, 150 small tensors", echo(module, tensors, "many"), 30),
        Row(f"{name} echo, 3,000 strings", echo(module, {"TEXT": WORDS}), 20),
        Row(f"{name} echo, 900 KB in shared memory", through_shared_memory(module, IMAGE), 100),
        Row(f"{name}, a request of 64 clients", clients(module, 64), 1),
        Row(f"{name}, `is_model_ready`", model_ready(module), 200),
    ]


ROWS = [
    Row("gRPC echo, 16 B", echo(grpc, noise(16)), 1000, 1),
    Row("gRPC echo, 1 MiB", echo(grpc, noise(1 << 20)), 100, 1),
    Row("Item of a gRPC stream", stream_item, 3, 1),
    Row("gRPC, a request of 500 on one stream", streamed_echoes(500), 2),
    *on_both("gRPC", grpc),
    Row("HTTP echo, 16 B", echo(http, noise(16)), 1000),
    Row("HTTP echo, 1 MiB", echo(http, noise(1 << 20)), 100),
    *on_both("HTTP", http),
    Row("HTTP echo, 700 numbers as JSON", echo(http, noise(700), binary_data=False), 200),
    Row("HTTP echo, 100,000 numbers as JSON", echo(http, noise(100_000), binary_data=False), 10),
    Row("HTTP echo, 3,000 strings as JSON", echo(http, {"TEXT": WORDS}, binary_data=False), 10),
    Row("Event of `generate_stream`", generated_event(2000), 2),
]


def fronts(table):
    table.begin("Fronts")
    with (
        Contender(lambda: triton(table.against), lambda server: server.has_crashed()) as theirs,
        Contender(serving) as ours,
    ):
        table.compare(ROWS, theirs, ours)
