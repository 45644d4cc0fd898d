"""A broken server's response is a wrong answer at once, and not a wait for the deadline."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue

import grpc
import pytest
from tritonclient.grpc import service_pb2, service_pb2_grpc

from pbconform.kserve.client.grpc_client import GrpcClient
from pbconform.protocol.client import Request

OUTPUT = {"name": "Y", "datatype": "UINT8", "shape": [1]}


@pytest.mark.parametrize(
    "fields",
    [
        {"outputs": [OUTPUT | {"datatype": ""}], "raw_output_contents": [b"1"]},
        {"outputs": [OUTPUT, OUTPUT], "raw_output_contents": [b"1"]},
        {"model_version": "latest"},
    ],
    ids=["no-datatype", "missing-data", "no-version"],
)
def test_a_malformed_response_is_an_error(fields):
    class Broken(service_pb2_grpc.GRPCInferenceServiceServicer):
        def ModelInfer(self, request, context):
            return service_pb2.ModelInferResponse(**fields)

    server = grpc.server(ThreadPoolExecutor(1))
    service_pb2_grpc.add_GRPCInferenceServiceServicer_to_server(Broken(), server)
    port, replies = server.add_insecure_port("127.0.0.1:0"), SimpleQueue()
    server.start()
    try:
        with closing(GrpcClient(f"127.0.0.1:{port}")) as client:
            client.submit(Request("m", []), replies.put)
            assert "the server sent a malformed response" in str(replies.get(timeout=10))
    finally:
        server.stop(0).wait(10)
