"""A worker that dies with a sender open is named at once. One whose error is handled is not."""

import pytest
from model_sources import DECOUPLED, line_of, write_class

import pbconform
from pbconform.targets.interface import wait_until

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


# After a worker's death, the stub searches for the senders that it has stranded. This lets a model
# wait until one such search is over, and so until any false finding has been made.
WATCHES_SEARCHES = """
        def __init__(self):
            from pbconform.stub.diagnostics import deaths
            searched, search = threading.Event(), deaths._report_stranded
            deaths._report_stranded = lambda *arguments: (search(*arguments), searched.set())
            self.searched = searched
        def await_search(self):
            assert self.searched.wait(30)
        def finish(self, sender):
            self.await_search()
            sender.send(answer(1), FINAL)
"""
# Request 1 meets an error, and some request stays open until the stub has searched.
SURVIVING = {
    "finally block, while another request waits in a queue": """
        def initialize(self, args):
            self.waiting, self.has_queued = queue.Queue(), threading.Event()
            spawn(self.serve)
        def serve(self):
            self.await_search()
            self.waiting.get().send(answer(1), FINAL)
        def fail(self, sender):
            try:
                self.has_queued.wait(30)
                1 / 0
            finally:
                sender.send(answer(1), FINAL)
        def execute(self, requests):
            sender = requests[0].get_response_sender()
            if number(requests[0]) == 1:
                spawn(self.fail, sender)
            else:
                self.waiting.put(sender)
                self.has_queued.set()
    """,
    "execute falls back after its thread": """
        def execute(self, requests):
            spawn(lambda request: 1 / (number(request) - 1), requests[0]).join()
            self.await_search()
            requests[0].get_response_sender().send(answer(1), FINAL)
    """,
    "a callback retries a pool job": """
        def execute(self, requests):
            pool, sender = ThreadPoolExecutor(1), requests[0].get_response_sender()
            job = pool.submit(lambda sender: 1 / 0, sender)
            job.add_done_callback(lambda _: spawn(self.finish, sender))
    """,
    "a parent awaits its failed task late": """
        async def fail(self, request):
            1 / 0
        async def execute(self, requests):
            task = asyncio.create_task(self.fail(requests[0]))
            await asyncio.to_thread(self.await_search)
            try:
                await task
            except ZeroDivisionError:
                requests[0].get_response_sender().send(answer(1), FINAL)
    """,
    "an unrelated thread dies": """
        def execute(self, requests):
            spawn(self.finish, requests[0].get_response_sender())
            spawn(lambda: 1 / 0)
    """,
}


@pytest.mark.parametrize("pattern", SURVIVING)
def test_an_error_that_does_not_strand_a_request_is_no_finding(tmp_path, pattern):
    write_class(tmp_path, "m", WATCHES_SEARCHES + SURVIVING[pattern], DECOUPLED)
    with pbconform.start(tmp_path) as server:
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
        stream = server.stream("m", timeout=0.1)
        assert wait_until(server.findings, 30)
        with pytest.raises(pbconform.DeadlineError, match="a pool job died of ZeroDivisionError"):
            next(stream)
        server.check()
