"""The pytest plugin. It loads in every project, so it imports the rest only when it is used."""

import os
from pathlib import Path
from typing import Any

import pytest

from pbconform.bundled import bundled
from pbconform.plugin.not_run import NotRun
from pbconform.plugin.quick_start import import_plainly, pause_garbage_collection
from pbconform.plugin.scale import Shard, has_remote_workers, make_arguments_portable, parse_shard

pytest_plugins = [
    "pbconform.plugin.fixture",
    "pbconform.plugin.developing",
    "pbconform.plugin.harmless_reports",
]

_PATH_OPTIONS = ["--pb-backend-dir", "--pb-baseline", "--pb-report", "--pb-target"]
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
    add("--pb-baseline", metavar="FILE", help="known failures, in place of the target's own")
    add("--pb-update-baseline", action="store_true", help="rewrite the baseline to fit this run")
    add("--pb-report", metavar="DIR", help="write results.json, report.html and summary.md there")
    add("--pb-shard", metavar="K/N", type=parse_shard, help="run only the Kth of N equal parts")
    add("--pb-soak", action="store_true", help="also run the long cases marked soak")
    add("--pb-matrix", action="store_true", help="run the bundled matrix if no path is given")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    import_plainly(early_config)


def pytest_plugin_registered(plugin: object, manager: pytest.PytestPluginManager) -> None:
    """A conftest.py or a pytest plugin can have our hooks too."""
    if hasattr(plugin, "pbconform_targets") or hasattr(plugin, "pbconform_steps"):
        from pbconform import hooks
        from pbconform.plugin.run import usage_errors

        with usage_errors(hooks.PluginError):
            hooks.register(plugin, manager.get_name(plugin))
        config: Any = manager.get_plugin("pytestconfig")
        config.add_cleanup(lambda: hooks.unregister(plugin))


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    _refuse_empty_values(config)
    if options.pb_matrix and config.args_source is not config.ArgsSource.ARGS:
        config.args = [str(bundled("conformance"))]
    if options.pb_shard:
        config.pluginmanager.register(Shard(*options.pb_shard))


def _refuse_empty_values(config: pytest.Config) -> None:
    """An unset variable leaves one, and the default in its place would test something else."""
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
    config.pluginmanager.register(NotRun())
    # Only the workers open the target then, since this machine may be unable to run it.
    if remote := has_remote_workers(config):
        make_arguments_portable(config, _PATH_OPTIONS)
    if options.pb_report or options.pb_baseline or options.pb_update_baseline:
        from pbconform.plugin.gate import current_gate
        from pbconform.plugin.recorder import Recorder

        # First, so that a target which cannot be opened leaves no earlier run's verdict behind.
        config.pluginmanager.register(recorder := Recorder(config), _RECORDER)
        if not remote:
            recorder.note_target(current_gate(config).target_record)
        return
    config.pluginmanager.register(_Listener(config))
    chosen = (
        options.pb_target != "reference"
        or options.pb_device != "cpu"
        or options.pb_backend_dir
        or options.pb_backend_version
    )
    if chosen and not remote:
        from pbconform.plugin.run import current_run

        # A wrong option is reported once, before any worker starts.
        current_run(config)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    if node.config.option.pb_baseline:
        from pbconform.plugin.baselines import hand_over

        hand_over(node.config, node.workerinput)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if not file_path.name.endswith(".cases.yaml"):
        return None
    pause_garbage_collection(parent.config)
    from pbconform.plugin.items import CaseFile

    root = parent.config.rootpath
    # pytest gives such a file an empty id, by which no report could name it.
    nameless = parent.session.isinitpath(file_path) and not file_path.is_relative_to(root)
    nodeid = os.path.relpath(file_path, root) if nameless else None
    return CaseFile.from_parent(parent, path=file_path, nodeid=nodeid)


class _Listener:
    """Under xdist, the controller collects nothing and hears of cases only from their reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        plugins = self._config.pluginmanager
        if hasattr(report, "pb_result") and not plugins.has_plugin(_RECORDER):
            from pbconform.plugin.recorder import Recorder

            plugins.register(recorder := Recorder(self._config), _RECORDER)
            recorder.pytest_runtest_logreport(report)
