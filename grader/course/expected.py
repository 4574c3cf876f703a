"""From the reference's result to what a case expects: its graded parts, their margins, and its other layouts."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.course.draw import Redraw
from grader.judge.kinds.function.compare import read_result
from grader.judge.kinds.function.exercise import Case, Layout
from grader.model.text import RESULT
from grader.values import wire
from grader.values.compare import close
from grader.values.kind import TOLERANCE, Opaque
from grader.values.paths import Path, label, leaves_of, replaced, walk
from grader.values.sharing import shared_parts
from grader.values.table import FOREIGN, describe, kind_of

# Arguments are rounded by one part in a million, which is over ten times what float32 does.
MARGIN = 10


def expecting(
    arguments: dict[str, Any], result: Any, moved: Any, names: tuple[str, ...], ungraded: Collection[str]
) -> Case:
    """`moved` is the result for slightly rounded arguments. If that differs much, float32 could fail."""
    expected = wire.copied(result)
    left_out = paths_named(expected, names, ungraded)
    case = Case(arguments, expected, names, ungraded=left_out, shared=shared_parts(result))
    if left_out and not case.leaves:
        raise ValueError("the whole result is ungraded, so there is nothing to check")
    check_is_value("the reference's result", result, left_out)
    values, problems = read_result(case, wire.copied(moved))
    margins = {}
    for leaf in case.leaves:
        whole = np.array(leaf.value) if isinstance(leaf.value, list) else leaf.value
        if problems or not close(values[leaf.name], whole, TOLERANCE / 4):
            raise Redraw("the reference's result is not finite, or changes when its arguments are rounded")
        if isinstance(leaf.value, list) and whole.dtype.kind in "fc":
            margins[leaf.name] = MARGIN * abs(values[leaf.name] - whole)
    return replace(case, margins=margins)


def in_layout(case: Case, number: int, layout: Layout, result: Any, moved: Any, ungraded: Collection[str]) -> Case:
    """The same case, expecting the result in another form."""

    def laid_out(value: Any) -> Any:
        return layout(wire.copied(value), wire.copied(case.arguments))

    own = wire.copied(result)
    if (changed := layout(own, wire.copied(case.arguments))) is None:
        raise TypeError("a layout must return the result in its other form")
    other = expecting(case.arguments, changed, laid_out(moved), _names(case, own, changed), ungraded)
    # Its gradients are the parts that follow the reference's own, which have passed the gradient check.
    doubled = case.expected
    for leaf in (leaf for leaf in case.leaves if leaf.name in case.gradients):
        doubled = replaced(doubled, leaf.path, np.multiply(leaf.value, 2))
    values, _ = read_result(other, wire.copied(laid_out(doubled))) if case.gradients else ({}, [])
    gradients = {leaf.name: leaf.value for leaf in other.leaves if values and not close(values[leaf.name], leaf.value)}
    # What shares memory in another layout is the student's choice as much as the layout is.
    return replace(
        other,
        gradients=gradients,
        student_arguments=case.student_arguments,
        examples=case.examples,
        shared=None,
        layout=number,
    )


def paths_named(value: Any, names: Sequence[str], wanted: Collection[str]) -> tuple[Path, ...]:
    """A part goes by its key, or as a student would write it: `cache`, or `the result[1]`."""
    paths = (path for path, _ in walk(value)) if wanted else ()
    return tuple(p for p in paths if label(p, names) in wanted or (p and isinstance(p[-1], str) and p[-1] in wanted))


def check_is_value(what: str, value: Any, without: Collection[Path] = ()) -> None:
    """A table or a tensor would arrive as a bare array, which is not what its author means."""
    sent = leaves_of(wire.copied(value), [""], without)
    strange = [leaf for leaf in sent if isinstance(leaf.value, Opaque)]
    if strange := strange or [leaf for leaf in leaves_of(value, [""], without) if kind_of(leaf.value) is FOREIGN]:
        usable = "numbers, arrays, text, lists, tuples, sets and dictionaries"
        raise TypeError(f"{what} holds {describe(strange[0].value)}. Use {usable}")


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
