"""The hooks through which targets and steps are added, the built-in ones included.

We keep a pluggy manager of our own rather than use pytest's, because `pbconform.start` and the
commands run without pytest. This module does not know what a target or a step is. The package that
calls a hook checks what comes back, through the `name_of` argument of `contributions`.
"""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any

import pluggy

from pbconform.protocol.errors import TargetError

GROUP = "pbconform"
"""The entry-point group in which a package names its plugin module."""

_specification = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


class PluginError(TargetError):
    """A plugin cannot be loaded, or clashes with another."""


class _Hooks:
    @staticmethod
    @_specification
    def pbconform_targets() -> Iterable[object]:
        """Return a `pbconform.targets.TargetKind` for each kind of target that the plugin adds."""
        return ()

    @staticmethod
    @_specification
    def pbconform_steps() -> Iterable[type]:
        """Return a subclass of `pbconform.cases.steps.Step` for each step that the plugin adds."""
        return ()


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(_Hooks)
    return manager


def register(plugin: object, name: str | None = None) -> None:
    """Add the hooks of a module or object that is not installed as a package."""
    manager = _manager()
    if manager.is_registered(plugin):
        return
    name = name or manager.get_canonical_name(plugin)
    try:
        manager.register(plugin, name)
        manager.check_pending()
        if not manager.get_hookcallers(plugin):
            text = f"the plugin {name} has no function marked with pbconform.hooks.hookimpl"
            raise pluggy.PluginValidationError(plugin, text)
    except pluggy.PluginValidationError as error:
        unregister(plugin)
        raise PluginError(str(error)) from None
    contributions.cache_clear()


def unregister(plugin: object) -> None:
    if _manager().is_registered(plugin):
        _manager().unregister(plugin)
    contributions.cache_clear()


@cache
def register_installed() -> None:
    """Register the plugins of installed packages.

    That reads every package's metadata, which is slow, so a start on a built-in target skips it.
    """
    from importlib.metadata import entry_points

    for entry in entry_points(group=GROUP):
        try:
            plugin = entry.load()
        except Exception as error:
            raise PluginError(f"the plugin {entry.value} cannot be imported: {error!r}") from error
        register(plugin, entry.value)


@cache
def contributions(hook: str, builtin: str, name_of: Callable[[Any], str | None]) -> dict[str, Any]:
    """Return what the registered plugins give for a hook, by name.

    The module named `builtin` holds our own, and comes first. `name_of` returns the name of a
    contribution, or None if it is not of the kind that the hook takes.
    """
    register(import_module(builtin))
    plugins = getattr(_manager().hook, hook).get_hookimpls()
    parts: dict[str, Any] = {}
    owners: dict[str, str] = {}
    for plugin in sorted(plugins, key=lambda plugin: plugin.plugin_name != builtin):
        owner = plugin.plugin_name
        for part in plugin.function():
            if not (name := name_of(part)):
                raise PluginError(f"{hook} of {owner} gives {part!r}, which that hook cannot add")
            if name in parts:
                raise PluginError(f"{owners[name]} and {owner} both add '{name}'")
            parts[name], owners[name] = part, owner
    return parts
