"""What a repository of 50 models costs to start, and to leave idle."""

import statistics
import time
from itertools import cycle
from time import perf_counter
from typing import NamedTuple

import psutil
from core import is_small
from scaling import models
from servers import repository
from timing import Row, print_row, timed

import pbconform
from pbconform.paths.calls import SMALL

MODELS = models(50)
IDLE_SECONDS = 10
MOST_MEGABYTES = 9
MOST_PERCENT = 1


class Figures(NamedTuple):
    start: list[float]
    in_turn: list[float]
    megabytes: float
    percent: float


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(folder, target):
    began = perf_counter()
    with pbconform.start(folder, target) as server:
        seconds = perf_counter() - began
        names = cycle(MODELS)
        request = timed(lambda server: server.infer(next(names), {"DATA": SMALL}), is_small)
        in_turn = list(request(server, 20 * len(MODELS)))
        stubs = [psutil.Process(stub.pid) for stub in server.session.stubs()]
        assert len(stubs) == len(MODELS)
        megabytes = statistics.median(stub.memory_full_info().pss for stub in stubs) / 1e6
        main = psutil.Process(server.session.pid)
        processes = [main, *main.children(recursive=True)]
        before = cpu_seconds(processes)
        time.sleep(IDLE_SECONDS)
        percent = 100 * (cpu_seconds(processes) - before) / IDLE_SECONDS
        return Figures([seconds], in_turn, megabytes, percent)


def footprint(table):
    table.begin("Fifty models")
    with repository(MODELS) as folder:
        theirs, ours = measure(folder, table.against), measure(folder, "reference")
    table.add(Row("Start", None, 1, 10), theirs.start, ours.start)
    table.add(Row("A request to each model in turn", None, 1), theirs.in_turn, ours.in_turn)
    for label, both, unit, limit in (
        (
            "An idle stub's PSS",
            (theirs.megabytes, ours.megabytes),
            " MB",
            MOST_MEGABYTES,
        ),
        ("The idle server's share of a core", (theirs.percent, ours.percent), "%", MOST_PERCENT),
    ):
        cells = (f"{figure:.1f}{unit}" for figure in both)
        print_row(label, *cells, "", f"under {limit}{unit}")
        if both[1] >= limit:
            table.shortfalls[label] = f"{both[1]:.1f}{unit}"
