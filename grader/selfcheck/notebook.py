"""`check(propagate)` in a notebook cell."""

import io
import re
import sys
from pathlib import Path
from typing import Any

import jinja2
from msgspec import Struct
from msgspec.structs import replace
from rich.console import Console

from grader.judge.rubric import PropertyCheck
from grader.model.results import ExerciseResult, Finding, Listing
from grader.report import pages
from grader.sandbox.backends.prestarted import PrestartedSandbox
from grader.selfcheck import CASES_FILE
from grader.selfcheck.cases_file import load_cases
from grader.selfcheck.check import SelfCheck, self_check
from grader.selfcheck.kernel import NOTEBOOK, contents_of
from grader.selfcheck.terminal import show


class Shown(Struct, frozen=True):
    """What a notebook displays: a card for each exercise, or plain text where there is no HTML."""

    checked: SelfCheck

    def _repr_html_(self) -> str:
        loaders = [jinja2.PackageLoader(str(package)) for package in (__package__, pages.__package__)]
        templates = pages.templates().overlay(loader=jinja2.ChoiceLoader(loaders))
        # The report's styles, nested so that they leave the rest of the notebook alone.
        styles = "".join(templates.get_template(name).render() for name in ("page.css", "student.css"))
        return templates.get_template("inline.html").render(checked=self.checked, styles=styles.replace(":root", "&"))

    def __repr__(self) -> str:
        text = io.StringIO()
        show(
            Console(file=text, force_jupyter=False, color_system=None, markup=False, highlight=False, emoji=False),
            self.checked,
        )
        return text.getvalue().rstrip()


class NotebookChecker:
    """check(sigmoid) tries your function, as it is now defined, on the public cases. check() tries them all."""

    def __init__(self, kit: Path, checks: dict[str, PropertyCheck]) -> None:
        self.sandbox = PrestartedSandbox()
        self.rubric = load_cases(kit / CASES_FILE, checks)

    def __call__(self, *functions: Any) -> Shown:
        namespace, rubric = sys._getframe(1).f_globals, self.rubric
        names = [self._name(function, namespace) for function in functions] or list(rubric.exercises)
        needed = {*names, *(helper for name in names for helper in rubric.helpers_of(rubric.exercises[name]))}
        exercises = {name: exercise for name, exercise in rubric.exercises.items() if name in needed}
        checked = self_check(replace(rubric, exercises=exercises), contents_of(namespace), self.sandbox)
        return Shown(_only(names, checked, sum(exercises[name].points for name in names)))

    def _name(self, function: Any, namespace: dict[str, Any]) -> str:
        for name in self.rubric.exercises:
            if (isinstance(function, str) and function == name) or namespace.get(name, self) is function:
                return name
        raise ValueError(f"check() takes one of this assignment's functions: {', '.join(self.rubric.exercises)}")


def _only(names: list[str], checked: SelfCheck, points: float) -> SelfCheck:
    shown = [_without_cells(exercise) for exercise in checked.result.exercises if exercise.name in names]
    score = round(sum(exercise.score for exercise in shown), 2)
    result = replace(checked.result, source="this notebook", exercises=shown, score=score, max_score=points)
    waiting, undecided = (
        {n: why for n, why in held.items() if n in names} for held in (checked.waiting, checked.undecided)
    )
    return SelfCheck(result, waiting, undecided)


def _without_cells(exercise: ExerciseResult) -> ExerciseResult:
    """A kernel does not know where a cell stands in its notebook, so only the line in the cell is cited."""

    def finding(found: Finding) -> Finding:
        message = re.sub(r"\bCell \d+, line", "Line", found.message).replace(NOTEBOOK, "the cells that you have run")
        return replace(found, cell=None, message=message)

    def listing(code: Listing) -> Listing:
        return replace(code, cell=None)

    evidence = exercise.evidence and replace(exercise.evidence, listings=list(map(listing, exercise.evidence.listings)))
    return replace(exercise, findings=list(map(finding, exercise.findings)), evidence=evidence)
