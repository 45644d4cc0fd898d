"""The benchmark's models, and servers that have them."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from timing import Contender

import pbconform
from pbconform.paths import REPOSITORY
from pbconform.targets.interface import wait_until


def tensors(side, names):
    return "".join(f'{side} {{name: "{n}" data_type: TYPE_UINT8 dims: [-1]}}\n' for n in names)


def echo_config(more="", names=("DATA",)):
    return f'backend: "python"\n{tensors("input", names)}{tensors("output", names)}{more}\n'


@contextmanager
def repository(configs):
    """A folder with a model for each config, which runs the code of `echo`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, config in configs.items():
            shutil.copytree(REPOSITORY / "echo", Path(folder, name))
            Path(folder, name, "config.pbtxt").write_text(config)
        yield Path(folder)


@contextmanager
def running(target, load, configs):
    with repository(configs) as folder:
        shutil.copytree(REPOSITORY, folder, dirs_exist_ok=True)
        with pbconform.start(folder, target, load=[*load, *configs]) as server:
            yield server


def has_crashed(server):
    # The connection breaks a moment before the process can be reaped.
    return wait_until(lambda: server.session.exit_status() is not None, 2)


def contender(target, load, configs={}):  # noqa: B006
    return Contender(lambda: running(target, load, configs), has_crashed)
