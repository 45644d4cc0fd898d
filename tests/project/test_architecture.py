"""The path of a request in docs/architecture.md is the path that the code takes."""

import re
import sys
from pathlib import Path

import pbconform

PACKAGE = Path(pbconform.__file__).parent
PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
STEPS = re.findall(r"^\| \d+ \| `(\S+)` \|", PAGE, re.MULTILINE)


def test_every_file_that_the_page_names_exists():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", PAGE)
    assert [name for name in named if not (PACKAGE / name).exists()] == []


def test_a_request_enters_the_hosts_files_in_the_order_of_the_page(write_model):
    way_there = STEPS[: STEPS.index("stub/core/link.py")]
    entered = {}

    def note(frame, event, _):
        entered[frame.f_code.co_filename.removeprefix(f"{PACKAGE}/")] = None

    with pbconform.start(write_model("m", "return [answer(1)]")) as server:
        server.infer("m", {"X": [1]})
        sys.setprofile(note)
        try:
            server.infer("m", {"X": [1]})
        finally:
            sys.setprofile(None)
    assert [name for name in entered if name in way_there] == way_there
