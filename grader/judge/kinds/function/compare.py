"""Compares a result with a case's expected one: its structure, then its shapes, then its values."""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from msgspec import Struct

from grader.judge.kinds.function.exercise import Case
from grader.judge.kinds.function.spelling import ALIKE, likeness
from grader.model.text import counted, listed, quoted
from grader.values.compare import is_real
from grader.values.kind import TOLERANCE, WrongKind
from grader.values.paths import Leaf, Path, key_text, label, walk
from grader.values.table import MAPPING, SEQUENCE, describe, kind_of
from grader.values.tensors import Tensor

MAX_KEYS_LISTED = 8


class Problem(Struct, frozen=True):
    check: str
    name: str  # Of the leaf, or of the container, that is wrong.
    message: str = ""  # Left empty where the expected and actual values say it all.
    lacks_key: bool = False


def read_result(case: Case, returned: Any) -> tuple[dict[str, Any], list[Problem]]:
    """The leaves by name, each in the form of the expected one, and any problems of structure or shape."""
    found: dict[Path, Any] = {}
    if problems := list(_structure_problems(case, returned, case.expected, (), found)):
        return {}, problems
    values = {leaf.name: found[leaf.path] for leaf in case.leaves}
    for leaf in case.leaves:
        kind = kind_of(leaf.value)
        if kind.shape(values[leaf.name]) != kind.shape(leaf.value):
            problems.append(Problem("shape", leaf.name))
    return values, problems


def value_problems(case: Case, values: dict[str, Any]) -> Iterator[Problem]:
    """The gradient check covers the gradients, and the value check the rest. If there is no rest, it covers all."""
    only_gradients = len(case.gradients) == len(case.leaves)
    for leaf in case.leaves:
        is_gradient = leaf.name in case.gradients
        if (only_gradients or not is_gradient) and not _agrees(case, leaf, values[leaf.name], leaf.value):
            yield Problem("values", leaf.name)
        if is_gradient and not _agrees(case, leaf, values[leaf.name], case.gradients[leaf.name]):
            yield Problem("gradient", leaf.name)


def sharing_problems(case: Case, shared: Any) -> Iterator[Problem]:
    """Graded parts that share memory where the reference's do not. `shared` comes from the sandbox."""
    if case.shared is None or not isinstance(shared, list):
        return
    # Where the reference shares a row of a list, the student may have one array for the whole list.
    allowed = [{path[:depth] for path in group for depth in range(1, len(path) + 1)} for group in case.shared]
    for group in (group for group in shared if isinstance(group, list)):
        graded = [path for path in group if _is_graded(case, path)]
        others = (path for path in graded[1:] if not any({path, graded[0]} <= paths for paths in allowed))
        if (other := next(others, None)) is not None:
            first, second = (label(path, case.result_names) for path in (graded[0], other))
            effect = "share their memory, so changing one would change the other. Make each one separately."
            yield Problem("values", second, f"{quoted(first)} and {quoted(second)} {effect}")
            return


def rebuilt(case: Case, values: dict[str, Any]) -> Any:
    """The result in the reference's structure, for a property check. An ungraded part is None."""
    by_path = {leaf.path: _typed_like(values[leaf.name], leaf.value) for leaf in case.leaves} | dict.fromkeys(
        case.ungraded
    )

    def build(expected: Any, path: Path) -> Any:
        if path in by_path:
            return by_path[path]
        parts = {key: build(part, (*path, key)) for key, part in (kind_of(expected).parts(expected) or {}).items()}
        return parts if isinstance(expected, dict) else tuple(parts.values())

    return build(case.expected, ())


def _typed_like(value: Any, expected: Any) -> Any:
    """Numbers are read as floats, but a check may use integers and bools as indices."""
    if isinstance(expected, Tensor):
        return expected.like(_typed_like(value, np.asarray(expected)))
    if not (is_real(expected) and is_real(value)) or (dtype := np.asarray(expected).dtype).kind == "f":
        return value
    with np.errstate(all="ignore"):
        converted = value.astype(dtype)
    return converted if np.array_equal(converted, value) else value


def _agrees(case: Case, leaf: Leaf, actual: Any, expected: Any) -> bool:
    return kind_of(expected).agrees(actual, expected, TOLERANCE, case.margins.get(leaf.name, 0.0))


def _structure_problems(
    case: Case, actual: Any, expected: Any, path: Path, found: dict[Path, Any]
) -> Iterator[Problem]:
    """Notes each leaf in `found`."""
    kind = kind_of(expected)
    try:
        read = kind.read(actual, expected)
    except WrongKind:
        name = label(path, case.result_names)
        yield Problem(
            "structure", name, f"{quoted(name)} is {describe(actual)}, but should be {_wanted(case, expected, path)}."
        )
        return
    if (parts := kind.parts(expected)) is None:
        found[path] = read
        return
    for key, part in parts.items():
        if (*path, key) in case.ungraded:
            continue
        if key in read:
            yield from _structure_problems(case, read[key], part, (*path, key), found)
        else:
            yield _missing_key(
                label(path, case.result_names), key, [other for other in [*read][:50] if other not in parts]
            )
    if surplus := _surplus_keys(case, read, parts):
        name = label(path, case.result_names)
        yield Problem(
            "structure", name, f"{quoted(name)} has the key {key_text(surplus[0])}, which should not be there."
        )


def _wanted(case: Case, expected: Any, path: Path) -> str:
    kind = kind_of(expected)
    if kind is MAPPING and 0 < len(expected) <= MAX_KEYS_LISTED:
        return f"a dictionary with the keys {listed([key_text(key) for key in expected])}"
    if kind is SEQUENCE:
        names = "" if path or len(case.result_names) == 1 else ": " + ", ".join(map(quoted, case.result_names))
        return counted(len(expected), "value") + names
    return describe(expected)


def _missing_key(container: str, key: Hashable, others: list[Hashable]) -> Problem:
    message = f"{quoted(container)} has no key {key_text(key)}."
    near = max((other for other in others if isinstance(other, str)), key=lambda o: likeness(str(key), o), default="")
    if alike := [other for other in others if str(other) == str(key)]:
        message += f" It has {key_text(alike[0])}, but text and numbers are different keys."
    elif isinstance(key, str) and likeness(key, near) >= ALIKE:
        message += f" It has {key_text(near)}: the spelling must match exactly."
    return Problem("structure", key if isinstance(key, str) else key_text(key), message, lacks_key=True)


def _surplus_keys(case: Case, actual: Mapping[Hashable, Any], expected: Mapping[Hashable, Any]) -> list[Hashable]:
    """Named results may come with more. Where the keys are data, as in a count of words, one too many is wrong."""
    if not (extra := [key for key in actual if key not in expected]):
        return []
    parts = [part for _, part in walk([*case.arguments.values()])]
    passed = " ".join(part for part in parts if isinstance(part, str))
    if len(expected) > 2 and all(isinstance(key, str) and key in passed + passed.casefold() for key in expected):
        return extra  # Too many of the keys are in the arguments' text for that to be chance.
    keys = [key for part in parts if isinstance(part, dict) and part.keys() != expected.keys() for key in part]
    members = [member for part in parts if isinstance(part, set | frozenset) for member in part]
    text = " ".join(part for part in [passed, *keys, *members] if isinstance(part, str)).casefold()

    def is_data(key: Hashable) -> bool:
        return not isinstance(key, str) or all(word in text for word in re.findall(r"\w+", key[:200].casefold()))

    return [key for key in extra[:1000] if is_data(key)] if all(map(is_data, expected)) else []


def _is_graded(case: Case, path: Any) -> bool:
    """Whether the path leads to a graded leaf, into one, or to a container that is expected."""
    if not isinstance(path, tuple):
        return False
    value = case.expected
    for depth, key in enumerate(path, 1):
        if (parts := kind_of(value).parts(value)) is None:
            return all(type(key) is int for key in path[depth - 1 :])
        try:
            value = parts[key]
        except (KeyError, TypeError):
            return False
        if path[:depth] in case.ungraded:
            return False
    return True
