"""The findings for a result whose shapes or values are wrong. One mistake gives one finding."""

import ast
import re
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from grader.diagnose import causes
from grader.diagnose.diagnosis import Blame, Diagnosis
from grader.diagnose.gradients import gradient_note
from grader.diagnose.locate.blame import find_blame, with_hint
from grader.diagnose.locate.trace import trace_of
from grader.diagnose.relations import Pair, Relation, is_binary, relate
from grader.extract.resolve import is_variable
from grader.model.marks import Finding
from grader.model.text import listed, quoted
from grader.sandbox.session import Stopped
from grader.values.paths import Leaf

MAX_LINES = 4


def explain_values(diagnosis: Diagnosis) -> list[Finding]:
    """Each round accounts for some of the wrong results, until none is left or nothing more is sure."""
    trace, wanted = trace_of(diagnosis), diagnosis.wrong
    findings: dict[str, Finding] = {}
    repeats: dict[str, list[str]] = {}
    whole = causes.known_mistake(diagnosis, wanted)
    is_all_known, may_edit = bool(whole and whole[1] == wanted), True
    for _ in range(MAX_LINES):
        blame = find_blame(diagnosis, trace, wanted, may_edit)
        # One known mistake accounts for it all, so any further line is found in the way that the first was.
        may_edit = not (is_all_known and blame and not blame.hint)
        known = causes.known_mistake(diagnosis, blame.explains if blame else wanted)
        names = blame.explains if blame else known[1] if known else wanted
        if findings and not (blame or known):
            break  # The remaining wrong results may follow from a mistake that has been reported.
        if known and known[1] == names:
            cause, kind, message = known[0].name, known[0].name, known[0].hint
        else:
            cause, kind, message = _describe(diagnosis, names, blame)
        is_reported = blame and any(finding.line == blame.line for finding in findings.values())
        if not is_reported and cause not in findings:
            sentences = [message, gradient_note(diagnosis, names), _outer_variable(diagnosis, blame)]
            message = " ".join(filter(None, sentences))
            findings[cause] = blame.finding(message, kind) if blame else Finding(message, kind)
        elif not is_reported and blame:
            repeats.setdefault(cause, []).append(str(blame.line))
        if not (wanted := wanted - names):
            break
    for cause, lines in repeats.items():
        also = f"The same goes for line{'s' * (len(lines) > 1)} {listed(lines)}."
        findings[cause] = replace(findings[cause], message=f"{findings[cause].message} {also}")
    return list(findings.values())


def relation_of_variable(diagnosis: Diagnosis, blame: Blame) -> Relation | None:
    pair = Pair(diagnosis.case, blame.actual, blame.expected, diagnosis.runner.rubric.conventions)
    return relate(blame.variable, [pair]) if blame.variable else None


def _describe(diagnosis: Diagnosis, names: frozenset[str], blame: Blame | None) -> tuple[str, str, str]:
    """The cause, the kind and the message: the most useful thing that is known about these wrong results."""
    leaves = [leaf for leaf in diagnosis.case.leaves if leaf.name in names]
    variable, hint = (blame.variable, blame.hint) if blame else ("", "")
    problems = diagnosis.failure.problems
    if stated := [p for p in problems if p.message and (p.name in names or p.name not in diagnosis.wrong)]:
        name, message = stated[0].name, stated[0].message
        return re.sub(r"`\w+`|[\d.]+", "", message), f"{name} fails its check", f"{message} {hint}".strip()
    first = min(leaves, key=lambda leaf: (leaf.name != variable, *_vagueness(diagnosis, leaf)))
    name, relation = _best_relation(diagnosis, first, blame)
    if relation:
        kind = f"{name} {relation.kind}"
    else:
        name, kind, hint = variable or name, "", with_hint(diagnosis, blame).hint if blame else ""
        is_array = np.ndim(first.value) > 0
        what = "has the right shape, but not the right value" if is_array else "does not have the right value"
        what = what if name in names else "is the first value that is wrong"
        relation = Relation(name, what)
    return relation.kind, kind, relation.about(name, hint) + _others(leaves, name, is_sure=blame is not None)


def _best_relation(diagnosis: Diagnosis, leaf: Leaf, blame: Blame | None) -> tuple[str, Relation | None]:
    """A result's relation holds on every public case, so it comes first, unless the blamed value is another."""
    relation = _relation_of_result(diagnosis, leaf)
    is_enough = relation and (relation.is_decisive or (blame and blame.variable == leaf.name))
    if blame and not is_enough and (inner := relation_of_variable(diagnosis, blame)):
        return blame.variable, inner
    if relation is None or (relation.is_vague and np.ndim(diagnosis.failure.values[leaf.name])):
        with suppress(Stopped):
            relation = causes.miscounted(diagnosis, leaf) or causes.ignored_argument(diagnosis, leaf) or relation
    return leaf.name, relation


def _vagueness(diagnosis: Diagnosis, leaf: Leaf) -> tuple[bool, bool, bool]:
    """A wrong shape says most about the cause. Decisions and histories come from other results, and say least."""
    has_right_shape = np.shape(diagnosis.failure.values[leaf.name]) == np.shape(leaf.value)
    is_derived = isinstance(leaf.value, list) or is_binary(leaf.value)
    return has_right_shape, is_derived, _relation_of_result(diagnosis, leaf) is None


def _relation_of_result(diagnosis: Diagnosis, leaf: Leaf) -> Relation | None:
    result, name = diagnosis.failure, leaf.name
    results = [result, *(other for other in diagnosis.verdict.results if other is not result and name in other.values)]
    conventions = diagnosis.runner.rubric.conventions
    pairs = [
        Pair(r.case, r.values[name], own.value, conventions)
        for r in results
        for own in r.case.leaves
        if own.name == name
    ]
    return causes.swapped(name, results) or relate(name, pairs)


def _others(leaves: list[Leaf], named: str, is_sure: bool) -> str:
    others = [quoted(leaf.name) for leaf in leaves if leaf.name != named and leaf.name.isidentifier()]
    if not others or len(others) > 4:
        return ""
    return f" The same mistake affects {listed(others)}." if is_sure else f" Also wrong: {listed(others)}."


def _outer_variable(diagnosis: Diagnosis, blame: Blame | None) -> str:
    """The blamed line may read one of the notebook's variables where it should have read an argument."""
    if blame is None:
        return ""
    statement = blame.part.statement
    on_line = {node.id for node in statement.nodes if isinstance(node, ast.Name) and node.lineno == blame.line}
    outer = {name for part in diagnosis.parts if is_variable(part.statement) for name in part.statement.names}
    read = sorted(on_line & outer & statement.reads[1])
    return f"Note that `{read[0]}` here is a variable from elsewhere in your file, not an argument." if read else ""
