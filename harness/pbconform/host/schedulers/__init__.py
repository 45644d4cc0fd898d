"""Decides which requests go to which instance, and in what batches."""

from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.core.model import Scheduler
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers.base import InOrder
from pbconform.host.schedulers.dynamic import DynamicBatcher
from pbconform.host.schedulers.sequence import SequenceBatcher
from pbconform.modelconfig import ModelConfig


def make_scheduler(
    instances: list[Instance], config: ModelConfig, loop: Loop, log: Log
) -> Scheduler:
    if config.HasField("sequence_batching"):
        return SequenceBatcher(instances, config, loop, log)
    if config.HasField("dynamic_batching"):
        return DynamicBatcher(instances, config, config.dynamic_batching, loop)
    return InOrder(instances)
