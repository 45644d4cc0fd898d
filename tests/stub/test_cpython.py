"""Holds this Python to each assumption that `stub/diagnostics/cpython.py` lists.

These tests need no server and no NumPy, so they can be run on a Python release as it comes out.
"""

import asyncio
import os
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from types import MethodType

import pytest

from pbconform.stub.diagnostics import cpython

DEADLINE = 30


def until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    return value


def top_of(thread):
    return cpython.threads()[thread.ident][0]


def sleeps_on(thread):
    return cpython.sleeps_on(top_of(thread))


@contextmanager
def running(work, end):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        end()
        thread.join(DEADLINE)
    assert not thread.is_alive()


@pytest.mark.parametrize(
    ("kind", "wait", "wake"),
    [
        (threading.Event, "wait", lambda event: event.set()),
        (queue.Queue, "get", lambda jobs: jobs.put(1)),
        (Future, "result", lambda future: future.set_result(1)),
        (lambda: threading.Semaphore(0), "acquire", lambda semaphore: semaphore.release()),
    ],
)
def test_a_wait_without_a_limit_sleeps_on_a_condition_of_its_object(kind, wait, wake):
    awaited = kind()
    with running(getattr(awaited, wait), lambda: wake(awaited)) as thread:
        condition = until(lambda: sleeps_on(thread))
    assert type(condition) is threading.Condition
    assert condition in vars(awaited).values()


def test_a_wait_with_a_limit_is_no_sleep():
    event = threading.Event()
    with running(lambda: event.wait(DEADLINE), event.set) as thread:
        until(lambda: event._cond._waiters and top_of(thread).f_code.co_name == "wait")
        assert sleeps_on(thread) is None


def test_a_thread_that_has_been_notified_is_awake_before_it_runs():
    condition = threading.Condition()

    def wait():
        with condition:
            condition.wait()

    with running(wait, lambda: None) as thread:
        until(lambda: sleeps_on(thread))
        frame = top_of(thread)
        with condition:
            condition.notify()
            assert cpython.sleeps_on(frame) is None


def test_a_join_sleeps_on_its_thread():
    event = threading.Event()
    with running(event.wait, event.set) as joined, running(joined.join, event.set) as joining:
        assert until(lambda: sleeps_on(joining)) is joined


def test_an_idle_pool_thread_sleeps_on_its_queue():
    with ThreadPoolExecutor(1) as pool:
        thread = pool.submit(threading.current_thread).result(DEADLINE)
        until(lambda: cpython.is_pool_worker(top_of(thread)))
        assert until(lambda: sleeps_on(thread)) is pool._work_queue


def test_an_event_loop_sleeps_only_while_it_has_nothing_to_watch():
    loop, (near, far) = asyncio.new_event_loop(), os.pipe()
    with running(loop.run_forever, lambda: loop.call_soon_threadsafe(loop.stop)) as thread:
        assert until(lambda: sleeps_on(thread)) is loop
        # This does not wake the loop, so it stays in its selector with a callback pending.
        handle = loop.call_soon(print)
        assert sleeps_on(thread) is None
        handle.cancel()
        added = threading.Event()
        loop.call_soon_threadsafe(lambda: (loop.add_reader(near, print), added.set()))
        assert added.wait(DEADLINE)
        until(lambda: top_of(thread).f_code.co_name == "select")
        assert sleeps_on(thread) is None
    loop.close()
    os.close(near)
    os.close(far)


@pytest.fixture
def failures(monkeypatch):
    for owner, name in ((Future, "set_exception"), (asyncio.BaseEventLoop, "create_task")):
        # This has the method put back when the test ends.
        monkeypatch.setattr(owner, name, getattr(owner, name))
    noted = []
    cpython.watch_failures(lambda error, worker: noted.append((type(error), worker)))
    return noted


def test_a_failed_pool_job_is_noted_and_a_future_that_is_set_by_hand_is_not(failures):
    Future().set_exception(KeyError())
    with ThreadPoolExecutor(1) as pool:
        assert type(pool.submit(lambda: 1 / 0).exception(DEADLINE)) is ZeroDivisionError
    assert failures == [(ZeroDivisionError, "pool job")]


def test_a_failed_task_is_noted_however_it_was_made(failures):
    async def fail():
        raise KeyError

    async def main():
        loop = asyncio.get_running_loop()
        handed_over = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(fail(), loop))
        made = asyncio.create_task(fail()), asyncio.ensure_future(fail()), fail(), handed_over
        await asyncio.gather(*made, return_exceptions=True)

    asyncio.run(main())
    assert failures == [(KeyError, "coroutine")] * 4


def test_a_waiting_task_shows_its_frames_and_the_running_one_does_not(failures):
    async def inner(future):
        await future

    async def outer(future):
        await inner(future)

    async def main():
        task = asyncio.create_task(outer(future := asyncio.Future()), name="waiting")
        await asyncio.sleep(0)
        seen = {name: [f.f_code.co_name for f in frames] for name, frames in cpython.coroutines()}
        future.set_result(None)
        await task
        return seen

    assert asyncio.run(main()) == {"waiting": ["inner", "outer"]}


class Sender:
    def send(self, _):
        pass


def hold_in_a_call(kept, pause):
    kept.pop().send(pause())


def hold_in_a_loop(kept, pause):
    for each in (None, kept.pop()):
        each or pause()


def hold_in_a_variable(kept, pause):
    sender = kept.pop()
    pause()
    sender.send(None)


def hold_in_a_list(kept, pause):
    pause()


@pytest.mark.parametrize(
    ("hold", "is_in_statement"),
    [
        (hold_in_a_call, True),
        (hold_in_a_loop, True),
        (hold_in_a_variable, False),
        (hold_in_a_list, False),
    ],
)
def test_a_reference_from_an_evaluation_stack_is_told_from_others(hold, is_in_statement):
    kept, go = [Sender()], threading.Event()
    found = kept.copy()
    containers = MethodType, tuple, type(iter(()))
    with running(lambda: hold(kept, go.wait), go.set) as thread:
        until(lambda: sleeps_on(thread))
        frames = cpython.threads()[thread.ident]
        assert cpython.is_in_mid_statement(found, frames, containers) is is_in_statement


@pytest.mark.parametrize(
    ("statement", "operation"),
    [
        ("import no_such_module", "import"),
        ("from os import no_such_name", "import"),
        ("no_such_name", "load global"),
        ("value.no_such_name", "load attribute"),
        ("value.no_such_name()", "load attribute"),
        ("len(*value)", "call with star"),
        ("raise ValueError", "raise"),
        ("len()", "other"),
        ("value[0]", "other"),
    ],
)
def test_the_operation_that_failed_is_recognized(statement, operation):
    names = {}
    exec(f"def fail(value): {statement}", names)
    # The interpreter specializes the instructions of a function that runs often.
    for _ in range(100):
        with pytest.raises(Exception) as raised:
            names["fail"](())
        assert cpython.operation_at(raised.tb.tb_next) == operation


def output_of(code):
    """Signal handlers and patched modules must not outlast a test, so these have a process."""
    code = f"from pbconform.stub.diagnostics import cpython\n{code}"
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split()


def test_a_handler_of_c_code_is_seen_only_after_a_second_import():
    code = """
import faulthandler, signal
faulthandler.register(signal.SIGUSR1)
print(signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL)
cpython.reread_signal_handlers()
print(signal.getsignal(signal.SIGUSR1))
"""
    assert output_of(code) == ["True", "None"]


def test_a_handler_can_look_like_the_default():
    code = """
import signal
class Handler(int):
    def __call__(self, *_): print("called")
cpython.set_signal_handler(signal.SIGUSR1, Handler(signal.SIG_DFL))
signal.raise_signal(signal.SIGUSR1)
print(signal.getsignal(signal.SIGUSR1) is signal.SIG_DFL)
"""
    assert output_of(code) == ["called", "True"]


def test_the_default_encoding_of_a_pipe_can_be_chosen():
    code = """
cpython.set_pipe_encoding(lambda: "cp850")
import subprocess
with subprocess.Popen(["true"], stdout=subprocess.PIPE, text=True) as child:
    print(child.stdout.encoding == "cp850")
"""
    assert output_of(code) == [str(sys.version_info >= (3, 11))]
