"""A request that something alive can still end is not called a hang. These pass on Triton too."""

import time

import pytest
from model_sources import DECOUPLED, line_of, write_class

import pbconform
from pbconform.host.process.stacks import ReportFile

# Each rescue waits for this file, which a test writes once a false finding would have been made.
# A slow machine can only make a test miss such a finding, and never fail a sound reference.
GATE = """
        def gate(self):
            while not os.path.exists("{}/open"):
                time.sleep(0.02)
"""
TIME_FOR_A_FINDING = 1.0

RESCUES = {
    "side_thread": """
        def execute(self, requests):
            spawn(self.finish, requests[0].get_response_sender())
            spawn(lambda request: 1 / 0, requests[0])
    """,
    "watchdog": """
        def watch(self, worker, sender):
            worker.join()
            self.finish(sender)
        def execute(self, requests):
            sender = requests[0].get_response_sender()
            spawn(self.watch, spawn(lambda sender: 1 / 0, sender), sender)
    """,
    "reaper": """
        def initialize(self, args):
            self.open = []
            spawn(self.reap)
        def reap(self):
            self.gate()
            while not self.open:
                time.sleep(0.02)
            self.open.pop().send(answer(1), FINAL)
        def execute(self, requests):
            self.open.append(requests[0].get_response_sender())
            spawn(lambda request: 1 / 0, requests[0])
    """,
    "reaper_that_wakes_execute": """
        def initialize(self, args):
            self.done = threading.Event()
            spawn(lambda: (self.gate(), self.done.set()))
        def execute(self, requests):
            spawn(lambda request, done: 1 / 0, requests[0], self.done)
            self.done.wait()
            requests[0].get_response_sender().send(answer(1), FINAL)
    """,
    "execute_after_a_call": """
        def execute(self, requests):
            spawn(lambda request: 1 / 0, requests[0])
            requests[0].get_response_sender().send(call("slow", 1).exec(), FINAL)
    """,
    "in_mid_statement": """
        def reply(self):
            return self.gate() or answer(1)
        def execute(self, requests):
            self.open = [requests[0].get_response_sender()]
            self.job = ThreadPoolExecutor(1).submit(lambda sender: 1 / 0, self.open[0])
            spawn(lambda: self.open.pop().send(self.reply(), FINAL))
    """,
    "in_mid_loop": """
        def drain(self):
            for job in [None, self.open.pop()]:
                job.get_response_sender().send(answer(1), FINAL) if job else self.gate()
        def execute(self, requests):
            self.open = requests
            self.job = ThreadPoolExecutor(1).submit(lambda request: 1 / 0, requests[0])
            spawn(self.drain)
    """,
    "timer": """
        def execute(self, requests):
            sender = requests[0].get_response_sender()
            threading.Timer(0.5, self.finish, [sender]).start()
            spawn(lambda sender: 1 / 0, sender)
    """,
    "task": """
        async def execute(self, requests):
            spawn(lambda request: 1 / 0, requests[0])
            await asyncio.to_thread(self.gate)
            requests[0].get_response_sender().send(answer(1), FINAL)
    """,
    "queued_pool_job": """
        def execute(self, requests):
            self.pool = ThreadPoolExecutor(1)
            self.pool.submit(self.gate)
            self.pool.submit(self.finish, requests[0].get_response_sender())
            spawn(lambda request: 1 / 0, requests[0])
    """,
}
FINISH = """
        def finish(self, sender):
            self.gate()
            sender.send(answer(1), FINAL)
"""
# Each names the place where the model keeps its open requests.
LATER_EXECUTE = """
        kept = []
        def initialize(self, args):
            self.open = globals()["OPEN"] = []
            if "{0}" == "OPEN":
                del self.open
        def execute(self, requests):
            {0}.append(requests[0].get_response_sender())
            if len({0}) == 1:
                self.job = {1}(lambda sender: 1 / 0, {0}[0])
                return
            while {0}:
                {0}.pop().send(answer(1), FINAL)
"""
KEEPERS = {
    "attribute": ("self.open", "spawn"),
    "class_attribute": ("self.kept", "ThreadPoolExecutor(1).submit"),
    "global": ("OPEN", "ThreadPoolExecutor(1).submit"),
}
SLOW = f"{GATE}\n        def execute(self, requests): return self.gate() or [answer(1)]"


def values(stream):
    return [response["Y"][0] for response in stream]


def test_whatever_is_alive_may_end_a_dead_workers_request(tmp_path, pb_target):
    for name, body in RESCUES.items():
        write_class(tmp_path, name, GATE.format(tmp_path) + FINISH + body, DECOUPLED)
    for name, keeper in KEEPERS.items():
        write_class(tmp_path, name, LATER_EXECUTE.format(*keeper), DECOUPLED)
    write_class(tmp_path, "slow", SLOW.format(tmp_path))
    with pbconform.start(tmp_path, pb_target) as server:
        streams = [server.stream(name, {"X": [1]}) for name in (*RESCUES, *KEEPERS)]
        time.sleep(TIME_FOR_A_FINDING)
        (tmp_path / "open").touch()
        assert [finding.model for finding in server.findings()] == []
        streams += [server.stream(name, {"X": [2]}) for name in KEEPERS]
        assert list(map(values, streams)) == [[1]] * len(streams)
    assert server.findings() == []


CALLERS = {
    "woken": """
        def initialize(self, args):
            self.done = threading.Event()
            spawn(lambda: (self.gate(), self.done.set()))
        def execute(self, requests):
            if number(requests[0]):
                spawn(call("woken", 0).exec)
                self.done.wait()
            return [answer(1)]
    """,
    "asks": """
        def execute(self, requests):
            return [call("answers", 1).exec() if number(requests[0]) else answer(1)]
    """,
    "answers": """
        def execute(self, requests):
            spawn(self.finish, requests[0].get_response_sender())
            call("asks", 0).exec()
    """,
    "reads_a_pipe": """
        def execute(self, requests):
            if number(requests[0]):
                from multiprocessing.connection import wait
                near, far = os.pipe()
                if not (child := os.fork()):
                    self.gate(), os.write(far, b"."), os._exit(0)
                spawn(call("reads_a_pipe", 0).exec)
                wait([near]), os.waitpid(child, 0)
            return [answer(1)]
    """,
}


def test_calls_that_another_thread_can_set_free_are_no_cycle(tmp_path, pb_target):
    for name, body in CALLERS.items():
        write_class(tmp_path, name, GATE.format(tmp_path) + FINISH + body)
    with pbconform.start(tmp_path, pb_target) as server:
        streams = [server.stream(name, {"X": [1]}) for name in CALLERS if name != "answers"]
        time.sleep(TIME_FOR_A_FINDING)
        (tmp_path / "open").touch()
        assert [str(finding) for finding in server.findings()] == []
        assert list(map(values, streams)) == [[1]] * len(streams)


def test_a_hang_that_is_not_certain_is_explained_at_the_deadline(tmp_path, monkeypatch):
    # A stub on a busy machine may not show its stacks in time.
    monkeypatch.setattr(ReportFile, "stacks", lambda *_: "")
    body = """
        def initialize(self, args):
            self.clients = []
        def execute(self, requests):
            self.clients.append(requests[0].get_response_sender())
            spawn(lambda sender: 1 / 0, self.clients[-1]).join()
            spawn(lambda: [][0]).join()
            pb_utils.Logger.log_info("both have died")
    """
    with pbconform.start(write_class(tmp_path, "m", body, DECOUPLED)) as server:
        stream = server.stream("m", timeout=0.3)
        server.wait_for_log("both have died")
        with pytest.raises(pbconform.DeadlineError) as raised:
            next(stream)
        server.close(force=True)
    line = line_of(tmp_path, "m", "1 / 0")
    assert "Request 1 to 'm' got no response and no final flag." in str(raised.value)
    assert f"a thread died of ZeroDivisionError at model.py line {line}" in str(raised.value)
