"""Grades one submission on Gradescope: python -m grader.interfaces.gradescope ROOT ASSIGNMENT"""

import json
import sys
from pathlib import Path
from typing import Any

from grader.course.load import Course
from grader.grading.grader import Grader
from grader.intake.contents import read_contents
from grader.model.errors import Unreadable
from grader.model.marks import ExerciseResult, Marks
from grader.report.text import finding_lines, lent_note, visible
from grader.sandbox.backends.launch import ForkServer


def main(root: Path, name: str) -> None:
    course = root / "source" / "course"
    with Grader(Course(course).rubrics(name), ForkServer([course])) as grader:
        if grader.sandbox.level == "none":  # With no results, Gradescope reports a fault and gives no mark.
            sys.exit("This container has no sandbox (it needs seccomp), so a submission could read the solutions.")
        try:
            ((marks, _),) = grader.grade(read_contents(root / "submission", "."))
        except Unreadable as error:
            marks = Marks(status="unreadable", message=str(error))
    (root / "results" / "results.json").write_text(json.dumps(_results(marks), indent=1))


def _results(marks: Marks) -> dict[str, Any]:
    """Gradescope needs a score even where nothing could be graded. All output is plain text, never HTML."""
    tests = [_test(exercise) for exercise in marks.exercises]
    settings = {"output_format": "text", "stdout_visibility": "hidden"}
    if marks.status == "held":  # With no score anywhere, Gradescope has no mark to post.
        tests = [{key: value for key, value in test.items() if key not in ("score", "max_score")} for test in tests]
        output = f"This mark is held for your instructor. {marks.message}"
        return {"output": visible(output), **settings, "tests": tests}
    output = f"Graded {marks.source}." if marks.status == "graded" else f"Not graded. {marks.message}"
    return {"score": marks.score or 0, "output": visible(output), **settings, "tests": tests}


def _test(exercise: ExerciseResult) -> dict[str, Any]:
    lines = [line for finding in exercise.findings for line in finding_lines(finding)]
    status = {"status": "passed" if exercise.status == "passed" else "failed"}
    return {
        "name": exercise.name,
        "score": exercise.score,
        "max_score": exercise.max_score,
        **({} if exercise.awaits_a_person else status),
        "output": visible("\n".join([*lines, lent_note(exercise)]).strip()),
        "output_format": "text",
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
