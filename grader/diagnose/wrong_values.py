"""The findings for a result whose shapes or values are wrong. One mistake gives one finding."""

import ast
import re
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from grader.diagnose import causes
from grader.diagnose.blame import Blame, find_blame
from grader.diagnose.gradients import gradient_story
from grader.diagnose.inquiry import Inquiry
from grader.diagnose.relations import Pair, Relation, relate
from grader.diagnose.trace import trace_of
from grader.extract.resolve import is_variable
from grader.judge.compare import Leaf, quoted
from grader.results import Finding
from grader.sandbox.session import Stopped

MAX_LINES = 4


def explain_values(inquiry: Inquiry) -> list[Finding]:
    """Each round accounts for some of the wrong results, until none is left or nothing more is sure."""
    trace, wanted = trace_of(inquiry), inquiry.wrong
    findings: dict[str, Finding] = {}
    for _ in range(MAX_LINES):
        blame = find_blame(inquiry, trace, wanted)
        known = causes.known_mistake(inquiry, blame.explains if blame else wanted)
        names = blame.explains if blame else known[1] if known else wanted
        if findings and not (blame or known):
            break  # What is left may well follow from a mistake that has been reported.
        if known and known[1] == names:
            cause, kind, message = known[0].name, known[0].name, known[0].hint
        else:
            cause, kind, message = _describe(inquiry, names, blame)
        if (first := findings.get(cause)) is None:
            message = " ".join(filter(None, [message, gradient_story(inquiry, names), _outer_variable(inquiry, blame)]))
            findings[cause] = blame.finding(message, kind) if blame else Finding(message, kind)
        elif blame and blame.line != first.line:
            findings[cause] = replace(first, message=f"{first.message} The same goes for line {blame.line}.")
        if not (wanted := wanted - names):
            break
    return list(findings.values())


def relation_of_variable(inquiry: Inquiry, blame: Blame) -> Relation | None:
    if not blame.variable:
        return None
    if type(blame.actual) is int and type(blame.expected) is int:
        return Relation("is the wrong number", f"is {blame.actual} after this line, but should be {blame.expected}")
    return relate(blame.variable, [Pair(inquiry.trial.case, blame.actual, blame.expected)])


def _describe(inquiry: Inquiry, names: frozenset[str], blame: Blame | None) -> tuple[str, str, str]:
    """The cause, the kind and the message: the most telling thing that is known of these wrong results."""
    leaves = [leaf for leaf in inquiry.trial.case.leaves if leaf.name in names]
    variable, hint = (blame.variable, blame.hint) if blame else ("", "")
    first = min(leaves, key=lambda leaf: (leaf.name != variable, not _is_misshapen(inquiry, leaf), _is_derived(leaf)))
    if stated := [p for p in inquiry.trial.problems if p.message and (p.name in names or p.name not in inquiry.wrong)]:
        name, message = stated[0].name, stated[0].message
        return re.sub(r"`\w+`|[\d.]+", "", message), f"{name} fails its check", f"{message} {hint}".strip()
    name, relation = first.name, _relation_of_result(inquiry, first)
    inner = relation_of_variable(inquiry, blame) if blame and variable not in names else None
    if inner and not (relation and relation.kind.startswith("is m times")):
        name, relation = variable, inner
    elif relation is None or relation.kind == "has the wrong shape":
        with suppress(Stopped):
            relation = causes.miscounted(inquiry, first) or causes.ignored_argument(inquiry, first) or relation
    others = _others(leaves, name if relation else variable or name, is_sure=blame is not None)
    if relation:
        return relation.kind, f"{name} {relation.kind}", relation.about(name, hint) + others
    if variable and variable != first.name:
        return variable, "", f"`{variable}` is the first value that is wrong. {hint}".strip() + others
    return name, "", Relation("", "has the right shape, but not the right value").about(name, hint) + others


def _is_misshapen(inquiry: Inquiry, leaf: Leaf) -> bool:
    return any(problem.check == "shape" and problem.name == leaf.name for problem in inquiry.trial.problems)


def _is_derived(leaf: Leaf) -> bool:
    """Decisions and histories come from other results, so they say least about the cause."""
    return isinstance(leaf.value, list) or bool(np.ndim(leaf.value) and np.all(np.isin(leaf.value, (0, 1))))


def _relation_of_result(inquiry: Inquiry, leaf: Leaf) -> Relation | None:
    trial, name = inquiry.trial, leaf.name
    trials = [trial, *(other for other in inquiry.verdict.trials if other is not trial and name in other.values)]
    pairs = [Pair(t.case, t.values[name], own.value) for t in trials for own in t.case.leaves if own.name == name]
    return causes.swapped(name, trials) or relate(name, pairs)


def _others(leaves: list[Leaf], named: str, is_sure: bool) -> str:
    others = [quoted(leaf.name) for leaf in leaves if leaf.name != named and leaf.name.isidentifier()]
    if not others or len(others) > 4:
        return ""
    listed = others[0] if len(others) == 1 else f"{', '.join(others[:-1])} and {others[-1]}"
    return f" The same mistake spoils {listed}." if is_sure else f" Also wrong: {listed}."


def _outer_variable(inquiry: Inquiry, blame: Blame | None) -> str:
    """The blamed line may read one of the notebook's variables where it should have read an argument."""
    if blame is None:
        return ""
    statement = blame.part.statement
    on_line = {node.id for node in statement.nodes if isinstance(node, ast.Name) and node.lineno == blame.line}
    outer = {name for part in inquiry.parts if is_variable(part.statement) for name in part.statement.names}
    read = sorted(on_line & outer & statement.reads[1])
    return f"Note that `{read[0]}` here is a variable from elsewhere in your file, not an argument." if read else ""
