"""Follows references between objects, to learn what a model still has in hand."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType


def by_distance(roots: Iterable[object], stop_at: Callable[[type], bool]) -> Iterator[list[object]]:
    """The roots, then the objects that are one reference away, and so on.

    Modules, their globals and classes lead to everything, so they are never entered.
    """
    # Keeps what it has seen, since another thread could otherwise free an object and reuse its id.
    seen: dict[int, object] = {id(names): names for names in module_globals()}
    closed: dict[type, bool] = {}
    level = list(roots)
    while level:
        found, to_enter = [], []
        for each in filter(gc.is_tracked, level):
            if id(each) in seen:
                continue
            seen[id(each)] = each
            found.append(each)
            # Not isinstance, which would run the `__class__` of a proxy.
            its_type = type(each)
            if its_type not in closed:
                closed[its_type] = issubclass(its_type, ModuleType | type) or stop_at(its_type)
            if not closed[its_type]:
                to_enter.append(each)
        yield found
        level = gc.get_referents(*to_enter)


def module_globals() -> list[dict[str, object]]:
    # Looking at a lazy module would import it.
    return [vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType]


def is_queue(kind: type) -> bool:
    """What is in a queue is on its way to some worker, and nobody's yet."""
    return kind.__name__.endswith("Queue")
