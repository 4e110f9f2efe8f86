"""The request of a moving window."""

from dataclasses import dataclass

from cupyx_accel._model.requests.scan import ScanRequest


@dataclass(slots=True)
class WindowRequest(ScanRequest):
    """A scan along one axis that forgets all but its last `window` elements.

    A result with fewer than `min_count` numbers in its window is NaN.
    """

    window: int = 1
    min_count: int = 1

    def __str__(self) -> str:
        return f"{self.subject} in windows of {self.window} along axis {self.axes[0]}"
