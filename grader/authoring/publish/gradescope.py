"""Gradescope's autograder: the zip to upload and, run as a module, what that zip does with a submission."""

import json
import sys
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from grader import DISTRIBUTION
from grader.authoring.packing import filled_in, zipped
from grader.course.files import engine_files
from grader.course.load import Course
from grader.course.packages import listed_packages
from grader.grading.grader import Grader
from grader.intake.contents import read_contents
from grader.model.errors import Unreadable
from grader.model.results import ExerciseResult, Result
from grader.report.text import lent_note, visible
from grader.sandbox.backends.launch import ForkServer


def make_autograder(course: Course, name: str) -> bytes:
    """It holds this very grader and the whole course, the secret too, so that its marks are `grader run`'s."""
    files = engine_files()
    files |= {f"course/{path}": content for path, content in course.portable([name]).items()}
    needed = [requirement for requirement in requires(DISTRIBUTION) or [] if "extra ==" not in requirement]
    files["requirements.txt"] = "\n".join([*needed, *listed_packages(course.package_lists(name)), ""]).encode()
    return zipped(files | {script: filled_in(script, name=name) for script in ("setup.sh", "run_autograder")})


def main(root: Path, name: str) -> None:
    course = root / "source" / "course"
    with Grader(Course(course).rubrics(name), ForkServer([course])) as grader:
        if grader.sandbox.level == "none":  # With no results, Gradescope reports a fault and gives no mark.
            sys.exit("This container has no sandbox (it needs seccomp), so a submission could read the solutions.")
        try:
            (result,) = grader.grade(read_contents(root / "submission", "."))
        except Unreadable as error:
            result = Result(status="unreadable", message=str(error))
    (root / "results" / "results.json").write_text(json.dumps(_results(result), indent=1))


def _results(result: Result) -> dict[str, Any]:
    """Gradescope needs a score even where nothing could be graded. All output is plain text, never HTML."""
    graded = result.status == "graded"
    if result.status == "held":  # With no score anywhere, Gradescope has no mark to post.
        tests = [{key: value for key, value in _test(e).items() if "score" not in key} for e in result.exercises]
        output = visible(f"This mark is held for your instructor. {result.message}")
        return {"output": output, "output_format": "text", "stdout_visibility": "hidden", "tests": tests}
    return {
        "score": result.score or 0,
        "output": visible(f"Graded {result.source}." if graded else f"Not graded. {result.message}"),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "tests": [_test(exercise) for exercise in result.exercises],
    }


def _test(exercise: ExerciseResult) -> dict[str, Any]:
    lines = []
    for finding in exercise.findings:
        lines.append(f"{'Advice. ' * finding.advice}{finding.place}{': ' * bool(finding.place)}{finding.message}")
        lines += [f"    {finding.code}"] if finding.code else []
    return {
        "name": exercise.name,
        "score": exercise.score,
        "max_score": exercise.max_score,
        "status": "passed" if exercise.status == "passed" else "failed",
        "output": visible("\n".join([*lines, lent_note(exercise)]).strip()),
        "output_format": "text",
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
