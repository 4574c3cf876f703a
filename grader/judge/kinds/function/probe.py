"""The argument of an assignment's property check."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from grader.judge.reference import Reference
from grader.values.native import as_native
from grader.values.paths import Leaf

if TYPE_CHECKING:
    from grader.judge.kinds.function.exercise import Case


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
        return as_native(self._rerun(changes))

    @classmethod
    def of(cls, case: "Case", result: Any, reference: Reference, rerun: Any = lambda changes: None) -> "Probe":
        """A check is given tables and tensors as their libraries' own objects."""
        return cls(
            as_native(case.arguments), as_native(result), as_native(case.expected), reference, rerun, case.leaves
        )
