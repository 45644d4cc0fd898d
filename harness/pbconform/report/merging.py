"""Joins the result files that are parts of one run, such as its shards.

Files that do not belong together stay separate runs, which a report shows side by side.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pbconform.report.results_file import Results, RunRecord


def merge(files: dict[Path, Results]) -> dict[str, Results]:
    """The joined runs in the order of their files, each under a label that no other has."""
    groups: list[dict[Path, Results]] = []
    for path, part in files.items():
        for group in groups:
            if all(_is_same_target(part, it) and _complement(part, it) for it in group.values()):
                group[path] = part
                break
        else:
            groups.append({path: part})
    runs = [(next(iter(group)), join(list(group.values()))) for group in groups]
    uses = Counter(run.target.label for _, run in runs)
    return {
        run.target.label if uses[run.target.label] == 1 else f"{run.target.label} ({path})": run
        for path, run in runs
    }


def _is_same_target(one: Results, other: Results) -> bool:
    # The whole records may differ, since one machine may have a capability that another lacks.
    if one.cases and other.cases:
        return one.target.label == other.target.label
    # A shard that died before its first case may have recorded nothing but the target's name.
    return one.target.name == other.target.name


def _complement(one: Results, other: Results) -> bool:
    """Whether these are two shards of one split, or two unsharded runs that share no case."""
    ours, theirs = one.run.shard, other.run.shard
    if ours and theirs:
        return ours != theirs and ours[1] == theirs[1]
    ids = {case.id for case in one.cases}
    return not (ours or theirs) and ids.isdisjoint(case.id for case in other.cases)


def join(parts: list[Results]) -> Results:
    """The run as far as these parts show it. Any shard that is not among them counts as missing."""
    runs = [part.run for part in parts]
    missing = {number for run in runs for number in run.missing_shards}
    if shard := runs[0].shard:
        missing = set(range(1, shard[1] + 1)) - {run.shard[0] for run in runs if run.shard}
    whole = RunRecord(
        finished=all(run.finished for run in runs),
        started=min(run.started for run in runs),
        missing_shards=sorted(missing),
        running=[case for run in runs for case in run.running],
        problems=list(dict.fromkeys(problem for run in runs for problem in run.problems)),
        gaps=list(dict.fromkeys([*(gap for run in runs for gap in run.gaps), *_misfits(parts)])),
    )
    cases = [case for part in parts for case in part.cases]
    fullest = max(parts, key=lambda part: len(part.cases))
    return msgspec.structs.replace(fullest, run=whole, cases=cases)


def _misfits(parts: list[Results]) -> Iterator[str]:
    """Complains of shards cut from different lists, which run some tests twice and others never."""
    # A shard that was killed may not have recorded its list, and is incomplete anyway.
    cuts = {run.shard[0]: run.cut_from for p in parts if (run := p.run).shard and run.finished}
    if len(set(cuts.values())) > 1:
        told = [
            f"shard {number} from {f'{cut.tests} ({cut.sha256[:8]})' if cut else 'an unknown list'}"
            for number, cut in sorted(cuts.items())
        ]
        yield f"The shards were cut from different lists of tests: {', '.join(told)}."
    elif None in cuts.values():
        # Older files do not say what they were cut from, so an overlap is the only sign.
        uses = Counter(
            name for part in parts for name in {(c.id, Path(c.file).name) for c in part.cases}
        )
        if twice := sorted(name for (name, _), count in uses.items() if count > 1):
            yield f"The shards overlap: {len(twice)} case(s), such as {twice[0]}, ran in several."
