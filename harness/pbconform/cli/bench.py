"""Time the backend's paths on two builds or targets. Exits with 1 if the new one is slower.

A slowdown must pass both the noise and the threshold. A wrong answer, a crash or a hang of the new
side gives 1 as well, and one of the old side gives 2.
"""

import argparse
import math
import sys
from contextlib import ExitStack, closing

from pbconform.bench import outcome
from pbconform.bench.comparison import Comparison, PathTiming
from pbconform.cli import new_parser, show
from pbconform.paths import PATHS
from pbconform.protocol.errors import DeadlineError, TargetError
from pbconform.targets import open_target
from pbconform.targets.interface import Target


def main(arguments: list[str]) -> int:
    parser = new_parser("bench", __doc__)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help=f"some of: {', '.join(PATHS)} (default: all)")
    add("--target", required=True, help="the new side, such as triton or triton:2.51")
    add("--backend-dir", metavar="DIR", help="a Python backend build to run inside --target")
    add("--backend-version", metavar="RELEASE", help="that build's (default: the newest)")
    add("--against", metavar="TARGET", help="the old side (default: the same as --target)")
    add("--against-dir", metavar="DIR", help="a build to run inside it (default: its own backend)")
    add("--against-version", metavar="RELEASE", help="that build's (default: the newest)")
    add("--threshold", type=_percent, default=25.0, metavar="PERCENT", help="(default: 25)")
    add("--all-cores", action="store_true", help="do not keep the calls on one core; noisier")
    options = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in options.paths if name not in PATHS]:
        parser.error(f"there is no path {unknown[0]!r}: use {', '.join(PATHS)}")
    if not (options.backend_dir or options.against or options.against_dir):
        parser.error("there is nothing to compare: give --backend-dir, --against-dir or --against")
    try:
        return _bench(options)
    except (TargetError, DeadlineError, OSError) as error:
        parser.error(str(error))


def _percent(text: str) -> float:
    try:
        if 0 < (percent := float(text.removesuffix("%"))) < math.inf:
            return percent
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage above 0, such as 25")


def _bench(options: argparse.Namespace) -> int:
    paths = [PATHS[name] for name in dict.fromkeys(options.paths or PATHS)]
    limit = 1 + options.threshold / 100
    choices = (
        (options.against or options.target, options.against_dir, options.against_version),
        (options.target, options.backend_dir, options.backend_version),
    )
    with ExitStack() as stack:
        old, new = (stack.enter_context(closing(open_target(*choice))) for choice in choices)
        show([f"old: {_describe(old)}", f"new: {_describe(new)}", ""])
        timings = Comparison(old, new, limit, not options.all_cores, _announce).run(paths)
    show(outcome.lines(timings, limit))
    return outcome.exit_status(timings)


def _announce(timings: list[PathTiming]) -> None:
    # A progress bar would need a thread, which would disturb the timings.
    if sys.stderr.isatty():
        names = ", ".join(timing.path.name for timing in timings)
        print(f"round {len(timings[0].ratios) + 1}: {names}", file=sys.stderr)


def _describe(target: Target) -> str:
    """Name a side with its Python and NumPy, since a difference in those changes the times too."""
    build = f" with {target.build.path} ({target.build.sha256[:12]})" if target.build else ""
    return target.name + build + (f", {target.stub_packages}" if target.stub_packages else "")
