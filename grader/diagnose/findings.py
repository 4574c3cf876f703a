"""Chooses what to tell the student about one exercise."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from grader.diagnose import unrun
from grader.diagnose.inquiry import Inquiry
from grader.diagnose.places import finding_at
from grader.judge.bench import Bench
from grader.judge.marking import Verdict
from grader.results import Finding


def diagnose(bench: Bench, verdict: Verdict, verdicts: Mapping[str, Verdict]) -> list[Finding]:
    name, program, failure = verdict.exercise.name, bench.program, verdict.failure
    if verdict.status == "missing":
        return [unrun.why_missing(program, name)]
    if verdict.status == "not_attempted":
        return [Finding(f"`{name}` has not been written yet.", "not attempted")]
    if verdict.stop:
        return [unrun.why_stopped(verdict, bench.rubric.limits)]
    if verdict.status in ("syntax_error", "raised") and (broken := unrun.why_broken(program, name)):
        return [broken]
    if failure is None:
        return _on_loops(verdict)
    if plain := unrun.placeholder_left(program, name) or unrun.parameters_reordered(program, name):
        return [plain]
    wrong = [helper for helper in verdict.exercise.helpers if verdicts[helper].status != "passed"]
    if wrong and bench.rubric.reference_source is None:  # A kit has none to lend, so this failure says nothing.
        return [Finding(f"`{name}` is not right, but mend `{wrong[0]}` first.", "a helper is wrong")]
    inquiry = Inquiry(bench, verdict, failure, verdicts)
    if not inquiry.parts:  # The function is only imported, so there is no line to look at.
        raised = failure.outcome.raised
        return [Finding(f"`{name}` is not right" + (f": {raised.message}." if raised else "."), "only imported")]
    # Imported here so that checking a right answer does not wait for them.
    from grader.diagnose.broken_results import explain_error, explain_structure
    from grader.diagnose.wrong_values import explain_values

    # Wrong values overflow, and a syntax tree may be too deep to rewrite.
    with np.errstate(all="ignore"), suppress(RecursionError):
        if failure.outcome.raised:
            return [explain_error(inquiry, failure.outcome.raised)]
        return explain_values(inquiry) if failure.values else [explain_structure(inquiry)]
    return [Finding(f"`{name}` is not right, and is too deeply nested to say why.")]


def hidden_findings(verdict: Verdict) -> list[Finding]:
    if not verdict.failed_hidden or verdict.failure:
        return []
    message = "is right on the public cases, but not on the hidden ones, which have other sizes and values."
    return [Finding(f"`{verdict.exercise.name}` {message} Does it work for any input?", "fails only on hidden cases")]


def _on_loops(verdict: Verdict) -> list[Finding]:
    message = "This loop runs once for each example. One NumPy operation on the whole array is far faster."
    is_advice = not verdict.exercise.vectorised
    return [finding_at(*verdict.loop, message, "a loop over the examples", is_advice)] if verdict.loop else []
