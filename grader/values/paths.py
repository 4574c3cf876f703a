"""The parts of a nested value, and the names by which a student knows them."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from grader.model.text import RESULT
from grader.values.kind import shortened
from grader.values.table import kind_of

Path = tuple[Hashable, ...]


class Leaf(Struct, frozen=True):
    """A part that is compared as a whole: a number, an array, a list of numbers, a set or a text."""

    name: str
    path: Path
    value: Any


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every part at every depth, containers included, each before its own parts."""
    yield path, value
    for key, part in (kind_of(value).parts(value) or {}).items():
        yield from walk(part, (*path, key))


def leaves_of(value: Any, names: Sequence[str], without: Collection[Path] = ()) -> list[Leaf]:
    """A leaf takes its key for a name where that is free, and its whole path where it is not."""
    leaves: dict[str, Leaf] = {}

    def visit(part: Any, path: Path) -> None:
        if path in without:
            return
        if (parts := kind_of(part).parts(part)) is not None:
            for key, inner in parts.items():
                visit(inner, (*path, key))
            return
        key = path[-1] if path else None
        name = key if isinstance(key, str) and key.isidentifier() and key not in leaves else label(path, names)
        name = f"{name} ({len(leaves) + 1})" if name in leaves else name  # Long keys may be cut to the same text.
        leaves[name] = Leaf(name, path, part)

    visit(value, ())
    return list(leaves.values())


def label(path: Path, names: Sequence[str]) -> str:
    """As a student would write it. `names` has one name for a single result, or one for each part of a tuple."""
    if len(names) == 1:
        head, rest = names[0], path
    elif path and type(path[0]) is int and 0 <= path[0] < len(names):
        head, rest = names[path[0]], path[1:]
    else:
        head, rest = RESULT, path
    return head + "".join(f"[{key_text(key)}]" for key in rest)


def key_text(key: Hashable) -> str:
    return f'"{key[:60]}"' if isinstance(key, str) else shortened(key)


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def replaced(container: Any, path: Path, value: Any) -> Any:
    """A copy of `container` that has `value` at `path`."""
    if not path:
        return value
    changed: Any = dict(container) if isinstance(container, dict) else list(container)
    changed[path[0]] = replaced(container[path[0]], path[1:], value)
    return tuple(changed) if isinstance(container, tuple) else changed
