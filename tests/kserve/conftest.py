import pytest
from repository import write_repository
from serving import LIMIT, serving


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    return write_repository(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def served(repository):
    flags = ["--model-control-mode", "explicit", "--load-model=*", f"--http-max-input-size={LIMIT}"]
    with serving(repository, *flags, "--allow-client-shm=true") as server:
        yield server
