"""What the machine allows any server."""

import subprocess

import numpy as np
from timing import print_row, timed

from pbconform.bench.timing import summary


def floors(table):
    table.begin("Floors", "Operation", "Time")
    for label, size, samples in (("1 MiB", 1 << 20, 500), ("64 MiB", 64 << 20, 30)):
        source, copy = np.ones(size, np.uint8), np.full(size, 2, np.uint8)
        seconds = list(timed(lambda pair: np.copyto(*pair))((copy, source), samples))
        print_row(f"`memcpy`, {label}", summary(seconds))
    with subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as cat:
        print_row("Pipe round trip, 1 B", summary(list(timed(_bounce)(cat, 5000))))


def _bounce(cat):
    cat.stdin.write(b".")
    assert cat.stdout.read(1) == b"."
