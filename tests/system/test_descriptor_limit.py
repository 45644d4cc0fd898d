"""Many models under a low limit on open descriptors."""

import subprocess
import sys

from model_sources import write_class

# Without `resource`, which would cost each model an interpreter of its own.
BODY = """
    def execute(self, requests):
        line = next(line for line in open("/proc/self/limits") if "open files" in line)
        return [answer(int(line.split()[3]))]
"""
PROGRAM = """
import resource, sys, pbconform
repository, soft, hard = sys.argv[1], *map(int, sys.argv[2:])
resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
try:
    with pbconform.start(repository) as server:
        with pbconform.start(repository, "reference:grpc", load=["m0"]) as other:
            asked = [(other, "m0"), (server, "fresh"), *((server, f"m{n}") for n in range(40))]
            print({int(each.infer(name, {})["Y"][0]) for each, name in asked})
except pbconform.LoadError as error:
    print(error)
"""


def serve_under(repository, soft, hard):
    for number in range(40):
        write_class(repository, f"m{number}", BODY)
    write_class(repository, "fresh", BODY + "        import resource\n")
    command = [sys.executable, "-c", PROGRAM, repository, str(soft), str(hard)]
    return subprocess.check_output(command, text=True, timeout=120)


def test_the_soft_limit_is_raised_for_the_server_and_not_for_its_models(tmp_path):
    assert serve_under(tmp_path, 64, 1024) == "{64}\n"


def test_a_hard_limit_is_named_as_the_cause(tmp_path):
    said = serve_under(tmp_path, 100, 100)
    assert "Too many open files. Raise the limit that `ulimit -Hn` shows." in said
    assert "--shm-size" not in said
