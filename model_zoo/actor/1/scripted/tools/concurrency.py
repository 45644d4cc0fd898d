"""Tools for tasks, threads and forked processes."""

import asyncio
import sys
import threading

import triton_python_backend_utils as pb_utils

from ..forks import in_children

# The event loop refers to its tasks only weakly.
_tasks = set()


def call_in_task(event, function, *args):
    """Start a task on the running loop that calls a function once a threading.Event is set."""

    async def wait_and_call():
        while not event.is_set():
            await asyncio.sleep(0.002)
        function(*args)

    task = asyncio.get_running_loop().create_task(wait_and_call())
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)


def sum_streamed(request, times):
    """Execute a decoupled request back to back, as a model would, and add up its outputs."""
    return sum(
        int(tensor.as_numpy().sum())
        for _ in range(times)
        for response in request.exec(decoupled=True)
        for tensor in response.output_tensors()
    )


def count_refusals(times, function, *args):
    refused = 0
    for _ in range(times):
        try:
            function(*args)
        except pb_utils.TritonModelException:
            refused += 1
    return refused


def others_run_during_send(sender, array):
    """Whether a waiting thread gets the interpreter when only `send` could give it up."""
    go, ran = threading.Event(), threading.Event()
    threading.Thread(target=lambda: go.wait() and ran.set()).start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    try:
        go.set()
        for _ in range(5000):
            sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("DATA", array)]))
            if ran.is_set():
                return True
        return False
    finally:
        sys.setswitchinterval(interval)


TOOLS = {
    "call_in_task": call_in_task,
    "cancel_own_task": lambda: asyncio.current_task().cancel(),
    "count_refusals": count_refusals,
    "exec_in_forks": lambda *requests: in_children(*(request.exec for request in requests)),
    "new_event": threading.Event,
    "on_daemon_thread": lambda: threading.current_thread().daemon,
    "others_run_during_send": others_run_during_send,
    "running_threads": threading.active_count,
    "sum_streamed": sum_streamed,
}
