"""How much of something noisy is let through: a burst at once, and after that a steady rate."""


class Allowance:
    """A token bucket, which also counts what it has refused."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst = burst
        self._per_second = per_second
        self._left = float(burst)
        self._filled_at = 0.0
        self._refused = 0

    def take(self, now: float) -> bool:
        self._left = min(self._burst, self._left + (now - self._filled_at) * self._per_second)
        self._filled_at = now
        # After a refusal it waits for a second's worth, so that what gets through comes in readable runs.
        if self._left < (self._per_second if self._refused else 1):
            self._refused += 1
            return False
        self._left -= 1
        return True

    def refused(self) -> int:
        """How many were refused since this was last asked. Ask after each one that was taken."""
        count, self._refused = self._refused, 0
        return count
