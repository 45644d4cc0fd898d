"""Large requests are split without protobuf, and must be read as it reads them."""

import pytest
from google.protobuf.message import DecodeError
from tritonclient.grpc.service_pb2 import ModelInferRequest

from pbconform.kserve.grpc.raw import split_request

DATA = ModelInferRequest(raw_input_contents=[b"", b"x" * 100_000, b"y" * 128]).SerializeToString()
FIELDS = ModelInferRequest(model_name="m", inputs=[{"name": "X"}]).SerializeToString()
UNKNOWN_FIELD = b"\x78\x01"


@pytest.mark.parametrize(
    "data",
    [FIELDS + DATA, DATA + FIELDS + DATA, DATA + UNKNOWN_FIELD + FIELDS + DATA],
    ids=["usual", "mixed", "unknown-field"],
)
def test_fields_come_in_any_order(data):
    message, raw = split_request(data)
    assert list(map(bytes, raw)) == ModelInferRequest.FromString(data).raw_input_contents
    assert (message.model_name, message.inputs[0].name) == ("m", "X")


@pytest.mark.parametrize(
    "data",
    [DATA[:-1], DATA + b"\x3a", DATA + b"\x3a" + b"\xff" * 20],
    ids=["data", "key", "length"],
)
def test_a_cut_message_is_refused(data):
    with pytest.raises(DecodeError):
        split_request(data)
