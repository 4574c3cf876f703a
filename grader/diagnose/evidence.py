"""Collects one exercise's details for a page: the student's code, and a public case's expected and actual values."""

import hashlib
from collections.abc import Iterable
from itertools import islice

from grader.diagnose.findings import MAX_LINE, line_of
from grader.extract.program import Program
from grader.extract.script import Statement
from grader.judge.kinds.function.runner import CaseResult
from grader.judge.kinds.function.verdict import CaseVerdict, FunctionVerdict
from grader.model.feedback import Comparison, Evidence, Grid, Listing
from grader.model.figures import Picture
from grader.model.marks import Finding
from grader.sandbox.messages import MAX_PRINTED
from grader.values.compare import close
from grader.values.kind import Preview
from grader.values.paths import Leaf
from grader.values.table import describe, kind_of, preview

MAX_VALUES = 30  # Of a result with hundreds of parts, the wrong ones are shown first.
MAX_LISTED_LINES = 300


def evidence_of(program: Program, verdict: CaseVerdict, findings: list[Finding], pictures: list[Picture]) -> Evidence:
    listings = [_listing(statement) for statement in _shown(program, verdict.exercise.definitions, findings)]
    result = verdict.failure or next(iter(verdict.results), None)
    if result is None or verdict.status == "not_attempted":
        return Evidence(listings)
    by_property = isinstance(verdict, FunctionVerdict) and verdict.exercise.check is not None
    leaves = result.case.leaves if result.values else []
    if len(leaves) > MAX_VALUES:
        wrong = {problem.name for problem in result.problems}
        leaves = sorted(leaves, key=lambda leaf: leaf.name not in wrong)[:MAX_VALUES]
    comparisons = [_comparison(result, leaf, by_property) for leaf in leaves]
    raised = result.outcome.raised
    error = f"{raised.kind}: {raised.message}"[:600] if raised else ""
    parameters = [name for signature in verdict.exercise.definitions.values() for name in signature.parameters]
    passed_in = (leaf for leaf in result.case.inputs if leaf.path[0] in parameters)
    inputs = [_grid(leaf.name, preview(leaf.value)) for leaf in islice(passed_in, MAX_VALUES if verdict.failure else 0)]
    return Evidence(listings, inputs, comparisons, result.outcome.printed[:MAX_PRINTED], error, pictures)


def fingerprint(verdict: CaseVerdict) -> str:
    """Equal for two students whose results on the public cases are equal to four figures."""
    if not (verdict.failure and verdict.failure.values):
        return ""
    values = [(name, preview(value).rows) for result in verdict.results for name, value in result.values.items()]
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def _shown(program: Program, names: Iterable[str], findings: list[Finding]) -> list[Statement]:
    """The function, and any other statement that a finding points into."""
    shown = [definition.statement for name in names if (definition := program.definitions[name])]
    for finding in findings:
        for statement in program.files.script(finding.file).statements if finding.file else []:
            is_cited = statement.cell.number == finding.cell and finding.line in statement.span
            is_cited = is_cited and line_of(statement.cell, finding.line or 0).strip() == finding.code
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
        return Comparison(Grid(leaf.name, describe(leaf.value)), _grid(leaf.name, preview(actual)), agrees)
    expected = _grid(leaf.name, result.case.previews[leaf.name])
    margin, kind = result.case.margins.get(leaf.name, 0.0), kind_of(leaf.value)
    if result.passed or close(actual, leaf.value, margin=margin):
        return Comparison(expected, _grid(leaf.name, preview(actual)), True)
    differs = kind.differences(actual, leaf.value, margin) if kind.shape(actual) == kind.shape(leaf.value) else []
    return Comparison(expected, _grid(leaf.name, preview(actual), differs), False)


def _grid(name: str, shown: Preview, differs: list[tuple[int, int]] | None = None) -> Grid:
    return Grid(name, shown.description, shown.rows, differs or [], shown.cropped)
