"""The shape of a case file, apart from its steps."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from pbconform.cases.scripts import Hook, Part, Script
from pbconform.cases.setup import Setup
from pbconform.protocol.findings import FindingKind
from pbconform.protocol.options import CUDA_POOL_SIZE
from pbconform.protocol.spans import Bound
from pbconform.targets.interface import Capability

Seconds = Annotated[float, Meta(gt=0, le=3600)]
Axis = Annotated[list[Any], Meta(min_length=1)] | Annotated[dict[str, Any], Meta(min_length=1)]
Devices = Annotated[list[Literal["cpu", "gpu"]], Meta(min_length=1)]
ModelName = Annotated[str, Meta(pattern=r"^[^/.\x00][^/\x00]*$")]
# Such a path is relative and has no `..`, so it cannot leave its folder.
InnerPath = Annotated[str, Meta(pattern=r"^(?!/)(?!(.*/)?\.\.(/|$)).+$")]


class ServerSpec(Part):
    """A server other than the shared one. Most keys are those of `ServerOptions`."""

    load: list[str] = []
    at_start: bool = False
    """Whether `load` goes on the command line, as it always does without explicit control."""
    exit_on_error: bool = True
    backend_directory: str | None = None
    """A folder of Python-based backends, relative to the case file."""
    tracing: bool = False
    backend_config: dict[str, str | int | None] = {}
    environment: dict[str, str] = {}
    log_verbose: int = 0
    strict_readiness: bool = True
    auto_complete: bool = True
    explicit_control: bool = True
    exit_timeout: Annotated[int, Meta(ge=0)] = 10
    shm_limit: Annotated[int, Meta(gt=0)] | None = None
    cuda_pool_size: Annotated[int, Meta(ge=0)] = CUDA_POOL_SIZE
    readiness_timeout: Seconds = 5.0
    own_process: bool = False
    header_forward_pattern: str = ""
    shm_slack: Annotated[int, Meta(ge=0)] = 0
    """Bytes by which shared memory in use may end above its level before a case."""
    exact_heap: bool = False
    """Whether malloc is set up so that a `growth` step can count the bytes in use."""

    @property
    def loads_at_start(self) -> bool:
        return self.at_start or not self.explicit_control


class ModelSpec(Part, rename={"source": "from"}):
    """A model that exists for one case."""

    source: InnerPath | None = None
    config: str = ""
    """Config text, which is merged over the source's config."""
    files: dict[InnerPath, str | None] = {}
    """Files and their text. Null removes a file, and a name that ends in a slash is a folder."""
    links: dict[InnerPath, Annotated[str, Meta(min_length=1)]] = {}
    """Symbolic links and their targets. They are made last, so no file is written through one."""
    hooks: dict[Hook, Script] = {}
    async_hooks: bool = False


class CaseSpec(Part):
    id: Annotated[str, Meta(pattern=r"^[\w./-]+$")]
    steps: Annotated[list[Any], Meta(min_length=1)]
    title: str = ""
    covers: list[str] = []
    since: Bound = None
    until: Bound = None
    needs: list[Capability] = []
    matrix: Any = None
    server: ServerSpec | None = None
    models: dict[ModelName, ModelSpec] = {}
    unknown_models: list[str] = []
    """Names that steps use on purpose, although no repository has such a model."""
    timeout: Seconds = 30.0
    keeps: list[Literal["shared_memory", "processes", "descriptors"]] = []
    soak: bool = False
    allow: list[FindingKind] = []
    """Kinds of finding that do not fail a case about a user's models."""
    devices: Devices | None = None
    """With `gpu`, a run that has a GPU repeats the case with its scripts' tensors there."""


class FileSpec(Setup, kw_only=True):
    cases: Annotated[list[Any], Meta(min_length=1)]
    format: Literal[1] = 1
    kind: Literal["models", "conformance"] | None = None
    """What the file tests: a user's models, with findings, or the backend. It is `models` unless
    the zoo is the only repository there is."""
    repository: str | None = None
    load: list[str] | None = None
    devices: Devices | None = None
    """The `devices` of the cases that do not give their own."""
    axes: dict[str, Axis] = {}
    shared: Any = None
    """A place for YAML anchors."""
