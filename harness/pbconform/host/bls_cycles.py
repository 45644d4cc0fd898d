"""Finds BLS calls that can never be served, because every instance they need waits on them.

Only a call on the thread that runs `execute` is known to hold its instance, so a deadlock through
another thread or an awaited call goes unreported. A callee that waits inside `execute` is taken not
to answer from another thread meanwhile.
"""

from pbconform.host.instance import Instance
from pbconform.host.request import Request


class Waits:
    def __init__(self) -> None:
        self._awaited: dict[Instance, Request] = {}

    def begin(self, instance: Instance, request: Request, where: str) -> None:
        """The instance does nothing until this request has its first response."""
        self._awaited[instance] = request
        if chain := self._deadlock(instance):
            instance.notice(
                "bls-cycle",
                "These BLS calls wait for each other, and no instance is free to serve them: "
                f"{chain}.",
                where,
            )

    def end(self, instance: Instance) -> None:
        self._awaited.pop(instance, None)

    def _deadlock(self, first: Instance) -> str:
        """The calls, if all the instances that `first` depends on are waiting too."""
        stuck = [first]
        for instance in stuck:
            request = self._awaited.get(instance)
            needed = [] if request is None else _could_answer(request)
            if not needed:
                return ""
            stuck += [other for other in needed if other not in stuck]
        return ", ".join(f"'{i.name}' calls '{self._awaited[i].model.name}'" for i in stuck)


def _could_answer(request: Request) -> list[Instance]:
    """Empty if the answer may come without any `execute` going on: by a thread, or a timeout."""
    if request.instance is not None:
        return [] if request.released else [request.instance]
    batching = request.model.config.dynamic_batching
    if batching.HasField("default_queue_policy") or batching.priority_queue_policy:
        return []
    return request.model.instances
