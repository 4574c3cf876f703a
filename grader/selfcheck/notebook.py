"""`check(propagate)` in a notebook cell."""

import inspect
import io
import linecache
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
from msgspec import Struct
from msgspec.structs import replace
from rich.console import Console

from grader.extract.cells import Cell
from grader.extract.files import Contents
from grader.judge.kinds.function.exercise import PropertyCheck
from grader.judge.kinds.variable.exercise import VariableExercise
from grader.judge.kinds.written.exercise import WrittenExercise
from grader.model.feedback import Feedback
from grader.model.marks import Marks
from grader.model.text import printable
from grader.report import pages
from grader.sandbox.backends.prestarted import PrestartedSandbox
from grader.selfcheck import CASES_FILE
from grader.selfcheck.cases_file import load_cases
from grader.selfcheck.check import BY_A_PERSON, SelfCheck, self_check
from grader.selfcheck.terminal import show

NOTEBOOK = "this notebook"
_NOT_SEEN = f"{BY_A_PERSON}. To see that it is found, save the notebook and run `python selfcheck.py`"


class Shown(Struct, frozen=True):
    """A notebook displays this as a card for each exercise, or as plain text where there is no HTML."""

    checked: SelfCheck

    def _repr_html_(self) -> str:
        loaders = [jinja2.PackageLoader(str(package)) for package in (__package__, pages.__package__)]
        templates = pages.templates().overlay(loader=jinja2.ChoiceLoader(loaders))
        # The report's styles, nested so that they leave the rest of the notebook alone.
        styles = "".join(templates.get_template(name).render() for name in ("page.css", "student.css"))
        return templates.get_template("inline.html").render(checked=self.checked, styles=styles.replace(":root", "&"))

    def __repr__(self) -> str:
        text = io.StringIO()
        console = Console(file=text, force_jupyter=False, color_system=None, markup=False, highlight=False, emoji=False)
        show(console, self.checked)
        return text.getvalue().rstrip()


class NotebookChecker:
    """check(sigmoid) tries your function, as it is now defined, on the public cases. check() tries them all."""

    def __init__(self, kit: Path, checks: dict[str, PropertyCheck]) -> None:
        self.sandbox = PrestartedSandbox()
        self.rubric = load_cases(kit / CASES_FILE, checks)

    def __call__(self, *functions: Any) -> Shown:
        namespace, rubric = sys._getframe(1).f_globals, self.rubric
        names = [name for function in functions for name in self._names(function, namespace)] or list(rubric.exercises)
        # A kernel cannot see the notebook's text cells or their tags.
        written = {name: _NOT_SEEN for name in names if name in rubric.of_kind(WrittenExercise)}
        checked = SelfCheck(Marks(status="graded"), Feedback(), {})
        if others := [name for name in names if name not in written]:
            checked = self_check(rubric, _contents_of(namespace), self.sandbox, others)
        return Shown(replace(checked, held_back=checked.held_back | written))

    def _names(self, checked: Any, namespace: dict[str, Any]) -> list[str]:
        """The exercise of that name, or else all that use this function or class."""
        rubric = self.rubric
        variables = [name for name in rubric.of_kind(VariableExercise) if namespace.get(name, self) is checked]
        if variables and not (isinstance(checked, str) and checked in rubric.exercises):
            return variables
        own = [name for name in rubric.graded if namespace.get(name, self) is checked]
        for name in [checked] if isinstance(checked, str) else own:
            users = [exercise.name for exercise in rubric.exercises.values() if name in exercise.definitions]
            if found := [name] if name in rubric.exercises else users:
                return found
        others = [f'"{name}"' for name, exercise in rubric.exercises.items() if not exercise.definitions]
        what = "exercises" if others else "functions"
        raise ValueError(f"check() takes one of this assignment's {what}: {', '.join([*rubric.graded, *others])}")


def _contents_of(namespace: Mapping[str, Any]) -> Contents:
    """The running notebook as files. Past cells give imports and constants. Current functions come last, and win."""
    shell = namespace["get_ipython"]() if "get_ipython" in namespace else None
    history = list(shell.history_manager.input_hist_raw) if shell else []
    files, functions = dict[str, str](), []
    for name, value in namespace.items():
        if inspect.isfunction(value) and (value.__module__, value.__name__) == (namespace["__name__"], name):
            with suppress(OSError):  # One defined under %%time has no source, but its cell is in the history.
                lines, first = inspect.getsourcelines(value)
                if not lines[0][0].isspace():
                    functions.append("\n" * (first - 1) + "".join(lines))  # It keeps its line numbers.
            if Path(file := value.__code__.co_filename).is_file():  # From a script, or from %run.
                files[file] = "".join(linecache.getlines(file))
    # A kernel does not know where a cell stands in its notebook, so the cells have no numbers.
    cells = [Cell(NOTEBOOK, None, printable(text)) for text in [*files.values(), *history, *functions]]
    own_modules = {path.name: path.read_bytes() for path in Path.cwd().glob("*.py") if path.stem in sys.modules}
    return {**own_modules, NOTEBOOK: cells}
