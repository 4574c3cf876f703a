"""An auto-grader for NumPy course assignments. The names here are the API of an assignment file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.course.assignment import Assignment as Assignment
    from grader.course.draw import Draw as Draw
    from grader.judge.kinds.function.probe import Probe as Probe
    from grader.judge.kinds.function.random_weights import random_weights as random_weights
    from grader.judge.kinds.scenario.exercise import Gradient as Gradient
    from grader.model.conventions import Conventions as Conventions
    from grader.model.figures import Picture as Picture
    from grader.model.figures import Series as Series
    from grader.model.figures import Table as Table
    from grader.model.limits import Limits as Limits
    from grader.values.compare import close as close

DISTRIBUTION = "numerical-grader"  # The name that pip knows. "grader" on PyPI is another project.

# Imported on first use: `grader --help` and the sandbox must not load the judge.
_HOMES = {
    "Assignment": "course.assignment",
    "Conventions": "model.conventions",
    "Draw": "course.draw",
    "Gradient": "judge.kinds.scenario.exercise",
    "Limits": "model.limits",
    "Picture": "model.figures",
    "Series": "model.figures",
    "Table": "model.figures",
    "Probe": "judge.kinds.function.probe",
    "close": "values.compare",
    "random_weights": "judge.kinds.function.random_weights",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
