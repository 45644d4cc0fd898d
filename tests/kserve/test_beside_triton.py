"""Sends the same requests to `pbconform serve` and to Triton 2.51, and compares the answers."""

import json
import re
import uuid
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

import grpc
import grpc_requests
import http_requests
import pytest
from google.protobuf.json_format import MessageToDict
from serving import serving
from tritonclient.grpc import service_pb2, service_pb2_grpc

from pbconform.kserve.client.http_client import HttpClient
from pbconform.kserve.settings import show_address
from pbconform.protocol.options import ServerOptions
from pbconform.targets import open_target

pytestmark = pytest.mark.triton

MODELS = ("add_sub", "count", "running_sum", "mirror", "mirrors", "grid")
PATTERN = "x-forward.*"
TIMES = ("ns", "last_inference", "lastInference")


@pytest.fixture(scope="module")
def servers(repository):
    options = ServerOptions(
        repositories=(str(repository),), load_at_start=MODELS, header_forward_pattern=PATTERN
    )
    flags = [f"--{front}-header-forward-pattern={PATTERN}" for front in ("http", "grpc")]
    flags += ["--model-control-mode=explicit", *(f"--load-model={name}" for name in MODELS)]
    with ExitStack() as stack:
        triton = stack.enter_context(closing(open_target("triton:2.51").start(options)))
        ours = stack.enter_context(serving(repository, *flags, "--triton-version=2.51"))
        yield [{k: show_address(a) for k, a in triton.client.addresses.items()}, vars(ours)]


@pytest.fixture
def shared_objects():
    """Makes a shared-memory object for each name, which stands for it in requests."""
    stem = f"pbconform-test-{uuid.uuid4().hex}"

    def fresh():
        for name in http_requests.KEYS_OF_OBJECTS:
            Path(f"/dev/shm/{stem}{name}").write_bytes(bytes(8192))
        return stem

    yield fresh
    for path in Path("/dev/shm").glob(f"{stem}*"):
        path.unlink()


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(item) for key, item in value.items() if key not in TIMES}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def ask_http(address, stem, method, path, body, headers):
    host, _, port = address.partition(":")
    body = body.replace(b"<stem>", stem.encode())
    answer = HttpClient((host, int(port))).exchange(method, path, body, headers)
    body, headers = answer.body, answer.headers
    if "content-encoding" in headers:
        body = zlib.decompress(body, 47)
    if path.endswith("/stats"):
        body = timeless(json.loads(body))
    else:
        # JSON has several spellings of one character, and of one number.
        body = re.sub(rb"\d[\d.]*e[-+]?\d+|\d+\.\d+", lambda found: b"%r" % float(found[0]), body)
        body = re.sub(rb"\\u00..", lambda found: found[0].lower(), body)
    named = ["content-encoding", "inference-header-content-length"]
    # Triton calls some of its JSON errors plain text.
    named += ["content-type"] * (answer.status == 200)
    return answer.status, body, [headers.get(name) for name in named]


def ask_grpc(address, stem, method, fields, headers):
    answers = []
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = getattr(service_pb2_grpc.GRPCInferenceServiceStub(channel), method)
        try:
            if method == "ModelStreamInfer":
                requests = [service_pb2.ModelInferRequest(**each) for each in fields]
                for message in call(iter(requests), metadata=headers, timeout=30):
                    answers.append(MessageToDict(message))
            else:
                if "key" in fields:
                    fields = fields | {"key": fields["key"].replace("<stem>", stem)}
                request = getattr(service_pb2, f"{method}Request")(**fields)
                answers.append(timeless(MessageToDict(call(request, metadata=headers, timeout=30))))
        except grpc.RpcError as error:
            answers.append((error.code().name, error.details()))
    return answers


@pytest.mark.parametrize(
    ("front", "ask", "requests"),
    [
        pytest.param(front, ask, requests, id=f"{front}-{group}")
        for front, ask, module in (
            ("http", ask_http, http_requests),
            ("grpc", ask_grpc, grpc_requests),
        )
        for group, requests in module.GROUPS.items()
    ],
)
def test_answers_are_tritons(servers, shared_objects, front, ask, requests):
    answers = []
    for server in servers:
        stem = shared_objects()
        answers.append([ask(server[front], stem, *request) for request in requests])
    differences = [
        f"{str(request)[:300]}\n  Triton: {theirs}\n  ours:   {ours}"
        for request, theirs, ours in zip(requests, *answers, strict=True)
        if theirs != ours
    ]
    assert not differences, "\n".join(differences)
