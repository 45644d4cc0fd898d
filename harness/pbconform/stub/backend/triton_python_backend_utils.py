"""Importable only inside a stub, which has this folder on its path, and in the stub's children."""

# As on Triton, these three are imported now, and are whatever the model's path leads to.
import json  # noqa: F401
import os as _os
import struct  # noqa: F401
import sys as _sys

import numpy as np  # noqa: F401

# An execution environment need not hold our packages, and a spawned child has not got them yet.
_path = _sys.path.copy()
_sys.path += filter(None, _os.environ.get("PBCONFORM_PACKAGES", "").split(_os.pathsep))
try:
    from pbconform.stub.runtime.hidden_modules import in_view as _in_view

    with _in_view():
        from pbconform.stub.pb_utils.plain_utils import *  # noqa: F403
finally:
    _sys.path[:] = _path

del _in_view, _os, _path, _sys
