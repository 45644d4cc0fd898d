"""Decides which requests go to which instance, and in what batches."""

from typing import Any

from pbconform.host.core.services import Services
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers.base import InOrder, Scheduler
from pbconform.host.schedulers.dynamic import DynamicBatcher
from pbconform.host.schedulers.sequence import SequenceBatcher


def make_scheduler(instances: list[Instance], config: Any, services: Services) -> Scheduler:
    if config.HasField("sequence_batching"):
        return SequenceBatcher(instances, config, services)
    if config.HasField("dynamic_batching"):
        return DynamicBatcher(instances, config, config.dynamic_batching, services.loop)
    return InOrder(instances)
