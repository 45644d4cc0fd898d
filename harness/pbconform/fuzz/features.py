"""Decides what programs may use, given the targets that have to run them.

It asks `protocol/releases.py` about features and defects by name, and knows no release numbers.
"""

from typing import NamedTuple

from pbconform.protocol.errors import TargetError
from pbconform.protocol.releases import DEFECTS, FEATURES
from pbconform.targets.interface import Target


class Features(NamedTuple):
    response_parameters: bool
    full_bls_streams: bool
    """A BLS stream has `cancel()`, may have an error anywhere, and passes on the error's code."""
    awaited_streams: bool
    stop_on_error: bool


def shared_features(*targets: Target) -> Features:
    # Older backends have other sender rules, and crash on much of what a program tries.
    least = FEATURES["plain-sender"]
    for target in targets:
        if "streaming" not in target.capabilities:
            raise TargetError(f"fuzzing needs streams and cancellation, which {target.name} lacks")
        if not least.is_on(target):
            has = f"{target.name} has {least.release_of(target)}"
            raise TargetError(f"fuzzing needs backend {least.releases}, and {has}")

    def all_have(*features: str) -> bool:
        return all(FEATURES[name].is_on(target) for name in features for target in targets)

    def none_has(defect: str) -> bool:
        return not any(DEFECTS[defect].is_on(target) for target in targets)

    return Features(
        response_parameters=all_have("response-parameters"),
        full_bls_streams=all_have("bls-cancel", "bls-error-code", "bls-stream-error"),
        awaited_streams=none_has("awaited-stream-use-after-free"),
        stop_on_error=all_have("grpc-error-header") and none_has("stream-freed-at-error"),
    )
