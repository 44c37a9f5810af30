"""A progress bar that appears only when work turns out to be slow."""

import sys
import time
from typing import Any, Self

DELAY = 2.0  # seconds


def _watched() -> bool:
    """Return whether standard error is a terminal or a notebook, and not a log."""
    stream = sys.stderr
    if type(stream).__module__.startswith("ipykernel"):
        return True
    return not getattr(stream, "closed", False) and getattr(stream, "isatty", bool)()


class Progress:
    """Count `total` steps; `disp` shows the bar at once, never, or (None) if slow."""

    def __init__(self, title: str, total: int, disp: bool | None) -> None:
        self._title, self._total, self._done = title, total, 0
        self._wanted = _watched() if disp is None else disp and sys.stderr is not None
        self._due = time.monotonic() + (0.0 if disp else DELAY)
        self._bar: Any = None

    def advance(self, steps: int = 1) -> None:
        """Record finished steps."""
        if self._wanted and self._bar is None and time.monotonic() >= self._due:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._title, total=self._total, initial=self._done, leave=False
            )
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)

    def reach(self, done: int, parts: int) -> None:
        """Record that `done` of so many even parts of the work are finished."""
        self.advance(self._total * done // parts - self._done)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
