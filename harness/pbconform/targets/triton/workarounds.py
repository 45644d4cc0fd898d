"""What the case runner must tolerate of Triton, so that its defects do not fail innocent cases.

The runner knows nothing about releases. It reads a session's `Workarounds`, which this module
fills in from the table of releases. Other targets have none, and are held to the strict rules.
"""

import re
from typing import TYPE_CHECKING

from pbconform.protocol.releases import DEFECTS, FEATURES
from pbconform.targets.interface import Target, Workarounds

if TYPE_CHECKING:
    from pbconform.targets.triton.process import TritonProcess
    from pbconform.targets.wire import WireClient

# A cancellation that meets a request's last response can make Triton keep the request for ever, or
# abort. So a call is cancelled only if it shows no sign of ending. A response that is on its way
# takes milliseconds, but Triton's batcher can oversleep by 0.5 s.
FOR_ANY_TRITON = Workarounds(ending_seconds=0.75)

_LATEST_MESSAGE_BYTES = 80
# A stub keeps the message with which the server shares its CUDA pool.
_CUDA_POOL_MESSAGE_BYTES = 224
_FAILED_EXECUTE = re.compile(r"Failed to process the request\(s\) for model '(.*?)'")


def workarounds_for(target: Target, client: "WireClient", process: "TritonProcess") -> Workarounds:
    kept = 0 if FEATURES["latest-message-freed"].is_on(target) else _LATEST_MESSAGE_BYTES
    if target.device == "gpu":
        kept += _CUDA_POOL_MESSAGE_BYTES

    def excuses_stop(status: int, regions: set[str]) -> bool:
        stubs, stuck = process.stubs_at_stop, set()
        if DEFECTS["failed-execute-keeps-model"].is_on(target):
            failed = set(_FAILED_EXECUTE.findall(process.logs()))
            stuck |= {stub.model for stub in stubs if stub.instance in failed}
        if DEFECTS["cancelled-call-keeps-model"].is_on(target):
            stuck |= client.cancelled_models
        # A model that cannot unload makes the exit timeout expire. The server then exits with
        # status 1, and leaves that model's regions behind.
        return status == 1 and set() < regions <= {s.region for s in stubs if s.model in stuck}

    return FOR_ANY_TRITON._replace(kept_per_stub=kept, excuses_stop=excuses_stop)
