"""Counts how often each line of the student's runs, which shows a loop over the examples."""

import functools
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from grader.sandbox.child.capture import is_student

# Given a builtin, these loop without running any line. Each with the position of the function that it applies.
_APPLIERS: list[tuple[Any, str, int]] = [
    (np, "vectorize", 0),
    (np, "frompyfunc", 0),
    (np, "apply_along_axis", 0),
    (functools, "reduce", 0),
    (itertools, "starmap", 0),
    (itertools, "accumulate", 1),
]


class LineCounter:
    def __init__(self) -> None:
        self.counts = Counter[tuple[str, int]]()

    @property
    def builtins(self) -> dict[str, Any]:
        """For the student's modules only, since libraries use these as types too."""
        return {"map": self._counted(map, 0), "filter": self._counted(filter, 0)}

    @contextmanager
    def counting_applications(self) -> Iterator[None]:
        """Each call that `np.vectorize` or the like makes counts as a run of the line that asked for it."""
        originals = [getattr(module, name) for module, name, _ in _APPLIERS]
        for (module, name, position), original in zip(_APPLIERS, originals, strict=True):
            setattr(module, name, self._counted(original, position))
        try:
            yield
        finally:
            for (module, name, _), original in zip(_APPLIERS, originals, strict=True):
                setattr(module, name, original)

    @contextmanager
    def counting_lines(self) -> Iterator[None]:
        def tracer(frame: FrameType, event: str, _: object) -> Any:
            if not is_student(frame):
                return None
            if event == "line":
                self.counts[frame.f_code.co_filename, frame.f_lineno] += 1
            return tracer

        self.counts.clear()
        sys.settrace(tracer)
        try:
            yield
        finally:
            if sys.gettrace() is not tracer:
                self.counts.clear()
            sys.settrace(None)

    def _counted(self, applier: Callable[..., Any], position: int) -> Callable[..., Any]:
        def apply(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            place = caller.f_code.co_filename, caller.f_lineno
            if not is_student(caller):
                return applier(*args, **kwargs)
            named = {key: self._noting(value, place) if "func" in key else value for key, value in kwargs.items()}
            return applier(*(self._noting(a, place) if n == position else a for n, a in enumerate(args)), **named)

        return apply

    def _noting(self, function: Any, place: tuple[str, int]) -> Any:
        if not callable(function):
            return function

        @functools.wraps(function, updated=())
        def call(*args: Any, **kwargs: Any) -> Any:
            self.counts[place] += 1
            return function(*args, **kwargs)

        return call
