"""What a script may call besides `pb_utils` and its own objects, as `tools.<name>`."""

import pkgutil
from importlib import import_module
from types import SimpleNamespace

TOOLS = SimpleNamespace(
    **{
        name: tool
        for module in pkgutil.iter_modules(__path__)
        for name, tool in import_module(f"{__name__}.{module.name}").TOOLS.items()
    }
)
