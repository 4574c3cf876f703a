"""The argument of an assignment's property check."""

from typing import Any

from msgspec import Struct

from grader.judge.reference import Reference
from grader.values.native import as_native


class Probe(Struct, frozen=True):
    """`result` has the reference's structure and shapes."""

    arguments: dict[str, Any]
    result: Any
    expected: Any
    reference: Reference
    _rerun: Any

    def call(self, **changes: Any) -> Any:
        """The student's result with some arguments changed, or None if it raises or is of another shape."""
        return as_native(self._rerun(changes))

    @classmethod
    def of(cls, arguments: dict[str, Any], result: Any, expected: Any, reference: Reference, rerun: Any) -> "Probe":
        """A check is given tables and tensors as their libraries' own objects."""
        return cls(as_native(arguments), as_native(result), as_native(expected), reference, rerun)
