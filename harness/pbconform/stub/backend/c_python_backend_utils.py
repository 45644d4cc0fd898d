"""Stands for the module that is compiled into Triton's stub, so only a stub can import it."""

from pbconform.stub.core.context import context
from pbconform.stub.runtime.startup import lifecycle

if not hasattr(context, "start"):
    raise ModuleNotFoundError(f"No module named '{__name__}'", name=__name__)

# Importing the rest of the stub puts the real module in this one's place in `sys.modules`.
lifecycle()
