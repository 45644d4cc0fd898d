"""Run generated programs on two targets, and write a case for each way in which they disagree."""

import argparse
import random
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

from pbconform.cli import new_parser
from pbconform.protocol.errors import DeadlineError, LoadError, TargetError
from pbconform.system.janitor import temporary_folder
from pbconform.text.control_characters import escape_controls


def main(arguments: list[str]) -> int:
    parser = new_parser("fuzz", __doc__)
    add = parser.add_argument
    add("--against", required=True, metavar="TARGET", help="the oracle, such as triton:2.51")
    add("--target", default="reference", help="the target under test (default: reference)")
    add("--backend-dir", metavar="DIR", help="a Python backend build to run inside --target")
    add("--backend-version", metavar="RELEASE", help="that build's (default: the newest)")
    add("--programs", type=int, default=1000, metavar="N", help="how many (default: 1000)")
    add("--seed", type=int, default=random.randrange(10**6), help="repeats an earlier run")
    add("--shrink-seconds", type=float, default=60, metavar="S", help="for each (default: 60)")
    add("-o", "--output", type=Path, default=Path(), metavar="DIR", help="where cases are written")
    options = parser.parse_args(arguments)
    if options.programs < 1:
        parser.error("--programs must be 1 or more")
    if find_spec("hypothesis") is None:
        parser.error("fuzzing needs Hypothesis: pip install 'pbconform[fuzz]'")
    try:
        return _fuzz(options)
    except BrokenPipeError:
        raise
    except (TargetError, LoadError, DeadlineError, OSError) as error:
        parser.error(str(error))


def _fuzz(options: argparse.Namespace) -> int:
    from hypothesis.configuration import set_hypothesis_home_dir
    from rich.console import Console
    from rich.progress import Progress

    from pbconform.fuzz.campaign import Campaign
    from pbconform.fuzz.player import Player
    from pbconform.targets import open_target

    options.output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        players = []
        tested = (options.target, options.backend_dir, options.backend_version)
        for description in (tested, (options.against,)):
            target = stack.enter_context(closing(open_target(*description)))
            players.append(stack.enter_context(closing(Player(target))))
        scratch = stack.enter_context(temporary_folder())
        # Otherwise its caches go into the working directory.
        set_hypothesis_home_dir(scratch)
        campaign = Campaign(players[0], players[1], scratch, options.shrink_seconds)
        print(f"{options.target} against {options.against}, seed {options.seed}", flush=True)
        bar = Progress(
            console=Console(stderr=True), transient=True, disable=not sys.stdout.isatty()
        )
        task = stack.enter_context(bar).add_task("programs", total=options.programs)
        for found in campaign.run(options.programs, options.seed, lambda: bar.advance(task)):
            print(escape_controls(f"{found.save(options.output)}: {found.summary}"), flush=True)
    for kind, count in campaign.kinds.most_common():
        print(escape_controls(f"{count:6} {kind}"))
    print(f"{campaign.programs_run} programs, {campaign.kinds.total()} with a disagreement")
    return int(bool(campaign.kinds))
