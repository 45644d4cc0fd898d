"""Instrumented builds, played by a plain program that loads a small library of our own."""

import os
import shutil
import subprocess

import pytest

from pbconform.protocol.errors import TargetError
from pbconform.targets.memory_reports import sanitizer_reports
from pbconform.targets.triton.instrumentation import ReportFiles, instrumentation_of

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")

SERVER = """
#include <dlfcn.h>
#include <stdlib.h>
int main(int count, char **words) {
    void (*call)(void) = dlsym(dlopen(words[1], RTLD_NOW), words[2]);
    for (int i = 0; i < 20; i++) malloc(24);  // This leak is not the library's.
    call();
    return system("test -z \\"$LD_PRELOAD\\"") != 0;
}
"""
LIBRARY = """
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
int total;
void behave(void) {}
void reuse(void) { int *p = malloc(4); free(p); total = *p; }
void leak(void) { for (int i = 0; i < 20; i++) malloc(40); }
void *count(void *_) { total++; return 0; }
void race(void) { pthread_t t; pthread_create(&t, 0, count, 0); total++; pthread_join(t, 0); }
void *add(void *p) { ++*(int *)p; return 0; }
void share(void) {
    void *p = mmap(0, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_t t; pthread_create(&t, 0, add, p); add(p); pthread_join(t, 0);
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")

    def build(name, source, *flags):
        if not (folder / name).exists():
            command = ["gcc", "-w", "-g", "-xc", "-", "-o", folder / name, "-pthread", *flags]
            subprocess.run(command, input=source, text=True, check=True, timeout=120)
        return folder / name

    def both(flag, server_flag="-O0"):
        server = build(f"server{server_flag}", SERVER, server_flag)
        return server, build(f"backend{flag}.so", LIBRARY, "-shared", "-fPIC", flag)

    return both


def run(files, folder, function):
    server, library = files
    found = instrumentation_of(server, library, [], os.environ)
    (folder := folder / "reports").mkdir()
    command = [*found.launcher, server, library, function]
    # Some kernels randomise more address bits than an older sanitizer can cope with.
    command = ["setarch", "-R", *command] if can_fix_addresses() else command
    environment = os.environ | found.variables(os.environ, folder)
    assert subprocess.run(command, env=environment, timeout=120).returncode == 0
    files = ReportFiles(folder, found)
    reports = files.new_reports()
    assert files.new_reports() == []
    files.hand_over()
    return reports


def can_fix_addresses():
    return shutil.which("setarch") and not subprocess.run(["setarch", "-R", "true"]).returncode


@pytest.mark.parametrize(
    ("sanitizer", "function", "summary", "quoted"),
    [
        ("address", "reuse", "AddressSanitizer: heap-use-after-free in reuse", "freed by thread"),
        ("address", "leak", "LeakSanitizer: direct leak in leak", "Direct leak of"),
        ("leak", "leak", "LeakSanitizer: direct leak in leak", "Direct leak of"),
        ("thread", "race", "ThreadSanitizer: data race in count and race", "Previous "),
    ],
)
def test_a_plain_server_reports_its_librarys_error(
    built, tmp_path, sanitizer, function, summary, quoted
):
    (report,) = run(built(f"-fsanitize={sanitizer}"), tmp_path, function)
    assert report.summary == summary
    assert quoted in report.text


def test_a_leak_counts_only_if_instrumented_code_made_it(built, tmp_path):
    flag = "-fsanitize=address"
    assert run(built(flag), tmp_path, "behave") == []
    shutil.rmtree(tmp_path / "reports")
    (report,) = run(built(flag, flag), tmp_path, "behave")
    assert report.summary == "LeakSanitizer: direct leak in main"


def test_a_race_in_shared_memory_does_not_count(built, tmp_path):
    assert run(built("-fsanitize=thread"), tmp_path, "share") == []
    assert "data race" in next((tmp_path / "reports").iterdir()).read_text()


def test_the_users_suppressions_and_log_path_hold(built, tmp_path, monkeypatch):
    (tmp_path / "known").write_text("leak:^leak$\n")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={tmp_path}/known")
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={tmp_path}/mine")
    assert run(built("-fsanitize=address"), tmp_path, "leak") == []
    (copy,) = tmp_path.glob("mine.*")
    assert "Suppressions used" in copy.read_text()


def test_only_an_instrumented_build_is_given_time_to_end(built):
    def needs(flag):
        return instrumentation_of(*built(flag), [], os.environ).needs_orderly_end

    assert [needs(f) for f in ("-O0", "--coverage", "-fsanitize=thread")] == [False, True, True]


def test_a_sanitizer_that_gives_up_is_no_clean_result():
    text = "Tracer caught signal 11\n==7==LeakSanitizer has encountered a fatal error.\n"
    (report,) = sanitizer_reports(text, ())
    assert (report.summary, report.kind) == ("LeakSanitizer: the sanitizer itself failed", "fatal")


def test_a_report_that_names_its_program_is_read():
    text = "==stub==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x1\n"
    (report,) = sanitizer_reports(text, ())
    assert report.summary.startswith("AddressSanitizer: heap-use-after-free in ")


def test_two_sanitizers_in_one_process_are_refused(built):
    with pytest.raises(TargetError, match="only one of those"):
        instrumentation_of(*built("-fsanitize=thread", "-fsanitize=address"), [], os.environ)
