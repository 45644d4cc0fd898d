"""Bad data that a case cannot express, and what the reference says beside Triton's refusals."""

import pytest
from model_sources import write_class
from repositories import write_files

import pbconform
from pbconform.protocol.client import Input, Request
from pbconform.protocol.releases import FEATURES

READERS = {
    "direct": "def execute(self, requests): return [answer(number(requests[0]))]",
    "lenient": "def execute(self, requests): return [answer(0)]",
}
TEXT = 'input { name: "TEXT" data_type: TYPE_STRING dims: [-1] optional: true }\n'
WARM_UP = """model_warmup {
    name: "first" batch_size: 1
    inputs { key: "TEXT" value { data_type: TYPE_STRING dims: [1] input_data_file: "line.txt" } }
}"""


@pytest.mark.parametrize("reader", READERS)
def test_a_plain_text_warm_up_file_fails_the_load_and_is_named(tmp_path, reader):
    write_class(tmp_path, "m", READERS[reader], TEXT + WARM_UP)
    write_files(tmp_path, {"m/warmup/line.txt": "good morning to you\n"})
    with pytest.raises(pbconform.LoadError) as raised:
        pbconform.start(tmp_path).close()
    assert "expecting string of length 1685024615 but only 16 bytes" in raised.value.message
    assert "line.txt" not in raised.value.message
    assert (
        "warmup/line.txt is not valid data for TEXT: each string needs a 4-byte little-endian "
        "length before it."
    ) in str(raised.value)


def refusal(server, *given):
    request = Request("m", [Input(*given)], [], {}, "", None)
    with pytest.raises(pbconform.InferenceError) as raised:
        server.session.infer(request, 30)
    return raised.value.message


def test_negative_dimensions(tmp_path, pb_target):
    """Older releases have no words of their own for those below -1."""
    config = TEXT + 'input { name: "PAIR" data_type: TYPE_UINT8 dims: [2] optional: true }'
    with pbconform.start(
        write_class(tmp_path, "m", READERS["lenient"], config), pb_target
    ) as server:
        assert "All input dimensions should be" in refusal(server, "PAIR", "UINT8", (-1,), b"ab")
        numbers = refusal(server, "X", "INT32", (-2,), b"")
        text = refusal(server, "TEXT", "BYTES", (-2,), b"")
    if FEATURES["tensor-size-check"].is_in(pb_target.server_version):
        assert numbers == "tensor 'X' contains an invalid dimension [-2]"
        assert text == "tensor 'TEXT' contains an invalid dimension in shape [-2]"


def test_a_batch_without_rows_fails_where_triton_never_answers(tmp_path):
    write_class(tmp_path, "m", READERS["lenient"], "max_batch_size: 2")
    with pbconform.start(tmp_path) as server:
        assert "has no rows" in refusal(server, "X", "INT32", (0, 0), b"")
