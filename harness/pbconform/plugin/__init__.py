"""The pytest plugin: its options, and the hooks that bring in the rest when a run needs it.

pytest loads this plugin in every project where pbconform is installed, whether or not that project
uses it. So this module, `shards`, `notes` and the modules in `pytest_plugins` import only pytest,
the standard library and a few small modules of ours. They import everything else inside a hook,
once an option, a case file or a fixture calls for it.

A case passes through `items`, which collects it, and `gate`, which runs and judges it and attaches
the result to pytest's report. `recorder` gathers the results from those reports. Under xdist the
first two run on the workers and the last on the controller. A test that is written in Python uses
`fixture` and `server_use` instead.
"""

import os
import re
from pathlib import Path
from typing import Any

import pytest

from pbconform.bundled import bundled
from pbconform.plugin.notes import ClosingNotes
from pbconform.plugin.shards import Shard, parse_shard

pytest_plugins = [
    "pbconform.plugin.fixture",
    "pbconform.plugin.developing",
    "pbconform.plugin.harmless_reports",
]

CONTROLLER = pytest.StashKey[Any]()
"""In a worker of xdist, a channel that closes when the controller goes. Elsewhere None."""
_RECORDER = "pbconform-recorder"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pbconform").addoption
    add(
        "--pb-target",
        default="reference",
        metavar="TARGET",
        help="reference (the default), triton:<release>, or another that `pbconform targets` lists",
    )
    add(
        "--pb-device",
        choices=("cpu", "gpu", "simulated"),
        default="cpu",
        metavar="cpu|gpu",
        help="gpu gives servers the machine's GPUs, and runs the cases that need one",
    )
    add("--pb-backend-dir", metavar="DIR", help="a Python backend build to run inside that Triton")
    add("--pb-backend-version", metavar="RELEASE", help="that build's (default: the newest)")
    add(
        "--pb-debug-allocator",
        action="store_true",
        help="run the stubs under Python's debug allocator, which checks for the GIL",
    )
    add("--pb-baseline", metavar="FILE", help="known failures, in place of the target's own")
    add("--pb-update-baseline", action="store_true", help="rewrite the baseline to fit this run")
    add("--pb-report", metavar="DIR", help="write results.json, report.html and summary.md there")
    add("--pb-shard", metavar="K/N", type=parse_shard, help="run only the Kth of N equal parts")
    add("--pb-soak", action="store_true", help="also run the long cases marked soak")
    add("--pb-matrix", action="store_true", help="run the bundled matrix, or paths within it")


def has_our_hooks(plugin: object) -> bool:
    return hasattr(plugin, "pbconform_targets") or hasattr(plugin, "pbconform_steps")


def pytest_plugin_registered(plugin: object, manager: pytest.PytestPluginManager) -> None:
    """A conftest.py or a pytest plugin that has our hooks joins our own plugin manager too."""
    if has_our_hooks(plugin):
        from pbconform import hooks
        from pbconform.plugin.target import usage_errors

        with usage_errors(hooks.PluginError):
            hooks.register(plugin, manager.get_name(plugin))
        config: Any = manager.get_plugin("pytestconfig")
        config.add_cleanup(lambda: hooks.unregister(plugin))


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    # The channel is taken out, since a project may expect `workerinput` to be plain data.
    config.stash[CONTROLLER] = getattr(config, "workerinput", {}).pop("pb_controller", None)
    _refuse_empty_values(config)
    if options.pb_matrix and config.args_source is not config.ArgsSource.ARGS:
        config.args = [str(bundled("conformance"))]
    elif options.pb_matrix:
        config.args = [_in_matrix(word, config.invocation_params.dir) for word in config.args]
    if options.pb_shard:
        config.pluginmanager.register(Shard(*options.pb_shard))


def _in_matrix(argument: str, here: Path) -> str:
    """A path under `conformance/` that the working folder lacks means the installed matrix's."""
    path, *selection = argument.partition("::")
    is_ours = Path(path).parts[:1] == ("conformance",) and bundled(path).exists()
    if is_ours and not (here / path).exists():
        return "".join([str(bundled(path)), *selection])
    return argument


def _refuse_empty_values(config: pytest.Config) -> None:
    """An unset shell variable leaves an empty value, and the default would test something else."""
    given = {
        f"--{name.replace('_', '-')}": value
        for name, value in vars(config.option).items()
        if name.startswith("pb_")
    }
    given |= {name: config.getini(name) for name in ("pb_repository", "pb_triton_version")}
    if config.option.pb_matrix and "" in config.option.file_or_dir:
        given["a path"] = ""
    for name, value in given.items():
        if value == "":
            raise pytest.UsageError(f"{name} is empty; give it a value, or leave it out")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config, options = session.config, session.config.option
    if hasattr(config, "workerinput"):
        return
    config.pluginmanager.register(ClosingNotes())
    # If there are remote workers, only they open the target, which this machine may not have.
    # Otherwise it is opened here, so that a wrong option is reported once, before workers start.
    is_local = all(re.fullmatch(r"(\d+\*)?popen", spec) for spec in config.getoption("tx", []))
    if options.pb_report or options.pb_baseline or options.pb_update_baseline:
        from pbconform.plugin.gate import current_gate
        from pbconform.plugin.recorder import Recorder

        # The recorder removes an earlier run's reports, even if the target then fails to open.
        config.pluginmanager.register(recorder := Recorder(config), _RECORDER)
        if is_local:
            recorder.note_target(current_gate(config).target_facts)
        return
    config.pluginmanager.register(_RecorderOnDemand(config))
    is_default = (options.pb_target, options.pb_device) == ("reference", "cpu")
    is_default &= not options.pb_debug_allocator
    if is_local and (not is_default or options.pb_backend_dir or options.pb_backend_version):
        from pbconform.plugin.target import current_target

        current_target(config)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Adds to what xdist's controller sends to a new worker."""
    # Nothing is ever sent on this channel. The worker only waits for it to close.
    node.workerinput["pb_controller"] = node.gateway.newchannel()
    if node.config.option.pb_baseline:
        from pbconform.plugin.baselines import encode_for_worker

        node.workerinput["pb_baseline"] = encode_for_worker(node.config)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: list[str]) -> None:
    if any(".cases.yaml::" in name for name in ids):
        from pbconform.plugin.workers import kill_stopped_workers

        kill_stopped_workers(node.config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not file_path.name.endswith(".cases.yaml"):
        return None
    from pbconform.plugin.items import CaseFile

    root = parent.config.rootpath
    # pytest gives an empty id to a file outside the root directory that the command line names.
    nameless = parent.session.isinitpath(file_path) and not file_path.is_relative_to(root)
    nodeid = os.path.relpath(file_path, root) if nameless else None
    return CaseFile.from_parent(parent, path=file_path, nodeid=nodeid)


class _RecorderOnDemand:
    """Starts the recorder at the first result, in a run whose options have not asked for one.

    Collection cannot do that, since xdist's controller collects nothing.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        plugins = self._config.pluginmanager
        if hasattr(report, "pb_result") and not plugins.has_plugin(_RECORDER):
            from pbconform.plugin.recorder import Recorder

            plugins.register(recorder := Recorder(self._config), _RECORDER)
            recorder.pytest_runtest_logreport(report)
