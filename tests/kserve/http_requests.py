"""Good and bad HTTP requests, in the order of sending: (method, path, body, headers).

Triton 2.51 and the newest release answer all of them alike.
"""

import base64
import gzip
import json
import struct
import zlib

from pbconform.bundled import bundled

KEYS_OF_OBJECTS = ("a", "b")
"""Shared-memory objects of 8192 bytes. Triton 2.51 cannot register one object twice."""
KEY, OTHER_KEY = (f"/<stem>{name}" for name in KEYS_OF_OBJECTS)

FOUR = struct.pack("4f", 1, 2, 3, 4)
MODEL = base64.b64encode(bundled("model_zoo/mirror/1/model.py").read_bytes()).decode()
CONFIG = json.dumps({"backend": "python", "max_batch_size": 3})


def get(path):
    return "GET", path, b"", {}


def post(path, body=b"", **headers):
    if not isinstance(body, bytes):
        body = json.dumps(body).encode()
    return "POST", path, body, {key.replace("_", "-"): value for key, value in headers.items()}


def tensor(dtype="INT32", data=(1, 2), **more):
    shown = {"name": dtype, "datatype": dtype, "shape": [len(data)], "data": data, **more}
    return {key: value for key, value in shown.items() if value is not ...}


def infer(*inputs, model="mirror", tail=None, **more):
    body = json.dumps({"inputs": inputs, **more}).encode()
    if tail is None:
        return post(f"/v2/models/{model}/infer", body)
    length = str(len(body))
    return post(f"/v2/models/{model}/infer", body + tail, Inference_Header_Content_Length=length)


def elsewhere(dtype="FP32", count=4, **parameters):
    return {"name": dtype, "datatype": dtype, "shape": [count], "parameters": parameters}


def output(name="INT32", **parameters):
    return {"name": name, "parameters": parameters}


def place(region="pool", size=16, **more):
    more = {f"shared_memory_{key}": value for key, value in more.items()}
    return {"shared_memory_region": region, "shared_memory_byte_size": size, **more}


def generate(body, model="mirror"):
    return [post(f"/v2/models/{model}/{end}", body) for end in ("generate", "generate_stream")]


def register(name, **body):
    return post(f"/v2/systemsharedmemory/region/{name}/register", body)


def load(model, **parameters):
    return post(f"/v2/repository/models/{model}/load", {"parameters": parameters})


PLAIN = infer(tensor())[2]
INFER = "/v2/models/mirror/infer"
ENDINGS = ("", "/ready", "/config", "/stats")
VERSIONS = ("", "/versions/1", "/versions/2", "/versions/0", "/versions/x", "/versions/" + "9" * 20)

ROUTES = [
    *map(get, ("/", "/v2/", "/v2/health/live", "/v2/health/ready", "/v2/health", "/v2/models")),
    *(get(f"/v2/models/grid{version}{end}") for version in VERSIONS for end in ENDINGS),
    *(get(f"/v2/models/{model}{end}") for model in ("absent", "a%20b", "spare") for end in ENDINGS),
    *(post(f"/v2/models/grid{end}") for end in ENDINGS),
    *map(post, ("/v2", "/v2/health/live", "/v2/models/stats", "/v2/systemsharedmemory/status")),
    *(get(f"/v2/models/mirror/{end}") for end in ("infer", "generate", "generate_stream", "x")),
    *map(get, ("/v2/repository/index", "/v2/repository/models/spare/load", "/v2/models/grid?x=1")),
    *map(get, ("/v2/models/stats", "/v2/models/count", "/v2/models/running_sum/config")),
    get("/v2/systemsharedmemory/unregister"),
    ("PUT", "/v2/logging", b"", {}),
]

BROKEN_JSON = (b"", b"{", b"[]", b"nonsense", b'{"inputs":[]}x', b'{"a" 1}', b'{"a":"\\q"}', b"7")
BODIES = [
    *(post(INFER, body) for body in (*BROKEN_JSON, {}, {"inputs": {}}, {"inputs": [1]})),
    post(INFER, b"\xef\xbb\xbf" + PLAIN),
    post(INFER, b'{"inputs":[{"name":"BYTES","datatype":"BYTES","shape":[1],"data":["\xff"]}]}'),
    infer(),
    *(infer(tensor(), id=value) for value in ("mine", "", 7, "a\0b")),
    *(
        infer(tensor(), model=model)
        for model in ("absent", "mirrors", "mirror/versions/2", "spare")
    ),
    *(infer(tensor(**{key: v})) for key in ("name", "datatype", "shape") for v in (..., 5, "x")),
    *(infer(tensor(shape=shape)) for shape in ([], [1], [-1], [2.0], ["2"], [1, 2], [0])),
    infer(tensor(shape=[0], data=[])),
    *(infer(tensor(data=data, shape=[1])) for data in ([1, "x"], ["x", 1])),
    infer({**tensor(), "data": 5}),
    infer({**tensor(shape=[1]), "data": 5}),
    infer({**tensor(), "data": None}),
    infer({"name": "INT32", "datatype": "INT32", "shape": [2]}),
    infer(tensor(parameters=5)),
    infer(tensor(), tensor()),
    infer(tensor(data=[[1], [[2], 3]], shape=[3])),
    infer(tensor(data=[[1, 2], []], shape=[2])),
    post(INFER, gzip.compress(PLAIN), Content_Encoding="gzip"),
    post(INFER, zlib.compress(PLAIN), Content_Encoding="deflate"),
    *(post(INFER, PLAIN, Content_Encoding=name) for name in ("br", "identity")),
    *(
        post(INFER, PLAIN, Accept_Encoding=names)
        for names in ("gzip", "deflate", "br", "gzip, deflate", "gzip;q=0.1, deflate;q=0.5")
    ),
]

ODD_VALUES = (True, 1.5, 2.0, -1, 300, 2**31, 2**63, 2**64, "1", None, {})
VALUES = [
    *(
        infer(tensor(dtype, [value]))
        for dtype in ("BOOL", "UINT8", "INT8", "INT32", "UINT64", "INT64", "FP32", "FP16", "BYTES")
        for value in ODD_VALUES
    ),
    infer(tensor("BF16")),
    *(
        infer(tensor(dtype, [0.1, 1e-7, 1e21, 1e30, 1e300, 123456789.0, -0.0, 3]))
        for dtype in ("FP32", "FP64")
    ),
    infer(tensor("FP64", [float("nan"), float("inf"), -float("inf")])),
    infer(tensor("BYTES", ["", "é\U0001f600", 'a"\\/\n\x01\x1f\x7f', "a\0b"])),
    *(infer(tensor("BYTES", ["a", "b"], shape=[count])) for count in (1, 3)),
]

ODD_PARAMETERS = (True, 7, -7, 1.5, 2**63, "x", None, [1])
KEYS = ("k", "priority", "timeout", "sequence_id", "sequence_start", "binary_data_output")
CODES = ("UNKNOWN", "INTERNAL", "NOT_FOUND", "INVALID_ARG", "UNAVAILABLE", "UNSUPPORTED")
PARAMETERS = [
    *(infer(parameters={key: value}) for key in KEYS for value in ODD_PARAMETERS),
    infer(parameters={"z": 1, "a": 2, "headers": "x"}),
    *(infer(parameters={key: True}) for key in ("triton_x", "triton_enable_empty_final_response")),
    infer(parameters=[]),
    *(infer(parameters={"fail": code}) for code in (*CODES, "ALREADY_EXISTS", "CANCELLED")),
    post(INFER, PLAIN, X_Forward_Me="Some Value", Other="no"),
]

BINARY = [
    *(infer(elsewhere(binary_data_size=size), tail=FOUR) for size in (16, 12, 20, 0, -1, "16")),
    infer(elsewhere(binary_data_size=12), tail=FOUR[:12]),
    infer(elsewhere(count=0, binary_data_size=0), tail=b""),
    infer(elsewhere(binary_data_size=16)),
    infer(tensor(parameters={"binary_data_size": 16}), tail=FOUR),
    infer(tensor(), tail=FOUR),
    infer(elsewhere("FP16", 8, binary_data_size=16), tail=FOUR),
    infer(elsewhere("BF16", 8, binary_data_size=16), tail=FOUR),
    infer(
        elsewhere("BF16", 8, binary_data_size=16),
        tail=FOUR,
        outputs=[output("BF16", binary_data=True)],
    ),
    infer(elsewhere("BYTES", 1, binary_data_size=6), tail=b"\2\0\0\0\xff\xfe"),
    infer(elsewhere("BOOL", 3, binary_data_size=3), tail=b"\0\1\2"),
    infer(tensor(), tensor("BYTES", ["a"]), parameters={"binary_data_output": True}),
    infer(tensor(shape=[0], data=[]), outputs=[output(binary_data=True)]),
    infer(tensor(), outputs=[{"name": "INT32"}], parameters={"binary_data_output": True}),
    infer(tensor(), outputs=[output(binary_data=False)], parameters={"binary_data_output": True}),
    infer(tensor(), outputs=[output("PARAMETERS"), output(binary_data=True)]),
    *(infer(tensor(), outputs=outputs) for outputs in ([], {}, [{}], [1], [{"name": 1}])),
    *(infer(tensor(), outputs=[output(name)]) for name in ("absent", "FP32")),
    infer(tensor(), outputs=[output(binary_data=1)]),
    *(post(INFER, PLAIN, Inference_Header_Content_Length=n) for n in ("5", "9999", "-1")),
    post("/v2/models/grid/infer", FOUR, Inference_Header_Content_Length="0"),
    post(INFER, FOUR, Inference_Header_Content_Length="0"),
    *(
        post("/v2/models/running_sum/infer", body, Inference_Header_Content_Length="0")
        for body in (FOUR, FOUR[:4])
    ),
]

SCORES = tensor("FP32", [0.5, 2, 1.25, 3, 2, -1], shape=[2, 3])
CLASSES = [
    *(
        infer(SCORES, model="grid", outputs=[output("FP32", classification=count)])
        for count in (2, 9, 0, -1, "2")
    ),
    infer(SCORES, model="grid", outputs=[output("FP32", classification=1, binary_data=True)]),
    infer(tensor(data=[4, 9, 5]), outputs=[output(classification=2)]),
    infer(tensor("BOOL", [True]), outputs=[output("BOOL", classification=1)]),
]

GENERATE = [
    *(
        request
        for body in (
            *BROKEN_JSON[:3],
            {},
            {"INT32": 1, "FP32": [1, 2.5], "BYTES": "text", "BOOL": True},
            {"BYTES": ["a", "b"]},
            {"INT32": [[1, 2], [3, 4]]},
            {"INT32": "x"},
            {"BYTES": 1},
            {"BYTES": {"a": 1}},
            {"FP16": 1},
            {"k": 1, "s": "x", "d": 0.5, "id": "mine"},
            {"id": 5},
            {"k": [1]},
            {"k": None},
            {"parameters": {"k": 1, "INT32": 4}},
            {"parameters": {"parameters": {"k": 1}}},
            {"parameters": 1},
            {"priority": 1, "triton_x": 1},
            {"binary_data_output": True},
            {"fail": "NOT_FOUND"},
        )
        for request in generate(body)
    ),
    *(r for n in (0, 1, 2) for r in generate({"INT32": 1, "copies": n}, "mirrors")),
    *(r for n in (0, 1) for r in generate({"fail": "INTERNAL", "copies": n}, "mirrors")),
    *(r for n in (2, 3, 4) for r in generate({"FP32": [1, 2], "INT32": [1] * n}, "grid")),
    *(r for n in (2, 4, 8) for r in generate({"INPUT0": [1] * n, "INPUT1": [1] * 4}, "add_sub")),
    *generate({}, "absent"),
    *(post("/v2/models/mirror/generate", {}, Content_Encoding=name) for name in ("gzip", "br")),
    *generate({}, "add_sub"),
]

SHARED_MEMORY = [
    get("/v2/systemsharedmemory/status"),
    register("pool", key=KEY, byte_size=64),
    register("pool", key=KEY, byte_size=64),
    register("odd", key=OTHER_KEY, offset=8, byte_size=8),
    register("long", key=OTHER_KEY, offset=4096, byte_size=4097),
    register("empty", key=OTHER_KEY, byte_size=0),
    register("page", key=OTHER_KEY, offset=4096, byte_size=4096),
    *(register("lost", key=key, byte_size=8) for key in ("/pbconform-absent", "a/b", 5)),
    register("bad", byte_size=8),
    register("bad", key=KEY),
    register("bad", key=KEY, byte_size=-1),
    register("bad", key=KEY, byte_size=8, offset="0"),
    post("/v2/systemsharedmemory/region/bad/register", b"{"),
    post("/v2/systemsharedmemory/register", {"key": KEY, "byte_size": 8}),
    *(get(f"/v2/systemsharedmemory{part}/status") for part in ("", "/region/pool", "/region/x")),
    infer(tensor("FP32", [1, 2, 3, 4]), outputs=[output("FP32", **place(offset=8))]),
    infer(elsewhere(**place(offset=8))),
    infer(tensor("BYTES", ["ab"]), outputs=[output("BYTES", **place()), output("PARAMETERS")]),
    infer(elsewhere("BYTES", 1, **place(size=6))),
    *(infer(elsewhere(**place(offset=offset))) for offset in (48, 49, 64, 2**64 - 1, -1, "0")),
    *(infer(elsewhere(**place(size=size))) for size in (12, 20, 65, -1, "16")),
    *(infer(elsewhere(**place(region))) for region in ("absent", 5)),
    infer(elsewhere(shared_memory_byte_size=16)),
    infer(tensor(parameters=place())),
    infer(elsewhere(**place(), binary_data_size=16), tail=FOUR),
    *(
        infer(tensor(), outputs=[output(**parameters)])
        for parameters in (
            place(size=4),
            place(offset=60),
            place("absent"),
            place() | {"classification": 1},
            place() | {"binary_data": True},
            place() | {"binary_data": False},
        )
    ),
    *(post(f"/v2/systemsharedmemory/region/{name}/unregister") for name in ("pool", "absent")),
    infer(elsewhere(**place())),
    post("/v2/systemsharedmemory/unregister"),
    get("/v2/systemsharedmemory/status"),
]

LOGGING = [
    get("/v2/logging"),
    *(post("/v2/logging", body) for body in (b"", b"{", {}, {"other": 1})),
    post("/v2/logging", {"log_info": False, "log_verbose_level": 1, "log_format": "ISO8601"}),
    *(
        post("/v2/logging", {key: value})
        for key in ("log_file", "log_info", "log_verbose_level", "log_format")
        for value in ("x", -1)
    ),
    post("/v2/logging", {"log_info": True, "log_verbose_level": 0, "log_format": "default"}),
]

INDEX = "/v2/repository/index"
REPOSITORY = [
    *(post(INDEX, body) for body in (b"", b"{", {}, {"ready": True})),
    *(post(INDEX, body, Content_Encoding="gzip") for body in (b"{}", gzip.compress(b"{}"))),
    post("/v2/repository/other/index"),
    post("/v2/repository/other/models/spare/load"),
    post("/v2/repository/other/models/spare/unload"),
    *(post(f"/v2/repository/models/absent/{action}") for action in ("load", "unload")),
    *(post("/v2/repository/models/spare/load", body) for body in (b"{", {"parameters": 1})),
    load("spare", config=5),
    load("spare", config="{"),
    load("spare", **{"file:1/model.py": MODEL}),
    load("spare", config=CONFIG, **{"file:1/model.py": 5}),
    load("spare", config=CONFIG, other="x"),
    get("/v2/models/spare"),
    load("sent", config=CONFIG, **{"file:1/model.py": MODEL}),
    get("/v2/models/sent/config"),
    post(INDEX),
]

GROUPS = {
    "routes": ROUTES,
    "bodies": BODIES,
    "values": VALUES,
    "parameters": PARAMETERS,
    "binary": BINARY,
    "classes": CLASSES,
    "generate": GENERATE,
    "shared-memory": SHARED_MEMORY,
    "logging": LOGGING,
    "repository": REPOSITORY,
}
