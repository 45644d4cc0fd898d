"""The bodies of HTTP inference requests, sent over loopback to a server in this process."""

import gzip
import json
import zlib
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import numpy as np

from pbconform.bundled import bundled
from pbconform.kserve.fronts import Fronts
from pbconform.kserve.settings import HEADER_LENGTH, LOOPBACK, FrontSettings
from pbconform.protocol.dtypes import to_numpy
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.tensors import to_bytes
from pbconform.targets.reference.target import ReferenceTarget

from .damage import EDGES, damaged, number

_DTYPES = ["BOOL", "UINT8", "UINT64", "INT8", "INT32", "INT64", "FP32", "FP64", "BYTES"]
_KEYS = [
    *("id", "inputs", "outputs", "parameters", "name", "datatype", "shape", "data", "\ud800"),
    *("binary_data", "binary_data_size", "binary_data_output", "classification", "priority"),
    *("timeout", "sequence_id", "sequence_start", "triton_x", "shared_memory_region", *_DTYPES),
]
_VALUES = [
    *EDGES,
    *(None, True, 0.5, 1e300, float("nan"), float("-inf"), 10**400, [], {}, [[]], [None], [{}]),
    *("", "\0", "é", "\ud800", "\udcff", "FP16", "BF16", "PARAMETERS", *_DTYPES),
    *([0], [0, 2**63], [2**32, 2**32], [1] * 70, ["\udc80"], ["\ud800"], [10**400], [[1], 2]),
]
_TOKENS = [
    *(bytes([sign]) for sign in b'[]{}",:-\\\0\xff9'),
    *(b'{"a":', b"\\u", b"\\ud800", b"\\udc80", b"\xed\xa0\x80", b"e999", b"1,", b"NaN", b"\xc3"),
]
_PACKERS = {
    "identity": bytes,
    "gzip": lambda body: gzip.compress(body, mtime=0),
    "deflate": zlib.compress,
}


@contextmanager
def bodies():
    options = ServerOptions(repositories=(str(bundled("model_zoo")),), load_at_start=("mirror",))
    with (
        closing(ReferenceTarget()) as target,
        closing(target.start(options)) as session,
        closing(
            Fronts(
                session.process.host, FrontSettings({"http": (LOOPBACK, 0)}, allow_client_shm=True)
            )
        ) as fronts,
        closing(HTTPConnection(*fronts.addresses["http"])) as connection,
    ):
        yield lambda chance: _request(chance, connection)


def _request(chance, connection):
    """The model mirrors a good request. Any other gets an answer too, or an error in JSON."""
    route = chance.choice(["infer", "infer", "infer", "generate"])
    arrays = {
        dtype: _array(chance, dtype) for dtype in chance.sample(_DTYPES, chance.randint(1, 3))
    }
    given, tail = _infer(chance, arrays) if route == "infer" else (_generate(arrays), b"")
    harm = chance.choice(
        [None, "values", "values", "values", "bytes", "bytes", "length", "packing"]
    )
    for _ in range(chance.randint(1, 3) if harm == "values" else 0):
        _replace_a_part(chance, given)
    header = json.dumps(given).encode()
    if harm == "bytes" and tail and chance.random() < 0.5:
        tail = damaged(chance, tail, [b"\0", b"\xff"])
    elif harm == "bytes":
        header = damaged(chance, header, _TOKENS)
    length = number(chance, -1, 2**65, len(header)) if harm == "length" else len(header)
    # A generate request is refused if it is compressed at all.
    usual = ["identity"] * 8 + ([*_PACKERS] if route == "infer" else [])
    encoding = chance.choice([*_PACKERS] if harm == "packing" else usual)
    body = _PACKERS[encoding](header + tail)
    if harm == "packing":
        body = damaged(chance, body, [b"\0", b"\xff"])
    headers = {HEADER_LENGTH: str(length), "content-encoding": encoding}
    connection.request("POST", f"/v2/models/mirror/{route}", body, headers)
    response = connection.getresponse()
    text = response.read()[: int(response.getheader(HEADER_LENGTH, 1 << 62))]
    context = f"{response.status} {text[:500]!r} for {(header + tail)[:2000]!r}"
    assert text.startswith(b"{") and b"Traceback" not in text, context
    answer = json.loads(text.decode(errors="surrogateescape"))
    if response.status != 200:
        assert harm and answer["error"], context
        return "refused"
    if harm:
        return "contained"
    if route == "infer":
        answer = {output["name"]: output["data"] for output in answer["outputs"]}
    for dtype, array in arrays.items():
        assert np.ravel(np.array(answer[dtype], object)).tolist() == array.tolist(), context
    return "exact"


def _array(chance, dtype):
    count = chance.randint(1, 5)
    if dtype == "BYTES":
        return np.array(chance.choices(["", "a", 'é"\n', "\U0001f600"], k=count), object)
    if dtype == "BOOL" or dtype.startswith("FP"):
        return np.array(chance.choices([0, 1, -0.25, 2**100], k=count), float).astype(
            to_numpy(dtype)
        )
    return np.frombuffer(chance.randbytes(8 * count), to_numpy(dtype))[:count]


def _infer(chance, arrays):
    inputs, tail = [], b""
    for dtype, array in arrays.items():
        inputs.append({"name": dtype, "datatype": dtype, "shape": [len(array)]})
        if chance.random() < 0.6:
            inputs[-1]["data"] = array.tolist()
        else:
            tail += (data := to_bytes(dtype, array))
            inputs[-1]["parameters"] = {"binary_data_size": len(data)}
    outputs = [{"name": dtype, "parameters": {"binary_data": False}} for dtype in arrays]
    return {"id": "7", "inputs": inputs, "outputs": outputs, "parameters": {"k": 1}}, tail


def _generate(arrays):
    return {"parameters": {"k": 1}} | {dtype: array.tolist() for dtype, array in arrays.items()}


def _replace_a_part(chance, holder):
    keys = list(holder) if isinstance(holder, dict) else range(len(holder))
    key = chance.choice(keys) if keys else None
    if key is not None and isinstance(holder[key], list | dict) and chance.random() < 0.8:
        _replace_a_part(chance, holder[key])
    elif key is not None and chance.random() < 0.1:
        del holder[key]
    else:
        # Make a copy, since a later change may go inside it.
        value = json.loads(json.dumps(chance.choice(_VALUES)))
        if isinstance(holder, dict):
            holder[chance.choice(_KEYS) if key is None or chance.random() < 0.4 else key] = value
        else:
            holder[key or 0 : (key or 0) + chance.randrange(2)] = [value]
