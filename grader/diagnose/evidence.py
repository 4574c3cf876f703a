"""What a page shows of one exercise: the student's code, and a public case with expected beside actual."""

import hashlib
from functools import lru_cache
from typing import Any

from grader.diagnose.places import MAX_LINE
from grader.extract.program import Program
from grader.extract.script import Statement
from grader.judge.kinds.function.runner import CaseResult
from grader.judge.kinds.function.verdict import Verdict
from grader.judge.rubric import Case
from grader.model.figures import Picture
from grader.model.results import Comparison, Evidence, Finding, Grid, Listing
from grader.values.compare import close
from grader.values.paths import Leaf, leaves_of
from grader.values.table import describe, kind_of, preview

MAX_VALUES = 30  # Of a result with hundreds of parts, the wrong ones are shown first.
MAX_LISTED_LINES = 300


def evidence_of(program: Program, verdict: Verdict, findings: list[Finding], pictures: list[Picture]) -> Evidence:
    listings = [_listing(statement) for statement in _shown(program, verdict.exercise.name, findings)]
    result = verdict.failure or next(iter(verdict.results), None)
    if result is None or verdict.status == "not_attempted":
        return Evidence(listings)
    by_property = verdict.exercise.check is not None
    leaves = result.case.leaves if result.values else []
    if len(leaves) > MAX_VALUES:
        wrong = {problem.name for problem in result.problems}
        leaves = sorted(leaves, key=lambda leaf: leaf.name not in wrong)[:MAX_VALUES]
    comparisons = [_comparison(result, leaf, by_property) for leaf in leaves]
    raised = result.outcome.raised
    error = f"{raised.kind}: {raised.message}"[:600] if raised else ""
    inputs = _inputs(result.case, tuple(verdict.exercise.signature.parameters)) if verdict.failure else []
    return Evidence(listings, inputs, comparisons, result.outcome.printed[:2000], error, pictures)


def fingerprint(verdict: Verdict) -> str:
    """Equal for two students whose results on the public cases are equal to four figures."""
    if not (verdict.failure and verdict.failure.values):
        return ""
    values = [(name, _grid(name, value).rows) for result in verdict.results for name, value in result.values.items()]
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def _shown(program: Program, name: str, findings: list[Finding]) -> list[Statement]:
    """The function, and any other statement that a finding points into."""
    definition = program.definitions[name]
    shown = [definition.statement] if definition else []
    for finding in findings:
        for statement in program.files.script(finding.file).statements if finding.file else []:
            is_cited = statement.cell.number == finding.cell and finding.line in statement.span
            if is_cited and not any(other.cell is statement.cell and finding.line in other.span for other in shown):
                shown.append(statement)
    return shown


def _listing(statement: Statement) -> Listing:
    lines = statement.text.split("\n")[:MAX_LISTED_LINES]
    return Listing(statement.cell.file, statement.cell.number, statement.span[0], [line[:MAX_LINE] for line in lines])


def _comparison(result: CaseResult, leaf: Leaf, by_property: bool) -> Comparison:
    actual = result.values[leaf.name]
    if by_property:  # Many values would be right, so only the shape is expected.
        agrees = all(problem.name != leaf.name and problem.name in result.values for problem in result.problems)
        return Comparison(Grid(leaf.name, describe(leaf.value)), _grid(leaf.name, actual), agrees)
    expected = _expected(result.case)[leaf.name]
    margin, kind = result.case.margins.get(leaf.name, 0.0), kind_of(leaf.value)
    if result.passed or close(actual, leaf.value, margin=margin):
        return Comparison(expected, _grid(leaf.name, actual), True)
    differs = kind.differences(actual, leaf.value, margin) if kind.shape(actual) == kind.shape(leaf.value) else []
    return Comparison(expected, _grid(leaf.name, actual, differs), False)


@lru_cache(maxsize=1024)
def _expected(case: Case) -> dict[str, Grid]:
    return {leaf.name: _grid(leaf.name, leaf.value) for leaf in case.leaves}


@lru_cache(maxsize=1024)
def _inputs(case: Case, parameters: tuple[str, ...]) -> list[Grid]:
    arguments = {name: value for name, value in case.arguments.items() if name in parameters}
    return [_grid(leaf.name, leaf.value) for leaf in leaves_of(arguments, ["arguments"])[:MAX_VALUES]]


def _grid(name: str, value: Any, differs: list[tuple[int, int]] | None = None) -> Grid:
    shown = preview(value)
    return Grid(name, shown.description, shown.rows, differs or [], shown.cropped)
