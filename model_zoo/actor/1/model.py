"""Performs the script that each request brings, and reports what it saw. See docs/scripts.md."""

# pbconform: may be forked

import sys
from pathlib import Path

HERE = Path(__file__).parent

# The actor's siblings in the zoo run this file too, and do not have its folder on their path.
if str(HERE) not in sys.path:
    sys.path.append(str(HERE))

from scripted.actor import actor_class  # noqa: E402

TritonPythonModel = actor_class(HERE.parent / "hooks.json")
