"""The reports folder. Every file is written atomically, and none that the grader did not write is touched.

Workers leave drafts. Nothing that a person reads changes until the whole class is graded.
"""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.intake.contents import REPORTS, REPORTS_MARKER
from grader.intake.filenames import as_text
from grader.model.errors import UserError
from grader.model.files import write_atomically
from grader.model.results import FORMAT, Result, Results
from grader.report import pages
from grader.report.grades import grades_csv

_DRAFTS = f"{REPORTS_MARKER}/unfinished"
_PAGE = re.compile(r"(students|notebooks)/[^/\\]+\.html")


class _Format(msgspec.Struct):
    format: int


class ReportsFolder(Struct, frozen=True):
    root: Path

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """The marker folder says that these are the grader's reports, and keeps a second run out meanwhile."""
        marker = self.root / REPORTS_MARKER
        for path in [marker, *(self.root / name for name in REPORTS)]:
            if path.is_symlink() or (path.exists() and not marker.is_dir()):
                raise UserError(f"{path} was not written by the grader. Name another folder with --out.")
        try:
            marker.mkdir(parents=True, exist_ok=True)
            lock = (marker / "lock").open("ab")
        except OSError as error:
            raise UserError(f"Reports cannot be written to {self.root}: {error.strerror}.") from None
        with lock:
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise UserError(f"Another run is writing to {self.root}. Wait for it to end.") from None
            (self.root / _DRAFTS).mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.root / _DRAFTS, ignore_errors=True)

    def read_results(self) -> Results:
        path = self.root / "results.json"
        try:
            content = path.read_bytes()
            if (found := msgspec.json.decode(content, type=_Format).format) > FORMAT:
                raise UserError(f"{path} has format {found}, from a newer grader. Upgrade, or use another folder.")
            stored = msgspec.json.decode(content, type=Results)
        except FileNotFoundError:
            return Results(FORMAT, [])
        except msgspec.DecodeError as error:
            raise UserError(f"{path} cannot be read ({error}). Move it away, or use another folder.") from None
        return replace(stored, submissions=[with_automatic_score(result) for result in stored.submissions])

    def origin_of(self, path: Path) -> str:
        """Relative, so that it still holds when the course is moved with its submissions and reports."""
        with suppress(ValueError):  # On Windows, it may be on another drive.
            path = Path(os.path.relpath(path, self.root.resolve()))
        return as_text(path.as_posix())

    def with_feedback_draft(self, result: Result) -> Result:
        return replace(result, page=self._write_draft(pages.feedback(result)))

    def with_notebook_draft(self, result: Result, content: bytes) -> Result:
        from grader.report.notebook import notebook_page

        view = notebook_page(replace(result, page=page_name(result)), content)
        return replace(result, notebook_page=self._write_draft(view))

    def publish(self, results: Results, earlier: Results) -> Results:
        """Pages first: if this is cut short, results.json still holds the marks that the next run compares with."""
        unchanged = {(result.student, result.assignment): result for result in earlier.submissions}
        submissions = [
            result if unchanged.get((result.student, result.assignment)) == result else self._publish(result)
            for result in results.submissions
        ]
        results = replace(results, submissions=submissions)
        self._write_html("index.html", pages.class_page(results))
        write_atomically(self.root / "grades.csv", grades_csv(submissions), self.root / _DRAFTS)
        write_atomically(self.root / "results.json", msgspec.json.encode(results), self.root / _DRAFTS)
        for name in _pages_of(earlier) - _pages_of(results):
            if pages.SIGNATURE in self._read(name):
                (self.root / name).unlink()
        return results

    def write_export(self, path: Path, content: bytes) -> None:
        """A gradebook has no room for a signature, so the folder remembers each one that it has written."""
        receipts = self.root / REPORTS_MARKER / "exports"
        if path.exists() and not (receipts / hashlib.sha256(path.read_bytes()).hexdigest()).exists():
            if path.read_bytes() != content:
                raise UserError(f"{path} was not written by the grader, or has been edited. Name another --out.")
            return
        write_atomically(receipts / hashlib.sha256(content).hexdigest(), b"")
        write_atomically(path, content)

    def _publish(self, result: Result) -> Result:
        """A result that is kept from an earlier run has no draft: its feedback is taken from its page."""
        name, feedback = page_name(result), None
        if result.exercises:
            text = self._read(result.page)
            feedback = text if result.page.startswith(_DRAFTS) else pages.feedback_in(text)
        self._write_html(name, pages.student_page(result, feedback))
        if not (view := self._read(result.notebook_page)):
            return replace(result, page=name, notebook_page="")
        self._write_html(notebook := name.replace("students/", "notebooks/", 1), view)
        return replace(result, page=name, notebook_page=notebook)

    def _write_draft(self, html: str) -> str:
        name = f"{_DRAFTS}/{os.urandom(8).hex()}"
        (self.root / name).write_bytes(html.encode())
        return name

    def _read(self, name: str) -> str:
        path = self.root / name
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""

    def _write_html(self, name: str, html: str) -> None:
        earlier = self._read(name)
        if earlier and pages.SIGNATURE not in earlier:
            raise UserError(f"{self.root / name} was not written by the grader. Move it, or name another --out.")
        if earlier != html:
            write_atomically(self.root / name, html.encode(), self.root / _DRAFTS)


def with_automatic_score(result: Result) -> Result:
    """Until something is applied to it, the score is the automatic one."""
    is_bare = result.status == "graded" and result.automatic_score is None
    return replace(result, automatic_score=result.score) if is_bare else result


def viewed(results: Results) -> dict[str, set[str]]:
    """For each student, the digests of the files that have a view in notebooks/."""
    digests: dict[str, set[str]] = {}
    for result in results.submissions:
        if result.notebook_page:
            digests.setdefault(result.student, set()).add(result.digest)
    return digests


def page_name(result: Result) -> str:
    """Different for different students, even on a file system that ignores case."""
    slug = re.sub(r"[^\w.-]+", "-", result.student.lower()).strip("-.")[:50]
    if slug != result.student:
        slug += "-" + hashlib.sha256(result.student.encode()).hexdigest()[:8]
    return f"students/{slug}.{Path(result.assignment or 'unrecognised').name}.html"


def _pages_of(results: Results) -> set[str]:
    return {name for r in results.submissions for name in (r.page, r.notebook_page) if _PAGE.fullmatch(name)}
