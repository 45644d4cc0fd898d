"""The reference's cost for each unit of work, at a usual size and at ten times that."""

import statistics

from core import in_model, is_small
from servers import contender, echo_config, repository
from timing import Contender, Row, print_row, sample_in_turns, timed
from wide import CONFIGS, LOAD, chain, clients, echo, in_flight, sequences, stream

import pbconform
from pbconform.bench.timing import summary
from pbconform.paths.calls import SMALL

# Linear growth is 1. The rest allows for noise, and for data that no longer fits a cache.
MOST_GROWTH = 1.5


def models(count):
    return {f"m{number}": echo_config() for number in range(count)}


def instances(count):
    return {"m0": echo_config(f"instance_group {{count: {count} kind: KIND_CPU}}")}


def on_server(measure, configs=lambda size: CONFIGS):
    return lambda size: (measure(size), contender("reference", LOAD, configs(size)))


def lifetime(configs):
    def work(folder):
        with pbconform.start(folder) as server:
            return server.infer("m0", {"DATA": SMALL})

    return lambda size: (timed(work, is_small, size), Contender(lambda: repository(configs(size))))


def per_step(size):
    measure = echo("chain", {"IN": SMALL}, {"DATA": SMALL})
    return lambda server, samples: [seconds / size for seconds in measure(server, 30 * samples)]


# The unit, the usual size, and a function from a size to a measure and its contender.
ROWS = [
    ("A request, by requests in flight", 200, on_server(lambda n: in_flight("batcher", n))),
    ("A request, by client threads", 8, on_server(clients)),
    ("A request, by open sequences", 24, on_server(lambda n: sequences("oldest", n))),
    ("An item, by stream length", 2000, on_server(stream)),
    ("An item, by BLS stream length", 2000, on_server(lambda n: in_model("stream", n))),
    (
        "An async BLS call, by calls at once",
        24,
        on_server(lambda n: in_model("fan_out", n, timer="fan_out")),
    ),
    ("A step, by ensemble steps", 4, on_server(per_step, lambda n: {**CONFIGS, "chain": chain(n)})),
    ("A request, by instances", 2, on_server(lambda n: in_flight("m0", 400, SMALL), instances)),
    ("A request, by models loaded", 5, on_server(lambda n: in_flight("m0", 400, SMALL), models)),
    ("Start and stop of an instance, by instances", 2, lifetime(instances)),
    ("Start and stop of a model, by models", 5, lifetime(models)),
]


def scaling(table):
    table.begin("Ten times the work", "Cost of", "Usual size", "There", "At ten times", "Growth")
    for label, usual, prepare in ROWS:
        if not table.wanted([Row(label, None, 0)]):
            continue
        timings = []
        for size in (usual, 10 * usual):
            measure, subject = prepare(size)
            with subject:
                timings += sample_in_turns(Row(label, measure, 2), [subject])
        growth = statistics.median(timings[1]) / statistics.median(timings[0])
        print_row(label, f"{usual:,}", *map(summary, timings), f"{growth:.2f}")
        if growth > MOST_GROWTH:
            table.shortfalls[label] = f"grows by {growth:.2f}"
