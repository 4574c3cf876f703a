"""Checks an exercise's `forbid`: each name must exist, and the reference must make none of those calls."""

import ast
import builtins
import difflib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from grader.model.errors import UserError
from grader.model.watched_calls import WATCHER, with_watched_calls
from grader.sandbox.forbidden.watcher import Watcher
from grader.sandbox.messages import Forbidden

_SHORT_NAMES = {"np": "numpy", "pd": "pandas", "sp": "scipy", "plt": "matplotlib.pyplot", "nn": "torch.nn"}


def checked_names(names: Sequence[str]) -> tuple[str, ...]:
    """Each in the form `module:attribute`, which tells a sandbox where to look without importing anything."""
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TypeError('forbid must be a list of names, such as ["numpy.linalg.norm"]')
    return tuple(dict.fromkeys(map(_checked_name, names)))


def _checked_name(name: str) -> str:
    parts = name.split(".")
    if not all(part.isidentifier() for part in parts):
        raise ValueError(f'forbid has {name!r}, which is not a name such as "numpy.linalg.norm"')
    if parts[-1].startswith("__") and len(parts) > 1:
        raise ValueError(f"forbid has {name!r}, but Python calls such a method for an operator, which is not seen")
    module, path = _split_at_module(parts)
    target: Any = module
    for number, part in enumerate(path, len(parts) - len(path)):
        try:
            with warnings.catch_warnings(action="error", category=DeprecationWarning):
                target = getattr(target, part)
        except AttributeError:
            raise NameError(f"forbid has {name!r}, which does not exist.{_suggestion(parts, number, target)}") from None
        except DeprecationWarning:
            raise NameError(f"forbid has {name!r}, which is deprecated. Use its present name") from None
    if isinstance(target, ModuleType):
        return f"{target.__name__ if path else name}:"
    if not callable(target):
        raise TypeError(f"forbid has {name!r}, which is not a function, a method, a class or a module")
    return f"{'.'.join(parts[: -len(path)]) or 'builtins'}:{'.'.join(path)}"


def _split_at_module(parts: list[str]) -> tuple[ModuleType, list[str]]:
    """The innermost module that the name starts with, and the rest of the name."""
    module, count = builtins, 0
    while count < len(parts) and not hasattr(builtins, parts[0]):
        try:
            module = import_module(".".join(parts[: count + 1]))
        except ModuleNotFoundError:
            break
        count += 1
    return module, parts[count:]


def _suggestion(parts: list[str], wrong: int, owner: Any) -> str:
    if wrong == 0 and parts[0] in _SHORT_NAMES:
        near = [_SHORT_NAMES[parts[0]]]
    else:
        near = difflib.get_close_matches(parts[wrong], dir(owner), 1, 0.7)
    if near:
        return f" Did you mean {'.'.join([*parts[:wrong], *near, *parts[wrong + 1 :]])!r}?"
    return " Start with the full name of an installed module." if wrong == 0 else ""


@contextmanager
def watched_reference(
    exercise: str, forbidden: Forbidden, reference: Mapping[str, Any], source: str
) -> Iterator[dict[str, Any]]:
    """Gives a copy of the reference's names to run the cases on, and refuses it afterwards if it made such a call."""
    file = reference["__file__"]
    watcher = Watcher(forbidden, [reference["__name__"]], lambda frame: frame.f_code.co_filename == file)
    tree = with_watched_calls(ast.parse(source))
    # The copy already has the other names, whose statements may import the assignment's modules or read its data.
    tree.body = [node for node in tree.body if _defines_code(node)]
    names = {**reference, WATCHER: watcher}
    exec(compile(tree, file, "exec"), names)
    watcher.found = None
    with np.errstate(all="ignore"):
        yield names
    if found := watcher.found:
        line = found.frames[0][1] if found.frames else 1
        raise UserError(f"{file}, line {line}: the reference calls {found.message}, which {exercise} forbids.")


def _defines_code(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__"
    return isinstance(getattr(node, "value", node), ast.FunctionDef | ast.ClassDef | ast.Lambda)
