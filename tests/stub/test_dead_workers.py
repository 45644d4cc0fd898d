"""A worker that dies with a sender open is named at once. One whose error is handled is not."""

import pytest
from model_sources import DECOUPLED, line_of, write_class

import pbconform

DYING = {
    "thread that alone has the sender": """
        def execute(self, requests):
            spawn(lambda sender: 1 / 0, requests[0].get_response_sender())
    """,
    "thread that execute waits for": """
        def execute(self, requests):
            done = queue.Queue()
            spawn(lambda request: done.put(1 / 0), requests[0])
            done.get()
    """,
    "thread beside one that cannot reach the sender": """
        def initialize(self, args):
            spawn(self.report)
        def report(self):
            while True:
                time.sleep(0.01)
        def execute(self, requests):
            done = queue.Queue()
            spawn(lambda request: done.put(1 / 0), requests[0])
            done.get()
    """,
    "pool job": """
        def execute(self, requests):
            self.pool = ThreadPoolExecutor(1)
            self.pool.submit(lambda sender: 1 / 0, requests[0].get_response_sender())
    """,
    "pool job whose future is kept": """
        def execute(self, requests):
            self.pool = ThreadPoolExecutor(1)
            self.job = self.pool.submit(lambda sender: 1 / 0, requests[0].get_response_sender())
    """,
    "coroutine of execute": """
        async def execute(self, requests):
            sender = requests[0].get_response_sender()
            1 / 0
    """,
    "coroutine on the model's own loop": """
        def initialize(self, args):
            self.loop = asyncio.new_event_loop()
            spawn(self.loop.run_forever)
        async def generate(self, request):
            await asyncio.sleep(0)
            1 / 0
        def execute(self, requests):
            self.job = asyncio.run_coroutine_threadsafe(self.generate(requests[0]), self.loop)
    """,
}


@pytest.mark.parametrize("worker", DYING)
def test_a_waiting_test_is_told_which_worker_died(tmp_path, pb_target, worker):
    write_class(tmp_path, "m", DYING[worker], DECOUPLED)
    with pbconform.start(tmp_path, pb_target) as server:
        with pytest.raises(pbconform.FindingError) as raised:
            next(server.stream("m"))
        (finding,) = raised.value.findings
        assert server.findings() == [finding]
    kind = "pool job" if worker.startswith("pool") else worker.split()[0]
    line = line_of(tmp_path, "m", "1 / 0")
    assert finding.kind == "worker-died"
    assert f"{kind} died of ZeroDivisionError at model.py line {line}." in str(finding)
    assert "1 / 0" in finding.where


# Request 1 meets an error. Each goes on for longer than a dead worker takes to be reported.
SURVIVING = {
    "finally block, while another request waits in a queue": """
        def initialize(self, args):
            self.waiting = queue.Queue()
            spawn(self.serve)
        def serve(self):
            time.sleep(0.5)
            self.waiting.get().send(answer(1), FINAL)
        def fail(self, sender):
            try:
                time.sleep(0.05)
                1 / 0
            finally:
                sender.send(answer(1), FINAL)
        def execute(self, requests):
            sender = requests[0].get_response_sender()
            spawn(self.fail, sender) if number(requests[0]) == 1 else self.waiting.put(sender)
    """,
    "execute falls back after its thread": """
        def execute(self, requests):
            spawn(lambda request: 1 / (number(request) - 1), requests[0]).join()
            time.sleep(0.3)
            requests[0].get_response_sender().send(answer(1), FINAL)
    """,
    "a callback retries a pool job": """
        def execute(self, requests):
            pool, sender = ThreadPoolExecutor(1), requests[0].get_response_sender()
            retry = threading.Timer(0.5, sender.send, (answer(1), FINAL))
            pool.submit(lambda sender: 1 / 0, sender).add_done_callback(lambda _: retry.start())
    """,
    "a parent awaits its failed task late": """
        async def fail(self, request):
            1 / 0
        async def execute(self, requests):
            task = asyncio.create_task(self.fail(requests[0]))
            await asyncio.sleep(0.5)
            try:
                await task
            except ZeroDivisionError:
                requests[0].get_response_sender().send(answer(1), FINAL)
    """,
    "an unrelated thread dies": """
        def stream(self, sender):
            time.sleep(0.5)
            sender.send(answer(1), FINAL)
        def execute(self, requests):
            spawn(self.stream, requests[0].get_response_sender())
            spawn(lambda: 1 / 0)
    """,
}


@pytest.mark.parametrize("pattern", SURVIVING)
def test_an_error_that_does_not_strand_a_request_is_no_finding(tmp_path, pb_target, pattern):
    write_class(tmp_path, "m", SURVIVING[pattern], DECOUPLED)
    with pbconform.start(tmp_path, pb_target) as server:
        streams = [server.stream("m", {"X": [number]}) for number in (1, 2)]
        assert [len(list(stream)) for stream in streams] == [1, 1]
    assert server.findings() == []


def test_a_dropped_sender_shows_where_it_was_taken(tmp_path, pb_target):
    body = "def execute(self, requests): requests[0].get_response_sender().send(answer(1))"
    with (
        pbconform.start(write_class(tmp_path, "m", body, DECOUPLED), pb_target) as server,
        pytest.raises(pbconform.FindingError) as raised,
    ):
        list(server.stream("m"))
    (finding,) = raised.value.findings
    assert finding.kind == "sender-dropped"
    assert str(finding).startswith("Request 1 to 'm' got 1 response and no final flag.")
    assert "get_response_sender()" in finding.where


def test_an_allowed_kind_leaves_the_wait_to_its_deadline(tmp_path, pb_target):
    write_class(tmp_path, "m", DYING["pool job whose future is kept"], DECOUPLED)
    with pbconform.start(tmp_path, pb_target, allow=["worker-died"]) as server:
        with pytest.raises(pbconform.DeadlineError, match="a pool job died of ZeroDivisionError"):
            next(server.stream("m", timeout=0.5))
        server.check()
