"""The numbers that bound a run. docs/guards.md says what each one does."""

from dataclasses import dataclass

from agentlab.events import StopReason


@dataclass(frozen=True)
class Limits:
    max_steps: int
    max_seconds: float | None
    max_total_tokens: int | None
    max_context_tokens: int | None
    max_repeats: int | None
    max_depth: int
    max_result_characters: int | None
    slow_after: float | None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            whole = name not in ("max_seconds", "slow_after")
            if (whole and value is not None or name in ("max_steps", "max_depth")) and type(value) is not int:
                raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}")
            require_positive(name, value)

    def reached(self, steps: int, out_of_tokens: bool, stale: int) -> StopReason | None:
        """Between two steps: the reason to stop, if there is one."""
        if self.max_repeats and stale >= self.max_repeats:
            return "no_progress"
        if out_of_tokens:
            return "max_total_tokens"
        return "max_steps" if steps >= self.max_steps else None

    def warns_at(self, stale: int) -> bool:
        """The last two repeats before the limit get a warning."""
        return self.max_repeats is not None and max(1, self.max_repeats - 2) <= stale < self.max_repeats


def require_positive(name: str, value: object) -> None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, int | float) or not value > 0):
        raise ValueError(f"{name} must be a number above 0, not {value!r}")
