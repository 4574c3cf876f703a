"""One failed exercise, and the experiments that can be run on it. They use public cases only."""

import ast
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from grader.diagnose.findings import finding_at
from grader.extract.program import Part
from grader.judge.kinds.function.exercise import Case, FunctionExercise
from grader.judge.kinds.function.runner import CaseResult, CaseRunner
from grader.judge.kinds.function.verdict import FunctionVerdict
from grader.model.limits import Limits
from grader.model.marks import Finding
from grader.sandbox.messages import Call, Outcome
from grader.sandbox.session import Stopped
from grader.values.compare import alike, close

EXPERIMENT_SECONDS = 1.0
DIAGNOSIS_SECONDS = 15.0  # Only a safeguard: experiments are limited by number, so that findings are repeatable.


class Blame(Struct, frozen=True):
    part: Part
    line: int
    explains: frozenset[str]  # The wrong results that become right when this line is fixed.
    hint: str = ""
    variable: str = ""
    actual: Any = None
    expected: Any = None  # The value that was substituted for `actual` to confirm the line.

    def finding(self, message: str, kind: str) -> Finding:
        return finding_at(self.part.statement.cell, self.line, message, kind)


class Diagnosis(Struct, frozen=True, dict=True):
    runner: CaseRunner
    verdict: FunctionVerdict
    failure: CaseResult  # The failure to explain.
    verdicts: Mapping[str, FunctionVerdict]
    started: float = field(default_factory=time.monotonic)

    @property
    def exercise(self) -> FunctionExercise:
        return self.verdict.exercise

    @property
    def case(self) -> Case:
        return self.failure.case

    @cached_property
    def parts(self) -> list[Part]:
        """The exercise's own code: its function first, then the student's helpers and constants."""
        program, name = self.runner.program, self.exercise.name
        needed = program.own_parts(name, self.verdict.strategy.globals_at_definition)
        own = (part for part in program.parts if part in needed and part.script.file in program.files.cells)
        return sorted(own, key=lambda part: part is not program.definitions[name])

    @cached_property
    def trees(self) -> dict[Part, ast.stmt]:
        return {part: part.statement.copy_of_tree() for part in self.parts if isinstance(part.statement.node, ast.stmt)}

    @cached_property
    def wrong(self) -> frozenset[str]:
        return wrong_in(self.failure, self.exercise)

    @property
    def limits(self) -> Limits:
        return replace(self.runner.rubric.limits, cpu_seconds=EXPERIMENT_SECONDS, wall_seconds=DIAGNOSIS_SECONDS)

    def call(self, case: Case | None = None, **changes: Any) -> Call:
        return replace(self.runner.call(case or self.case, self.verdict.strategy), **changes)

    def run(self, calls: list[Call], **options: Any) -> list[Outcome]:
        if time.monotonic() - self.started > DIAGNOSIS_SECONDS:
            self.runner.work.stops.append(stop := Stopped("wall"))
            raise stop
        return self.runner.run(self.exercise, self.verdict.strategy, calls, self.limits, **options)

    def wrong_after(self, outcome: Outcome, case: Case | None = None, **options: Any) -> frozenset[str]:
        exercise, strategy = self.exercise, self.verdict.strategy
        result = self.runner.assess(exercise, strategy, case or self.case, outcome, limits=self.limits, **options)
        return wrong_in(result, exercise)


def wrong_in(result: CaseResult, exercise: FunctionExercise) -> frozenset[str]:
    """The names of the leaves that are wrong: all of them, where none can be singled out."""
    leaves, named = frozenset(leaf.name for leaf in result.case.leaves), {problem.name for problem in result.problems}
    if any(problem.check == "structure" for problem in result.problems) or not named <= leaves:
        return leaves
    agrees = alike if exercise.cases.is_random else close
    # The judge stops at a wrong shape, before it has compared any values.
    if any(problem.check == "shape" for problem in result.problems):
        named |= {leaf.name for leaf in result.case.leaves if not agrees(result.values[leaf.name], leaf.value)}
    return frozenset(named)
