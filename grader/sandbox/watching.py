"""What is observed of student code as it runs: prints, errors, traced values and lines executed."""

import io
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from grader.sandbox import wire
from grader.sandbox.messages import MAX_TEXT, Raised

CELL_PREFIX = "<cell "  # Starts the file name of all code that came from a submission.
MAX_PRINTED = 2000
MAX_TRACED = 4000
MAX_TRACE_BYTES = 2**20


class Printed(io.StringIO):
    """Keeps the start of what is printed and drops the rest."""

    def write(self, text: str) -> int:
        super().write(text[: max(MAX_PRINTED - self.tell(), 0)])
        return len(text)


class Tap:
    """Records the values that pass through traced code, and swaps in planted ones."""

    def __init__(self, plants: dict[int, list[bytes]], record: bool) -> None:
        self.plants = plants
        self.visits: dict[int, int] = dict.fromkeys(plants, 0)
        self.trace: list[tuple[int, bytes]] = []
        self.room = MAX_TRACE_BYTES if record else 0

    def __call__(self, site: int, value: Any) -> Any:
        if planted := self.plants.get(site):
            value = wire.decode(planted[min(self.visits[site], len(planted) - 1)])
            self.visits[site] += 1
        if len(self.trace) >= MAX_TRACED:
            raise SystemExit  # The rest of a long loop would take time, and show nothing.
        if self.room > 0:
            self.trace.append((site, wire.encode(value, self.room)))
            self.room -= len(self.trace[-1][1])
        return value


@contextmanager
def counting_lines(counts: defaultdict[tuple[str, int], int]) -> Iterator[None]:
    def tracer(frame: FrameType, event: str, _: object) -> Any:
        if not frame.f_code.co_filename.startswith(CELL_PREFIX):
            return None
        if event == "line":
            counts[frame.f_code.co_filename, frame.f_lineno] += 1
        return tracer

    sys.settrace(tracer)
    try:
        yield
    finally:
        if sys.gettrace() is not tracer:
            counts.clear()
        sys.settrace(None)


def describe(error: BaseException) -> Raised:
    frames = [pair for pair in traceback.walk_tb(error.__traceback__) if CELL_PREFIX in pair[0].f_code.co_filename]
    variables = frames[-1][0].f_locals if frames else {}
    kind = next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
    return Raised(
        kind="MemoryError" if isinstance(error, MemoryError) else kind.__name__[:MAX_TEXT],
        message=steady(str(error)[: 2 * MAX_TEXT])[:MAX_TEXT],
        frames=[(frame.f_code.co_filename, line or 0) for frame, line in frames[-20:]],
        name=str(error.name or "")[:MAX_TEXT] if isinstance(error, NameError) else "",
        shapes={name: list(value.shape) for name, value in variables.items() if isinstance(value, np.ndarray)},
    )


def steady(text: str) -> str:
    """`text` without what differs from run to run: addresses, and the scratch folder's name."""
    return text and wire.printable(re.sub(r"0x[0-9a-f]{6,}", "0x...", text.replace(str(Path.cwd()), ".")))
