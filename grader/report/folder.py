"""The reports folder. Every file is written atomically, and none that the grader did not write is touched."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grader.atomic import write_atomically
from grader.errors import Refusal
from grader.intake.contents import REPORTS_MARKER
from grader.report import pages
from grader.report.grades import grades_csv
from grader.results import FORMAT, Result, Results

_OUTPUTS = ("index.html", "grades.csv", "results.json", "students", "notebooks")


@dataclass(frozen=True)
class ReportsFolder:
    root: Path

    @classmethod
    def claim(cls, root: Path) -> "ReportsFolder":
        """The marker folder says that these are the grader's reports, and holds files while they are written."""
        marker = root / REPORTS_MARKER
        taken = [
            name for name in _OUTPUTS if (root / name).is_symlink() or ((root / name).exists() and not marker.exists())
        ]
        if taken or marker.is_symlink():
            raise Refusal(
                f"{root / [*taken, REPORTS_MARKER][0]} was not written by the grader. Name another folder with --out."
            )
        try:
            shutil.rmtree(marker / "unfinished", ignore_errors=True)
            (marker / "unfinished").mkdir(parents=True, exist_ok=True)
            (marker / "about.txt").write_text("This folder marks the one around it as the grader's reports.\n")
        except OSError as error:
            raise Refusal(f"Reports cannot be written to {root}: {error.strerror}.") from None
        return cls(root)

    def write_page(self, result: Result) -> None:
        self._write_html(result.page, pages.student_page(result))

    def write_notebook(self, result: Result, content: bytes) -> None:
        from grader.report.notebook import notebook_page

        self._write_html(result.notebook_page, notebook_page(result, content))

    def write_class(self, results: Sequence[Result]) -> None:
        self.write("results.json", msgspec.json.encode(Results(FORMAT, list(results))))
        self.write("grades.csv", grades_csv(results))
        self._write_html("index.html", pages.class_page(results))

    def write(self, name: str, content: bytes) -> None:
        write_atomically(self.root / name, content, self.root / REPORTS_MARKER / "unfinished")

    def _write_html(self, name: str, html: str) -> None:
        content = html.encode()
        try:
            earlier = (self.root / name).read_bytes()
        except FileNotFoundError:
            earlier = pages.SIGNATURE
        if pages.SIGNATURE not in earlier:
            raise Refusal(f"{self.root / name} was not written by the grader. Move it, or name another --out.")
        if earlier != content:
            self.write(name, content)


def page_name(student: str, assignment: str | None, group: str) -> str:
    """Different for different submissions, even on a file system that ignores case."""
    slug = re.sub(r"[^\w.-]+", "-", student.lower()).strip("-.")[:50]
    if slug != student or group not in ("", assignment):
        slug += "-" + hashlib.sha256(f"{student}/{group}".encode()).hexdigest()[:8]
    return f"{slug}.{assignment or 'unrecognised'}.html"
