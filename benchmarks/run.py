"""Times the reference beside real Triton, with the same models. See docs/performance.md."""

import argparse
import statistics
import sys
from pathlib import Path

import pbconform

MODELS = Path(__file__).parent / "models"
ROUNDS = 3

# Label, operation in the timer model, its size, samples per round, and the goal.
ROWS = [
    ("BLS echo, 16 B", "bytes", 16, 1000, 4),
    ("BLS echo, 1 MiB", "bytes", 1 << 20, 200, 2),
    ("BLS echo, 64 MiB", "bytes", 64 << 20, 7, 2),
    ("BLS echo, 100,000 short strings", "strings", 100_000, 5, 6),
    ("Item of a decoupled BLS stream", "stream", 2000, 3, 8),
    ("`is_cancelled()`", "is_cancelled", 2000, 5, 100),
    ("Metric increment", "increment", 2000, 5, 10),
    ("Log call", "log", 2000, 5, 10),
]


def measure(server, operation, size, samples):
    logged = server.logs().count("timed record")
    # One sample more than is kept: the first one grows shared memory.
    inputs = {"OPERATION": [operation], "SIZE": [size], "SAMPLES": [samples + 1]}
    seconds = server.infer("timer", inputs, timeout=120)["SECONDS"]
    if operation == "log" and server.logs().count("timed record") != logged + size * len(seconds):
        sys.exit("log records were lost")
    return seconds[1:].tolist()


def show(seconds):
    return f"{seconds * 1e3:.1f} ms" if seconds >= 2e-3 else f"{seconds * 1e6:.4g} µs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="triton:2.51", metavar="TARGET")
    against = parser.parse_args().against
    behind = []
    print(f"| Operation | {against} | reference | Ratio | Goal |\n| --- | --- | --- | --- | --- |")
    with pbconform.start(MODELS, against) as triton, pbconform.start(MODELS) as reference:
        for label, operation, size, samples, goal in ROWS:
            timings = {triton: [], reference: []}
            # In turns, so that a noisy moment on the machine falls on both.
            for _ in range(ROUNDS):
                for server, seconds in timings.items():
                    seconds += measure(server, operation, size, samples)
            theirs, ours = map(statistics.median, timings.values())
            print(f"| {label} | {show(theirs)} | {show(ours)} | {theirs / ours:.1f}x | {goal}x |")
            if ours >= theirs:
                behind.append(label)
    if behind:
        sys.exit(f"The reference is not ahead on: {'; '.join(behind)}")


if __name__ == "__main__":
    main()
