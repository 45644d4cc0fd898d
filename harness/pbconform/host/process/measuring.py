"""Has stubs join the caller's coverage run."""

import os
import sys
from pathlib import Path

from pbconform.protocol import messages as m
from pbconform.system import caller

# What a command line can set. The rest is in the config file.
_OPTIONS = ("branch", "data_file", "include", "omit", "source")
# A stub runs one model, so most of what is measured is not in it.
_EXPECTED_WARNINGS = {"module-not-imported", "module-not-measured"}


def coverage_settings() -> m.Measure | None:
    if not (run := caller.coverage_run()):
        return None
    options = {f"run:{name}": run.get_option(f"run:{name}") for name in _OPTIONS}
    options["run:data_file"] = os.path.join(caller.first_directory, options["run:data_file"])
    disabled = {*run.get_option("run:disable_warnings"), "no-data-collected"}
    # With `--cov=models`, it is the caller that collects nothing.
    run.set_option("run:disable_warnings", sorted(disabled))
    options["run:disable_warnings"] = sorted(disabled | _EXPECTED_WARNINGS)
    library = str(Path(sys.modules["coverage"].__path__[0]).parent)
    return m.Measure(library, caller.first_directory, run.config.config_file, options)
