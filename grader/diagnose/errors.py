"""The finding for a function that raised, or whose result is not even of the right kind."""

import ast
import difflib

from grader.diagnose.diagnosis import Diagnosis
from grader.diagnose.exceptions import in_plain_words
from grader.diagnose.findings import finding_at, line_of
from grader.diagnose.locate.blame import find_blame, with_hint
from grader.diagnose.locate.trace import Trace, trace_of
from grader.diagnose.wrong_values import relation_of_variable
from grader.extract.program import Part
from grader.extract.script import Statement, names_in
from grader.model.marks import Finding, place_words
from grader.model.text import RESULT
from grader.sandbox.messages import Raised


def explain_error(diagnosis: Diagnosis, raised: Raised) -> Finding:
    """The line that raises is often not the line to change."""
    part, line = _raising_line(diagnosis, raised)
    cell = part.statement.cell
    callee = _callee(diagnosis, raised)
    said = in_plain_words(diagnosis, raised, line_of(cell, line) if line else "", callee)
    if not line:
        if raised.kind == "SignatureError":
            return finding_at(cell, part.statement.span[0], said.message, said.kind)
        return Finding(said.message, said.kind)
    if said.is_at_fault:
        return finding_at(cell, line, said.message, said.kind)
    trace = trace_of(diagnosis)
    blame = find_blame(diagnosis, trace, diagnosis.wrong)
    where = place_words(cell.number if blame is None or blame.part is not part else None, line)
    if blame and (blame.part, blame.line) != (part, line):
        relation = relation_of_variable(diagnosis, blame)
        cause = relation.about(blame.variable) if relation else with_hint(diagnosis, blame).hint
        cause = cause or "The mistake is on this line."
        effect = f"{where} then fails, inside `{callee}`." if callee else f"{where} then fails. {said.message}"
        return blame.finding(f"{cause} {effect}", said.kind)
    if blame or (trace and _has_right_inputs(trace, part, line)):
        return finding_at(cell, line, said.message, said.kind)
    return Finding(f"{where} fails, though the cause may lie earlier. {said.message}", said.kind)


def explain_structure(diagnosis: Diagnosis) -> Finding:
    problem, function = diagnosis.failure.problems[0], diagnosis.parts[0].statement
    message, kind = problem.message[0].upper() + problem.message[1:], f"{problem.name} is missing or malformed"
    returns = [node for node in function.nodes if isinstance(node, ast.Return) and node.value]
    if diagnosis.failure.returned is None and not returns and isinstance(function.node, ast.FunctionDef):
        message = f"`{diagnosis.exercise.name}` returns nothing. End it with a `return` of its result."
        return Finding(message, "returns nothing")
    if problem.lacks_key and (line := _line_of_key(diagnosis, function, problem.name)):
        return finding_at(function.cell, line, message, kind)
    if blame := find_blame(diagnosis, trace_of(diagnosis), diagnosis.wrong):
        return blame.finding(message, kind)
    is_whole = problem.name in (RESULT, *diagnosis.case.result_names[:1])
    if len(returns) == 1 and is_whole and diagnosis.failure.returned is not None:
        return finding_at(function.cell, returns[0].lineno, message, kind)
    return Finding(message, kind)


def _raising_line(diagnosis: Diagnosis, raised: Raised) -> tuple[Part, int]:
    """The innermost frame that is in this exercise's own code. The line is 0 if there is none."""
    for file, line in reversed(raised.frames):
        cell = diagnosis.runner.program.cell_named(file)
        for part in diagnosis.parts:
            if part.statement.cell is cell and line in part.statement.span:
                return part, line
    return diagnosis.parts[0], 0


def _callee(diagnosis: Diagnosis, raised: Raised) -> str:
    """The other exercise inside which the error was raised. It is either the student's right one or a lent one."""
    program = diagnosis.runner.program
    for file, line in raised.frames:
        for name, part in program.definitions.items():
            is_other = name != diagnosis.exercise.name
            if part and is_other and part.statement.cell is program.cell_named(file) and line in part.statement.span:
                return name
    return raised.lent_helper if raised.lent_helper in program.graded else ""


def _has_right_inputs(trace: Trace, part: Part, line: int) -> bool:
    begun = [node for node in part.statement.nodes if isinstance(node, ast.stmt) and node.lineno <= line]
    statement = max(begun, key=lambda node: node.lineno, default=None)
    if statement is None or isinstance(statement, ast.Assert):
        return False
    reads = names_in(getattr(statement, "value", None) or statement)
    return not any(source.is_doubtful for source in trace.upstream(reads, part, float("inf")))


def _line_of_key(diagnosis: Diagnosis, function: Statement, key: str) -> int | None:
    """Where a missing key is misspelt or, failing that, the one dictionary that has the keys around it."""
    leaves = diagnosis.case.leaves
    parents = {leaf.path[:-1] for leaf in leaves if leaf.path[-1:] == (key,)}
    wanted = {leaf.path[-1] for leaf in leaves if leaf.path and leaf.path[:-1] in parents}
    holders = []
    for node in function.nodes:
        entries = []
        if isinstance(node, ast.Dict):
            entries = [(str(entry.value), entry.lineno) for entry in node.keys if isinstance(entry, ast.Constant)]
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict":
            entries = [(keyword.arg or "", keyword.lineno) for keyword in node.keywords]
        names = [name for name, _ in entries]
        if key in names:
            continue
        unexpected = {name.lower(): line for name, line in entries if name not in wanted}
        if near := difflib.get_close_matches(key.lower(), unexpected, 1, 0.7):
            return unexpected[near[0]]
        # With a key too many, or one given twice, an edit can tell which line is meant.
        if wanted & {*names} and not unexpected and len(names) == len({*names}):
            holders.append(getattr(node, "lineno", None))
    return holders[0] if len(holders) == 1 else None
