"""grades.csv: a row a submission, and a column an exercise."""

import csv
import io
from collections.abc import Sequence

from grader.model.entries import Entry
from grader.model.text import points
from grader.report.text import one_line


def grades_csv(entries: Sequence[Entry]) -> bytes:
    columns = list(dict.fromkeys((entry.assignment, e.name) for entry in entries for e in entry.exercises))
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    headings = ["student", "assignment", "status", "score", "max_score", "source", "message"]
    headings += ["name", "lms_id", "automatic_score", "late_penalty", "override_reason", "comment"]
    writer.writerow([*headings, *(f"{assignment}.{name}" for assignment, name in columns)])
    for entry in entries:
        scores = {
            (entry.assignment, exercise.name): exercise.score
            for exercise in entry.exercises
            if exercise.status != "held"
        }
        who = [as_text(entry.student), entry.assignment, entry.status]
        total = [points(entry.score), points(entry.max_score), as_text(entry.source), as_text(entry.message or "")]
        penalty, reason = (
            entry.lateness.penalty if entry.lateness else None,
            entry.override.reason if entry.override else "",
        )
        total += [as_text(entry.name), as_text(entry.lms_id), points(entry.automatic_score), points(penalty)]
        writer.writerow(
            [
                *who,
                *total,
                as_text(reason),
                as_text(entry.comment),
                *(points(scores.get(column)) for column in columns),
            ]
        )
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    cell = one_line(cell)
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
