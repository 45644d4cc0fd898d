"""The finding `error-lost`, about an error that Triton's gRPC client may never see."""

from contextlib import suppress

import pytest
from model_sources import DECOUPLED, write_class

import pbconform

BODY = """
    def execute(self, requests):
        send = requests[0].get_response_sender().send
        error = pb_utils.InferenceResponse(error=pb_utils.TritonError("no"))
        {}
"""


def findings_of(repository, statements, config=""):
    write_class(repository, "m", BODY.format(statements), config)
    with pbconform.start(repository) as server, suppress(pbconform.InferenceError):
        list(server.stream("m")) if config else server.infer("m")
    return server.findings()


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("send(error); send(flags=FINAL)", "sent an error without the final flag"),
        ("send(answer(1)); 1 / 0", "failed after it had sent a response without the final flag"),
    ],
)
def test_an_error_apart_from_the_final_flag_is_reported(tmp_path, statements, cause):
    (finding,) = findings_of(tmp_path, statements)
    assert finding.kind == "error-lost"
    assert finding.message == f"'m' {cause}. Triton's gRPC client may never see that error."


@pytest.mark.parametrize(
    ("statements", "config"),
    [
        ("return [error]", ""),
        ("1 / 0", ""),
        ("send(error, FINAL)", ""),
        ("send(answer(1)); send(flags=FINAL)", ""),
        ("send(error); send(flags=FINAL)", DECOUPLED),
    ],
)
def test_a_model_whose_errors_reach_the_client_gets_no_finding(tmp_path, statements, config):
    assert findings_of(tmp_path, statements, config) == []
