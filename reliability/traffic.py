"""Requests to the models in `models/`, each with a check of its answer."""

from collections import Counter
from pathlib import Path

import numpy as np

import pbconform

MODELS = Path(__file__).parent / "models"
SERVING = ["echo", "batched", "count", "relay"]
_NOISE = np.random.default_rng(0).integers(0, 256, 16 << 20, np.uint8)


class WrongAnswer(Exception):
    pass


def require(holds, problem):
    if not holds:
        raise WrongAnswer(problem)


class Client:
    """For one thread. Each public method returns how many requests it made."""

    def __init__(self, server, number, random, largest=64, pause=0.0):
        self.server, self.random = server, random
        self.largest = largest
        """The most bytes in a tensor."""
        self.pause = pause
        """Seconds between the items of a stream."""
        self.served = Counter()
        """How many of our requests each model must have seen."""
        self._number = number

    def infer(self):
        inputs = self._echo_inputs()
        self._check_echo("echo", inputs, self.server.infer("echo", inputs))
        return 1

    def pipeline(self):
        """Several in flight at once, which a batcher may join but not reorder."""
        sent = [
            {name: array[None] for name, array in self._echo_inputs(16).items()}
            for _ in range(self.random.randint(2, 16))
        ]
        streams = [self.server.stream("batched", inputs) for inputs in sent]
        answered = []
        for inputs, stream in zip(sent, streams, strict=True):
            responses = list(stream)
            require(len(responses) == 1, f"{len(responses)} responses to one request")
            answered.append((inputs, responses[0]))
        if self.server.session.client.addresses:
            # Each is a gRPC call of its own, and those may arrive in any order.
            answered.sort(key=lambda pair: pair[1]["SERIAL"].item())
        for inputs, response in answered:
            self._check_echo("batched", inputs, response)
        return len(sent)

    def stream(self):
        inputs = self._count_inputs()
        items = [response["ITEM"].item() for response in self.server.stream("count", inputs)]
        require(items == inputs["ITEMS"].tolist(), f"{inputs['ITEMS']} came as {items}")
        return 1

    def cancel(self):
        inputs = self._count_inputs()
        sent, stream = inputs["ITEMS"].tolist(), self.server.stream("count", inputs)
        replies = [next(stream) for _ in range(self.random.randrange(len(sent)))]
        stream.cancel()
        replies += stream.remaining()
        if replies and isinstance(replies[-1], pbconform.InferenceError):
            if replies[-1].code != "CANCELLED":
                raise replies[-1]
            sent = sent[: len(replies) - 1]
            replies.pop()
        if failed := [reply for reply in replies if isinstance(reply, Exception)]:
            raise failed[0]
        items = [response["ITEM"].item() for response in replies]
        require(items == sent, f"{sent} came as {items} around a cancel")
        return 1

    def bls(self):
        inputs = self._echo_inputs()
        self._check_echo("echo", inputs, self.server.infer("relay", inputs))
        return 1

    def bls_stream(self):
        inputs = self._count_inputs()
        items = self.server.infer("relay", inputs)["ITEMS"]
        require(np.array_equal(items, inputs["ITEMS"]), f"{inputs['ITEMS']} came as {items}")
        return 1

    def reload(self):
        self.server.load("spare")
        self.server.unload("spare")
        return 0

    def _echo_inputs(self, size=None):
        size = size or self.random.randint(1, self.largest)
        start = self.random.randrange(len(_NOISE) - size)
        return {"DATA": _NOISE[start : start + size], "CLIENT": np.array([self._number], np.int32)}

    def _check_echo(self, model, inputs, response):
        self.served[model] += 1
        serial, wanted = response["SERIAL"].item(), self.served[model]
        require(serial == wanted, f"request {wanted} to {model} was served as number {serial}")
        require(np.array_equal(response["DATA"], inputs["DATA"]), "the data came back changed")

    def _count_inputs(self):
        first = self.random.getrandbits(48)
        items = np.arange(first, first + self.random.randint(1, 8))
        return {"ITEMS": items, "PAUSE": np.array([self.pause])}
