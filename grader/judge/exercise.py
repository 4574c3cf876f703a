"""The base classes of an exercise and of its verdict. `kinds/table.py` lists the kinds."""

import math
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from grader.judge.reference import Reference
from grader.model.code import Signature
from grader.model.marks import Check, ExerciseStatus
from grader.sandbox.messages import Forbidden
from grader.sandbox.session import Stopped


class Exercise(Struct, frozen=True, eq=False, dict=True, kw_only=True):
    name: str
    points: float
    helpers: tuple[str, ...] = ()  # The exercises that the reference calls, directly or not.
    forbid: tuple[str, ...] = ()  # As `Forbidden.names`.

    @property
    def weights(self) -> Mapping[str, float]:
        """Each check's share of the points, in the order in which they are made."""
        raise NotImplementedError

    @property
    def definitions(self) -> Mapping[str, Signature]:
        """The functions to load from the student's files."""
        raise NotImplementedError

    @property
    def suppliers(self) -> tuple[str, ...]:
        """The exercises whose results are its arguments."""
        return ()

    @property
    def forbidden(self) -> Forbidden | None:
        if not self.forbid:
            return None
        others = tuple(name for name in self.helpers if name not in self.definitions)
        return Forbidden(self.forbid, tuple(self.definitions), others)

    def prepare(self, reference: Reference) -> object:
        """Does the work that a whole class shares, and gives the values that the marks depend on."""
        return None


def watched_definitions(exercises: Iterable[Exercise]) -> list[str]:
    """For `Provided.watched`."""
    return [name for exercise in exercises if exercise.forbid for name in exercise.definitions]


class Hold(Struct, frozen=True):
    """Why an exercise has no mark."""

    kind: str
    cause: str
    remedy: str = ""  # What the instructor can do.
    place: tuple[str, int] | None = None  # A file's name in the sandbox, and a line.


class Verdict(Struct, frozen=True):
    """Of the hidden cases it holds only which checks they failed, so nothing else of them can reach a page."""

    exercise: Exercise
    status: ExerciseStatus
    earned: frozenset[str] = frozenset()
    stop: Stopped | None = None
    hold: Hold | None = None
    lent: tuple[str, ...] = ()
    fails_only_hidden: bool = False
    file: str = ""  # Where the answer was found, if it is no definition.

    @property
    def checks_made(self) -> Collection[str]:
        """The checks that were run. The others are shown as skipped."""
        return self.exercise.weights if self.status == "failed" else ()

    @property
    def checks(self) -> list[Check]:
        made, checks = self.checks_made, []
        for name, weight in self.exercise.weights.items():
            points = round(weight * self.exercise.points, 2)
            if name in self.earned:
                checks.append(Check(name, "passed", points, points))
            else:
                checks.append(Check(name, "failed" if name in made else "skipped", 0.0, points))
        return checks

    @property
    def score(self) -> float:
        return round(math.fsum(self.exercise.weights[name] for name in self.earned) * self.exercise.points, 2)
