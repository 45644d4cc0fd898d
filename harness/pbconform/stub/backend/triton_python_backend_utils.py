"""The module that a model imports as `pb_utils`. Only a stub and its children have it on the path.

Every public name here is visible to the model, which is why our own imports have underscores.
"""

# As on Triton, these three are imported now, and are whatever the model's path leads to.
import json  # noqa: F401
import os as _os
import struct  # noqa: F401
import sys as _sys

import numpy as np  # noqa: F401

# An execution environment need not have our packages installed, and a child that the model has
# spawned has not imported them yet.
_path = _sys.path.copy()
_sys.path += filter(None, _os.environ.get("PBCONFORM_PACKAGES", "").split(_os.pathsep))
try:
    from pbconform.stub.runtime.hidden_modules import in_view as _in_view

    with _in_view():
        from pbconform.stub.pb_utils.plain_utils import *  # noqa: F403
finally:
    _sys.path[:] = _path

del _in_view, _os, _path, _sys
