"""A gate that did not see everything is not green."""

import json

import pytest
from made_results import case, saved

import pbconform
from pbconform.cli import main
from pbconform.targets import open_target

CASE = "  - {{id: {}, steps: [{{infer: m, expect: {{outputs: {{Y: [{}]}}}}}}]}}\n".format


@pytest.fixture
def project(pytester, write_model):
    """Writes case files from whether each case passes, and runs pytest on them."""
    repository = write_model("m", "return [answer(1)]")

    class Project:
        def write(self, name, **passes):
            path = pytester.path / f"{name}.cases.yaml"
            path.parent.mkdir(exist_ok=True)
            cases = "".join(CASE(each, 1 if good else 2) for each, good in passes.items())
            path.write_text(f"repository: {repository}\ncases:\n{cases}")

        def run(self, *options):
            return pytester.runpytest_subprocess("-pno:cacheprovider", *options, timeout=240)

    return Project()


def earlier(pytester, *names):
    """The results of a whole run, in which these cases passed."""
    return saved(pytester.path / "old.json", *map(case, names))


A, B = case("a"), case("b")
B_FAILS, B_BREAKS, B_UNSUPPORTED = (case("b", how) for how in ("failed", "error", "unsupported"))
UNCOLLECTED = {"problems": ["Not collected: b.cases.yaml:1: invalid YAML"]}
OTHER_TEST = {"problems": ["test_it.py::test_it failed in its call."]}


@pytest.mark.parametrize(
    ("old", "old_run", "new", "new_run", "doubt"),
    [
        ([A], {"shard": (1, 2)}, [A], {"shard": (1, 2)}, "the new run is incomplete"),
        ([A], {}, [A], UNCOLLECTED, "the new run is incomplete"),
        ([A], UNCOLLECTED, [A], {}, "the old run is incomplete"),
        ([A], {"finished": False}, [A], {}, "the old run is incomplete"),
        ([], {}, [B_FAILS], {}, "the old run is incomplete"),
        ([A, B], {}, [A], {}, "such as b, ran in the old run and not in the new"),
        ([A, B], {}, [A, B_UNSUPPORTED], {}, "ran in the old run and not in the new"),
        ([A], {}, [A, B_FAILS], {}, "failed in the new run and had no result in the old"),
        ([A, B_BREAKS], {}, [A, B_FAILS], {}, "failed in the new run and had no result in the old"),
        ([B_BREAKS], {}, [B_BREAKS], {}, "ended in an error in the new run"),
        ([A], {}, [A], OTHER_TEST, "1 other test(s) failed in the new run alone"),
    ],
)
def test_diff_needs_both_runs_whole(tmp_path, capsys, old, old_run, new, new_run, doubt):
    files = saved(tmp_path / "old", *old, **old_run), saved(tmp_path / "new", *new, **new_run)
    assert main(["diff", *files]) == 1
    assert doubt in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "old_run", "new", "new_run"),
    [
        ([A], {}, [A, B], {"shard": (1, 1)}),
        ([A, B_UNSUPPORTED], {}, [A], {}),
        ([A, B_FAILS], OTHER_TEST, [A, B_FAILS], OTHER_TEST),
        ([A], {}, [A], {"problems": ["stale baseline: known.yaml:3"]}),
    ],
)
def test_diff_passes_what_cannot_hide_a_regression(tmp_path, old, old_run, new, new_run):
    files = saved(tmp_path / "old", *old, **old_run), saved(tmp_path / "new", *new, **new_run)
    assert main(["diff", *files]) == 0


def test_diff_sees_a_file_that_a_worker_could_not_collect(project, pytester, capsys):
    project.write("good", a=True)
    pytester.makefile(".cases.yaml", broken="cases: [")
    project.run("-n1", "--pb-report=new")
    assert main(["diff", earlier(pytester, "a"), "new"]) == 1
    assert "new: Not collected: broken.cases.yaml" in capsys.readouterr().out


def test_a_run_that_ends_half_way_with_status_0_is_incomplete(project, pytester, capsys):
    project.write("my", a=True, b=False)
    pytester.makeconftest("""
        import pytest
        def pytest_runtest_logfinish():
            pytest.exit("enough", returncode=0)
    """)
    project.run("--pb-report=new")
    assert main(["report", "new", "-o", "out", "--check"]) == 1
    assert "incomplete (1 passed)" in capsys.readouterr().out


def test_a_run_that_cannot_start_leaves_no_earlier_verdict(pytester):
    (pytester.path / "new").mkdir()
    saved(pytester.path / "new/results.json", A)
    finished = pytester.runpytest_inprocess("--pb-report=new", "--pb-target=nowhere")
    assert finished.ret == pytest.ExitCode.USAGE_ERROR
    assert main(["report", "new", "-o", "out", "--check"]) == 1


def test_shards_must_be_cut_from_the_same_tests(project, pytester, capsys):
    # The machine of the second shard lacks a file, so nobody runs the case that fails.
    project.write("one", a=True)
    project.write("two", b=False, c=True, d=True)
    project.run("--pb-shard=1/2", "--pb-report=1")
    project.run("--pb-shard=2/2", "--pb-report=narrow", "two.cases.yaml")
    assert main(["report", "1", "narrow", "-o", "out", "--check"]) == 1
    assert "cut from different lists of tests: shard 1 from 4 (" in capsys.readouterr().out
    # The merged file remembers it.
    assert main(["report", "out", "-o", "again", "--check"]) == 1

    # The same tests in another folder, and under xdist, are the same list.
    (pytester.path / "moved").mkdir()
    for file in pytester.path.glob("*.cases.yaml"):
        file.rename(pytester.path / "moved" / file.name)
    project.run("--pb-shard=2/2", "--pb-report=2", "-n1")
    main(["report", "1", "2", "-o", "out"])
    merged = json.loads((pytester.path / "out/results.json").read_text())
    assert ([each["id"] for each in merged["cases"]], merged["run"]["gaps"]) == (list("abcd"), [])


@pytest.mark.parametrize(
    ("shards", "remark"),
    [
        ([(1, [A]), (2, [A, B])], "The shards overlap: 1 case(s), such as a,"),
        ([(1, [A]), (1, [A])], "Missing shards: 2."),
    ],
    ids=["overlapping", "repeated"],
)
def test_shards_that_do_not_say_what_they_were_cut_from(tmp_path, capsys, shards, remark):
    files = [saved(tmp_path / str(n), *of, shard=(k, 2)) for n, (k, of) in enumerate(shards)]
    assert main(["report", *files, "-o", str(tmp_path / "out"), "--check"]) == 1
    assert remark in capsys.readouterr().out


def test_a_baseline_tells_two_files_cases_of_one_id_apart(project, pytester):
    baseline = "--pb-baseline=known.yaml"
    project.write("a/my", same=False)
    project.write("b/my", same=True)
    assert project.run(baseline, "--pb-update-baseline").ret == 0
    finished = project.run(baseline, "-n1")
    finished.assert_outcomes(passed=1, xfailed=1)
    assert finished.ret == 0
    # The file that ran alone while the baseline was written is the only one to be excused.
    (pytester.path / "known.yaml").unlink()
    project.run(baseline, "--pb-update-baseline", "a")
    project.write("b/my", same=False)
    project.run(baseline, "b").assert_outcomes(failed=1)


def test_an_entry_that_fits_two_files_excuses_neither(project, pytester):
    project.write("a", same=False)
    project.write("b", same=False)
    entry = {"case": "same", "kind": "failed", "reason": "only that of a"}
    pytester.makefile(".yaml", known=json.dumps({"format": 1, "known_failures": [entry]}))
    finished = project.run("--pb-baseline=known.yaml")
    finished.assert_outcomes(failed=2)
    finished.stdout.fnmatch_lines(["known.yaml:1: b.cases.yaml has*'a.cases.yaml::same'*"])


def test_no_baseline_is_written_for_a_run_that_none_could_pass(project, pytester):
    project.write("my", early=True, wrong=False)
    path = pytester.path / "my.cases.yaml"
    path.write_text(path.read_text().replace("id: early,", "id: early, until: {backend: '2.41'},"))
    finished = project.run("--pb-baseline=known.yaml", "--pb-update-baseline")
    assert not (pytester.path / "known.yaml").exists()
    assert finished.ret == 1
    finished.stdout.fnmatch_lines(["*no baseline would let this run pass: early passed although*"])


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["--pb-backend-dir", ""], "--pb-backend-dir"),
        (["--pb-backend-version="], "--pb-backend-version"),
        (["--pb-baseline="], "--pb-baseline"),
        (["--pb-report="], "--pb-report"),
        (["-o", "pb_repository="], "pb_repository"),
        (["-o", "pb_triton_version="], "pb_triton_version"),
    ],
)
def test_an_empty_option_of_pytest_is_refused(pytester, words, name):
    pytester.makepyfile("def test_it(): pass")
    finished = pytester.runpytest_inprocess(*words)
    assert finished.ret == pytest.ExitCode.USAGE_ERROR
    assert f"{name} is empty" in finished.stderr.str()


@pytest.mark.parametrize(
    "words",
    [
        ["diff", "", "results.json"],
        ["report", "results.json", "--output=", "--check"],
        ["check", ""],
        ["fuzz", "--against=reference", "--programs=1", "--backend-dir", ""],
    ],
    ids=lambda words: words[0],
)
def test_an_empty_argument_of_a_command_is_refused(write_model, monkeypatch, capsys, words):
    monkeypatch.chdir(repository := write_model("m", "return [answer(1)]"))
    saved(repository / "results.json", A)
    assert main(words) == 2
    assert "is empty" in capsys.readouterr().err


def test_an_empty_string_is_no_folder():
    with pytest.raises(pbconform.TargetError, match="the backend folder is empty"):
        open_target("reference", backend_dir="").close()
    with pytest.raises(pbconform.TargetError, match="repository is an empty string"):
        pbconform.start("", load=[]).close()


def test_check_takes_a_tag_for_its_release(write_model, capsys):
    body = "return [answer(1, parameters={'new': 1})]"
    assert main(["check", str(write_model("m", body)), "--triton-version", "24.10"]) == 1
    printed = capsys.readouterr().out
    assert "api-missing" in printed
    assert "2.51 (24.10)" in printed
