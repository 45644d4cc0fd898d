"""What each kind of call gives its client for the steps of a request."""

import pytest

from pbconform.protocol.client import CANCELLED_TEXT, Request
from pbconform.protocol.errors import StatusError
from pbconform.protocol.reply_rules import (
    GENERATE,
    GENERATE_STREAM,
    GRPC_INFER,
    GRPC_STOPPING_STREAM,
    GRPC_STREAM,
    HTTP_INFER,
    ReplyState,
    grpc_rules,
)

ERROR = StatusError("NOT_FOUND", "no")
STREAMS = (GRPC_STREAM, GRPC_STOPPING_STREAM, GENERATE_STREAM)
SINGLE = (GRPC_INFER, HTTP_INFER, GENERATE)


def replies(rules, *responses, decoupled=False, empty_final=None):
    """The reply to each step. The last step has the final flag."""
    state = ReplyState(rules, decoupled, empty_final)
    given = [state.step(response, False) for response in responses[:-1]]
    given.append(state.step(responses[-1], True))
    assert state.is_over
    return given


@pytest.mark.parametrize("rules", STREAMS + SINGLE)
@pytest.mark.parametrize("response", ["a", ERROR])
def test_a_response_with_the_final_flag_is_passed_on(rules, response):
    assert replies(rules, response) == [response]


@pytest.mark.parametrize("rules", [*SINGLE, GRPC_STREAM, GRPC_STOPPING_STREAM])
def test_a_response_waits_for_the_final_flag(rules):
    assert replies(rules, "a", None) == [None, "a"]


def test_generate_stream_waits_for_no_model():
    assert replies(GENERATE_STREAM, "a", ERROR) == ["a", ERROR]


@pytest.mark.parametrize("rules", STREAMS)
def test_a_stream_forwards_each_response_of_a_decoupled_model(rules):
    assert replies(rules, "a", "b", None, decoupled=True) == ["a", "b", None]


@pytest.mark.parametrize("rules", [GRPC_INFER, HTTP_INFER])
@pytest.mark.parametrize(("responses", "count"), [([None], 0), (["a", ERROR], 2)])
def test_infer_needs_exactly_one_response(rules, responses, count):
    *earlier, last = replies(rules, *responses)
    assert not any(earlier)
    assert (last.code, last.message) == ("INTERNAL", f"expected a single response, got {count}")


def test_generate_takes_a_decoupled_model_that_gives_one_response():
    assert replies(GENERATE, "a", None, decoupled=True) == [None, "a"]
    assert "exactly 1 response" in replies(GENERATE, "a", "b", decoupled=True)[-1].message


def test_a_stream_loses_the_error_that_follows_the_only_response():
    assert replies(GRPC_STREAM, "a", ERROR) == [None, "a"]


def test_a_stream_goes_on_after_an_error():
    assert replies(GRPC_STREAM, ERROR, "b", decoupled=True) == [ERROR, "b"]


@pytest.mark.parametrize("decoupled", [False, True])
def test_a_stopping_stream_ends_at_its_first_error(decoupled):
    given = replies(GRPC_STOPPING_STREAM, "a", ERROR, "b", decoupled=decoupled)
    assert given == ["a" if decoupled else None, ERROR, None]


def test_only_a_bare_flag_of_a_decoupled_model_becomes_an_empty_response():
    assert replies(GRPC_STREAM, "a", None, decoupled=True, empty_final="end") == ["a", "end"]
    assert replies(GRPC_STREAM, "a", decoupled=True, empty_final="end") == ["a"]
    assert replies(GRPC_STREAM, "a", None, empty_final="end") == [None, "a"]


def test_a_cancelled_call_drops_the_response_that_it_holds():
    state = ReplyState(GRPC_INFER, False)
    state.step("a", False)
    last = state.cancel()
    assert (last.code, last.message) == ("CANCELLED", CANCELLED_TEXT)
    assert state.step(None, True) is None
    assert state.cancel() is None


@pytest.mark.parametrize(
    ("options", "error_code", "refusal_code"),
    [
        ({}, "NOT_FOUND", "NOT_FOUND"),
        ({"streaming": True}, None, None),
        ({"streaming": True, "stop_on_error": True}, "NOT_FOUND", None),
    ],
)
def test_which_errors_keep_their_code(options, error_code, refusal_code):
    rules = grpc_rules(Request("m", [], **options))
    assert rules.error("NOT_FOUND", "no").args == (error_code, "no")
    assert rules.refusal("NOT_FOUND", "no").args == (refusal_code, "no")


@pytest.mark.parametrize(("rules", "name"), [(GRPC_INFER, "ModelInfer RPC"), (HTTP_INFER, "HTTP")])
def test_only_infer_refuses_a_decoupled_model(rules, name):
    for other in (*STREAMS, GENERATE):
        other.check_model(decoupled=True)
    rules.check_model(decoupled=False)
    with pytest.raises(StatusError, match=rf"\[UNSUPPORTED\] {name} .*decoupled"):
        rules.check_model(decoupled=True)
