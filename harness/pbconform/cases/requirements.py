"""The catalogue of behaviours that cases cover."""

from functools import cache
from typing import Literal

from msgspec import Struct

from pbconform.bundled import bundled
from pbconform.targets.interface import Capability
from pbconform.text.yaml_files import convert, read_yaml


class Requirement(Struct, forbid_unknown_fields=True):
    id: str
    says: str
    needs: list[Capability] = []
    since: str | None = None
    level: Literal["must", "should"] = "must"
    set_aside: str | None = None
    """Why the reference cannot be held to it."""

    @property
    def family(self) -> str:
        return self.id.partition("-")[0].lower()


@cache
def requirements() -> dict[str, Requirement]:
    entries = read_yaml(bundled("conformance/requirements.yaml"))
    return {entry.id: entry for entry in convert(entries, list[Requirement], 1, "requirement")}
