"""Finds BLS calls that can never be served, because every instance they need waits on them.

A call on the thread that runs `execute` holds its instance, and one on the event loop's thread
holds every coroutine. Any other call, or a stream past its first response, holds the instance only
if `execute` waits for it, which the stub has to confirm. A callee that waits inside `execute` also
has to confirm that none of its other threads could answer meanwhile.

The search runs on a timer while calls are open, so it costs a call nothing, and also finds a cycle
that an ensemble's step closes.
"""

from collections.abc import Iterable, Iterator, MutableSet
from dataclasses import dataclass

from pbconform.host.core.loop import Loop
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.host.process.peer import Handlers, Peer
from pbconform.host.repository.python_model import PythonModel
from pbconform.host.schedulers.ensemble import steps_under_way
from pbconform.protocol import messages as m

_SEARCH_SECONDS = 0.05
# A stub is asked twice, since one look could catch a thread that has been woken but not yet run.
_CONFIRMATIONS = 2


@dataclass(slots=True, eq=False)
class Wait:
    caller: Instance
    request: Request
    thread: m.CallingThread
    last_key: int
    """The key of the caller's latest request when it made the call, which identifies its batch."""


Holds = dict[Instance, list[Wait]]


class Waits:
    def __init__(
        self, loop: Loop, instances: Iterable[Instance], hopeless: MutableSet[Request]
    ) -> None:
        """The requests that a cycle leaves waiting for ever are added to `hopeless`."""
        self._loop = loop
        self._instances = instances
        self._hopeless = hopeless
        self._open: dict[Wait, None] = {}
        self._reported: set[Wait] = set()
        self._searching = False
        self._suspected: Holds = {}
        self._answers: dict[Instance, list[m.Examined]] = {}
        self._asked: set[Instance] = set()
        self.handlers: Handlers = {m.Examined: self._on_examined}

    def begin(self, caller: Instance, request: Request, thread: m.CallingThread) -> Wait:
        wait = Wait(caller, request, thread, caller.last_key)
        self._open[wait] = None
        if not self._searching:
            self._searching = True
            self._loop.call_later(_SEARCH_SECONDS, self._search)
        return wait

    def end(self, wait: Wait) -> None:
        self._open.pop(wait, None)

    def forget(self, caller: Instance) -> None:
        self._open = {wait: None for wait in self._open if wait.caller is not caller}
        self._asked.discard(caller)

    def _search(self) -> None:
        self._open = {wait: None for wait in self._open if not wait.request.closed}
        self._reported.intersection_update(self._open)
        suspected = _deadlocked(self._holds())
        if suspected != self._suspected:
            self._suspected, self._answers = suspected, {caller: [] for caller in suspected}
        confirmed = {
            caller: waits
            for caller, waits in suspected.items()
            if len(self._answers[caller]) >= _CONFIRMATIONS
        }
        self._report(_deadlocked(confirmed))
        for caller in suspected.keys() - confirmed.keys() - self._asked:
            self._asked.add(caller)
            caller.peer.post(m.Examine(_awaited_from(caller, suspected)))
        self._searching = len(self._open) > len(self._reported)
        if self._searching:
            self._loop.call_later(_SEARCH_SECONDS, self._search)

    def _holds(self) -> Holds:
        """For each instance, the calls that it may be waiting for."""
        calls: Holds = {}
        for wait in self._open:
            calls.setdefault(wait.caller, []).append(wait)
        holds: Holds = {}
        for caller, waits in calls.items():
            if recent := list(filter(_may_hold, waits)):
                # The answer to an older call may also be what gets `execute` going again.
                holds[caller] = list(filter(_is_certain, recent)) or [
                    *recent,
                    *(wait for wait in waits if not _may_hold(wait)),
                ]
        return holds

    def _on_examined(self, peer: Peer, examined: m.Examined) -> None:
        caller = peer.instance
        self._asked.discard(caller)
        if caller not in self._suspected:
            return
        held = examined.blocked or _is_certain(self._suspected[caller][0])
        if held and not examined.may_answer:
            self._answers[caller].append(examined)
        else:
            self._answers[caller].clear()

    def _report(self, stuck: Holds) -> None:
        waits = [wait for each in stuck.values() for wait in each]
        if new := [wait for wait in waits if wait not in self._reported]:
            self._reported.update(new)
            self._hopeless |= {request for caller in stuck for request in caller.open.values()}
            chain = ", and ".join(dict.fromkeys(_describe(wait, self._instances) for wait in waits))
            stacks = [f"In '{each.name}':\n{self._answers[each][-1].stacks}" for each in stuck]
            new[0].caller.notice(
                "bls-cycle",
                f"Deadlock: {chain}. No instance is free to serve these BLS calls.",
                "\n".join(stacks),
                hangs=True,
            )


def _may_hold(wait: Wait) -> bool:
    caller = wait.caller
    return wait.thread == "loop" or bool(caller.batch and wait.last_key == caller.last_key)


def _awaited_from(callee: Instance, holds: Holds) -> list[int]:
    steps = (step for waits in holds.values() for wait in waits for step in _steps(wait.request))
    return [step.key for step in steps if step.instance is callee]


def _is_certain(wait: Wait) -> bool:
    return wait.thread == "execute" or (wait.thread == "loop" and not wait.caller.batch)


def _deadlocked(holds: Holds) -> Holds:
    """Remove each instance with a call that could be answered, until none is left to remove."""
    while True:
        stuck = {
            caller: waits
            for caller, waits in holds.items()
            if all(_is_stuck(wait.request, holds) for wait in waits)
        }
        if len(stuck) == len(holds):
            return stuck
        holds = stuck


def _is_stuck(request: Request, stuck: Holds) -> bool:
    return any(_needs_only(step, stuck) for step in _steps(request))


def _steps(request: Request) -> Iterator[Request]:
    """The requests to models with instances that this one waits for."""
    if not request.model.instance_count:
        for step in steps_under_way(request):
            yield from _steps(step)
    else:
        yield request


def _needs_only(request: Request, stuck: Holds) -> bool:
    """Whether only instances that are stuck themselves could answer this request."""
    callee = request.instance
    if isinstance(callee, Instance) and request.released:
        # Its coroutine cannot have begun if the event loop was blocked before the request came.
        return any(w.thread == "loop" and w.last_key < request.key for w in stuck.get(callee, ()))
    if isinstance(callee, Instance):
        return callee in stuck and (_is_certain(stuck[callee][0]) or bool(callee.batch))
    batching = request.model.config.dynamic_batching
    if batching.HasField("default_queue_policy") or batching.priority_queue_policy:
        # A queue timeout may still answer the request with an error.
        return False
    model = request.model
    return isinstance(model, PythonModel) and all(i in stuck and i.batch for i in model.instances)


def _describe(wait: Wait, instances: Iterable[Instance]) -> str:
    caller, request = wait.caller, wait.request
    alone = sum(other.model == caller.model for other in instances) == 1
    who = f"the only instance of '{caller.model}'" if alone else f"instance '{caller.name}'"
    steps = list(_steps(request))
    state = "queued on" if steps[0].instance is None else "running in"
    callees = ", ".join(dict.fromkeys(f"'{step.model.name}'" for step in steps))
    through = "" if steps == [request] else f" through the ensemble '{request.model.name}'"
    return f"{who} waits in exec() for a request {state} {callees}{through}"
