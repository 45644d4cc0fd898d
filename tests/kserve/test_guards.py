"""What the server must refuse."""

import base64
import json
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest
from http_requests import CONFIG, elsewhere, place
from serving import curl
from tritonclient import grpc
from tritonclient.utils import InferenceServerException

from pbconform.kserve.shared_memory import SystemRegion
from pbconform.protocol.errors import StatusError

UNLOAD = "/v2/repository/models/add_sub/unload"
INFER = "/v2/models/mirror/infer"


def test_it_listens_on_loopback_alone(served):
    sockets = psutil.Process(served.process.pid).net_connections()
    found = [each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"]
    assert found == ["127.0.0.1"] * 3


@pytest.mark.parametrize(
    "header",
    [
        "Origin: https://page.example",
        "Origin: null",
        "Origin: http://localhost:3000",
        "Sec-Fetch-Site: cross-site",
        "Host: rebound.example:8000",
        "Host: 127.0.0.1.example",
    ],
)
def test_a_web_page_cannot_change_the_server(served, header):
    load, register = UNLOAD.replace("unload", "load"), "/v2/systemsharedmemory/region/r/register"
    for path in (UNLOAD, load, register, "/v2/logging"):
        assert curl(served.http, path, "-H", header, "-d", "{}")[0] == 403
    assert curl(served.http, "/v2/models/add_sub/ready")[0] == 200


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://localhost:3000", 200), ("https://page.example", 403), ("http://[", 403)],
)
def test_only_a_local_page_can_infer(served, origin, status):
    assert curl(served.http, INFER, "-H", f"Origin: {origin}", "-d", '{"inputs":[]}')[0] == status


def test_a_name_cannot_leave_the_repository(served, repository):
    with grpc.InferenceServerClient(served.grpc) as client:
        for name in ("..", f"../{repository.name}/add_sub", str(repository / "add_sub")):
            with pytest.raises(InferenceServerException, match="path traversal"):
                client.load_model(name)
    for name, status in (("..", 400), (f"..%2F{repository.name}%2Fadd_sub", 500)):
        path = f"/v2/repository/models/{name}/load"
        assert curl(served.http, path, "--path-as-is", "-d", "")[0] == status


def test_an_upload_cannot_leave_its_folder(served, tmp_path):
    escaped = tmp_path / "escaped"
    for key in (f"file:{escaped}", f"file:1/{'../' * 12}{escaped}"):
        with (
            grpc.InferenceServerClient(served.grpc) as client,
            pytest.raises(InferenceServerException, match="failed to poll"),
        ):
            client.load_model("upload", config=CONFIG, files={key: b"x"})
        body = json.dumps({"parameters": {"config": CONFIG, key: base64.b64encode(b"x").decode()}})
        assert curl(served.http, "/v2/repository/models/upload/load", "-d", body)[0] == 500
    assert not escaped.exists()
    assert served.log().count("outside the model directory") == 4


@pytest.mark.parametrize(
    ("body", "header", "says"),
    [
        ("{}", "Content-Encoding: gzip", "not valid gzip"),
        ("{}", "Inference-Header-Content-Length: x", "Unable to parse Inference-Header-Content"),
        ("{}", f"Inference-Header-Content-Length: {2**40}", "inference header size"),
        ("", "Content-Length: 99999999999", "value is out of range"),
        ("[" * 100_000, "Accept: */*", "failed to parse"),
        (
            '{"inputs":[{"name":"BYTES","datatype":"BYTES","shape":[1],"data":["a"]}],'
            '"outputs":[{"name":"BYTES","parameters":{"classification":1}}]}',
            "Accept: */*",
            "unsupported type 'BYTES'",
        ),
    ],
    ids=["not-gzip", "length", "huge-length", "never-sent", "deep", "classes-of-text"],
)
def test_requests_that_triton_mishandles_get_an_error(served, body, header, says):
    assert says in curl(served.http, INFER, "-H", header, "-d", body)[1]


def test_ids_that_are_not_utf8_do_not_harm_the_model(served):
    body = b'{"id": "\xff", "parameters": {"sequence_id": "\xff"}, "inputs": []}'
    assert curl(served.http, INFER, "-d", body)[0] == 200


def test_a_region_that_shrinks_fails_only_its_request(served):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        file.truncate(16)
        region = json.dumps({"key": Path(file.name).name, "byte_size": 16})
        assert curl(served.http, "/v2/systemsharedmemory/region/s/register", "-d", region)[0] == 200
        file.truncate(0)
        status, text = curl(
            served.http, INFER, "-d", json.dumps({"inputs": [elsewhere(**place("s"))]})
        )
    assert (status, "smaller than it was registered" in text) == (500, True)


def test_a_key_names_only_a_shared_memory_object(tmp_path):
    (tmp_path / "file").write_bytes(bytes(8))
    link = Path(f"/dev/shm/pbconform-test-{uuid.uuid4().hex}")
    link.symlink_to(tmp_path / "file")
    try:
        for key in (f"/../..{tmp_path}/file", link.name, "..", "a\0b"):
            with pytest.raises(StatusError, match="Unable to open"):
                SystemRegion("region", key, 0, 8)
    finally:
        link.unlink()
