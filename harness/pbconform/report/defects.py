"""The page of Triton's defects, made from the table of releases and the baseline."""

import textwrap

from pbconform.protocol.releases import DEFECTS, Trait
from pbconform.report.baseline import Baseline, Entry

_OPENING = """\
# Triton's defects

What the matrix finds in unmodified Triton, for its maintainers. `pbconform releases --defects`
writes this page from the [table of releases](releases.md) and the baseline.

Run a command inside the container of a release that has the defect, or give `--pb-target` another
[target](targets.md). It fails, and shows what was expected, what came and the server's log.

The ends of a range are [inferred](releases.md#what-has-been-run) where those releases have not
been run, and one that begins at 2.39 may begin earlier. The defects with device tensors were looked
for on 2.51 alone, and are taken to last until a change that is known to mend them."""


def render_defects(baseline: Baseline) -> str:
    # If a defect has several entries, the page uses the first in the baseline.
    entries = {entry.defect: entry for _, entry in reversed(baseline.entries)}
    parts = [_OPENING]
    for is_open, heading in ((True, "In the newest Triton"), (False, "Mended")):
        parts.append(f"## {heading}")
        parts += [
            _section(name, defect, entries[name])
            for name, defect in sorted(DEFECTS.items())
            if (defect.mended is None) == is_open
        ]
    return "\n\n".join(parts)


def _section(name: str, defect: Trait, entry: Entry) -> str:
    race = " It does not show in every run." * entry.intermittent
    race += " It needs a [build with that sanitizer](instrumented-builds.md)." * entry.any_case
    text = f"In the {defect.part} of {defect.releases}. {defect.what}{race}"
    labels = [label for label in entry.where.values() if isinstance(label, str)]
    selection = " and ".join([entry.case, *labels])
    needs_gpu = entry.case.startswith("gpu/") or "gpu" in labels
    command = f"pbconform run --pb-target triton{' --pb-device gpu' * needs_gpu} --runxfail"
    command += " --pb-backend-dir BUILD" * entry.any_case
    wrapped = textwrap.fill(text, 100, break_on_hyphens=False)
    return f"### {name}\n\n{wrapped}\n\n```shell\n{command} -k '{selection}'\n```"
