"""Chooses what to tell the student about one exercise."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from grader.diagnose import static
from grader.diagnose.advice import advice_on
from grader.diagnose.diagnosis import Diagnosis
from grader.diagnose.places import finding_at
from grader.extract.program import Program
from grader.judge.kinds.function.runner import CaseRunner
from grader.judge.kinds.function.verdict import Clash, Verdict
from grader.model.results import Finding
from grader.model.text import listed


def diagnose(runner: CaseRunner, verdict: Verdict, verdicts: Mapping[str, Verdict]) -> list[Finding]:
    if verdict.hold:
        return []
    return _faults(runner, verdict, verdicts) + advice_on(runner.program, verdict, verdicts)


def after_hidden_cases(program: Program, verdict: Verdict, findings: list[Finding]) -> list[Finding]:
    name = verdict.exercise.name
    if hold := verdict.hold:
        message = f"`{name}` {hold.cause}."
        if hold.place and (cell := program.cell_named(hold.place[0])):
            return [finding_at(cell, hold.place[1], message, hold.kind)]
        return [Finding(message, hold.kind), *findings]
    if not verdict.failed_hidden or verdict.failure:
        return findings
    message = "is right on the public cases, but not on the hidden ones, which have other sizes and values."
    return [Finding(f"`{name}` {message} Does it work for any input?", "fails only on hidden cases"), *findings]


def with_common_lines(findings: Mapping[str, list[Finding]]) -> dict[str, list[Finding]]:
    """A line in a helper of the student's own may cost several exercises, and is still one mistake."""
    costs: dict[tuple[str | None, str], dict[str, None]] = defaultdict(dict)
    for name, own in findings.items():
        for finding in (finding for finding in own if finding.place and not finding.advice):
            costs[finding.file, finding.place][name] = None

    def noted(finding: Finding) -> Finding:
        if finding.advice or len(names := costs[finding.file, finding.place]) < 2:
            return finding
        note = f"This is one mistake: the same line costs points in {listed([f'`{name}`' for name in names])}."
        return replace(finding, message=f"{finding.message} {note}")

    return {name: [*map(noted, own)] for name, own in findings.items()}


def _faults(runner: CaseRunner, verdict: Verdict, verdicts: Mapping[str, Verdict]) -> list[Finding]:
    name, program, failure = verdict.exercise.name, runner.program, verdict.failure
    if verdict.status == "missing":
        return [static.why_missing(program, name)]
    if verdict.status == "not_attempted":
        return [Finding(f"`{name}` has not been written yet.", "not attempted")]
    if verdict.stop:
        return [static.why_stopped(verdict, runner.rubric.limits)]
    if verdict.status in ("syntax_error", "raised") and (broken := static.why_broken(program, name)):
        return [broken]
    if verdict.clash:
        return [_on_clash(program, verdict.clash)]
    if failure is None:
        return _on_loops(verdict)
    if plain := static.placeholder_left(program, name) or static.parameters_reordered(program, name):
        return [plain]
    wrong = [helper for helper in verdict.exercise.helpers if verdicts[helper].status != "passed"]
    if wrong and runner.rubric.reference_source is None:  # A kit has none to lend, so this failure says nothing.
        return [Finding(f"`{name}` is not right, but fix `{wrong[0]}` first.", "a helper is wrong")]
    diagnosis = Diagnosis(runner, verdict, failure, verdicts)
    if not diagnosis.parts:  # The function is only imported, so there is no line to look at.
        raised = failure.outcome.raised
        return [Finding(f"`{name}` is not right" + (f": {raised.message}." if raised else "."), "only imported")]
    # Imported here so that checking a right answer does not wait for them.
    from grader.diagnose.errors import explain_error, explain_structure
    from grader.diagnose.wrong_values import explain_values

    # Wrong values overflow, and a syntax tree may be too deep to rewrite.
    with np.errstate(all="ignore"), suppress(RecursionError):
        if failure.outcome.raised:
            return [explain_error(diagnosis, failure.outcome.raised)]
        return explain_values(diagnosis) if failure.values else [explain_structure(diagnosis)]
    return [Finding(f"`{name}` is not right, and is too deeply nested to say why.")]


def _on_clash(program: Program, clash: Clash) -> Finding:
    """Either function may be the one to change, so no line is blamed."""
    raised, helpers = clash.failure.outcome.raised, listed([f"`{helper}`" for helper in clash.helpers])
    effect = f"raises {raised.kind}" if raised else "gives a wrong result"
    if raised and raised.frames and (cell := program.cell_named(raised.frames[-1][0])):
        effect += f" at {Finding('', cell=cell.number, line=raised.frames[-1][1]).place.lower()}"
    message = f"Your `{clash.caller}` works with the reference's {helpers}, but with your own it {effect}."
    advice = "Check that what the one returns has the parts, the order and the types that the other needs."
    return Finding(f"{message} {advice}", "two functions do not work together")


def _on_loops(verdict: Verdict) -> list[Finding]:
    message = "This loop runs once for each example. One NumPy operation on the whole array is far faster."
    is_advice = not verdict.exercise.vectorised
    return [finding_at(*verdict.loop, message, "a loop over the examples", is_advice)] if verdict.loop else []
