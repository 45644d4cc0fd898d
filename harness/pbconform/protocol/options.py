"""How a server is started, in terms that every target understands."""

from typing import Literal

from msgspec import Struct

DeviceKind = Literal["cpu", "gpu", "simulated"]
CUDA_POOL_SIZE = 64 << 20
BACKEND_REGION_PREFIX = "triton_python_backend_shm_region_"
"""The names of the Python backend's regions begin with this, unless its config says otherwise."""


class ServerOptions(Struct, frozen=True, kw_only=True):
    repositories: tuple[str, ...]
    overlay: str | None = None
    """A folder of changes to the first repository. The folder need not exist yet.

    `<model>/config.pbtxt` in it replaces that model's config. If a version folder lies beside that
    file, the whole model is replaced.
    """
    backend_config: dict[str, str | None] = {}
    """The Python backend's `--backend-config` settings. None asks for Triton's own default."""
    environment: dict[str, str] = {}
    debug_allocator: bool = False
    """Stubs run under Python's debug allocator. A target that was told to use it sets this."""
    log_verbose: int = 0
    strict_readiness: bool = True
    auto_complete: bool = True
    explicit_control: bool = True
    """Models are loaded and unloaded on request. If not, only `load_at_start` is ever served."""
    load_at_start: tuple[str, ...] = ()
    config_name: str | None = None
    """A model that has `configs/<this>.pbtxt` is served with that. Only `serve` sets it."""
    load_retries: int = 0
    """How often a version that fails to load is tried again. Only `serve` sets it."""
    exit_on_error: bool = True
    """The server does not start if a model of `load_at_start` fails to load."""
    backend_directory: str | None = None
    """A folder of Python-based backends, each `<name>/model.py`."""
    tracing: bool = False
    """Every request is traced, in OpenTelemetry mode. The spans are thrown away."""
    exit_timeout: int = 10
    """Seconds that a shutdown waits for open requests. Triton's own shutdown takes about 3."""
    shm_limit: int | None = None
    """The size in bytes that no region may pass."""
    device: DeviceKind = "cpu"
    """With `cpu`, neither the server nor its models see a GPU."""
    gpu_limit: int | None = None
    """The server and its models see no more GPUs than this."""
    cuda_pool_size: int = CUDA_POOL_SIZE
    """The bytes of each device's pool, as Triton's `--cuda-memory-pool-byte-size`."""
    readiness_timeout: float = 5.0
    """Seconds that `is_ready` may take. Real Triton always allows 5."""
    triton_version: str | None = None
    """The release that the models are meant for. The reference records what that one lacks."""
    own_process: bool = False
    """The server must be a process that can be signalled."""
    capture_output: bool = False
    """What models print goes to the log. Real Triton's always does."""
    header_forward_pattern: str = ""
    """HTTP and gRPC headers whose names match become request parameters."""
