"""Packs the self-check into one file: the modules of the grader that it imports, and the assignment's checks."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.packing import engine_files
from grader.authoring.publish.slicing import needed_by, script_of
from grader.course.assignment import Assignment
from grader.model.errors import UserError

_ENTRY_POINTS = ("grader.selfcheck.notebook", "grader.selfcheck.terminal", "grader.sandbox.child.subprocess_child")


def checker_files(assignment: Assignment, declared_in: Path) -> dict[str, bytes]:
    return _needed(engine_files()) | {"kit_checks.py": _checks(assignment, declared_in).encode()}


def _needed(engine: dict[str, bytes]) -> dict[str, bytes]:
    """The modules that the entry points import, directly or not, and their packages' templates."""
    found, waiting = dict[str, bytes](), list(_ENTRY_POINTS)
    for module in waiting:
        place = module.replace(".", "/")
        for file in ({f"{place}.py", f"{place}/__init__.py"} & engine.keys()) - found.keys():
            found |= {name: engine[name] for name in engine if name == file or name.startswith(f"{place}/templates/")}
            waiting += [module.rpartition(".")[0], *_imports(ast.parse(engine[file]))]
    return found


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
    """The property checks' source, with the code that they need. The rest of an assignment file gives answers away."""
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
