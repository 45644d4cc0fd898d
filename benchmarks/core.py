"""The operations that every model and test is made of, each with its goal."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext

import numpy as np
from servers import contender
from timing import Contender, Row, sample_in_turns, timed

from pbconform.paths import PATHS, REPOSITORY, calls
from pbconform.paths.calls import SMALL

LOAD = ("echo", "items", "timer")

ONE_RESPONSE = """\
import sys, pbconform
with pbconform.start(*sys.argv[1:], load=["echo"]) as server:
    assert server.infer("echo", {"DATA": [7]})["DATA"] == 7
"""


def in_model(operation, size, callee="echo", timer="timer"):
    """An operation that a model times itself."""
    return lambda server, samples: calls.in_model(
        server.session, operation, size, samples, 120, timer, callee
    )


def is_small(response):
    assert np.array_equal(response["DATA"], SMALL)


def infer(server):
    return server.infer("echo", {"DATA": SMALL})


def reload(server, samples):
    return [PATHS["load"].run(server.session, 1) for _ in range(samples)]


def new_process(target):
    command = [sys.executable, "-c", ONE_RESPONSE, REPOSITORY, target]
    subprocess.run(command, check=True, timeout=120)


ROWS = [
    Row("BLS echo, 16 B", in_model("bytes", 16), 1000, 4),
    Row("BLS echo, 1 MiB", in_model("bytes", 1 << 20), 200, 2),
    Row("BLS echo, 64 MiB", in_model("bytes", 64 << 20), 7, 2),
    Row("BLS echo, 100,000 short strings", in_model("strings", 100_000), 5, 6),
    Row("Item of a decoupled BLS stream", in_model("stream", 2000), 3, 8),
    Row("`is_cancelled()`", in_model("is_cancelled", 2000), 5, 100),
    Row("Metric increment", in_model("increment", 2000), 5, 10),
    Row("Log call", in_model("log", 2000), 5, 10),
    Row("`server.infer`, 16 B", timed(infer, is_small), 1000, 5),
    Row("Unload and load a model", reload, 1, 30, False),
]
NEW_PROCESS = Row("New process: start, one response, stop", timed(new_process), 1, 6, False)


def goals(table):
    table.begin("Goals")
    with contender(table.against, LOAD) as triton, contender("reference", LOAD) as reference:
        table.compare(ROWS, triton, reference)
    table.compare([NEW_PROCESS], *map(by_name, (table.against, "reference")))


def by_name(target):
    return Contender(lambda: nullcontext(target))


def crowded(table):
    """As under `pytest -n 2`: two processes with a server each do the same thing at once."""
    table.begin("Two workers at once")
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as workers:
        barrier = manager.Barrier(2, timeout=300)
        first, second = workers.map(_work, [table] * 2, [barrier] * 2)
    for row, (*one, crashes), (*other, more) in zip(
        table.wanted([*ROWS, NEW_PROCESS]), first, second, strict=True
    ):
        row = row._replace(label=f"{row.label}, twice at once")
        table.add(row, one[0] + other[0], one[1] + other[1], crashes + more)


def _work(table, barrier):
    results = []
    with contender(table.against, LOAD) as triton, contender("reference", LOAD) as reference:
        for row in table.wanted(ROWS):
            crashes = triton.crashes
            timings = sample_in_turns(row, (triton, reference), before_turn=barrier.wait)
            results.append((*timings, triton.crashes - crashes))
    for row in table.wanted([NEW_PROCESS]):
        targets = [by_name(table.against), by_name("reference")]
        results.append((*sample_in_turns(row, targets, before_turn=barrier.wait), 0))
    return results
