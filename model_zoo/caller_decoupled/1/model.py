"""The actor, under another config."""

# pbconform: may be forked

import runpy
from pathlib import Path

ACTOR = Path(__file__).parents[2] / "actor/1/model.py"

TritonPythonModel = runpy.run_path(str(ACTOR))["TritonPythonModel"]
