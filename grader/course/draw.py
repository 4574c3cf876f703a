"""The source of one case's random arguments."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from grader.judge.reference import call_seeded
from grader.values.handles import with_handles

T = TypeVar("T")
SIZES = range(2, 10)
LARGER_BY = 4  # The factor by which the vectorisation check multiplies the number of examples.


class Redraw(Exception):
    """This case could fail right code or pass wrong code, so another is drawn. The message says why."""


class Recorder:
    """The reference's functions. Calls are recorded, so that a student's own result can replace one as an argument."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = functions
        self.calls: list[tuple[str, tuple[Any, ...], dict[str, Any], Any]] = []

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self._functions:
            raise AttributeError(f"the reference has no function {name}")

        def call(*args: Any, **kwargs: Any) -> Any:
            result = call_seeded(self._functions[name], *args, **kwargs)
            self.calls.append((name, args, kwargs, result))
            return result

        return call


class Draw:
    """`rng` is a NumPy generator for anything that the methods do not offer."""

    def __init__(self, seed: int, number: int, functions: Mapping[str, Callable[..., Any]], larger_by: int = 1) -> None:
        self.rng = np.random.default_rng(seed)
        self.reference = Recorder(functions)
        self.m: int | None = None
        self._number, self._larger_by = number, larger_by
        self._sizes = [int(size) for size in self.rng.permutation(SIZES)]
        self._used: set[int] = set()

    def size(self, *, low: int | None = None, high: int | None = None) -> int:
        """A small dimension, different from every other in this case, so that no mix-up of axes goes unnoticed.

        `low` and `high` are the least and the most that it may be.
        """
        if low is not None or high is not None:
            size = self._size_within(low, high)
        elif self._sizes:
            size = self._sizes[-1]
        else:
            raise ValueError(
                f"a case can have at most {len(SIZES)} different sizes, unless you give them a higher high"
            )
        self._used.add(size)
        self._sizes = [other for other in self._sizes if other != size]
        return size

    def examples(self, *, low: int | None = None, high: int | None = None) -> int:
        """A size that counts examples. The vectorisation check makes it grow."""
        size = self.size(low=low, high=high) * self._larger_by
        self.m = self.m or size
        return size

    def normal(self, *shape: int, scale: float = 1.0) -> Any:
        """An array of this shape or, with no shape, a float."""
        return self.rng.normal(0.0, scale, shape or None)

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> Any:
        return self.rng.uniform(low, high, shape or None)

    def labels(self, m: int) -> np.ndarray:
        """A (1, m) row of floats that has both 0 and 1."""
        labels = self.rng.integers(0, 2, (1, m)).astype(float)
        self.require(0 < labels.sum() < m)
        return labels

    def in_turn(self, *options: T) -> T:
        """The first option for the first case, the second for the second, and so on, public cases first."""
        return options[self._number % len(options)]

    def require(self, condition: object) -> None:
        """Draw the case again unless `condition` is true, or true everywhere."""
        if self._larger_by == 1 and not np.all(np.asarray(condition)):
            raise Redraw("this requirement is not met")

    def _size_within(self, low: int | None, high: int | None) -> int:
        if not all(bound is None or isinstance(bound, int | np.integer) for bound in (low, high)):
            raise TypeError("low and high must be whole numbers")
        low = SIZES[0] if low is None else low
        high = max(SIZES[0], low) + len(SIZES) - 1 if high is None else high
        if not 1 <= low <= high:
            raise ValueError(f"a size needs 1 <= low <= high, and here low is {low} and high is {high}")
        if sum(low <= size <= high for size in self._used) > high - low:
            raise Redraw(f"every size from {low} to {high} is taken. Sizes in a case all differ, so widen the bounds")
        while (size := int(self.rng.integers(low, high + 1))) in self._used:
            pass
        return size


def drawn_again(
    arguments: Callable[[Draw], Any], drawn: tuple[int, int], functions: Mapping[str, Any], larger_by: int = 1
) -> Any:
    """A case's arguments, from its seed and its number."""
    return with_handles(arguments(Draw(*drawn, functions, larger_by)))


def play(scenario: Callable[[Any, Draw], Any], functions: Mapping[str, Any], code: Any, drawn: tuple[int, int]) -> Any:
    return scenario(code, Draw(*drawn, functions))
