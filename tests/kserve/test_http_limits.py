"""The limits on an HTTP request. Each answer was observed on Triton 2.70."""

import gzip
import json
from contextlib import closing
from http.client import HTTPConnection

import pytest
from http_requests import INDEX, INFER, PLAIN, elsewhere, infer, output, post, tensor
from serving import LIMIT

GENERATE = "/v2/models/mirror/generate"
ADVICE = ". Use --http-max-input-size to increase the limit."
SHORT_ANSWER = [output("PARAMETERS")]
# Of eight bytes each, and of three characters as JSON.
NUMBERS = LIMIT // 8


def ask(served, method, path, body, headers):
    with closing(HTTPConnection(served.http, timeout=30)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read()).get("error")


def binary(size):
    entry = elsewhere("UINT8", size, binary_data_size=size)
    return infer(entry, tail=bytes(size), outputs=SHORT_ANSWER)


def compressed(method, path, body, headers):
    return method, path, gzip.compress(body), headers | {"Content-Encoding": "gzip"}


def test_binary_tensors_are_limited_only_if_compressed(served):
    assert ask(served, *binary(LIMIT + 1)) == (200, None)
    assert ask(served, *compressed(*post(INFER, PLAIN.ljust(LIMIT)))) == (200, None)
    assert ask(served, *compressed(*binary(LIMIT))) == (
        400,
        f"Decompressed data size exceeds the maximum allowed value of {LIMIT} bytes{ADVICE}",
    )


@pytest.mark.parametrize("path", [INFER, GENERATE, INDEX, "/v2/repository/models/spare/load"])
def test_json_is_limited(served, path):
    assert ask(served, *post(path, PLAIN.ljust(LIMIT + 1))) == (
        400,
        f"request JSON size of {LIMIT + 1} bytes exceeds the maximum allowed input size "
        f"of {LIMIT} bytes{ADVICE}",
    )


def test_a_raw_input_is_limited(served):
    assert ask(served, *post(INFER, bytes(LIMIT + 1), Inference_Header_Content_Length="0")) == (
        400,
        f"Raw input has a byte_size ({LIMIT + 1} bytes) that exceeds the maximum allowed value "
        f"of {LIMIT} bytes{ADVICE}",
    )


def test_each_json_input_has_the_whole_limit(served):
    both = [tensor(dtype, [0] * NUMBERS) for dtype in ("INT64", "UINT64")]
    assert ask(served, *infer(*both, outputs=SHORT_ANSWER)) == (200, None)
    assert ask(served, *infer(tensor("INT64", [0] * (NUMBERS + 1)))) == (
        400,
        f"JSON input 'INT64' has a byte_size ({LIMIT + 8} bytes) that exceeds the maximum allowed "
        f"value of {LIMIT} bytes{ADVICE}",
    )


def test_the_inputs_in_one_object_of_a_generate_request_share_the_limit(served):
    full = {"INT64": [0] * NUMBERS}
    assert ask(served, *post(GENERATE, full | {"parameters": {"UINT8": 1}})) == (200, None)
    assert ask(served, *post(GENERATE, full | {"UINT8": 1})) == (
        400,
        f"request size of {LIMIT} bytes with input 'UINT8' of size 1 bytes exceeds the maximum "
        f"allowed input size of {LIMIT}{ADVICE}",
    )


@pytest.mark.parametrize(("count", "status"), [(65536, 200), (65537, 400)])
def test_a_body_has_65536_chunks_at_most(served, count, status):
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in PLAIN.ljust(count)) + b"0\r\n\r\n"
    answer = ask(served, *post(INFER, chunks, Transfer_Encoding="chunked"))
    assert answer[0] == status
    assert status == 200 or "exceeds maximum of 65536 non-empty chunks" in answer[1]


@pytest.mark.parametrize(
    ("dtype", "value", "context"), [("INT32", 1, "Unable to parse 'data': "), ("BYTES", "a", "")]
)
def test_data_is_nested_99_deep_at_most(served, dtype, value, context):
    for _ in range(99):
        value = [value]
    assert ask(served, *infer(tensor(dtype, value))) == (200, None)
    assert ask(served, *infer(tensor(dtype, [value]))) == (
        400,
        f"{context}JSON nesting depth exceeds maximum allowed limit (100)",
    )


@pytest.mark.parametrize(
    ("size", "says"),
    [
        (2**62, "byte size overflow for input 'INT32'"),
        (2**63, "shape [-9223372036854775808] contains one or more invalid dimensions"),
        (2**64 - 1, "has a byte_size (18446744073709551612 bytes)"),
    ],
)
def test_a_shape_that_overflows_is_refused(served, size, says):
    status, error = ask(served, *infer(tensor(shape=[size])))
    assert (status, says in error) == (400, True)
