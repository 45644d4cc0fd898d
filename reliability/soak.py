"""Sends mixed requests from several threads, and checks every answer and that memory is flat."""

import argparse
import gc
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import psutil
from traffic import MODELS, SERVING, Client, WrongAnswer, require

import pbconform
from pbconform.targets.interface import wait_until

CLIENTS = 4
LAPS = 10
# Caches, thread pools and arenas have reached their size by the end of these.
WARM_UP_LAPS = 2
# Over a million requests, a leak of one small object in every tenth is more than this.
MOST_GROWTH = 2 << 20
WEIGHTS = {"infer": 40, "pipeline": 4, "stream": 8, "cancel": 6, "bls": 12, "bls_stream": 3}
# One operation in 50 has tensors that travel in an arena.
SIZES = [64] * 49 + [256 << 10]


def send(client, quota):
    made, total = Counter(), 0
    while total < quota:
        (kind,) = client.random.choices(list(WEIGHTS), WEIGHTS.values())
        client.largest = client.random.choice(SIZES)
        requests = getattr(client, kind)()
        made[kind] += requests
        total += requests
    return made


def memory(server):
    """The resident bytes of each process that are not mapped from a file or shared."""
    pids = {"host": os.getpid()} | {stub.instance: stub.pid for stub in server.session.stubs()}
    gc.collect()
    sizes = {name: psutil.Process(pid).memory_info() for name, pid in pids.items()}
    return {name: size.rss - size.shared for name, size in sizes.items()}


def soak(server, requests, seed):
    clients = [Client(server, number, Random(f"{seed}/{number}")) for number in range(CLIENTS)]
    idle = server.session.process.levels()
    made, laps = Counter(), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(LAPS):
            quotas = [requests / (CLIENTS * LAPS)] * CLIENTS
            made += sum(pool.map(send, clients, quotas), Counter())
            laps.append(memory(server))
            sizes = ", ".join(f"{name} {size / 1e6:.1f}" for name, size in laps[-1].items())
            print(f"{made.total()} requests. MB: {sizes}", flush=True)
    print(", ".join(f"{count} {kind}" for kind, count in made.most_common()))
    growth = {name: size - laps[WARM_UP_LAPS - 1][name] for name, size in laps[-1].items()}
    worst = max(growth, key=growth.get)
    print(f"Most growth after the warm-up: {growth[worst] / 1e6:.2f} MB, in {worst}")
    require(growth[worst] <= MOST_GROWTH, f"the memory of {worst} is not flat")
    for model in ("echo", "batched"):
        counted = server.session.statistics(model)["inference_stats"]["success"]["count"]
        sent = sum(client.served[model] for client in clients)
        require(counted == sent, f"{model} served {counted} requests of {sent}")
    # A cancel that comes after execute has returned is lost on Triton, and so is a finding.
    findings = [found for found in server.findings() if found.kind != "cancel-ignored"]
    require(not findings, f"findings: {findings}")
    held = lambda: server.session.process.shared_memory_in_use() - idle.shared_memory  # noqa: E731
    require(wait_until(lambda: not held(), 10), f"{held()} bytes of shared memory are still held")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start = time.monotonic()
    with pbconform.start(MODELS, load=SERVING, allow=["cancel-ignored"], timeout=120) as server:
        try:
            soak(server, options.requests, options.seed)
        except WrongAnswer as error:
            sys.exit(str(error))
    print(f"None lost, repeated or reordered, in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
