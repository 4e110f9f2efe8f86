"""Most test arrays are small, so a test must ask for the kernels that large arrays get."""

from cupyx_accel._model import small

LIMITS = {name: value for name, value in vars(small).items() if name.endswith("_SIZE")}
LIMITS["MAX_CONTIGUOUS_SIZE"] = max(LIMITS.values())


def choose(monkeypatch, route):
    for name, limit in LIMITS.items():
        monkeypatch.setattr(small, name, {"planned": 0, "small": limit}[route])
