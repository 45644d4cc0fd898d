"""The manual's examples and commands are run, and its links are followed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pbconform.bundled import bundled
from pbconform.cli._serve_flags import parse_flags

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What a quick test on one machine uses in place of what a command names.
SUBSTITUTES = {
    r" --pb-target '?(triton|grpc)\S*| --pb-backend-dir \w*BUILD| -n \d+| -d --tx '.*?'| +#.*": "",
    r"--against triton:\S+ --programs \d+": "--against reference --programs 2",
    r"^pbconform bench .*": "pbconform bench log --target reference --against reference "
    "--threshold 1e9",
    r" -m cost": "",
    r"--pb-device gpu": "--pb-device simulated",
    r"--pb-shard \d+/\d+": "--pb-shard 1/1",
}


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_in(page):
    for language, code in FENCED.findall(page.read_text()):
        lines = code.replace("\\\n", "").splitlines()
        if language == "sh":
            yield from lines
        elif language == "console":
            yield from (line[2:] for line in lines if line.startswith("$ "))


def lay_out_project(pytester, uses_examples):
    if uses_examples:
        without_tests = shutil.ignore_patterns("tests")
        shutil.copytree(ROOT / "examples", pytester.path, ignore=without_tests, dirs_exist_ok=True)
    else:
        for model in ("add_sub", "count"):
            shutil.copytree(bundled("model_zoo") / model, pytester.path / "models" / model)
        pytester.makeini("[pytest]\npb_repository = models")
    return pytester.mkdir("tests")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        pytest.param(language, code, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, (language, code) in enumerate(FENCED.findall(page.read_text()))
        if language == "python" or (language == "yaml" and "cases:" in code)
    ],
)
def test_example(pytester, language, code):
    tests = lay_out_project(pytester, re.search("classifier|preprocess", code))
    if language == "yaml":
        (tests / "example.cases.yaml").write_text(code)
    else:
        is_test = "def test_" in code
        # With globals of its own, an example's functions and classes see the names that it imports.
        as_test = f"def test(): exec({code!r}, {{'__name__': 'example'}})"
        (tests / "test_example.py").write_text(code if is_test else as_test)
    assert pytester.runpytest_subprocess(timeout=120).ret == pytest.ExitCode.OK


def runnable_in(page):
    """A server never ends, so its flags are only parsed. tests/kserve starts real ones."""
    for command in commands_in(page):
        if re.match(r"(pytest|pbconform(?! serve))\b", command):
            for pattern, substitute in SUBSTITUTES.items():
                command = re.sub(pattern, substitute, command)
            yield command


@pytest.mark.parametrize("page", [page for page in PAGES if any(runnable_in(page))], ids=name_of)
def test_commands_succeed(pytester, monkeypatch, page):
    tests = lay_out_project(pytester, page.parent.name == "examples")
    (tests / "test_any.py").write_text("def test(pb_server): assert pb_server.is_ready()")
    # One quick case stands for the matrix, in a checkout and in the package.
    shutil.copy(bundled("conformance/ready/health.cases.yaml"), pytester.mkdir("conformance"))
    selection = "--ignore-glob=*/conformance/*/[!h]* -k 'test_any or health/follows-loading'"
    monkeypatch.setenv("PYTEST_ADDOPTS", selection)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for run in ("old", "new"):
        results = pytester.mkdir(run) / "results.json"
        shutil.copy(ROOT / "tests/samples/results-format-1.json", results)
    for command in dict.fromkeys(runnable_in(page)):
        assert subprocess.run(command, shell=True, timeout=120).returncode == 0, command


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_other_commands_name_what_exists(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    text = page.read_text()
    for command in commands_in(page):
        if command.startswith("pbconform serve"):
            parse_flags(shlex.split(command, comments=True)[2:], None)
    for script in re.findall(r"\bpython (\S+\.py)", text):
        assert (ROOT / script).is_file()
    for target in re.findall(r"(?:^|`)make (\w+)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for extra in re.findall(r"'\.\[(\w+)\]'", text):
        assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text()


TAGGER = """
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def execute(self, requests):
        return [pb_utils.InferenceResponse([], parameters={"tag": 1}) for _ in requests]
"""


def run_shown(command):
    """The words that one of the manual's `pbconform` commands prints, and its exit status."""
    arguments = [Path(sys.executable).with_name("pbconform"), *shlex.split(command)[1:]]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    return " ".join(result.stdout.split()), result.returncode


def shown_in_upgrading(start):
    blocks = FENCED.findall((ROOT / "docs/upgrading.md").read_text())
    (block,) = [code for _, code in blocks if code.startswith(start)]
    return block


def test_upgrading_shows_what_releases_prints():
    command, output = shown_in_upgrading("$ pbconform releases").split("\n", 1)
    assert run_shown(command.removeprefix("$ ")) == (" ".join(output.split()), 0)


def test_upgrading_shows_the_finding_that_check_prints(pytester):
    pytester.makefile(".py", **{"models/tagger/1/model": TAGGER})
    config = 'backend: "python" input { name: "X" data_type: TYPE_INT32 dims: 1 }'
    pytester.makefile(".pbtxt", **{"models/tagger/config": config})
    output, status = run_shown(shown_in_upgrading("pbconform check"))
    assert " ".join(shown_in_upgrading("[api-missing]").split()) in output
    assert status == 1


def test_tox_has_each_environment_that_is_named():
    named = {name for page in PAGES for name in re.findall(r"tox -e ([\w-]+)", page.read_text())}
    command = [sys.executable, "-m", "tox", "list", "--no-desc", "-c", ROOT]
    assert named - set(subprocess.check_output(command, text=True, timeout=120).split()) == set()


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\|.*", (ROOT / "README.md").read_text(), re.MULTILINE)
    for page in ROOT.glob("docs/*.md"):
        assert f"]({name_of(page)})" in "".join(listed)
