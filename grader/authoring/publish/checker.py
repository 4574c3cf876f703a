"""Packs the self-check into one file: the modules of the grader that it imports, and the assignment's checks."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.publish.slicing import needed_by, script_of
from grader.course.assignment import Assignment
from grader.model.errors import UserError
from grader.sandbox.backends.launch import PACKAGE

_ENTRY_POINTS = ("grader.selfcheck.notebook", "grader.selfcheck.terminal", "grader.sandbox.child.subprocess_child")


def checker_files(assignment: Assignment, declared_in: Path) -> dict[str, bytes]:
    """The copy is a package called `checker`, so that no installed `grader` is ever mixed up with it."""
    files = {path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in _engine()}
    files["checks.py"] = _checks(assignment, declared_in)
    renamed = {name: re.sub(r"(?m)^( *from) grader\b", r"\1 checker", text) for name, text in files.items()}
    return {f"checker/{name}": text.encode() for name, text in renamed.items()}


def _engine() -> list[Path]:
    found, waiting = set[Path](), list(_ENTRY_POINTS)
    for module in waiting:
        place = PACKAGE.joinpath(*module.split(".")[1:])
        path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        if module.partition(".")[0] == "grader" and path.is_file() and path not in found:
            found |= {path, *(place.glob("templates/*") if place.is_dir() else [])}
            waiting += [module.rpartition(".")[0], *_imports(ast.parse(path.read_bytes()))]
    return sorted(found)


def _imports(node: ast.AST) -> Iterator[str]:
    """Each name after `import` may be a module too."""
    match node:
        case ast.ImportFrom(module=str(module)):
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
        case ast.If(test=ast.Name(id="TYPE_CHECKING")) | ast.expr():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child)


def _checks(assignment: Assignment, path: Path) -> str:
    """The property checks and what they need. The rest of an assignment file gives answers away."""
    script = script_of(path.read_text(encoding="utf-8-sig"))
    checks = {name: getattr(e.check, "__qualname__", "") for name, e in assignment.exercises.items() if e.check}
    for name, check in checks.items():
        if check not in script.bindings:
            raise UserError(f"{path}: to go in a kit, the check of {name} must be a function at the top of this file.")
    needed = needed_by(script, checks.values())
    for statement in needed:
        if private := sorted({*statement.names} & {*assignment.oracles, *assignment.exercises}):
            raise UserError(
                f"{path}, line {statement.span[0]}: a check uses {private[0]}, which must stay out of the kit. "
                f"Call it as probe.reference.{private[0]}(...)."
            )
    code = [ast.unparse(statement.node) for statement in needed if isinstance(statement.node, ast.stmt)]
    table = ", ".join(f"{name!r}: {check}" for name, check in checks.items())
    return "\n\n".join([*code, f"CHECKS = {{{table}}}\n"])
