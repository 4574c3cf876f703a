"""Tells a failure that the grader's surroundings may have caused from the student's own. The first is held."""

import ast
import difflib
import sys
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from grader.extract.program import Program
from grader.judge.kinds.function.runner import CaseResult, CaseRunner
from grader.sandbox import machine
from grader.sandbox.messages import Raised
from grader.sandbox.session import Stopped

_AGAIN = "grade it again"
_INSTALL = f"install the package, or get the missing file, and {_AGAIN}"


class Hold(Struct, frozen=True):
    kind: str
    cause: str  # Follows the exercise's name.
    remedy: str  # What the instructor can do.
    place: tuple[str, int] | None = None  # A file's name in the sandbox, and a line.


def hold_for_syntax(program: Program, name: str) -> Hold | None:
    if any(part.broken and part.broken.needs_newer_python for part in program.own_parts(name)):
        cause = "uses syntax that is newer than the grader's Python {}.{}".format(*sys.version_info)
        return Hold("needs a newer Python", cause, "grade it on a newer Python")
    return None


def hold_for_stop(runner: CaseRunner, stop: Stopped) -> Hold | None:
    if stop.cause == "machine":
        return Hold("a fault of the machine", f"could not be run: {stop.detail}", _AGAIN)
    return _hold_for_ulimit(runner, machine.MEMORY_LIMITS) if stop.cause == "crash" else None


def hold_for_errors(runner: CaseRunner, name: str, results: Sequence[CaseResult]) -> Hold | None:
    errors = [result.outcome.raised for result in results if result.outcome.raised]
    if errors and any(part.broken for part in runner.program.own_parts(name)):
        return hold_for_syntax(runner.program, name)
    return next(filter(None, (_hold_for_error(runner, raised) for raised in errors)), None)


def _hold_for_error(runner: CaseRunner, raised: Raised) -> Hold | None:
    place = raised.frames[-1] if raised.frames else None
    error = f"{raised.kind}: {raised.message.partition(' (')[0].strip().rstrip('.')[:150]}"
    if raised.origin == "import":
        return Hold("an import fails", f"needs an import that fails here ({error})", _INSTALL, place)
    if raised.origin == "star import" and _is_unheard_of(runner.program, raised.name):
        cause = f"uses `{raised.name[:60]}`, which may come from an `import *` that fails here"
        return Hold("an import fails", cause, _INSTALL, place)
    if raised.origin == "numpy version":
        cause = f"uses something that NumPy {np.__version__} lacks, and another version may have ({error})"
        return Hold("needs another NumPy", cause, "grade it with the student's version of NumPy", place)
    if raised.origin == "system" and runner.session.sandbox.level == "seccomp":
        cause = f"needs a file, and this machine's sandbox allows none ({error})"
        return Hold("the sandbox allows no files", cause, "grade it on Linux 5.13 or later, with Landlock", place)
    if raised.origin == "system" and machine.is_short_of_disk(runner.rubric.limits, raised.message):
        return Hold(
            "a fault of the machine", "could not write, since the temporary folder is full", "make room, and " + _AGAIN
        )
    if raised.kind == "MemoryError":
        return _hold_for_ulimit(runner, machine.MEMORY_LIMITS)
    return _hold_for_ulimit(runner, machine.FILE_LIMITS) if raised.origin == "system" else None


def _is_unheard_of(program: Program, name: str) -> bool:
    """Many notebooks import the course's tests with a star. A name like one of the student's own is still a slip."""
    statements = [statement for script in {part.script for part in program.parts} for statement in script.statements]
    nodes = [node for statement in statements for node in statement.nodes]
    known = {own for statement in statements for own in statement.names}
    known |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    known |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    is_near = difflib.get_close_matches(name.lower(), {own.lower() for own in known}, 1, 0.8)
    return len(name) > 2 and not is_near and name not in sys.stdlib_module_names and name not in vars(np)


def _hold_for_ulimit(runner: CaseRunner, options: str) -> Hold | None:
    if option := machine.low_ulimit(runner.rubric.limits, options):
        cause = f"failed under a `ulimit -{option}` that gives it less than the assignment allows"
        return Hold("a fault of the machine", cause, "raise that limit, and " + _AGAIN)
    return None
