"""`check(propagate)` in a notebook cell."""

import io
import sys
from pathlib import Path
from typing import Any

import jinja2
from msgspec import Struct
from rich.console import Console

from grader.judge.kinds.function.exercise import PropertyCheck
from grader.report import pages
from grader.sandbox.backends.prestarted import PrestartedSandbox
from grader.selfcheck import CASES_FILE
from grader.selfcheck.cases_file import load_cases
from grader.selfcheck.check import SelfCheck, self_check
from grader.selfcheck.kernel import contents_of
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
        return Shown(self_check(rubric, contents_of(namespace), self.sandbox, names))

    def _name(self, function: Any, namespace: dict[str, Any]) -> str:
        for name in self.rubric.exercises:
            if (isinstance(function, str) and function == name) or namespace.get(name, self) is function:
                return name
        raise ValueError(f"check() takes one of this assignment's functions: {', '.join(self.rubric.exercises)}")
