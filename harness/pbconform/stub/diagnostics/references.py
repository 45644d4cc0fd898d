"""Follows references between objects, to learn what a model can still get at."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType


def by_distance(roots: Iterable[object], stop_at: Callable[[type], bool]) -> Iterator[list[object]]:
    """Yield the roots, then the objects that are one reference away from them, and so on.

    An object whose type `stop_at` accepts is yielded, but its references are not followed. Nor are
    those of modules, their globals and classes, since they lead to everything.
    """
    # This keeps the objects as well as their ids, since another thread could otherwise free one and
    # reuse its id.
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
            # `isinstance` would read `__class__`, which runs the code of a proxy object.
            its_type = type(each)
            if its_type not in closed:
                closed[its_type] = issubclass(its_type, ModuleType | type) or stop_at(its_type)
            if not closed[its_type]:
                to_enter.append(each)
        yield found
        level = gc.get_referents(*to_enter)


def module_globals() -> list[dict[str, object]]:
    # Lazy modules have a type of their own, and are left out because looking at one would import
    # it.
    return [vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType]


def is_queue(kind: type) -> bool:
    """Searches stop at a queue, because what is in one belongs to no particular worker yet."""
    return kind.__name__.endswith("Queue")
