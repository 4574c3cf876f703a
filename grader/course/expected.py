"""Builds a case from the reference's result: its graded parts, their margins, and its other layouts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.course.any_sign import groups_for
from grader.course.draw import Redraw
from grader.judge.kinds.function.compare import read_result
from grader.judge.kinds.function.exercise import Case, Layout
from grader.judge.kinds.function.signs import SignGroup, with_expected_signs
from grader.model.text import RESULT
from grader.values import wire
from grader.values.compare import close
from grader.values.frames.frame import DEFAULT_RULES, SERIES_VALUES, Frame, TableRules, with_rules
from grader.values.frames.kind import unsendable_cell
from grader.values.kind import TOLERANCE, Opaque
from grader.values.native import as_plain
from grader.values.numeric import ZERO_MARGIN, NumberKind
from grader.values.paths import Path, label, leaves_of, replaced, walk
from grader.values.sharing import shared_parts
from grader.values.table import FOREIGN, describe, kind_of
from grader.values.tensors import Tensor

# Arguments are rounded by one part in a million, which is over ten times what float32 does.
MARGIN = 10
TINY = 1e-9  # A smaller result is either a true value, or a zero with a rounding error, as a residual is.
ROUNDING_ERROR = 1e-7  # Allowed in such a zero.
TINY_IN_FLOAT32 = 1e-5
_UNSTABLE = (
    "the reference's result is not finite, or changes when its arguments are rounded. "
    "For a matrix that is meant to be singular use exact=, and for a result that may change sign use any_sign="
)


def expecting(
    arguments: dict[str, Any],
    result: Any,
    moved: Any,
    names: tuple[str, ...],
    ungraded: Collection[str],
    tables: TableRules = DEFAULT_RULES,
    any_sign: Sequence[SignGroup] = (),
) -> Case:
    """`moved` is the result for slightly rounded arguments. If that differs much, float32 could fail."""
    expected = with_rules(wire.copied(result), tables)
    left_out = paths_named(expected, names, ungraded)
    case = Case(as_plain(arguments), expected, names, ungraded=left_out, shared=shared_parts(result))
    if left_out and not case.leaves:
        raise ValueError("the whole result is ungraded, so there is nothing to check")
    check_is_value("the reference's result", expected, left_out)
    check_sorted_by(case, tables)
    values, problems = read_result(case, wire.copied(moved))
    if problems:
        raise Redraw(_UNSTABLE)
    case = replace(case, any_sign=groups_for(any_sign, case.leaves))
    values = with_expected_signs(values, case.leaves, case.any_sign)
    margins = {leaf.name: _margin(leaf.value, values[leaf.name]) for leaf in case.leaves}
    return replace(case, margins={name: margin for name, margin in margins.items() if margin is not None})


def _margin(value: Any, moved: Any) -> Any:
    """The error that rounding may cause in a leaf, where the tolerance does not cover it."""
    whole = np.array(value) if isinstance(value, list) else value
    size = _size(value)
    if isinstance(value, Tensor) and value.torch_dtype == "float32" and size is not None and size < TINY_IN_FLOAT32:
        change = np.max(abs(moved - np.asarray(value)), initial=0.0)
        if (change > size / 100) if change else (size < TINY_IN_FLOAT32 / 10):
            return max(TINY_IN_FLOAT32, MARGIN * size)
    if size is not None and size < TINY:
        change = np.linalg.norm(np.ravel(moved - whole))
        # If rounding the arguments changed nothing, only its size can tell that it is a rounding error.
        if (size / 100 < change < TOLERANCE) if change else (1e-17 < size < 1e-12):
            return max(ROUNDING_ERROR, MARGIN * change)
    if not close(moved, whole, TOLERANCE / 4):
        raise Redraw(_UNSTABLE)
    is_list_of_floats = isinstance(value, list) and size is not None
    return np.maximum(MARGIN * abs(moved - whole), ZERO_MARGIN) if is_list_of_floats else None


def allowing_rounded_zeros(case: Case) -> Case:
    """Exact arguments are not rounded, so only its size tells that a result, such as a determinant, is a zero."""
    margins = dict(case.margins)
    for leaf in case.leaves:
        if (size := _size(leaf.value)) is not None:
            is_zero = (np.abs(leaf.value) if isinstance(leaf.value, list) else size) < ROUNDING_ERROR / MARGIN
            if np.any(is_zero):
                margin = np.maximum(margins.get(leaf.name, 0.0), ROUNDING_ERROR * is_zero)
                margins[leaf.name] = margin if margin.ndim else float(margin)
    return replace(case, margins=margins)


def on_their_own_scale(cases: Sequence[Case]) -> list[Case]:
    """A result that is tiny in every case, such as an energy in joules, must not pass for a zero."""
    largest: dict[str, float] = defaultdict(float)
    for case in cases:
        for leaf in case.leaves:
            size = _size(leaf.value)
            is_rounding = leaf.name in case.margins and np.any(case.margins[leaf.name] >= ROUNDING_ERROR)
            largest[leaf.name] = max(largest[leaf.name], 1.0 if size is None or is_rounding else size)
    tiny = {name: ZERO_MARGIN * size for name, size in largest.items() if 0 < size < TINY}

    def rescaled(case: Case) -> Case:
        return replace(case, margins=case.margins | tiny, other_layouts=tuple(map(rescaled, case.other_layouts)))

    return [*map(rescaled, cases)] if tiny else [*cases]


def _size(value: Any) -> float | None:
    """The largest magnitude in a leaf, or None unless it holds real or complex numbers."""
    if isinstance(kind_of(value), NumberKind) and (array := np.asarray(value)).dtype.kind in "fc":
        return float(abs(array).max(initial=0.0))
    return None


def in_layout(
    case: Case, number: int, layout: Layout, result: Any, moved: Any, ungraded: Collection[str], tables: TableRules
) -> Case:
    """The same case, expecting the result in another form."""

    def laid_out(value: Any) -> Any:
        return layout(_copy(value), _copy(case.arguments))

    own = _copy(result)
    if (changed := layout(own, _copy(case.arguments))) is None:
        raise TypeError("a layout must return the result in its other form")
    names = _names(case, own, changed)
    other = expecting(case.arguments, changed, laid_out(moved), names, ungraded, tables, case.any_sign)
    # To find the gradients in the new layout, double the reference's and see which parts change.
    doubled = case.expected
    for leaf in (leaf for leaf in case.leaves if leaf.name in case.gradients):
        doubled = replaced(doubled, leaf.path, np.multiply(leaf.value, 2))
    values, _ = read_result(other, wire.copied(laid_out(doubled))) if case.gradients else ({}, [])
    gradients = {leaf.name: leaf.value for leaf in other.leaves if values and not close(values[leaf.name], leaf.value)}
    # Shared memory is not checked, since the reference does not show what this layout may share.
    return replace(
        other,
        gradients=gradients,
        student_arguments=case.student_arguments,
        examples=case.examples,
        shared=None,
        layout=number,
        drawn=case.drawn,
    )


def paths_named(value: Any, names: Sequence[str], wanted: Collection[str]) -> tuple[Path, ...]:
    """A part goes by its key, or as a student would write it: `cache`, or `the result[1]`."""
    paths = (path for path, _ in walk(value)) if wanted else ()
    return tuple(p for p in paths if label(p, names) in wanted or (p and isinstance(p[-1], str) and p[-1] in wanted))


def check_is_value(what: str, value: Any, without: Collection[Path] = ()) -> None:
    """A container with no kind of its own would arrive as a bare array, which is not what its author means."""
    sent = leaves_of(wire.copied(value), [""], without)
    parts = [unsendable_cell(leaf.value) if isinstance(leaf.value, Frame) else leaf.value for leaf in sent]
    strange = [part for part in parts if isinstance(part, Opaque)]
    strange += [leaf.value for leaf in leaves_of(value, [""], without) if kind_of(leaf.value) is FOREIGN]
    if strange:
        usable = "numbers, arrays, text, lists, tuples, sets, dictionaries, tables, tensors and sparse matrices"
        raise TypeError(f"{what} holds {describe(strange[0])}. Use {usable}")


def check_sorted_by(case: Case, tables: TableRules) -> None:
    """A misspelt name would let the rows be in any order."""
    frames = [leaf.value for leaf in case.leaves if isinstance(leaf.value, Frame)]
    known = [column.name for frame in frames for column in (*frame.index, *frame.columns)]
    known += [SERIES_VALUES for frame in frames if frame.is_series]
    names = tables.row_order if frames and isinstance(tables.row_order, tuple) else ()
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"row_order names {unknown[0]!r}, but no table in the result has that column")


def _copy(value: Any) -> Any:
    return wire.decode_native(wire.encode(value))


def _names(case: Case, result: Any, changed: Any) -> tuple[str, ...]:
    """A part keeps its name wherever the layout puts it. One that the layout has made keeps that of its place."""
    names = case.result_names
    if len(names) == 1:
        return names
    named = {id(part): name for part, name in zip(result, names, strict=False)}
    if not isinstance(changed, tuple) or len(changed) < 2:
        return (named.get(id(changed), RESULT),)
    moved = [named.get(id(part)) for part in changed]
    free = [name if name not in moved else None for name in [*names, *[None] * len(changed)]]
    return tuple(name or free[index] or f"{RESULT}[{index}]" for index, name in enumerate(moved))
