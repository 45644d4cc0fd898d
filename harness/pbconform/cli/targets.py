"""List the targets with their capabilities, or describe those that are named."""

import textwrap
from collections.abc import Iterable
from contextlib import closing

from pbconform.cli import new_parser
from pbconform.protocol.errors import TargetError
from pbconform.protocol.versions import show_release
from pbconform.targets import TargetKind, open_target, target_kinds
from pbconform.targets.builtin import usual_capabilities


def main(arguments: list[str]) -> int:
    parser = new_parser("targets", __doc__)
    parser.add_argument("names", nargs="*", metavar="TARGET", help="opened, and so perhaps fetched")
    names = parser.parse_args(arguments).names
    try:
        for name in names:
            with closing(open_target(name)) as target:
                server, backend = map(show_release, (target.server_version, target.backend_version))
                _show(name, f"server {server}, backend {backend}", _listed(target.capabilities))
        for kind in () if names else target_kinds():
            _show(kind.form, kind.summary, _capabilities_of(kind))
    except TargetError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    return 0


def _capabilities_of(kind: TargetKind) -> str:
    if usual := usual_capabilities(kind):
        return _listed(usual)
    if kind.stem != kind.form:
        return "name one to see its capabilities"
    try:
        with closing(open_target(kind.form)) as target:
            return _listed(target.capabilities)
    except TargetError as error:
        return f"not available: {error}"


def _listed(capabilities: Iterable[str]) -> str:
    return ", ".join(sorted(capabilities))


def _show(name: str, *paragraphs: str) -> None:
    print(name)
    for text in paragraphs:
        print(textwrap.indent(textwrap.fill(text, 76, break_on_hyphens=False), "    "))
