"""Stands for the module that is compiled into Triton's stub, and that no other process has."""

from pbconform.stub.core.context import context
from pbconform.stub.runtime.startup import lifecycle

if not hasattr(context, "start"):
    raise ModuleNotFoundError(f"No module named '{__name__}'", name=__name__)

# This puts the real module in this one's place.
lifecycle()
