"""Chooses what to tell the student about one exercise. One mistake gives one finding."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress

from grader.diagnose import causes, unrun
from grader.diagnose.blame import Blame, find_blame, is_doubtful
from grader.diagnose.edits import statements_of
from grader.diagnose.errors import explain_error
from grader.diagnose.gradients import gradient_story
from grader.diagnose.inquiry import Inquiry
from grader.diagnose.places import finding_at, line_of
from grader.diagnose.relations import Pair, Relation, relate
from grader.diagnose.taps import names_read
from grader.diagnose.trace import Trace
from grader.extract.cells import Cell
from grader.extract.program import Part
from grader.extract.resolve import is_variable
from grader.judge.bench import Bench
from grader.judge.compare import Leaf, quoted
from grader.judge.lender import ReferenceLender
from grader.judge.marking import Verdict
from grader.results import Finding
from grader.sandbox.session import Stopped

MAX_FINDINGS = 3
_HINTS = {
    "operator": "Check the signs and operators on this line.",
    "term": "A term on this line is missing, or one too many.",
    "transpose": "Check which arrays on this line are transposed.",
    "variable": "Check that each name or number on this line is the one that you mean.",
    "number": "Check the numbers on this line.",
    "key": "Check the keys on this line.",
    "comparison": "Check the comparison on this line.",
    "function": "Check that this line calls the function that you mean.",
    "order": "Check the order of things on this line.",
    "argument": "Check the arguments on this line.",
    "bounds": "Check where this loop starts and stops.",
    "indentation": "Check this line's indentation: it decides whether the line is inside the block above.",
    "statement": "This line cuts the loop short.",
}


def diagnose(bench: Bench, verdict: Verdict, verdicts: Mapping[str, Verdict]) -> list[Finding]:
    name, program = verdict.exercise.name, bench.program
    if verdict.status == "missing":
        return [unrun.why_missing(program, name)]
    if verdict.status == "not_attempted":
        return [Finding(f"`{name}` has not been written yet.", "not attempted")]
    if verdict.stop:
        return [unrun.why_stopped(verdict, bench.rubric.limits)]
    failure = verdict.failure
    if (verdict.status == "syntax_error" or (failure and failure.outcome.raised)) and (
        broken := unrun.why_broken(program, name)
    ):
        return [broken]
    if failure:
        return _explain(Inquiry(bench, verdict, failure, verdicts))
    findings = []
    if verdict.failed_hidden:
        message = "is right on the public cases, but not on the hidden ones, which have other sizes and values."
        findings.append(Finding(f"`{name}` {message} Does it work for any input?", "fails only on hidden cases"))
    if verdict.loop:
        message = "This loop runs once for each example. One NumPy operation on the whole array is far faster."
        findings.append(finding_at(*verdict.loop, message, "a loop over the examples", not verdict.exercise.vectorised))
    return findings


def _explain(inquiry: Inquiry) -> list[Finding]:
    if placeholder := unrun.placeholder_left(inquiry.bench.program, inquiry.verdict.exercise.name):
        return [placeholder]
    if inquiry.trial.outcome.raised:
        return [_explain_error(inquiry)]
    if not inquiry.trial.values:
        return [_explain_structure(inquiry)]
    return list(_explain_values(inquiry, _trace(inquiry)))


def _explain_error(inquiry: Inquiry) -> Finding:
    raised = inquiry.trial.outcome.raised
    assert raised
    part, line = _raising_line(inquiry)
    explanation = explain_error(inquiry, raised, line_of(part.statement.cell, line) if part else "")
    if raised.kind == "SignatureError" and inquiry.parts:
        part, line = inquiry.parts[0], inquiry.parts[0].statement.span[0]
    if part is None:
        return Finding(explanation.message, explanation.kind)
    if explanation.is_at_fault:
        return finding_at(part.statement.cell, line, explanation.message, explanation.kind)
    trace = _trace(inquiry)
    blame = _blame(inquiry, trace, inquiry.wrong)
    if blame and (blame.part, blame.line) != (part, line):
        relation = _of_variable(inquiry, blame)
        cause = _sentence(quoted(blame.variable), relation) if relation else _HINTS.get(blame.edit or "", "")
        message = f"{cause or 'This line gives a wrong value.'} Then line {line} fails. {explanation.message}"
        return finding_at(blame.part.statement.cell, blame.line, message, explanation.kind)
    statements = [node for node in part.statement.nodes if isinstance(node, ast.stmt) and node.lineno <= line]
    statement = max(statements, key=lambda node: node.lineno)
    reads = names_read(getattr(statement, "value", None) or statement)
    sources = trace.upstream(reads, part, float("inf")) if trace else []
    if blame or (trace and not isinstance(statement, ast.Assert) and not any(map(is_doubtful, sources))):
        return finding_at(part.statement.cell, line, explanation.message, explanation.kind)
    where = Finding("", cell=part.statement.cell.number, line=line).place
    return Finding(f"{explanation.message} ({where}, though the cause may lie earlier.)", explanation.kind)


def _raising_line(inquiry: Inquiry) -> tuple[Part | None, int]:
    """The innermost frame that is in this exercise's own code."""
    assert inquiry.trial.outcome.raised
    for file, line in reversed(inquiry.trial.outcome.raised.frames):
        cell = inquiry.bench.program.cell_named(file)
        for part in inquiry.parts:
            if part.statement.cell is cell and line in part.statement.span:
                return part, line
    return None, 0


def _explain_structure(inquiry: Inquiry) -> Finding:
    problem, function = inquiry.trial.problems[0], inquiry.parts[0].statement if inquiry.parts else None
    message, kind = problem.message[0].upper() + problem.message[1:], f"{problem.name} is missing or malformed"
    returns = [node for node in function.nodes if isinstance(node, ast.Return)] if function else []
    if inquiry.trial.returned is None and function and not any(node.value for node in returns):
        message = f"`{inquiry.verdict.exercise.name}` returns nothing. End it with a `return` of its result."
        return Finding(message, "returns nothing")
    place: tuple[Cell, int] | None = None
    if blame := _blame(inquiry, _trace(inquiry), inquiry.wrong):
        place = blame.part.statement.cell, blame.line
    elif (
        function
        and len(returns) == 1
        and problem.name == "the result"
        and isinstance(returns[0].value, ast.Tuple | ast.Name)
    ):
        place = function.cell, returns[0].lineno
    return finding_at(*place, message, kind) if place else Finding(message, kind)


def _explain_values(inquiry: Inquiry, trace: Trace | None) -> Iterator[Finding]:
    wanted = inquiry.wrong
    for number in range(MAX_FINDINGS):
        blame = _blame(inquiry, trace, wanted)
        known = causes.known_mistake(inquiry, blame.explains if blame else wanted)
        names = blame.explains if blame else known[1] if known else wanted
        if number and not (blame or known or _of_results(inquiry, names)):
            return  # What is left may well follow from a mistake that has been reported.
        if known and known[1] == names:
            kind, message = known[0].name, known[0].hint
        else:
            kind, message = _describe(inquiry, names, blame)
        message = " ".join(filter(None, [message, gradient_story(inquiry, names), _outer_variable(inquiry, blame)]))
        yield finding_at(blame.part.statement.cell, blame.line, message, kind) if blame else Finding(message, kind)
        if not (wanted := wanted - names):
            return


def _describe(inquiry: Inquiry, names: frozenset[str], blame: Blame | None) -> tuple[str, str]:
    """The most telling thing that is known: of the first wrong value if that is not a result, or else of a result."""
    leaves = [leaf for leaf in inquiry.trial.case.leaves if leaf.name in names]
    hint = _HINTS[blame.edit] if blame and blame.edit else ""
    stated = [problem for problem in inquiry.trial.problems if problem.message]
    if problem := next((problem for problem in stated if problem.name in names), None):
        return f"{problem.name} fails its check", problem.message
    inner = _of_variable(inquiry, blame) if blame and blame.variable not in names else None
    found = _of_results(inquiry, names)
    if blame and inner and not (found and found[1].kind.startswith("is m times")):
        found = blame.variable, inner
    first = next((leaf for leaf in leaves if blame and leaf.name == blame.variable), leaves[0])
    if not found or found[1].kind == "has the wrong shape":
        with suppress(Stopped):
            if relation := causes.miscounted(inquiry, first) or causes.ignored_argument(inquiry, first):
                found = first.name, relation
    if found:
        name, relation = found
        return f"{name} {relation.kind}", _sentence(quoted(name), relation, hint) + _others(leaves, name)
    if stated:
        return f"{stated[0].name} fails its check", f"{stated[0].message} {hint}".strip()
    name = blame.variable if blame and blame.variable else first.name
    message = (
        f"{quoted(name)} has the right shape, but not the right value."
        if name == first.name
        else f"`{name}` is the first value that is wrong."
    )
    return "", f"{message[0].upper()}{message[1:]} {hint}".strip() + _others(leaves, name)


def _of_results(inquiry: Inquiry, names: frozenset[str]) -> tuple[str, Relation] | None:
    """A relation for the first of these results that has one. A wrong shape comes before a wrong value."""
    trial, exercise = inquiry.trial, inquiry.verdict.exercise
    trials = [trial, *(other for other in inquiry.verdict.trials if other is not trial and other.values)]
    misshapen = [problem.name for problem in trial.problems if problem.check == "shape" and problem.name in names]
    if exercise.check and not misshapen:
        return None
    for name in misshapen or [leaf.name for leaf in trial.case.leaves if leaf.name in names][:1]:
        pairs = [
            Pair(t.case, t.values[name], leaf.value) for t in trials for leaf in t.case.leaves if leaf.name == name
        ]
        if relation := causes.swapped(name, trials) or relate(name, pairs):
            return name, relation
    return None


def _of_variable(inquiry: Inquiry, blame: Blame) -> Relation | None:
    if not blame.variable:
        return None
    if type(blame.actual) is int and type(blame.expected) is int:
        return Relation("is the wrong number", f"is {blame.actual} after this line, but should be {blame.expected}")
    return relate(blame.variable, [Pair(inquiry.trial.case, blame.actual, blame.expected)])


def _sentence(subject: str, relation: Relation, hint: str = "") -> str:
    return f"{subject[0].upper()}{subject[1:]} {relation.text}. {hint or relation.question}".strip()


def _others(leaves: list[Leaf], named: str) -> str:
    others = [quoted(leaf.name) for leaf in leaves if leaf.name != named and leaf.path[-1:] != (named,)]
    others = [name for name in others if "[" not in name]
    if not others or len(others) > 4:
        return ""
    listed = others[0] if len(others) == 1 else f"{', '.join(others[:-1])} and {others[-1]}"
    return f" The same mistake spoils {listed}."


def _outer_variable(inquiry: Inquiry, blame: Blame | None) -> str:
    """A blamed line that reads one of the notebook's variables, where it could have read an argument."""
    if blame is None:
        return ""
    on_line = {
        node.id for node in blame.part.statement.nodes if isinstance(node, ast.Name) and node.lineno == blame.line
    }
    outer = {name for part in inquiry.parts if is_variable(part.statement) for name in part.statement.names}
    read = sorted(
        name for name in on_line & outer & blame.part.statement.reads[1] if not name.isupper() or len(name) < 3
    )
    return f"Note that `{read[0]}` here is a variable from elsewhere in your file, not an argument." if read else ""


def _trace(inquiry: Inquiry) -> Trace | None:
    lender = inquiry.bench.lender
    with suppress(Stopped):
        return Trace(inquiry, lender) if isinstance(lender, ReferenceLender) else None
    return None


def _blame(inquiry: Inquiry, trace: Trace | None, wanted: frozenset[str]) -> Blame | None:
    with suppress(Stopped):
        if blame := find_blame(inquiry, trace, wanted):
            return blame
    only = [
        (part, s)
        for part in inquiry.parts
        if isinstance(part.statement.node, ast.stmt)
        for s in statements_of(part.statement.node)
    ]
    if len(only) == 1 and only[0][1].lineno == only[0][1].end_lineno:
        return Blame(only[0][0], only[0][1].lineno, wanted)
    return None
