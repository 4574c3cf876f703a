"""The argument of an assignment's property check."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from grader.judge.reference import Reference
from grader.values.paths import Leaf


class Probe(Struct, frozen=True):
    """`result` has the reference's structure and shapes."""

    arguments: dict[str, Any]
    result: Any
    expected: Any
    reference: Reference
    _rerun: Any
    leaves: Sequence[Leaf]  # The graded parts of `expected`, with their names.

    def call(self, **changes: Any) -> Any:
        """The student's result with some arguments changed, or None if it raises or is of another shape."""
        return self._rerun(changes)
