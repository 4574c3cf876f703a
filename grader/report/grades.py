"""grades.csv: a row a submission, and a column an exercise."""

import csv
import io
from collections.abc import Sequence

from grader.model.results import Result
from grader.model.text import points
from grader.report.text import one_line


def grades_csv(results: Sequence[Result]) -> bytes:
    columns = list(dict.fromkeys((result.assignment, e.name) for result in results for e in result.exercises))
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    headings = ["student", "assignment", "status", "score", "max_score", "source", "message"]
    headings += ["name", "lms_id", "automatic_score", "late_penalty", "override_reason", "comment"]
    writer.writerow([*headings, *(f"{assignment}.{name}" for assignment, name in columns)])
    for result in results:
        scores = {
            (result.assignment, exercise.name): exercise.score
            for exercise in result.exercises
            if exercise.status != "held"
        }
        who = [as_text(result.student), result.assignment, result.status]
        total = [points(result.score), points(result.max_score), as_text(result.source), as_text(result.message or "")]
        penalty, reason = (
            result.lateness.penalty if result.lateness else None,
            result.override.reason if result.override else "",
        )
        total += [as_text(result.name), as_text(result.lms_id), points(result.automatic_score), points(penalty)]
        writer.writerow(
            [
                *who,
                *total,
                as_text(reason),
                as_text(result.comment),
                *(points(scores.get(column)) for column in columns),
            ]
        )
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    cell = one_line(cell)
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
