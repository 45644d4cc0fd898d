"""Everything else that tests and models call, at sizes that nothing was tuned to."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
from core import by_name, in_model
from servers import contender, echo_config, repository, tensors
from timing import Row, timed

from pbconform.paths.calls import SMALL

MANY = [f"T{number}" for number in range(150)]
ROW = SMALL[None]
WORDS = np.array([f"wörd {number}".encode() * (number % 40) for number in range(3000)], object)
IMAGE = np.random.default_rng(0).integers(0, 256, 3 * 640 * 481, np.uint8)


def chain(length):
    """An ensemble of so many echoes."""
    names = ["IN", *(f"after{step}" for step in range(1, length)), "DATA"]
    steps = "".join(
        f'step {{model_name: "plain" model_version: -1 input_map {{key: "DATA" value: "{read}"}} '
        f'output_map {{key: "DATA" value: "{written}"}}}}\n'
        for read, written in pairwise(names)
    )
    declared = tensors("input", ["IN"]) + tensors("output", ["DATA"])
    return f'platform: "ensemble"\n{declared}ensemble_scheduling {{\n{steps}}}\n'


CONFIGS = {
    "plain": echo_config(),
    "chain": chain(5),
    "batcher": echo_config("max_batch_size: 16 dynamic_batching {}"),
    "direct": echo_config("max_batch_size: 8 sequence_batching {direct {}}"),
    "oldest": echo_config(
        "max_batch_size: 8 sequence_batching {oldest {max_candidate_sequences: 24}}"
    ),
    "many": echo_config(names=MANY),
    "faked": echo_config(),
}
LOAD = ("echo", "items", "timer", "fan_out")


def echo(model, inputs, wanted=None):
    wanted = wanted or inputs

    def check(response):
        assert all(np.array_equal(response[name], array) for name, array in wanted.items())

    return timed(lambda server: server.infer(model, inputs), check)


def all_are(wanted, count):
    def check(responses):
        assert len(responses) == count
        assert all(np.array_equal(response["DATA"], wanted) for response in responses)

    return check


def in_flight(model, count, data=ROW):
    """Per request, with all of them sent before any is read."""

    def work(server):
        streams = [server.stream(model, {"DATA": data}) for _ in range(count)]
        return [response for stream in streams for response in stream]

    return timed(work, all_are(data, count), count)


def sequences(model, count, steps=10):
    def work(server):
        each = [server.sequence(model) for _ in range(count)]
        streams = [
            sequence.stream({"DATA": ROW}, end=step == steps - 1)
            for step in range(steps)
            for sequence in each
        ]
        return [response for stream in streams for response in stream]

    return timed(work, all_are(ROW, count * steps), count * steps)


def clients(count, calls=20):
    def client(server, _):
        return [server.infer("batcher", {"DATA": ROW}) for _ in range(calls)]

    def work(server):
        with ThreadPoolExecutor(count) as threads:
            return [r for each in threads.map(partial(client, server), range(count)) for r in each]

    return timed(work, all_are(ROW, count * calls), count * calls)


def stream(length):
    def check(responses):
        assert [response["ITEM"][0] for response in responses] == list(range(length))

    return timed(lambda server: list(server.stream("items", {"COUNT": [length]})), check, length)


def faked(measure):
    def with_fake(server, samples):
        if "faked" not in server.fakes:
            server.fake("faked", lambda call: {"DATA": call["DATA"]})
        yield from measure(server, samples)
        server.fakes["faked"].calls.clear()

    return with_fake


def batch(server):
    return server.batch("batcher", [{"DATA": ROW}] * 12)


def check_repository(target):
    configs = {name: CONFIGS[name] for name in ("plain", "chain", "batcher", "direct")}
    with repository(configs) as folder:
        command = [sys.executable, "-m", "pbconform", "check", folder, "--target", target]
        subprocess.run(command, check=True, timeout=300, stdout=subprocess.DEVNULL)


ROWS = [
    Row("BLS echo, 20 KB", in_model("bytes", 20_000), 300),
    Row("BLS echo, 150 KB", in_model("bytes", 150_000), 300),
    Row("BLS echo, 9 MB", in_model("bytes", 9_000_000), 20),
    Row("BLS echo, 300 short strings", in_model("strings", 300), 200),
    Row("BLS echo, 3,000 strings of up to 400 B", in_model("texts", 3000), 20),
    Row("BLS echo, 150 small tensors", in_model("tensors", 150, "many"), 30),
    Row("BLS echo, 20 KB through DLPack", in_model("dlpack", 20_000), 300),
    Row("BLS call to a stand-in", faked(in_model("bytes", 16, "faked")), 300),
    Row("BLS call to a stand-in, 900 KB", faked(in_model("bytes", 900_000, "faked")), 30),
    Row("Async BLS, one call", in_model("fan_out", 1, timer="fan_out"), 200),
    Row("Async BLS, a call of 24 at once", in_model("fan_out", 24, timer="fan_out"), 20),
    Row("Ensemble of 5 steps, 16 B", echo("chain", {"IN": SMALL}, {"DATA": SMALL}), 200),
    Row("Ensemble of 5 steps, 900 KB", echo("chain", {"IN": IMAGE}, {"DATA": IMAGE}), 30),
    Row("Dynamic batching, a request of 200 in flight", in_flight("batcher", 200), 3),
    Row("Direct sequences, a request of 24 sequences", sequences("direct", 24), 3),
    Row("Oldest sequences, a request of 24 sequences", sequences("oldest", 24), 3),
    Row("A request of 64 client threads", clients(64), 2),
    Row("`server.infer`, 150 small tensors", echo("many", dict.fromkeys(MANY, SMALL)), 30),
    Row("`server.infer`, 900 KB", echo("echo", {"DATA": IMAGE}), 50),
    Row("`server.infer`, 3,000 strings", echo("echo", {"TEXT": WORDS}), 20),
    Row("`server.infer`, a list of 16", echo("echo", {"DATA": SMALL.tolist()}), 300),
    Row("`server.stream`, an item", stream(3000), 2),
    Row("`server.batch` of 12", timed(batch, all_are(ROW, 12)), 1),
]
CHECK = Row("`pbconform check`, 4 models", timed(check_repository), 1, warms_up=False)


def wide(table):
    table.begin("Other operations")
    with (
        contender(table.against, LOAD, CONFIGS) as triton,
        contender("reference", LOAD, CONFIGS) as reference,
    ):
        table.compare(ROWS, triton, reference)
    table.compare([CHECK], by_name(table.against), by_name("reference"), rounds=1)
