"""What the matrix cannot show of the reference's schedulers: cost, storms and dying stubs."""

import random

import pytest

import pbconform
from pbconform.host.schedulers.queue import PolicyQueue
from pbconform.targets.interface import wait_until

ANSWER_ALL = "return [answer(len(requests)) for _ in requests]"
RESCHEDULE = "request.set_release_flags(pb_utils.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)"
ITERATIVE = (
    "sequence_batching { iterative_sequence: true max_sequence_idle_microseconds: 60000000 }"
)
ROW = {"X": [[0]]}


def pending(server):
    (line,) = [x for x in server.metrics().splitlines() if x.startswith("nv_inference_pending")]
    return int(line.split()[-1])


@pytest.mark.parametrize(
    "policy", ["", "default_queue_policy { default_timeout_microseconds: 60000000 }"]
)
def test_the_batcher_reads_each_request_a_few_times_at_most(write_model, monkeypatch, policy):
    reads, walk = [], PolicyQueue.__iter__
    monkeypatch.setattr(
        PolicyQueue, "__iter__", lambda queue: (reads.append(1) or each for each in walk(queue))
    )
    delay = "max_queue_delay_microseconds: 60000000"
    config = f"max_batch_size: 500 dynamic_batching {{ {delay} {policy} }}"
    with pbconform.start(write_model("m", ANSWER_ALL, config)) as server:
        streams = [server.stream("m", ROW) for _ in range(2000)]
        assert {next(stream)["Y"][0] for stream in streams} == {500}
    assert 2000 <= len(reads) <= 3 * 2000


@pytest.mark.parametrize(
    "scheduler",
    [
        "dynamic_batching { preferred_batch_size: [2, 3] max_queue_delay_microseconds: 500 }",
        "dynamic_batching { preserve_ordering: true }",
        "dynamic_batching { priority_levels: 3 default_priority_level: 2 default_queue_policy "
        "{ max_queue_size: 9 default_timeout_microseconds: 900 allow_timeout_override: true } }",
        "sequence_batching { max_sequence_idle_microseconds: 2000 }",
        "sequence_batching { max_sequence_idle_microseconds: 2000 direct "
        "{ minimum_slot_utilization: 0.5 max_queue_delay_microseconds: 500 } }",
        "sequence_batching { max_sequence_idle_microseconds: 2000 oldest { "
        "max_candidate_sequences: 2 max_queue_delay_microseconds: 500 preserve_ordering: true } }",
        "sequence_batching { max_sequence_idle_microseconds: 2000 iterative_sequence: true }",
    ],
)
@pytest.mark.parametrize("stub_dies", [False, True])
def test_every_request_of_a_storm_ends(write_model, scheduler, stub_dies):
    body = f"if any(each.request_id() == 'die' for each in requests): os._exit(1)\n{ANSWER_ALL}"
    config = f"max_batch_size: 4 instance_group {{ count: 2 }} {scheduler}"
    chance = random.Random(0)
    with pbconform.start(write_model("m", body, config)) as server:
        streams = []
        for number in range(1500):
            parameters = {
                "sequence_id": chance.randint(1, 24),
                "sequence_start": chance.random() < 0.5,
                "sequence_end": chance.random() < 0.3,
                "priority": chance.randint(0, 4),
                "timeout": chance.choice([0, 0, 300]),
            }
            name = "die" if stub_dies and number > 700 else ""
            inputs = {"X": [[0] * chance.randint(1, 2)]}
            streams.append(server.stream("m", inputs, parameters=parameters, request_id=name))
            if chance.random() < 0.2:
                chance.choice(streams[-10:]).cancel()
        answered = 0
        for stream in streams:
            try:
                answered += len(list(stream))
            except pbconform.InferenceError:
                continue
        assert answered
        assert wait_until(lambda: pending(server) == 0, 10)
        server.unload("m")
        assert "Traceback" not in server.logs()


def test_a_sender_of_an_earlier_pass_can_still_answer(write_model):
    body = f"""
        if not hasattr(self, "first"):
            self.first = request.get_response_sender()
            {RESCHEDULE}
        else:
            self.first.send(answer(7), 1)
    """
    with pbconform.start(write_model("m", body, ITERATIVE)) as server:
        assert server.infer("m", {"X": [0]})["Y"].tolist() == [7]
        assert server.findings() == []


def test_a_last_pass_without_an_answer_is_a_finding(write_model):
    body = f"if request.flags(): {RESCHEDULE}"
    with pbconform.start(write_model("m", body, ITERATIVE)) as server:
        server.stream("m", {"X": [0]})
        assert wait_until(server.findings, 10)
        assert [finding.kind for finding in server.findings()] == ["sender-dropped"]


@pytest.mark.parametrize(
    ("body", "config", "text"),
    [
        (
            ANSWER_ALL,
            'sequence_batching { state { input_name: "A" output_name: "B" '
            "data_type: TYPE_INT32 dims: 1 } }",
            "does not implement .*sequence_batching.state",
        ),
        ("os._exit(1)", 'model_warmup { name: "s" batch_size: 1 }', "sample 's': Stub process"),
        (
            ANSWER_ALL,
            'model_warmup { batch_size: 1 inputs { key: "X" value '
            '{ data_type: TYPE_INT32 dims: 1 input_data_file: "absent" } } }',
            "warmup/absent: No such file",
        ),
    ],
)
def test_a_load_that_cannot_work_says_why(write_model, body, config, text):
    with pbconform.start(write_model("m", body, config), load=[]) as server:
        with pytest.raises(pbconform.LoadError, match=text):
            server.load("m")
        assert not server.is_ready("m")
