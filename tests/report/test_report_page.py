"""report.html, used in Chromium with real clicks and keys."""

import os
import shutil
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from made_results import case, saved

from pbconform.cli import main
from pbconform.protocol.results import MEMORY_REPORT, Event, Excerpt, Mismatch

pytestmark = pytest.mark.browser

MARKUP = "</script><!--<script><img id=injected src=x><b id=injected>&amp;\"'"
MARKED = f"z{MARKUP}"
CAUSE = "Signal (11) received."
NOT_HEALTHY = "the error INTERNAL: Stub process {} is not healthy."
INSTALLED = "/opt/my env/lib/site-packages/pbconform/data/conformance/send/a.cases.yaml"
WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 430, "height": 800}


@pytest.fixture(scope="module")
def chromium():
    """Playwright holds an event loop open, so this must end before other modules' tests start."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "install Chromium, or leave these tests out with -m 'not browser'"
    flags = ["gpu", "quic", "background-networking", "component-update", "sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=["--no-first-run", *(f"--disable-{flag}" for flag in flags)],
            # Chromium's sandbox refuses root.
            chromium_sandbox=os.geteuid() != 0,
        )
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The addresses of `one` red run, `three` runs of unequal size, and some small reports."""
    folder = tmp_path_factory.mktemp("pages")
    many = [case(f"many/{number:03}", covers=["SEND-01"]) for number in range(300)]
    excused = {"outcome": "known-failure", "covers": ["PROC-06"], "reason": "It stays dead."}
    stack = "".join(
        f"{depth}# a frame of the stack in libtritonserver.so\n" for depth in range(900)
    )
    red = [
        case(
            "crash",
            "crashed",
            problem="the server ended with status -11",
            log="an earlier line\n" * 90 + f"{CAUSE}\n{stack}",
            file=INSTALLED,
            command=f"pbconform run '{INSTALLED}::crash[a b]'",
        ),
        *(
            case(f"stub/{pid}", "failed", mismatches=[Mismatch(1, what, "a response", observed)])
            for pid, what in [(4101, "the reply"), (4102, "response 2")]
            for observed in [NOT_HEALTHY.format(pid)]
        ),
        *(case(f"restart/{number}", "failed", **excused) for number in range(3)),
        case("advice", "timeout", fails_run=False, reason="only a 'should'", covers=["LOG-01"]),
        case("device", "unsupported", problem="needs gpu", file="gpu/pools.cases.yaml"),
    ]
    marked = case(
        MARKED,
        "failed",
        covers=[MARKUP],
        problem_line=8,
        mismatches=[Mismatch(8, MARKUP, f"wanted {MARKUP}", f"got {MARKUP}")],
        source=[Excerpt(7, f"- id: z\n  title: {MARKUP}")],
        timeline=[Event(0.0125, "sent", MARKUP)],
        log=f"a whisper in the log\n{MARKUP}",
        **dict.fromkeys(["title", "reason", "problem", "command"], MARKUP),
    )
    whole = [*many, case("restart/0", covers=["PROC-06"]), case("device"), case("crash")]
    part = [*many[:5], case("restart/0", "failed", **excused), case("device", "unsupported")]
    summary = "AddressSanitizer: heap-use-after-free in Send"
    freed = [
        case(name, "failed", mismatches=[*wrong, Mismatch(1, MEMORY_REPORT, "none", quoted)])
        for name, wrong in [("a", []), ("b", [Mismatch(1, "OUT", "1", "2")])]
        for quoted in [f"{summary}\nREAD by thread {name}{name}"]
    ]
    files = {
        "freed": [saved(folder / "freed.json", *freed)],
        "one": [saved(folder / "red.json", *many, *red)],
        "three": [
            saved(folder / "whole.json", *whole, target="whole"),
            saved(folder / "part.json", *part, target="part"),
            saved(folder / "tiny.json", many[0], red[0], target="tiny"),
        ],
        "marked": [
            saved(folder / "old.json", many[0], target="old"),
            saved(folder / "new.json", many[0], marked, target=MARKUP, problems=[MARKUP]),
        ],
        "sample": [str(Path(__file__).parents[1] / "samples/results-format-1.json")],
    }
    for name, results in files.items():
        assert main(["report", *results, "-o", str(folder / name)]) == 0
    return {name: (folder / name / "report.html").as_uri() for name in files}


@pytest.fixture(scope="module")
def window(chromium):
    context = chromium.new_context(permissions=["clipboard-read", "clipboard-write"])
    # The pages are local and small, so this is reached only if something is missing from one.
    context.set_default_timeout(20_000)
    return context


@pytest.fixture
def visit(window, reports):
    """Opens a report in a new tab. No tab may have an error or fetch anything."""
    tabs, faults = [], []

    def open_tab(name, address="", size=WIDE):
        tabs.append(page := window.new_page())
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        page.set_viewport_size(size)
        page.goto(reports[name] + address)
        return page

    yield open_tab
    for page in tabs:
        page.close()
    assert faults == []


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def listed(page):
    return texts(page, "#list > details > summary code")


def row(page, name):
    return page.locator("summary").filter(has=page.get_by_text(name, exact=True))


def address(page):
    return parse_qs(urlsplit(page.url).fragment)


def on_show(page):
    """The form's values, the count, and every row with whether it is open."""
    return page.evaluate("""() => [
      [...new FormData(document.getElementById("filters"))],
      document.getElementById("found").textContent,
      [...document.querySelectorAll("#list details")]
        .filter((row) => row.checkVisibility())
        .map((row) => [row.querySelector("code").textContent, row.open]),
    ]""")


def is_in_view(target):
    """Whether the top of the element is on the screen, with nothing over it."""
    return target.evaluate("""(target) => {
      const box = target.getBoundingClientRect();
      return target.contains(document.elementFromPoint(box.left + box.width / 2, box.top + 3));
    }""")


def test_the_header_counts_what_fails_the_run_and_says_why(visit):
    page = visit("one")
    assert texts(page, ".run h2, .headline") == ["Failed reference", "3 cases fail the run"]
    assert texts(page, ".causes li") == [
        f"2 observed {NOT_HEALTHY.format('*')}",
        "1 the server ended with status -11",
    ]
    page.get_by_text("3 cases fail the run").click()
    assert listed(page) == ["crash", "stub/4101", "stub/4102"]


def test_an_excused_failure_does_not_look_like_one_that_fails_the_run(visit):
    page = visit("one")

    def colour(name):
        page.fill("[name=search]", name)
        return row(page, name).locator(".chip").evaluate("(chip) => getComputedStyle(chip).color")

    assert colour("advice") == colour("restart/0") != colour("crash")
    page.fill("[name=search]", "")
    assert "1 timeout (excused)" in texts(page, ".run .count")
    page.select_option("[name=outcome]", "excused")
    assert listed(page) == ["advice", "restart/0", "restart/1", "restart/2"]


def test_reasons_are_on_the_rows_and_are_counted(visit):
    page = visit("one", "#search=restart")
    assert "It stays dead. 3 cases" in texts(page, "#list summary")[0]
    page.fill("[name=search]", "")
    assert NOT_HEALTHY.format(4102) in row(page, "stub/4102").inner_text()
    page.get_by_text("Reasons", exact=True).click()
    assert texts(page, "#list .row") == [
        f"2 cases observed {NOT_HEALTHY.format('*')} Fails the run",
        "1 case the server ended with status -11 Fails the run",
        "3 cases It stays dead. Excused",
        "1 case only a 'should' Excused",
        "1 case needs gpu Unsupported",
    ]
    page.locator("#list").get_by_text("It stays dead.").click()
    assert listed(page) == ["restart/0", "restart/1", "restart/2"]
    page.click("#reason")
    assert texts(page, "#found") == ["308 of 308 cases"]


@pytest.mark.parametrize("name", ["one", "three", "sample"])
def test_every_count_links_to_that_many_cases(visit, name):
    counts = visit(name).evaluate("""async () => {
      const counts = [];
      const links = "a.count, .headline a, .causes a:not(.all), .comparison a";
      for (const link of document.querySelectorAll(links)) {
        link.click();
        await new Promise((done) => setTimeout(done));
        counts.push([link.textContent, document.getElementById("found").textContent]);
      }
      return counts;
    }""")
    assert len(counts) > 10
    assert any(text.endswith(" the run") for text, _ in counts)
    assert [pair for pair in counts if pair[0].split()[0] != pair[1].split()[0]] == []


def test_only_cases_that_two_targets_ran_can_differ(visit):
    page = visit("three", "#outcome=differs")
    assert listed(page) == ["crash", "restart/0"]
    for target, differing in [("part", ["restart/0"]), ("tiny", ["crash"])]:
        page.select_option("[name=target]", label=target)
        assert listed(page) == differing
    assert texts(page, ".comparison") == [
        "2 cases differ between targets · 302 are missing from some run"
    ]


def test_runs_of_unequal_size_stand_side_by_side(visit):
    page = visit("three")
    assert row(page, "crash").locator(".chip").all_inner_texts() == ["passed", "not run", "crashed"]
    assert texts(page, ".headline") == [*["No case fails the run"] * 2, "1 case fails the run"]
    page.select_option("[name=target]", label="part")
    assert texts(page, "#found") == ["7 of 303 cases"]
    page.select_option("[name=outcome]", "not-run")
    assert texts(page, "#found") == ["296 of 303 cases"]
    assert listed(visit("three", "#search=crashed&target=0")) == []
    page = visit("three", "#view=requirements&search=SEND-01")
    assert texts(page, ".requirement > summary .chip") == [f"{n} of {n} pass" for n in (300, 5, 1)]


def test_back_and_forward_go_through_each_choice(visit):
    page = visit("one")
    steps = [
        lambda: page.locator("[name=search]").press_sequentially("restart"),
        lambda: page.get_by_text("Requirements", exact=True).click(),
        lambda: page.select_option("[name=outcome]", "known-failure"),
        lambda: page.locator(".run .count", has_text="unsupported").click(),
    ]
    seen = [(page.url, on_show(page))]
    for step in steps:
        step()
        seen.append((page.url, on_show(page)))
    assert len({str(shown) for _, shown in seen}) == len(seen)
    for move, entries in [(page.go_back, seen[-2::-1]), (page.go_forward, seen[1:])]:
        for url, shown in entries:
            move()
            assert page.url == url
            assert on_show(page) == shown


def test_back_returns_to_the_row_that_was_being_read(visit):
    page = visit("one")
    page.click(".more")
    row(page, "many/250").click()
    page.select_option("[name=outcome]", "fails")
    page.go_back()
    page.wait_for_function("() => scrollY > 5000")
    assert is_in_view(row(page, "many/250"))
    assert texts(page, "[open] > summary code") == ["crash", "many/250"]


def test_the_address_gives_back_what_was_on_show(visit):
    page = visit("three")
    steps = [
        lambda: row(page, "crash").click(),
        lambda: row(page, "many/003").click(),
        lambda: page.get_by_text("Requirements", exact=True).click(),
        lambda: row(page, "PROC-06").click(),
        lambda: row(page, "restart/0").click(),
        lambda: page.locator(".families").get_by_text("SEND").click(),
        lambda: page.select_option("[name=target]", label="part"),
        lambda: page.fill("[name=search]", "many/00 1"),
    ]
    addresses = []
    copy = visit("three")
    for step in steps:
        step()
        addresses.append(address(page))
        copy.goto("about:blank")
        copy.goto(page.url)
        assert on_show(copy) == on_show(page)
    assert addresses[1] == {"case": ["many/003"]}
    assert addresses[4] == {
        "view": ["requirements"],
        "requirement": ["PROC-06"],
        "case": ["restart/0"],
    }
    assert addresses[5] == {"family": ["SEND"]}


def test_a_link_leaves_the_requirements_tab(visit):
    page = visit("one", "#view=requirements")
    page.locator(".run .count", has_text="known-failure").click()
    assert "view" not in address(page)
    assert listed(page) == ["restart/0", "restart/1", "restart/2"]
    assert page.locator("[name=view]:checked").input_value() == ""


def test_an_address_opens_its_case_wherever_that_is(visit):
    page = visit("one", "#case=many/280")
    assert texts(page, "[open] > summary code") == ["many/280"]
    assert is_in_view(row(page, "many/280"))
    page = visit("marked", "#case=")
    row(page, MARKED).click()
    assert address(page) == {"case": [MARKED]}
    assert "This report has no case “gone”." in texts(visit("one", "#case=gone"), "#list")[0]


def test_a_filter_that_the_report_lacks_shows_nothing_and_says_so(visit):
    page = visit("one")
    lacking = {"family": "GPU", "outcome": "error", "target": "1", "view": "x", "reason": "f00"}
    for name, value in lacking.items():
        page.goto(f"{page.url.partition('#')[0]}#{name}={value}")
        assert listed(page) == []
        assert f"This report has no {name} “{value}”." in page.inner_text("#list")
    page.get_by_text("Show all cases").click()
    assert len(listed(page)) == 200


def test_search_finds_outcomes_files_logs_and_the_words_of_requirements(visit):
    page = visit("one")
    restarts = ["restart/0", "restart/1", "restart/2"]
    for words, names in {
        "CRASHED": ["crash"],
        "known-failure": restarts,
        "pools.cases.yaml": ["device"],
        "dead stub is not restarted": restarts,
        "earlier signal": ["crash"],
        "no such thing": [],
    }.items():
        page.fill("[name=search]", words)
        assert (words, listed(page)) == (words, names)
    assert listed(visit("one", "#view=requirements&search=not+restarted")) == ["PROC-06"]


def test_a_memory_error_is_the_reason_and_is_quoted(visit):
    page = visit("freed", "#search=thread+bb")
    summary = "AddressSanitizer: heap-use-after-free in Send"
    assert texts(page, ".causes li") == [f"2 {summary}"]
    assert texts(page, ".memory") == [f"{summary} READ by thread bb"]


def test_a_crash_log_opens_at_its_cause(visit):
    page = visit("one")
    assert CAUSE in page.inner_text(".log")
    page.locator(".log").evaluate("(log) => log.scrollIntoView({block: 'center'})")
    assert is_in_view(page.locator(".log").get_by_text(CAUSE))


@pytest.mark.parametrize("has_clipboard_object", [True, False])
def test_the_command_is_copied_without_the_path_of_an_install(visit, has_clipboard_object):
    page = visit("one")
    assert "site-packages" not in page.inner_text("#list")
    page.evaluate("async () => (window.board = navigator.clipboard).writeText('')")
    if not has_clipboard_object:
        page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined}) && 0")
    page.get_by_role("button", name="Copy").click()
    page.get_by_text("Copied").wait_for()
    copied = page.evaluate("board.readText()")
    assert copied == "pbconform run 'conformance/send/a.cases.yaml::crash[a b]'"


def test_on_a_narrow_screen_each_outcome_is_beside_its_target(visit):
    page = visit("three", size=NARROW)
    for target, outcome in [("whole", "passed"), ("part", "not run"), ("tiny", "crashed")]:
        name, chip = (
            row(page, "crash").get_by_text(text, exact=True).bounding_box()
            for text in (target, outcome)
        )
        assert name["width"] > 20
        assert chip["y"] < name["y"] + name["height"] / 2 < chip["y"] + chip["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]


def test_a_count_scrolls_to_its_cases(visit):
    page = visit("one", size={"width": 430, "height": 500})
    page.locator(".run .count", has_text="unsupported").click()
    assert listed(page) == ["device"]
    assert is_in_view(row(page, "device"))


def test_a_new_filter_starts_at_the_first_row(visit):
    page = visit("one")
    row(page, "many/150").scroll_into_view_if_needed()
    page.select_option("[name=family]", "SEND")
    assert is_in_view(row(page, "many/000"))


def test_the_filters_never_hide_the_row_that_has_the_focus(visit):
    page = visit("three")
    row(page, "many/060").focus()
    for _ in range(15):
        page.keyboard.press("Shift+Tab")
        assert is_in_view(page.locator(":focus"))


def test_the_keyboard_alone_reaches_a_case_and_the_rest_of_a_long_list(visit):
    page = visit("one")
    for key in ["Tab", "Enter", *"many/", "Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    assert address(page) == {"search": ["many/"], "case": ["many/000"]}
    assert len(listed(page)) == 200
    page.locator(".more").press("Enter")
    assert (len(listed(page)), texts(page, ":focus code")) == (300, ["many/200"])
    for key in "/device":
        page.keyboard.press(key)
    assert listed(page) == ["device"]


def test_a_failure_shows_its_evidence_and_markup_stays_text(visit):
    page = visit("marked")
    assert texts(page, ".run h2") == ["Passed old", f"Failed {MARKUP}"]
    assert listed(page) == [MARKED, "many/000"]
    assert texts(page, ".mismatches td")[1:] == [f"wanted {MARKUP}", f"got {MARKUP}"]
    assert texts(page, ".blamed") == [f"8 title: {MARKUP}"]
    assert "12.5 ms" in texts(page, ".timeline td")
    parts = ".remark .causes .title .reason .problem .timeline .log .command .covers .families"
    assert [part for part in parts.split() if MARKUP not in " ".join(texts(page, part))] == []
    for view in ("Requirements", "Reasons"):
        page.get_by_text(view, exact=True).click()
        assert MARKUP in page.inner_text("#list")
        assert page.locator("#injected, img").count() == 0


def test_every_case_of_the_first_results_format_opens(visit):
    page = visit("sample", "#case=")
    for name in listed(page):
        row(page, name).click()
    assert len(texts(page, "[open] .evidence")) == 9
    assert texts(page, ".headline") == ["5 cases fail the run"]
