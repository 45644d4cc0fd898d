"""report.html, as Chromium shows it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from made_results import case, saved

from pbconform.cli import main
from pbconform.protocol.results import Event, Excerpt, Mismatch

pytestmark = pytest.mark.browser

MARKUP = "</script><!--<script><img id=injected src=x><b id=injected>&amp;\"'"

# Uses the report in a frame as a reader would, and notes what is on show after each action.
READER = """<!doctype html><pre id=notes></pre><iframe src=out/report.html width=1400></iframe>
<script>
const frame = document.querySelector("iframe"), notes = {};
frame.onload = async () => {
  const page = frame.contentDocument, form = page.getElementById("filters");
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((found) => found.innerText);
  const listed = () => texts("#list > details > summary code");
  const choose = (name, value) => {
    form.elements[name].value = value;
    form.dispatchEvent(new Event("input"));
    return listed();
  };
  const click = (found, event, target = found) =>
    new Promise((done) => {
      target.addEventListener(event, done, { once: true, capture: true });
      found.click();
    }).then(() => new Promise((done) => setTimeout(done)));

  notes.verdicts = texts(".run h2");
  notes.first = listed();
  notes.shown = {};
  for (const part of [".remark", ".title", ".reason", ".problem", ".mismatches td", ".blamed",
                      ".timeline td", ".log", ".command", ".covers", ".families th"])
    notes.shown[part] = texts(part).join(" ");
  page.querySelector(".more").click();
  notes.more = listed().length;
  notes.logged = choose("search", "WHISPER log");
  notes.nothing = choose("search", "no such thing");
  choose("search", "");
  notes.differs = choose("outcome", "differs");
  await click(page.querySelector(".families a.known-failure"), "hashchange", frame.contentWindow);
  notes.linked = listed();
  choose("outcome", ""), choose("family", ""), choose("target", "");
  notes.requirements = choose("view", "requirements");
  const entry = all(".requirement").find((found) => found.innerText.includes("PROC-06"));
  await click(entry.firstChild, "toggle", entry);
  notes.requirement = entry.innerText;
  notes.injected = all("#injected, img").length;
  notes.fetched = frame.contentWindow.performance.getEntriesByType("resource").length;
  document.getElementById("notes").textContent = JSON.stringify(notes);
};
</script>"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    many = [case(f"many/{number:03}", covers=["SEND-01"]) for number in range(300)]
    marked = case(
        f"z{MARKUP}",
        "failed",
        covers=[MARKUP],
        problem_line=8,
        mismatches=[Mismatch(8, MARKUP, f"wanted {MARKUP}", f"got {MARKUP}")],
        source=[Excerpt(7, f"- id: z\n  title: {MARKUP}")],
        timeline=[Event(0.0125, "sent", MARKUP)],
        log=f"a whisper in the log\n{MARKUP}",
        **dict.fromkeys(["title", "reason", "problem", "command"], MARKUP),
    )
    restart = case("restart", "failed", outcome="known-failure", covers=["PROC-06"])
    old = saved(folder / "old.json", *many, restart, target="old")
    new = [*many, marked, case("restart", covers=["PROC-06"])]
    new = saved(folder / "new.json", *new, target=MARKUP, problems=[MARKUP])
    assert main(["report", old, new, "-o", str(folder / "out")]) == 0
    (folder / "reader.html").write_text(READER)

    browser = shutil.which("chromium") or shutil.which("google-chrome")
    assert browser, "install Chromium, or leave these tests out with -m 'not browser'"
    flags = ["headless", "disable-gpu", "no-first-run", f"user-data-dir={folder / 'profile'}"]
    flags += ["disable-background-networking", "disable-component-update", "disable-sync"]
    flags += ["allow-file-access-from-files", "virtual-time-budget=60000", "dump-dom"]
    # Chromium's sandbox refuses root.
    flags += ["no-sandbox"] * (os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags), (folder / "reader.html").as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, check=True, timeout=240).stdout
    return json.loads(html.unescape(re.search(r'<pre id="notes">(.*?)</pre>', dumped)[1]))


def test_the_verdicts_and_the_failure_come_first(seen):
    assert seen["verdicts"] == ["Passed old", f"Failed {MARKUP}"]
    assert seen["first"][:2] == [f"z{MARKUP}", "many/000"]
    assert f"wanted {MARKUP} got {MARKUP}" in seen["shown"][".mismatches td"]
    assert seen["shown"][".blamed"].split()[:2] == ["8", "title:"]
    assert "12.5 ms" in seen["shown"][".timeline td"]


def test_markup_shows_as_text_and_nothing_is_fetched(seen):
    assert [part for part, text in seen["shown"].items() if MARKUP not in text] == []
    assert (seen["injected"], seen["fetched"]) == (0, 0)


def test_a_long_list_comes_in_pages(seen):
    assert (len(seen["first"]), seen["more"]) == (200, 302)


def test_cases_can_be_searched_and_filtered(seen):
    assert (seen["logged"], seen["nothing"]) == ([f"z{MARKUP}"], [])
    assert seen["differs"] == [f"z{MARKUP}", "restart"]
    assert seen["linked"] == ["restart"]


def test_a_requirement_opens_onto_its_cases(seen):
    assert seen["requirements"] == [MARKUP, "PROC-06", "SEND-01"]
    for part in ("0 of 1 pass", "1 of 1 pass", "A dead stub is not restarted", "known-failure"):
        assert part in seen["requirement"]
