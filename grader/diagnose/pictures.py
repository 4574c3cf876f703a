"""The pictures on a page: the gradient check's, and those that the assignment declares."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from grader.diagnose.diagnosis import EXPERIMENT_SECONDS
from grader.diagnose.student_functions import StudentFunctions, Unusable
from grader.judge.exercise import Verdict
from grader.judge.kinds.function.runner import CaseRunner
from grader.judge.kinds.function.verdict import FunctionVerdict, function_verdicts
from grader.judge.work import Work
from grader.model.figures import Picture, Series, Table
from grader.sandbox.session import Stopped
from grader.values.wire import WireError

FULL_RUN_SECONDS = 120.0
# An assignment's drawing code is handed whatever the student's functions return.
_UNDRAWABLE = (Unusable, Stopped, WireError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def pictures_of(runner: CaseRunner, verdict: FunctionVerdict, verdicts: Mapping[str, FunctionVerdict]) -> list[Picture]:
    """Only for wrong values: a right answer's curve would lie on the reference's, and teach nothing."""
    failure, exercise, pictures = verdict.failure, verdict.exercise, []
    if failure is None or "shape" not in verdict.earned:
        return []
    if any(problem.check == "gradient" for problem in failure.problems):
        slopes = failure.case.gradients
        numerical = np.concatenate([np.ravel(slope) for slope in slopes.values()])
        ends = [numerical.min(), numerical.max()]
        series = [Series.of("where they agree", ends, ends, "dashed")]
        series += [Series.of(name, slope, failure.values[name], "dots") for name, slope in slopes.items()]
        pictures.append(Picture("Gradient check", "measured slope of the cost", "your gradient", series))
    if exercise.picture:
        limits = replace(runner.rubric.limits, cpu_seconds=EXPERIMENT_SECONDS)
        with suppress(*_UNDRAWABLE), np.errstate(all="ignore"):
            student = StudentFunctions(runner, verdicts, limits, exercise.name)
            pictures.append(exercise.picture(student, runner.rubric.reference))
    return pictures


def full_run(work: Work, verdicts: Mapping[str, Verdict]) -> list[Picture | Table]:
    """The student's code as handed in, on the assignment's whole data set."""
    rubric = work.rubric
    if rubric.full_run is None:
        return []
    limits = replace(rubric.limits, cpu_seconds=FULL_RUN_SECONDS, wall_seconds=10 * FULL_RUN_SECONDS)
    student = StudentFunctions(CaseRunner(work), function_verdicts(verdicts), limits)
    try:
        with np.errstate(all="ignore"):
            return list(rubric.full_run(student, rubric.reference))
    except _UNDRAWABLE as error:
        why = str(error) if isinstance(error, Unusable) else "your code gave no usable result"
        return [Table(f"The full run could not finish: {why}.")]
