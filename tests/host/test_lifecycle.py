"""The state tables: what they promise on paper, and what a real host does with them."""

import os
import threading
from contextlib import contextmanager
from signal import SIGKILL
from typing import get_args

import pytest
from model_sources import DECOUPLED, instances, write_class, write_ensemble

import pbconform
from pbconform.host.core import lifecycle
from pbconform.host.core.lifecycle import INSTANCE_TABLE, REQUEST_TABLE
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.system.threads import in_thread
from pbconform.targets.interface import wait_until

TABLES = {
    "request": (REQUEST_TABLE, "new", {"ended", "abandoned"}),
    "instance": (INSTANCE_TABLE, "starting", {"exited", "died"}),
}
X = {"X": [1]}
ANSWERS = "def execute(self, requests): return [answer(number(each)) for each in requests]"
ITERATIVE = (
    "sequence_batching { iterative_sequence: true max_sequence_idle_microseconds: 60000000 %s }"
)
# A pass waits until a second request fills the batch, so the test decides when each one runs.
PAIRED = "max_batch_size: 2 " + ITERATIVE % (
    "direct { minimum_slot_utilization: 1 max_queue_delay_microseconds: 60000000 }"
)
AGAIN = "request.set_release_flags(pb_utils.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)"
KEEP = "self.sender = request.get_response_sender()"
AWAIT_GATE = "[time.sleep(0.01) for _ in iter(lambda: os.path.exists(__file__ + '.gate'), True)]"
FINISH = "request.get_response_sender().send(answer(1), FINAL)"


def reachable(table, state):
    found = [state]
    for each in found:
        found += set(table[each].values()).difference(found)
    return set(found)


@pytest.mark.parametrize("name", TABLES)
def test_every_state_can_be_reached_and_can_end(name):
    table, first, last = TABLES[name]
    assert reachable(table, first) == set(table)
    assert {state for state in table if reachable(table, state) == {state}} == last
    assert all(reachable(table, state) & last for state in table)


@pytest.mark.parametrize("name", ["Request", "Instance"])
def test_the_types_name_exactly_what_the_tables_hold(name):
    transitions = getattr(lifecycle, f"{name}Lifecycle")().transitions
    events = {event for row in transitions.values() for event in row}
    assert set(transitions) == set(get_args(getattr(lifecycle, f"{name}State")))
    assert events == set(get_args(getattr(lifecycle, f"{name}Event")))


def test_a_listener_hears_only_the_changes_that_it_asked_for():
    table = lifecycle.StateTable(
        {"a": {"go": "b"}, "b": {"back": "a", "on": "c"}, "c": {}}, ["nop"]
    )
    table.on_change("left b", before="b")
    table.on_change("entered c", after="c")
    table.on("nop", "nop")
    assert table.transitions == {
        "a": {"go": ("b", []), "nop": ("a", ["nop"])},
        "b": {
            "back": ("a", ["left b"]),
            "on": ("c", ["left b", "entered c"]),
            "nop": ("b", ["nop"]),
        },
        "c": {"nop": ("c", ["nop"])},
    }


def recorded(monkeypatch, kind):
    """Gives a list that gains (object, state, event) at each move of that class."""
    moves, move = [], kind.move

    def record(self, event, detail=None):
        moves.append((self, self.state, event))
        move(self, event, detail)

    monkeypatch.setattr(kind, "move", record)
    return moves


@pytest.fixture
def moves(monkeypatch):
    return recorded(monkeypatch, Request)


@contextmanager
def serving(repository):
    """The host logs a KeyError from a table, and goes on."""
    with pbconform.start(repository) as server:
        try:
            yield server
            assert "KeyError" not in server.logs()
        finally:
            server.close(force=True)


def execute(*statements):
    return "def execute(self, requests):\n    request = requests[0]\n" + "".join(
        f"    {statement}\n" for statement in statements
    )


def open_gate(repository):
    (repository / "m/1/model.py.gate").touch()


def passes(*statements):
    """A model whose first pass over a request runs the statements, and whose second answers."""
    return execute("if not request.flags(): return [answer(1) for _ in requests]", *statements)


# Each path has a model, its config, and what the test does between two passes.
PATHS = {
    "accept refuse": (ANSWERS, "sequence_batching {}", None),
    "accept drop finish": (
        ANSWERS,
        "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 60000000 "
        "default_queue_policy { default_timeout_microseconds: 1 } }",
        None,
    ),
    "accept dispatch release finish": (ANSWERS, "", None),
    "accept dispatch steps_end finish": (None, "", None),
    "accept dispatch finish release": (execute(FINISH), DECOUPLED, None),
    "accept dispatch release abandon": (execute(KEEP, "del self.sender"), DECOUPLED, None),
    "accept dispatch reschedule release abandon": (execute(AGAIN), "", None),
    "accept dispatch reschedule dispatch release finish": (passes(AGAIN), ITERATIVE % "", None),
    "accept dispatch reschedule finish dispatch release": (
        passes(AGAIN, KEEP, f"spawn(lambda: ({AWAIT_GATE}, self.sender.send(answer(1), FINAL)))"),
        PAIRED,
        "open",
    ),
    "accept dispatch finish reschedule release": (execute(AGAIN, FINISH), DECOUPLED, None),
    "accept dispatch reschedule cancel drop finish": (passes(AGAIN), PAIRED, "cancel"),
    "accept dispatch reschedule abandon drop": (passes(AGAIN, KEEP), PAIRED, "kill"),
    "accept dispatch finish reschedule drop": (passes(AGAIN, FINISH), PAIRED, "kill"),
}


def test_the_paths_take_every_row_of_the_request_table():
    taken = set()
    for path in PATHS:
        state = "new"
        for event in path.replace("cancel ", "").split():
            taken.add((state, event))
            state = REQUEST_TABLE[state][event]
    assert taken == {(state, event) for state, row in REQUEST_TABLE.items() for event in row}


@pytest.mark.parametrize("path", PATHS)
def test_a_request_takes_the_path(tmp_path, moves, path):
    body, config, action = PATHS[path]
    if body is None:
        write_ensemble(write_class(tmp_path, "step", ANSWERS), "m", "step")
    else:
        write_class(tmp_path, "m", body, config)

    def events():
        own = [event for request, _, event in moves if request is moves[0][0]]
        return [event for event in own if event != "end_sequence"]

    inputs = {"X": [[1]]} if "max_batch_size" in config else X
    with serving(tmp_path) as server:
        streams = [server.stream("m", inputs)]
        if action:
            streams.append(server.stream("m", inputs))
            assert wait_until(lambda: "reschedule" in events(), 10)
            request = moves[0][0]
            if action == "cancel":
                streams[0].cancel()
            elif action == "open":
                open_gate(tmp_path)
                assert wait_until(lambda: request.closed, 10)
            else:
                os.kill(request.instance.process.pid, SIGKILL)
                request.instance.process.exited.result(10)
            streams.append(server.stream("m", inputs))
        wait_until(lambda: len(events()) >= len(path.split()), 10)
        assert events() == path.split()


def test_steps_and_calls_know_their_parents(tmp_path, moves):
    write_class(tmp_path, "callee", ANSWERS)
    write_class(tmp_path, "caller", execute("call('callee', 1).exec()", "return [answer(1)]"))
    write_ensemble(write_ensemble(tmp_path, "inner", "caller"), "outer", "inner")
    with serving(tmp_path) as server:
        server.infer("outer", X)
        server.infer("outer", X)
    made = [request for request, _, event in moves if event == "accept"]
    chain = [("outer", "call"), ("inner", "step"), ("caller", "step"), ("callee", "bls")]
    assert [(request.model.name, request.source) for request in made] == chain * 2
    assert [request.parent for request in made] == [None, *made[:3], None, *made[4:7]]
    ids = [request.id for request in made]
    assert ids == sorted(set(ids))


def test_a_call_has_no_parent_if_its_caller_serves_several_requests(tmp_path, moves):
    write_class(tmp_path, "callee", ANSWERS)
    body = execute("call('callee', 1).exec()", "return [answer(1), answer(1)]")
    batching = "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 60000000 }"
    with serving(write_class(tmp_path, "caller", body, batching)) as server:
        for stream in [server.stream("caller", {"X": [[1]]}) for _ in range(2)]:
            next(stream)
    assert {request.parent for request, _, _ in moves if request.source == "bls"} == {None}


def test_a_model_unloaded_during_an_iterative_sequence_is_finalized_once(tmp_path, monkeypatch):
    moves, body = recorded(monkeypatch, Instance), execute(AWAIT_GATE, "return [answer(1)]")
    with serving(write_class(tmp_path, "m", body, ITERATIVE % "")) as server:
        stream = server.stream("m", X)
        unloaded = in_thread(lambda: server.unload("m"))
        assert wait_until(lambda: not server.is_ready("m"), 10)
        moves.clear()
        open_gate(tmp_path)
        assert len(list(stream)) == 1
        unloaded.result(10)
    assert [event for _, _, event in moves].count("finalize") == 1


def test_a_response_that_waits_for_its_turn_does_not_count_as_lost(tmp_path):
    body = execute(f"if request.request_id() == 'slow': {AWAIT_GATE}", "return [answer(1)]")
    config = f"max_batch_size: 1 dynamic_batching {{ preserve_ordering: true }} {instances(2)}"
    write_class(tmp_path, "loses", execute("pass"))
    with serving(write_class(tmp_path, "m", body, config)) as server:
        with pytest.raises(pbconform.FindingError, match="sender-dropped"):
            server.infer("loses", X)
        slow, held = (server.stream("m", {"X": [[1]]}, request_id=n) for n in ("slow", "held"))
        executed = 'nv_inference_exec_count{model="m",version="1"} 1'
        assert wait_until(lambda: executed in server.metrics(), 10)
        # A waiting client looks at intervals, and raises that again if its request seems lost.
        threading.Timer(1, open_gate, [tmp_path]).start()
        assert [len(list(stream)) for stream in (held, slow)] == [1, 1]
