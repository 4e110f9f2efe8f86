"""The one loop over back ends, and the record of what it found."""

from dataclasses import dataclass

from cupyx_accel._backends.base import Backend, Plan, Refusal
from cupyx_accel._dispatch.priority import Priority
from cupyx_accel._model.errors import DeclinedError
from cupyx_accel._model.requests import Request


@dataclass(frozen=True)
class Explanation:
    """Which accelerator takes a call, how, and why those before it did not."""

    call: str
    accelerator: str
    strategy: str
    declined: dict[str, str]

    def __str__(self) -> str:
        lines = [self.call, f"  {self.accelerator}: {self.strategy}"]
        lines += [f"  {name} declined: {reason}" for name, reason in self.declined.items()]
        return "\n".join(lines)


def _ask(backend: Backend, request: Request, named: bool) -> Plan | Refusal | None:
    """None for a back end that nobody asked for and that has no part in such a call."""
    if backend.on_host != (request.device is None):
        reason = f"it takes only {'host' if backend.on_host else 'CuPy'} arrays"
    elif not isinstance(request, backend.serves):
        reason = f"it has no {request.function}"
    elif backend.installation.problem:
        reason = backend.installation.problem
    else:
        return backend.plan(request)
    return Refusal(reason) if named else None


def choose(request: Request, priority: Priority) -> tuple[Plan, Explanation]:
    priority.require_named(on_host=request.device is None)
    declined: dict[str, str] = {}
    for backend in priority.order:
        answer = _ask(backend, request, backend.name in priority.named)
        if isinstance(answer, Plan):
            return answer, Explanation(str(request), backend.name, answer.strategy, declined)
        if answer is not None:
            declined[backend.name] = answer.reason
    reasons = "".join(f"\n  {name} declined: {reason}" for name, reason in declined.items())
    raise DeclinedError(f"no accelerator takes {request}{reasons}")
