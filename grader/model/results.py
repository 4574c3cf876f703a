"""What grading produces: the records behind results.json and every page."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.model.figures import Picture, Table

FORMAT = 1

Status = Literal["graded", "held", "unreadable", "unrecognised", "missing", "error"]
ExerciseStatus = Literal[
    "passed",
    "failed",
    "missing",
    "not_attempted",
    "syntax_error",
    "raised",
    "out_of_time",
    "out_of_memory",
    "crashed",
    "held",
]


class Finding(Struct, frozen=True):
    """One mistake, or one piece of advice, in words for the student."""

    message: str
    kind: str = ""  # The same for all students who made this mistake. Empty if it has no name.
    file: str | None = None
    cell: int | None = None
    line: int | None = None
    code: str | None = None
    advice: bool = False  # Costs no points.

    @property
    def place(self) -> str:
        if self.line is None:
            return ""
        return f"Line {self.line}" if self.cell is None else f"Cell {self.cell}, line {self.line}"


class Check(Struct, frozen=True):
    name: str
    status: Literal["passed", "failed", "skipped"]
    score: float
    max_score: float


class Listing(Struct, frozen=True):
    """The student's code for one exercise."""

    file: str
    cell: int | None
    first_line: int
    lines: list[str]


class Grid(Struct, frozen=True):
    """A value, cut down to what fits on a page."""

    name: str
    description: str  # "shape (3, 1)", "a number", "None"
    rows: list[list[str]] = []
    differs: list[tuple[int, int]] = []  # Row and column of each entry that is not as expected.
    cropped: bool = False


class Comparison(Struct, frozen=True):
    expected: Grid
    actual: Grid
    agrees: bool


class Evidence(Struct, frozen=True):
    """What happened on one public case: the first that failed, or else the first."""

    listings: list[Listing] = []
    inputs: list[Grid] = []
    comparisons: list[Comparison] = []
    printed: str = ""
    error: str = ""
    pictures: list[Picture] = []


class ExerciseResult(Struct, frozen=True):
    name: str
    status: ExerciseStatus
    score: float
    max_score: float
    checks: list[Check] = []
    findings: list[Finding] = []
    lent: list[str] = []  # Wrong or missing helpers that were replaced by right ones.
    fingerprint: str = ""  # Equal for students whose wrong outputs are equal.
    evidence: Evidence | None = None  # For the student's page; results.json leaves it out.


class Lateness(Struct, frozen=True):
    days: int | None  # Days begun since the due date. None where the LMS says only "late".
    penalty: float  # In points.
    message: str


class Override(Struct, frozen=True):
    score: float
    reason: str
    digest: str  # Of the submission that it was written for.
    out_of: float | None = None  # The points that it was written for.


class JudgedStatus(Struct, frozen=True):
    status: Status
    message: str | None


class LmsStatus(Struct, frozen=True):
    """What Moodle's worksheet says of a submission. Unlike its times, this is the same in every time zone."""

    minutes_late: int | None = None  # Rounded down, to the hour from one day on. None if it gives no amount.
    extension: datetime | None = None
    has_due_date: bool = False  # False where nothing in the worksheet shows one.
    is_draft: bool = False


class Person(Struct, frozen=True):
    """A row of a roster or a gradebook."""

    name: str
    ids: list[str] = []
    lms: str = ""
    lms_id: str = ""
    team: str = ""


class Team(Struct, frozen=True):
    members: list[Person]
    source: Literal["roster", "marks"]


class Result(Struct, frozen=True, kw_only=True):
    """One submission's marks for one assignment."""

    student: str = ""
    assignment: str | None = None
    title: str = ""  # The assignment's.
    source: str = ""
    status: Status
    message: str | None = None
    score: float | None = None  # The mark that counts: after any late penalty or override.
    max_score: float | None = None
    exercises: list[ExerciseResult] = []
    full_run: list[Picture | Table] = []  # For the student's page, like evidence.
    other_files: list[str] = []  # Handed in too, and not graded.
    sandbox: str | None = None
    ran_out_of_time: bool = False  # In any case, hidden ones too; never shown to the student.
    digest: str = ""  # Of the submission's files.
    page: str = ""  # Relative to the reports folder.
    notebook_page: str = ""
    # Who handed it in, and when.
    name: str = ""
    ids: list[str] = []  # What else the roster calls this student.
    lms: str = ""
    lms_id: str = ""
    team: Team | None = None  # Who shares the mark.
    origin: str = ""  # The file, folder or download that it came from, relative to the reports folder.
    handed_in_for: str = ""  # The assignment of its folder or download, which its code may not answer.
    attempt: int | None = None  # Higher for a later one.
    submitted: datetime | None = None  # With no zone, it is in the course's.
    submitted_zone: str = ""  # An abbreviation, where the LMS gives no more than that.
    marked_late: bool = False  # By the LMS.
    lms_status: LmsStatus | None = None
    # From the automatic mark to the one that counts.
    automatic_score: float | None = None
    course_digest: str = ""  # Of the assignment's files when it was graded.
    grader_digest: str = ""  # Of the grader's own.
    judged: JudgedStatus | None = None  # What grading gave, where the gradebook has since held or settled it.
    accepted: str | None = None  # The digest of the submission that `accept` was written for.
    lateness: Lateness | None = None
    override: Override | None = None
    comment: str = ""
    incidents: list[str] = []  # Faults that cost no mark. They are among the warnings until it is graded again.
    warnings: list[str] = []  # For the instructor only.

    @property
    def who(self) -> str:
        return self.name or self.student


class Change(Struct, frozen=True):
    """A mark that the latest run moved."""

    student: str
    assignment: str | None
    before: float | None
    after: float | None
    why: str


class Results(Struct, frozen=True):
    format: int
    submissions: list[Result]
    roster: list[Person] = []
    changes: list[Change] = []
    notes: list[str] = []
    canvas_late_policy: bool | None = None  # As marks.toml has it.
