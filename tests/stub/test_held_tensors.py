"""Tensors that pile up after their requests are found, and those that a correct model keeps not."""

import pytest
from model_sources import DECOUPLED, write_class

import pbconform

SERVES = """
    seen = []
    def initialize(self, args):
        self.kept = []
        self.constants = [answer(number) for number in range(4)]
    def execute(self, requests):
        request, tensor = requests[0], requests[0].inputs()[0]
        response = answer(1)
        {statement}
        return [response]
"""


def findings_after_four(repository, target):
    write_class(repository, "echo", "def execute(self, requests): return [answer(1, 2)]")
    with pbconform.start(repository, target) as server:
        for number in range(4):
            list(server.stream("m", {"X": [number]}))
        found = server.findings()
    assert server.findings() == found
    return found


@pytest.mark.parametrize(
    ("statement", "text"),
    [
        ("self.kept.append(request)", "4 input tensors (16 bytes) after their requests ended"),
        (
            "self.kept.append(response)",
            "4 tensors (16 bytes) after their requests ended, in self.kept",
        ),
        ("self.kept.append(call('echo', 1).exec())", "4 tensors (32 bytes)"),
        ("self.kept.append(lambda: tensor)", "in self.kept."),
        ("self.seen.append(tensor)", "in TritonPythonModel.seen."),
        ("globals().setdefault('LOG', []).append(tensor)", "in the global LOG of model.py."),
        ("self.kept.append(tensor.to_dlpack())", "in arrays made from DLPack capsules."),
    ],
)
def test_what_holds_them_is_named(tmp_path, pb_target, statement, text):
    write_class(tmp_path, "m", SERVES.format(statement=statement))
    (finding,) = findings_after_four(tmp_path, pb_target)
    assert finding.kind == "tensors-held"
    assert text in str(finding)


@pytest.mark.parametrize(
    "statement",
    [
        "self.kept.append(tensor.as_numpy())",
        "self.latest = request, response",
        "response = self.constants[number(request)]",
        "self.kept = self.kept or [call('echo', 1).exec()]",
        "cycle = [tensor]; cycle.append(cycle)",
    ],
)
def test_what_does_not_pile_up_is_no_finding(tmp_path, pb_target, statement):
    write_class(tmp_path, "m", SERVES.format(statement=statement))
    assert findings_after_four(tmp_path, pb_target) == []


def test_idle_workers_may_each_have_their_last_request(tmp_path, pb_target):
    body = """
        def initialize(self, args):
            self.queues = [queue.Queue() for _ in range(4)]
            self.workers = [spawn(self.work, jobs) for jobs in self.queues]
        def work(self, jobs):
            while request := jobs.get():
                request.get_response_sender().send(answer(1), FINAL)
        def execute(self, requests):
            self.queues[number(requests[0])].put(requests[0])
    """
    assert findings_after_four(write_class(tmp_path, "m", body, DECOUPLED), pb_target) == []


def test_a_sequence_may_keep_its_tensors_until_it_ends(tmp_path, pb_target):
    body = SERVES.format(statement="self.kept.append(tensor)")
    config = "sequence_batching { max_sequence_idle_microseconds: 60000000 }"
    with pbconform.start(write_class(tmp_path, "m", body, config), pb_target) as server:
        for flags in ({"sequence_start": True}, {}, {}, {"sequence_end": True}):
            assert server.findings() == []
            server.infer("m", {"X": [1]}, parameters={"sequence_id": 5, **flags})
        assert [finding.kind for finding in server.findings()] == ["tensors-held"]


def test_they_are_found_at_unload_even_if_finalize_clears_them(tmp_path, pb_target):
    body = (
        SERVES.format(statement="self.kept.append(tensor)")
        + "    def finalize(self): del self.kept"
    )
    with pbconform.start(write_class(tmp_path, "m", body), pb_target) as server:
        server.infer("m", {"X": [1]})
        server.infer("m", {"X": [1]})
    assert [finding.kind for finding in server.findings()] == ["tensors-held"]
