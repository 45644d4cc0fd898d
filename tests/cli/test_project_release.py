"""`serve` reads `pb_triton_version` from the file that pytest itself would read."""

import pytest
from repositories import write_files

from pbconform.cli._project_release import project_release
from pbconform.protocol.errors import TargetError
from pbconform.protocol.versions import parse_version

OUTER = {"pytest.ini": "[pytest]\npb_triton_version = 2.41"}


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"pytest.ini": ""},
        {".pytest.ini": "[pytest]\npb_triton_version = 24.10"},
        {"pytest.toml": '[pytest]\npb_triton_version = "2.60"', "tox.ini": "[pytest]"},
        {"pyproject.toml": '[tool.pytest]\npb_triton_version = "2.60"'},
        {"pyproject.toml": '[tool.pytest.ini_options]\npb_triton_version = "2.60"'},
        {"pyproject.toml": "[tool.pytest.ini_options]"},
        {"pyproject.toml": "[tool.ruff]", "tox.ini": "[tox]", "setup.cfg": "[metadata]"},
        {"tox.ini": "[pytest]\npb_triton_version: 2.51", "setup.cfg": "[tool:pytest]"},
        {"setup.cfg": "[tool:pytest]\npb_triton_version = 2.51"},
    ],
)
def test_the_release_is_the_one_that_pytest_finds(pytester, files):
    is_native_toml = "pytest.toml" in files or "[tool.pytest]" in files.get("pyproject.toml", "")
    if is_native_toml and pytest.version_tuple < (9,):
        pytest.skip("pytest reads these since version 9")
    write_files(pytester.path, OUTER)
    project = write_files(pytester.mkdir("project"), files)
    config = pytester.parseconfig(project)
    named = config.getini("pb_triton_version")
    assert project_release([str(project)]) == (named and (parse_version(named), config.inipath))


@pytest.mark.parametrize("name", ["pytest.ini", "pyproject.toml"])
def test_broken_settings_are_named(tmp_path, name):
    with pytest.raises(TargetError, match=f"cannot read pytest's settings: .*{name}"):
        project_release([str(write_files(tmp_path, {name: "[broken"}))])
