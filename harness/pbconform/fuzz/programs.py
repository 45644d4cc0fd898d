"""Draws programs: cases whose `receive` and `noted` steps do not yet say what they expect."""

from hypothesis import strategies as st

from pbconform.fuzz import values
from pbconform.fuzz.callers import Caller, styles
from pbconform.fuzz.features import Features
from pbconform.fuzz.scripts import ProgramState
from pbconform.fuzz.values import Node, rarely


@st.composite
def programs(draw: st.DrawFn, features: Features) -> Node:
    state = ProgramState(draw, features)
    kind = draw(st.sampled_from([_alone] * 6 + [_cancelled, _batch] * 2 + [_flawed]))
    steps = kind(state, draw(st.booleans()), draw(styles))
    steps += [{"noted": name, "count": n, "expect": []} for name, n in state.notes.items() if n]
    return {**({"keeps": ["shared_memory"]} if state.leaves_memory else {}), "steps": steps}


def _alone(state: ProgramState, decoupled: bool, style: str) -> list[Node]:
    request = _request(state, decoupled, style)
    if "stream" in request and state.features.stop_on_error and rarely(state.draw, 4):
        request["stop_on_error"] = True
    writer = Caller(state, "model", decoupled, style, request)
    writer.act(most=8)
    writer.end(may_fail=True)
    steps = [{**request, "script": writer.actions}, _receive("request")]
    if rarely(state.draw, 5):
        writer.send_late()
        steps.append({"signal": "request over"})
    return steps + _aftermath(writer, request)


def _cancelled(state: ProgramState, decoupled: bool, style: str) -> list[Node]:
    request = _request(state, decoupled, style)
    writer = Caller(state, "model", decoupled, style, request)
    writer.act(most=2)
    steps: list[Node] = [{**request, "script": writer.actions}]
    if not writer.closed:
        # Whatever is still on its way at the cancellation may or may not arrive.
        if decoupled and writer.responses_sent:
            steps.append({**_receive("request", writer.responses_sent), "then": "more"})
        steps += [{"wait": "cancel now"}, {"cancel": "request"}]
        writer.await_cancellation()
        writer.flag_may_follow = "stream" in request
        writer.act(most=3)
    writer.end(may_fail=True)
    return [*steps, _receive("request"), *_aftermath(writer, request)]


def _batch(state: ProgramState, decoupled: bool, style: str) -> list[Node]:
    steps, may_fail = [], False
    for name in ("first", "second"):
        request = {**_request(state, decoupled, style, batched=True), "as": name}
        writer = Caller(state, "model", decoupled, style, request)
        writer.act(most=3)
        writer.end(may_fail and not writer.closed)
        # If `execute` fails after one request of its batch has finished, Triton never releases the
        # others. So the second script may fail only if neither has sent its final flag.
        may_fail = not writer.closed
        steps.append({**request, "rows": 1, "script": writer.actions})
    return [*steps, _receive("first"), _receive("second")]


def _flawed(state: ProgramState, decoupled: bool, style: str) -> list[Node]:
    request = _request(state, decoupled, style)
    values.add_flaw(state.draw, request)
    return [{**request, "script": [{"reply": {}}]}, _receive("request")]


def _request(state: ProgramState, decoupled: bool, style: str, batched: bool = False) -> Node:
    draw = state.draw
    verb = "stream" if decoupled or draw(st.booleans()) else "infer"
    model = "actor{}_batched" if batched else "caller{}"
    request = {verb: model.format("_decoupled" * decoupled), "as": "request"}
    if style != "plain":
        request["style"] = style
    if rarely(draw, 4):
        request["request_id"] = draw(values.texts)
    return request | values.contents(draw, values.client_parameters, batched)


def _aftermath(writer: Caller, request: Node) -> list[Node]:
    """Adds a request after a failed `execute`, whose effects might hit the next program."""
    model = request.get("stream") or request["infer"]
    steps = [{"stream": model, "as": "next", "script": [{"reply": {}}]}, _receive("next")]
    return steps if writer.failed else []


def _receive(name: str, count: int = 0) -> Node:
    return {"receive": name, "expect": [{} for _ in range(count)]}
