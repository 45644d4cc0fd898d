"""Up to 2.51 a stub's default encoding is ASCII, whatever the locale."""

import sys

import pytest
from model_sources import write_class
from repositories import write_files

import pbconform

BREAK = {
    "read": "open(here / 'words.txt').read()",
    "read_text": "(here / 'words.txt').read_text()",
    "write": "open(os.devnull, 'w').write('café')",
    "print": "print('café')",
    "file_name": "open(here / 'thé.txt', 'rb')",
}
if sys.version_info >= (3, 11):
    BREAK["pipe"] = (
        "import subprocess; subprocess.check_output(['cat', here / 'words.txt'], text=True)"
    )
WORK = {
    "own_locale": "import locale; locale.setlocale(locale.LC_ALL, 'C.UTF-8'); open(here / 'words.txt').read()",  # noqa: E501
    "caught": "try: open(here / 'words.txt').read()\n        except UnicodeDecodeError: pass",
    "listed": "[open(file, 'rb') for file in here.glob('*.txt')]",
    "copied": "import copy, pickle; assert copy.deepcopy(pickle.loads(pickle.dumps(open))) is open",
    "writer": "import codecs, sys; codecs.getwriter(sys.stdout.encoding)(sys.stdout.buffer)",
    "ascii": "open(here / 'plain.txt').read(); print('cafe')",
    "encoding": "(here / 'words.txt').read_text('utf-8'); open(here / 'words.txt', encoding='utf8').read()",  # noqa: E501
    "binary": "open(here / 'words.txt', 'rb').read().decode()",
    "stderr": "import sys; print('café', file=sys.stderr)",
    "log": "pb_utils.Logger.log_info('café')",
}
BODY = """
    def execute(self, requests):
        from pathlib import Path
        here = Path(__file__).parent
        {}
        return [answer(1)]
"""


@pytest.fixture
def repository(tmp_path):
    for name, statement in (BREAK | WORK).items():
        write_class(tmp_path, name, BODY.format(statement))
        write_files(tmp_path / name / "1", {"words.txt": "café", "plain.txt": "a", "thé.txt": ""})
    return tmp_path


@pytest.mark.parametrize(("release", "blamed"), [("24.10", BREAK), ("24.11", {})])
def test_text_left_to_the_default_is_a_finding_for_an_old_release(
    repository, pb_target, release, blamed
):
    with pbconform.start(repository, pb_target, triton_version=release) as server:
        for name in BREAK | WORK:
            server.infer(name, {})
        found = [each for each in server.findings() if each.kind == "api-missing"]
    assert [each.model for each in found] == [*blamed]
    for each in found:
        assert "uses a default encoding beyond ASCII" in each.message
        assert BREAK[each.model] in each.where


@pytest.mark.triton
def test_just_those_models_fail_on_that_release(repository):
    with pbconform.start(repository, "triton:2.51") as server:
        for name in WORK:
            server.infer(name, {})
        for name in BREAK:
            with pytest.raises(pbconform.InferenceError, match="'ascii' codec can't"):
                server.infer(name, {})
