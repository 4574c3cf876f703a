"""Shows what `grader validate` is working on."""

import time
from typing import TextIO

SECONDS_BETWEEN_LINES = 5.0


class Progress:
    """A terminal gets one line that changes. A log gets a line for each task, and more while a task is slow."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._task, self._shown_at, self._width = "", 0.0, 0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def show(self, task: str, detail: str) -> None:
        line = f"     {task}: {detail}"
        if self._stream.isatty():
            self.clear()
            self._width = len(line)
            self._write(line)
        elif task != self._task or time.monotonic() - self._shown_at > SECONDS_BETWEEN_LINES:
            self._task, self._shown_at = task, time.monotonic()
            self._write(f"{line}\n")

    def clear(self) -> None:
        if self._width:
            self._write(f"\r{' ' * self._width}\r")
            self._width = 0

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
