"""Finds the line that holds a mistake, and names it only once an experiment has confirmed it.

First, put one of the reference's values in place of a suspect, and see whether the result comes right. Where that
cannot decide, as with loop bounds and indentation, try small edits of the student's own code.
"""

import ast
import marshal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from grader.diagnose.edits import Edit, Kind, Vocabulary, layout_edits, statement_edits, statements_of
from grader.diagnose.inquiry import Inquiry, wrong_in
from grader.diagnose.places import finding_at
from grader.diagnose.trace import Observed, Series, Trace
from grader.extract.parse import UNPARSABLE, Broken
from grader.extract.program import Part
from grader.judge.compare import leaves_of
from grader.results import Finding
from grader.sandbox import wire
from grader.sandbox.session import Stopped

MAX_EDITS = 400
MAX_EDITS_OF_SLOW_CODE = 10
MAX_PLANTS = 60
BATCH = 12
_HINTS: dict[Kind, str] = {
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


@dataclass(frozen=True)
class Blame:
    part: Part
    line: int
    explains: frozenset[str]  # The wrong results that come right when this line does.
    hint: str = ""
    variable: str = ""
    actual: Any = None
    expected: Any = None  # The value that, put in place of `actual`, confirmed it.

    def finding(self, message: str, kind: str) -> Finding:
        return finding_at(self.part.statement.cell, self.line, message, kind)


def find_blame(inquiry: Inquiry, trace: Trace | None, wanted: frozenset[str]) -> Blame | None:
    """A line that accounts for some of the `wanted` results."""
    blame = None
    with suppress(Stopped):
        blame = _by_planting(inquiry, trace, wanted) if trace else None
        if blame is None or blame.explains != wanted:
            blame = _by_editing(inquiry, trace, wanted, whole=blame is not None) or blame
    return blame or _only_line(inquiry, wanted)


def _only_line(inquiry: Inquiry, wanted: frozenset[str]) -> Blame | None:
    code = [(part, node) for part in inquiry.parts if not isinstance(node := part.statement.node, Broken)]
    statements = [(part, statement) for part, node in code for statement in statements_of(node)]
    if len(statements) == 1 and statements[0][1].lineno == statements[0][1].end_lineno:
        return Blame(statements[0][0], statements[0][1].lineno, wanted)
    return None


def is_doubtful(observed: Observed) -> bool:
    """Whether a value that was computed from this one may be wrong through no fault of its own."""
    return observed.strays or observed.state == "unknown" or (observed.state == "known" and bool(observed.namesakes))


def _by_planting(inquiry: Inquiry, trace: Trace, wanted: frozenset[str]) -> Blame | None:
    """Suspects are tried from the most likely on. A later one wins only by explaining more."""
    innocent = _feeding_right_results(inquiry, trace)

    def is_first_wrong(suspect: Observed) -> bool:
        sources = trace.upstream(suspect.site.reads, suspect.site.part, suspect.time)
        own_line = (suspect.site.part, suspect.site.statement_line)
        # In a loop, a source that starts right was still right when the suspect first went wrong.
        earlier = (source for source in sources if not (source.strays and source.until > suspect.time))
        others = (s for s in earlier if (s.site.part, s.site.statement_line) != own_line)
        return not any(
            is_doubtful(source) and source not in innocent and not _is_blank(source, trace) for source in others
        )

    suspects = [o for o in trace.observed if o.state != "right" and not _is_blank(o, trace) and is_first_wrong(o)]
    likely = [o for o in suspects if is_doubtful(o) and not o.strays]
    rescaled = [o for o in suspects if o.state == "scaled" and o.namesakes]
    unlikely = [o for o in reversed(suspects) if o not in likely and not o.strays]
    rounds = [(o, [1.0, *trace.scales]) for o in likely] + [(o, [1.0]) for o in rescaled]
    best: Blame | None = None
    for suspect, scales in rounds + [(o, [1.0, *trace.scales]) for o in unlikely]:
        plants = islice(_plants(suspect, trace, scales), MAX_PLANTS)
        size = 2  # The first candidates are by far the likeliest.
        while batch := list(islice(plants, size)):
            size, number = BATCH, suspect.site.number
            calls = [inquiry.call(plants={number: [*plant.encoded]}) for plant in batch]
            for plant, outcome in zip(batch, inquiry.run(calls, patches=trace.tapped.patches), strict=True):
                left = inquiry.wrong_after(outcome)
                mended = wanted - left
                # A line that reads a result which is still wrong was only passing that on.
                is_cause = left <= inquiry.wrong and (len(suspect.series.encoded) > 1 or not suspect.site.reads & left)
                if is_cause and len(mended) > len(best.explains if best else ()):
                    site = suspect.site
                    best = Blame(site.part, site.line, mended, "", site.name, suspect.series.first, plant.first)
                if best and best.explains == wanted:
                    return best
        if trace.overflowed:
            break
    return best


def _plants(suspect: Observed, trace: Trace, scales: list[float]) -> Iterator[Series]:
    own = suspect.series
    if own.size is None:
        others = [series for series in trace.reference if own.first is None or type(series.first) is type(own.first)]
    else:
        numeric = (series for series in trace.reference if series.size and (series.name or series.size == own.size))
        others = sorted(numeric, key=lambda series: np.shape(series.first) != np.shape(own.first))
    for pool in (suspect.namesakes, [] if suspect.namesakes and len(scales) == 1 else others):
        distinct = {series.encoded: series for series in pool if series.encoded != own.encoded}.values()
        yield from distinct
        for series in (series for series in distinct if series.size and series.size == own.size):
            for scale in scales[1:]:
                yield Series("", tuple(wire.encode(series.at(i) * scale) for i in range(len(series.encoded))))


def _is_blank(observed: Observed, trace: Trace) -> bool:
    """An array of zeros, or an empty list, that later lines fill in. Planting the answer there proves nothing."""
    value, site = observed.series.first, observed.site
    if isinstance(value, list | dict):
        return not value
    if observed.series.size is None or np.any(value):
        return False
    filled = any(
        other.part is site.part and other.writes & site.writes for other in trace.tapped.sites[site.number + 1 :]
    )
    return filled and all(np.shape(value) == np.shape(other.first) for other in observed.namesakes)


def _feeding_right_results(inquiry: Inquiry, trace: Trace) -> set[Observed]:
    right = {leaf.name for leaf in inquiry.trial.case.leaves} - inquiry.wrong
    last = {observed.site.name: observed for observed in trace.observed if observed.site.name in right}.values()
    return {source for o in last for source in [o, *trace.upstream(o.site.reads, o.site.part, o.time)]}


def _by_editing(inquiry: Inquiry, trace: Trace | None, wanted: frozenset[str], whole: bool) -> Blame | None:
    """An edit counts only if it does as well on every public case. With `whole`, it must mend all that is wanted."""
    program, exercise = inquiry.bench.program, inquiry.verdict.exercise
    edits = _edits(inquiry, trace, layout_only=whole)
    for part, edit in islice(edits, MAX_EDITS_OF_SLOW_CODE if trace and trace.overflowed else MAX_EDITS):
        assert isinstance(part.statement.node, ast.stmt)
        patches = {}
        with edit.applied(), suppress(*UNPARSABLE, TypeError):
            code = program.compile(part.statement.cell, part.statement.node)
            patches = {program.parts.index(part): marshal.dumps(code)}
        if not patches:
            continue
        left = inquiry.wrong_after(inquiry.run([inquiry.call()], patches=patches)[0], patches=patches)
        mended = wanted - left
        # A result that was not there at all proves little by being partly right.
        if not (left <= inquiry.wrong and mended) or ((whole or not inquiry.trial.values) and mended != wanted):
            continue
        trials = inquiry.verdict.trials
        outcomes = inquiry.run([inquiry.call(trial.case) for trial in trials], patches=patches)
        if all(
            inquiry.wrong_after(outcome, trial.case, patches=patches) <= wrong_in(trial, exercise) - mended
            for trial, outcome in zip(trials, outcomes, strict=True)
        ):
            return Blame(part, edit.line, mended, _HINTS[edit.kind])
    return None


def _edits(inquiry: Inquiry, trace: Trace | None, layout_only: bool) -> Iterator[tuple[Part, Edit]]:
    """Loop headers and layout first, then the other statements, by how doubtful their values are."""
    case = inquiry.trial.case
    leaves = [*case.leaves, *leaves_of(case.arguments, ["arguments"])]
    keys = [key for leaf in leaves for key in leaf.path[-1:] if isinstance(key, str)]
    seen: dict[tuple[Part, int], list[Observed]] = {}
    for observed in trace.observed if trace else []:
        seen.setdefault((observed.site.part, observed.site.statement_line), []).append(observed)

    def rank(part: Part, statement: ast.stmt) -> int:
        values = seen.get((part, statement.lineno), [])
        if isinstance(statement, ast.For | ast.While):
            return 0
        if any(is_doubtful(value) and not value.strays for value in values):
            return 2
        is_literal = isinstance(getattr(statement, "value", None), ast.Dict | ast.Tuple | ast.Call)
        if not values or isinstance(statement, ast.Return) or (is_literal and values[0].site.line != statement.lineno):
            return 1
        return 4 if all(value.state == "right" and not value.strays for value in values) else 3

    nodes = {part: part.statement.node for part in inquiry.parts if isinstance(part.statement.node, ast.stmt)}
    ranked = sorted(((rank(p, s), p, s) for p, node in nodes.items() for s in statements_of(node)), key=lambda r: r[0])
    words = {part: Vocabulary.of(node, keys) for part, node in nodes.items()}

    def of_rank(*ranks: int) -> Iterator[tuple[Part, Edit]]:
        """Any one statement has scores of edits that swap a name. They wait until the other edits have been tried."""
        found = [(p, edit) for r, p, s in ranked if r in ranks for edit in statement_edits(s, words[p])]
        yield from sorted(found, key=lambda pair: pair[1].kind in ("variable", "key", "term"))

    layout = ((part, edit) for part, node in nodes.items() for edit in layout_edits(node))
    return layout if layout_only else chain(of_rank(0), layout, of_rank(1, 2), of_rank(3), of_rank(4))
