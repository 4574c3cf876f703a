"""The verdict on one function. Its diagnosis and the marking of its callers use it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from grader.extract.cells import Cell
from grader.judge.exercise import Verdict
from grader.judge.kinds.function.exercise import FunctionExercise
from grader.judge.kinds.function.runner import CaseResult, RunStrategy
from grader.judge.kinds.function.spelling import Spelling


class Clash(Struct, frozen=True):
    """An exercise works with the reference's helpers, and fails with the student's own, which are right alone."""

    caller: str
    helpers: tuple[str, ...]
    failure: CaseResult
    is_in_ungraded_part: bool  # Then it is the helpers that are charged.


class CaseVerdict(Verdict, frozen=True):
    """The verdict on any exercise that is run on cases."""

    results: Sequence[CaseResult] = ()

    @property
    def failure(self) -> CaseResult | None:
        """The first public case that fails at the earliest check."""
        failed = [result for result in self.results if not result.passed]
        return min(failed, key=lambda result: result.progress[:2], default=None)

    @property
    def crashed(self) -> bool:
        return self.status in ("out_of_time", "out_of_memory", "crashed") or self.stop is not None

    @property
    def checks_made(self) -> list[str]:
        if not self.results or self.status in ("not_attempted", "held"):
            return []
        if missed := [name for name in ("structure", "shape") if name not in self.earned]:
            return missed[:1]
        return ["values", "gradient"]


class FunctionVerdict(CaseVerdict, frozen=True):
    exercise: FunctionExercise
    strategy: RunStrategy = RunStrategy()
    loop: tuple[Cell, int] | None = None
    misspelt: Spelling = Spelling()  # The keys that this exercise is charged for.
    clash: Clash | None = None

    @property
    def checks_made(self) -> list[str]:
        made = super().checks_made
        return [*made, "vectorised"] if self.loop and "values" in made else made


def function_verdicts(verdicts: Mapping[str, Verdict]) -> dict[str, FunctionVerdict]:
    return {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, FunctionVerdict)}
