"""A model that streams faster than its client reads, under `pbconform serve`."""

import json
import re
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import islice

import grpc
import pytest
from model_sources import DECOUPLED, HEAD
from repositories import write_files
from serving import curl, serving
from tritonclient.grpc import service_pb2, service_pb2_grpc

from pbconform.targets.interface import wait_until

# 256 MiB in all. The server's limit is an eighth of that, and the network holds some more.
LARGE, COUNT, AT_THE_LIMIT = 256 << 10, 1024, 127
TENSORS = """\
input [{ name: "X" data_type: TYPE_INT32 dims: [2] }]
output [{ name: "Y" data_type: TYPE_STRING dims: [1] }]
"""
MODELS = {
    # X is the number of responses and the size of each. A response begins with its number.
    "flood": """
        count, size = request.inputs()[0].as_numpy()
        sent = 0
        with open(os.path.join(os.path.dirname(__file__), "progress"), "wb", 0) as progress:
            while sent < count and not sender.is_cancelled():
                text = np.array([(b"%d" % sent).ljust(size)], object)
                sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("Y", text)]))
                sent += progress.write(b".")
        pb_utils.Logger.log_info(f"{request.request_id()} ended after {sent}")
    """,
    "relay": """
        asked = pb_utils.InferenceRequest(
            request.request_id(), model_name="flood", inputs=request.inputs(),
            requested_output_names=["Y"],
        )
        responses = asked.exec(decoupled=True)
        for response in responses:
            if sender.is_cancelled():
                responses.cancel()
            elif response.output_tensors():
                sender.send(pb_utils.InferenceResponse(response.output_tensors()))
    """,
    "same": """
        tensor = pb_utils.Tensor("Y", request.inputs()[0].as_numpy())
        sender.send(pb_utils.InferenceResponse([tensor]))
    """,
}
MODEL = """\
class TritonPythonModel:
    def execute(self, requests):
        (request,) = requests
        sender = request.get_response_sender()
{body}
        sender.send(flags=FINAL)
"""
STEPS = """\
platform: "ensemble"
ensemble_scheduling { step [
  { model_name: "flood" model_version: -1
    input_map { key: "X" value: "X" } output_map { key: "Y" value: "BETWEEN" } },
  { model_name: "same" model_version: -1
    input_map { key: "X" value: "BETWEEN" } output_map { key: "Y" value: "Y" } }
] }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    files = {"chain/config.pbtxt": TENSORS + STEPS, "chain/1/.keep": ""}
    for name, body in MODELS.items():
        tensors = (
            TENSORS.replace("INT32 dims: [2]", "STRING dims: [1]") if name == "same" else TENSORS
        )
        files[f"{name}/config.pbtxt"] = f'backend: "python"\n{tensors}{DECOUPLED}'
        files[f"{name}/1/model.py"] = HEAD + MODEL.format(body=body)
    repository = write_files(tmp_path_factory.mktemp("models"), files)
    progress = repository / "flood/1/progress"
    with serving(repository) as server:
        server.forget_progress = lambda: progress.write_bytes(b"")
        server.sent = lambda: progress.stat().st_size
        yield server


@contextmanager
def over_http(server, model, name, count, size):
    """Gives the responses' numbers and the errors' texts. Nothing is read until it is asked for."""

    def replies():
        with connection.getresponse() as lines:
            for event in (json.loads(line[len("data: ") :]) for line in lines if line.strip()):
                yield event.get("error") or int(event["Y"].rstrip())

    with closing(HTTPConnection(server.http, timeout=60)) as connection, closing(replies()) as each:
        body = json.dumps({"id": name, "X": [count, size]})
        connection.request("POST", f"/v2/models/{model}/generate_stream", body)
        yield each


@contextmanager
def over_grpc(server, model, name, count, size):
    def replies():
        try:
            for message in call:
                yield int(message.infer_response.raw_output_contents[0][4:].rstrip())
        except grpc.RpcError as error:
            yield error.details()

    given = {"name": "X", "datatype": "INT32", "shape": [2]}
    given["contents"] = {"int_contents": [count, size]}
    request = service_pb2.ModelInferRequest(model_name=model, id=name, inputs=[given])
    # Left to itself, the client's own buffer grows as far as the network's speed suggests.
    options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(server.grpc, options) as channel:
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        call = stub.ModelStreamInfer(iter([request]), timeout=120)
        yield replies()


def sent_in_the_end(server, name):
    pattern = re.compile(f"{re.escape(name)} ended after ([0-9]+)")
    assert wait_until(lambda: pattern.search(server.log()), 60)
    return int(pattern.search(server.log())[1])


def sent_once_it_rests(server):
    """A model that only pauses gives a lower count, so this cannot fail a test by being early."""
    assert wait_until(lambda: server.sent() >= AT_THE_LIMIT, 60)
    sent = None
    while sent != (sent := server.sent()):
        time.sleep(0.2)
    return sent


@pytest.mark.parametrize(
    ("stream", "model"),
    [(over_http, "flood"), (over_grpc, "flood"), (over_http, "relay"), (over_grpc, "chain")],
)
def test_a_model_waits_for_a_client_that_pauses(server, request, stream, model):
    name = request.node.name
    server.forget_progress()
    with stream(server, model, name, COUNT, LARGE) as replies:
        sent = sent_once_it_rests(server)
        assert sent < COUNT * 3 // 4
        assert list(islice(replies, sent + 8)) == list(range(sent + 8))
    # As on Triton, a cancellation does not reach an ensemble's step, which must then run free.
    assert (sent_in_the_end(server, name) == COUNT) == (model == "chain")


def test_a_client_that_reads_nothing_gives_way_to_one_that_needs_the_model(server):
    server.forget_progress()
    with over_http(server, "flood", "stalled", COUNT, LARGE) as stalled:
        sent_once_it_rests(server)
        with over_grpc(server, "flood", "next", 3, 1) as replies:
            assert list(replies) == [0, 1, 2]
        assert sent_in_the_end(server, "stalled") < COUNT
        *numbers, error = stalled
    assert numbers == list(range(len(numbers)))
    assert "32 MiB of responses unread" in str(error)


@pytest.mark.parametrize("stream", [over_http, over_grpc])
def test_others_are_served_beside_a_busy_stream_whose_end_cancels_it(server, stream):
    name, received, enough = f"busy {stream.__name__}", [], threading.Event()
    # Twice what the server may hold of responses of this size, which leaves room for the network.
    size, lead = 64 << 10, 1024

    def read():
        while not enough.is_set():
            received.append(next(replies))

    with stream(server, "flood", name, 2**31 - 1, size) as replies:
        reader = threading.Thread(target=read)
        reader.start()
        try:
            assert wait_until(lambda: len(received) > 2000, 60)
            assert curl(server.http, "/v2/health/ready")[0] == 200
            assert (
                '"Y":"mine"'
                in curl(server.http, "/v2/models/same/generate", "-d", '{"X":"mine"}')[1]
            )
        finally:
            enough.set()
            reader.join()
    assert received == list(range(len(received)))
    assert sent_in_the_end(server, name) < len(received) + lead
