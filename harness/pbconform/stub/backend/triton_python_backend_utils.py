"""Importable only inside a stub, which has this folder on its path as the backend's."""

# As on Triton, these three are imported now, and are whatever the model's path leads to.
import json  # noqa: F401
import struct  # noqa: F401

import numpy as np  # noqa: F401

from pbconform.stub.hidden_modules import in_view as _in_view

with _in_view():
    from pbconform.stub.plain_utils import *  # noqa: F403

del _in_view
