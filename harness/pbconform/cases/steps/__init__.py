"""The steps that a case is made of. Each is a mapping with exactly one verb among its keys."""

import pkgutil
from importlib import import_module

from pbconform.cases.steps.base import Step, all_steps, parse_steps, run_steps

# Defining a step registers its verb.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["Step", "all_steps", "parse_steps", "run_steps"]
