"""`max_inflight_requests` under crowds, errors and stalls, where Triton's timing decides."""

import pytest
from model_sources import DECOUPLED, write_class
from repositories import write_files

import pbconform
from pbconform.host.schedulers import step_limit

ROW = {"X": [1]}
PLUS_ONE = "def execute(self, requests): return [answer(number(requests[0]) + 1)]"
COUNT_UP = """
    def execute(self, requests):
        sender = requests[0].get_response_sender()
        for value in range(number(requests[0])):
            sender.send(answer(value))
        sender.send(flags=FINAL)
"""
# It keeps its first request open, until one with the number 0 comes.
HOLD_FIRST = """
    held = None
    def execute(self, requests):
        sender = requests[0].get_response_sender()
        sender.send(answer(number(requests[0])))
        if self.held is None:
            self.held = sender
            return
        if number(requests[0]) == 0:
            self.held.send(flags=FINAL)
        sender.send(flags=FINAL)
"""


def write_chain(repository, *models):
    """The ensemble `chain`, with one place at each step."""
    tensors = ["X", *(f"T{index}" for index in range(1, len(models))), "Y"]
    steps = "".join(
        f'step {{ model_name: "{model}" model_version: -1 '
        f'input_map {{ key: "X" value: "{read}" }} output_map {{ key: "Y" value: "{made}" }} }}'
        for model, read, made in zip(models, tensors, tensors[1:], strict=False)
    )
    config = f"""
        platform: "ensemble"
        input {{ name: "X" data_type: TYPE_INT32 dims: -1 }}
        output {{ name: "Y" data_type: TYPE_INT32 dims: -1 }}
        ensemble_scheduling {{ max_inflight_requests: 1 {steps} }}
    """
    return write_files(repository, {"chain/config.pbtxt": config, "chain/1/.keep": ""})


def values(stream):
    return [int(response["Y"][0]) for response in stream]


def test_streams_share_the_places_and_lose_nothing(tmp_path):
    write_class(tmp_path, "source", COUNT_UP, DECOUPLED)
    for name in ("a", "b"):
        write_class(tmp_path, name, PLUS_ONE)
    with pbconform.start(write_chain(tmp_path, "source", "a", "b")) as server:
        streams = [server.stream("chain", {"X": [50]}) for _ in range(20)]
        assert [values(stream) for stream in streams] == [list(range(2, 52))] * 20
        assert server.findings() == []


def test_an_error_drops_the_steps_behind_the_waiting_one_and_frees_the_place(tmp_path):
    write_class(tmp_path, "source", COUNT_UP, DECOUPLED)
    body = """
        calls = 0
        def execute(self, requests):
            self.calls += 1
            if self.calls == 1:
                # The source has one instance, so this returns after it has sent everything.
                list(call("source", 0).exec(decoupled=True))
                raise ValueError("first")
            return [answer(self.calls)]
    """
    write_class(tmp_path, "sink", body)
    with pbconform.start(write_chain(tmp_path, "source", "sink")) as server:
        with pytest.raises(pbconform.InferenceError, match="first"):
            values(server.stream("chain", {"X": [100]}))
        assert values(server.stream("chain", ROW)) == [3]


def test_a_crowd_that_the_step_refuses_is_answered_without_recursion(tmp_path):
    # The sequence batcher refuses each request that has no id as it is enqueued.
    write_class(
        tmp_path,
        "m",
        HOLD_FIRST,
        DECOUPLED + "sequence_batching { oldest { max_candidate_sequences: 2 } }",
    )
    flags = {"sequence_start": True, "sequence_end": True}
    with pbconform.start(write_chain(tmp_path, "m")) as server:
        holder = server.stream("chain", ROW, parameters={"sequence_id": 1, **flags})
        next(holder)
        crowd = [server.stream("chain", ROW) for _ in range(2000)]
        values(server.stream("m", {"X": [0]}, parameters={"sequence_id": 2, **flags}))
        for stream in crowd:
            with pytest.raises(
                pbconform.InferenceError, match=r"in ensemble 'chain', .*correlation"
            ):
                next(stream)


def test_a_step_passes_the_limit_once_tritons_patience_is_over(tmp_path, monkeypatch):
    monkeypatch.setattr(step_limit, "PATIENCE_SECONDS", 0.1)
    write_class(tmp_path, "m", HOLD_FIRST, DECOUPLED)
    with pbconform.start(write_chain(tmp_path, "m")) as server:
        holder = server.stream("chain", ROW)
        assert values(server.stream("chain", {"X": [0]})) == [0]
        assert values(holder) == [1]
        assert "unable to schedule step 0" in server.logs()


def test_an_instance_that_would_wait_for_itself_is_a_finding(tmp_path):
    body = """
        def execute(self, requests):
            while not os.path.exists(os.path.dirname(__file__) + "/go") and time.time() < self.end:
                time.sleep(0.01)
            return [answer(number(requests[0]) + 1)]

        def initialize(self, args):
            self.end = time.time() + 60
    """
    write_class(tmp_path, "m", body)
    with pbconform.start(write_chain(tmp_path, "m", "m")) as server:
        streams = [server.stream("chain", ROW) for _ in range(2)]
        (tmp_path / "m/1/go").touch()
        assert [values(stream) for stream in streams] == [[3], [3]]
        assert [(each.kind, each.model) for each in server.findings()] == [
            ("hangs-triton", "chain")
        ]


def test_a_step_that_sends_from_a_thread_does_not_wait_for_itself(tmp_path):
    body = """
        def execute(self, requests):
            spawn(self.work, requests[0].get_response_sender(), number(requests[0]))

        def work(self, sender, value):
            while value == 2 and not self.all_sent:
                time.sleep(0.01)
            for _ in range(3 if value == 1 else 1):
                sender.send(answer(value + 1))
            self.all_sent = True
            sender.send(flags=FINAL)

        all_sent = False
    """
    write_class(tmp_path, "m", body, DECOUPLED)
    with pbconform.start(write_chain(tmp_path, "m", "m")) as server:
        assert values(server.stream("chain", ROW)) == [3, 3, 3]
        assert server.findings() == []
