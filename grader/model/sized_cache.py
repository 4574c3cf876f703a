"""A cache for work that repeats across a class. Keys come from submissions, so it is bounded by size, not count."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")
_OVERHEAD = 100  # Added to the size of each value, so that tiny ones fill the cache too.


class SizedCache(Generic[Value]):
    """A full cache is emptied. Values that are needed often soon come back."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.used = capacity, 0
        self.values: dict[Hashable, Value] = {}

    def get(self, key: Hashable) -> Value | None:
        return self.values.get(key)

    def put(self, key: Hashable, value: Value, size: int) -> None:
        if size > self.capacity // 8:  # It would push out too many others.
            return
        if self.used > self.capacity:
            self.values, self.used = {}, 0
        self.values[key] = value
        self.used += size + _OVERHEAD
