"""What marking has found of one exercise, and the points that follow from it."""

import math
from collections.abc import Sequence

from msgspec import Struct

from grader.extract.cells import Cell
from grader.judge.holding import Hold
from grader.judge.kinds.function.runner import CaseResult, RunStrategy
from grader.judge.kinds.function.spelling import Spelling
from grader.judge.rubric import Exercise
from grader.model.results import Check, ExerciseStatus
from grader.sandbox.session import Stopped


class Clash(Struct, frozen=True):
    """An exercise works with the reference's helpers, and fails with the student's own, which are right alone."""

    caller: str
    helpers: tuple[str, ...]
    failure: CaseResult
    is_in_ungraded_part: bool  # Then it is the helpers that are charged.


class Verdict(Struct, frozen=True):
    """Of the hidden cases it holds only which checks they failed, so nothing else of them can reach a page."""

    exercise: Exercise
    status: ExerciseStatus
    earned: frozenset[str] = frozenset()
    strategy: RunStrategy = RunStrategy()
    results: Sequence[CaseResult] = ()
    stop: Stopped | None = None
    hold: Hold | None = None
    lent: tuple[str, ...] = ()
    loop: tuple[Cell, int] | None = None
    failed_hidden: bool = False
    misspelt: Spelling = Spelling()  # The keys that this exercise is charged for.
    clash: Clash | None = None

    @property
    def failure(self) -> CaseResult | None:
        """The first public trial that fails at the earliest check."""
        failed = [result for result in self.results if not result.passed]
        return min(failed, key=lambda result: result.progress[:2], default=None)

    @property
    def crashed(self) -> bool:
        return self.status in ("out_of_time", "out_of_memory", "crashed") or self.stop is not None

    @property
    def checks(self) -> list[Check]:
        checks, reached = [], bool(self.results) and self.status not in ("not_attempted", "held")
        for name, weight in self.exercise.weights.items():
            points = round(weight * self.exercise.points, 2)
            if name in self.earned:
                checks.append(Check(name, "passed", points, points))
            else:
                made = reached and (name != "vectorised" or self.loop is not None)
                checks.append(Check(name, "failed" if made else "skipped", 0.0, points))
                reached &= name not in ("structure", "shape")
        return checks

    @property
    def score(self) -> float:
        return round(math.fsum(self.exercise.weights[name] for name in self.earned) * self.exercise.points, 2)
