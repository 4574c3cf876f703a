"""Converts between the libraries' own objects, which a course's code works with, and their plain forms."""

from typing import Any

from grader.values.handles import mapped
from grader.values.library import Plain
from grader.values.table import kind_of_type


def as_plain(value: Any) -> Any:
    return mapped(value, lambda part: kind_of_type(part).plain(part))


def as_native(value: Any) -> Any:
    """This imports libraries, so `value` must be the course's own, or have been read in the form of one that is."""
    return mapped(value, lambda part: part.native() if isinstance(part, Plain) else part)
