"""The one loop over back ends, and the record of what it found."""

from dataclasses import dataclass
from typing import NamedTuple

from cupyx_accel._backends.base import Backend, Plan, Refusal
from cupyx_accel._backends.kernel_plans import reason_gpu_is_too_old
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._model.requests.base import Request


@dataclass(frozen=True)
class Explanation:
    """Which accelerator takes a call, how, and why those before it did not."""

    call: str
    accelerator: str
    strategy: str
    declined: dict[str, str]
    cost: str = ""  # the reads of the data, the launches and the temporaries, where we know them

    def __str__(self) -> str:
        lines = [self.call, f"  {self.accelerator}: {self.cost or self.strategy}"]
        lines += [f"  how: {self.strategy}"] * bool(self.cost)
        lines += [f"  {name} declined: {reason}" for name, reason in self.declined.items()]
        return "\n".join(lines)


class Choice(NamedTuple):
    request: Request
    accelerator: str
    plan: Plan
    declined: dict[str, str]

    @property
    def explanation(self) -> Explanation:
        request, accelerator, plan, declined = self
        cost = plan.schedule.cost if plan.schedule else ""
        return Explanation(str(request), accelerator, plan.strategy, declined, cost)


def _ask(backend: Backend, request: Request, on_host: bool, named: bool) -> Plan | Refusal | None:
    """Return the back end's plan or refusal, or None if it was not named and cannot be asked."""
    planner = backend.planners.get(type(request))
    if backend.on_host != on_host:
        reason = f"it takes only {'host' if backend.on_host else 'CuPy'} arrays"
    elif planner is None:
        reason = f"it has no {request.function}"
    elif backend.installation.problem:
        reason = backend.installation.problem
    elif on_host or backend.takes_old_gpus or not (age := reason_gpu_is_too_old(request.device)):
        return planner(request)
    else:
        return Refusal(age)
    return Refusal(reason) if named else None


def choose(request: Request, priority: Priority) -> Choice:
    on_host = request.device is None
    priority.require_named(on_host)
    declined: dict[str, str] = {}
    for backend in priority.order:
        answer = _ask(backend, request, on_host, backend.name in priority.named)
        if isinstance(answer, Plan):
            return Choice(request, backend.name, answer, declined)
        if answer is not None:
            declined[backend.name] = answer.reason
    reasons = "".join(f"\n  {name} declined: {reason}" for name, reason in declined.items())
    raise DeclinedError(f"no accelerator takes {request}{reasons}")
