"""One run over a class: from paths to a published reports folder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from grader.batch.assignments import batch_assignments
from grader.batch.cache import Cache, assignment_digest, grader_digest
from grader.batch.processor import Options, SubmissionProcessor
from grader.batch.workers import grade_class, on_this_machine
from grader.course.load import Course
from grader.gradebook.finalise import AssignmentVersion, finalise
from grader.gradebook.merge import key, of_this_run, with_earlier_names
from grader.gradebook.policy import read_policy, refuse_other_marks_file
from grader.gradebook.roster import read_roster
from grader.intake.records import Submission
from grader.intake.submissions import find_submissions
from grader.model.entries import Entry, Gradebook
from grader.model.errors import UserError, no_sandbox
from grader.report.folder import ReportsFolder, viewed
from grader.sandbox.backends.launch import Sandbox

if TYPE_CHECKING:
    from grader.batch.cluster import Cluster

# Given the number of submissions, gives a function to call after each.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


class Request(Struct, frozen=True, kw_only=True):
    """The arguments of `grader run` that do not decide a mark."""

    paths: Sequence[Path]
    out: Path
    roster: Path | None
    drop: Sequence[str]
    replace: bool
    jobs: int | None
    cluster: str | None
    no_cache: bool
    with_notebook: bool


class Summary(Struct, frozen=True):
    stored: Gradebook
    entries: list[Entry]  # Those of this run.
    kept: int  # How many others there are, from earlier runs.
    errors: int
    roster_doubt: str


def run_class(request: Request, options: Options, sandbox: Sandbox, progress: Progress) -> Summary:
    root, reports = options.course, ReportsFolder(request.out)
    refuse_other_marks_file(root)
    names, assignments, own_digest = Course(root).names, batch_assignments(root, options.assignment), grader_digest()
    versions = {
        name: AssignmentVersion(assignment_digest(root, name), rubric.points, own_digest[:16])
        for name, rubric in assignments.rubrics.items()
    }
    policy, roster = read_policy(root, names), read_roster(request.roster) if request.roster else None
    own_files = [request.out, *filter(None, [request.roster])]
    submissions = find_submissions(request.paths, names, options.assignment, besides=own_files)
    with ExitStack() as stack:
        cluster = stack.enter_context(_connect(request.cluster, options)) if request.cluster else None
        level = cluster.environment.level if cluster else sandbox.level
        if level == "none" and not options.trust:
            raise no_sandbox("The cluster" if cluster else "This system")
        context = (options.assignment, level, options.full, cluster and cluster.environment)
        cache = None if request.no_cache else Cache.open(root, context, assignments.rubrics.values())
        stack.enter_context(reports.claimed())
        earlier = reports.read_gradebook()
        processor = SubmissionProcessor(options, reports, cache, request.with_notebook, viewed(earlier))
        with progress(len(submissions)) as advance:
            workers = cluster.run if cluster else on_this_machine(sandbox, request.jobs)
            fresh = list(infer_assignment(grade_class(processor, submissions, workers, advance)))
        book = finalise(fresh, earlier, roster, policy, versions, drop=request.drop, replace_same_names=request.replace)
        stored = reports.publish(replace(book, notes=book.notes + assignments.notes()), earlier)
    graded = set(map(key, of_this_run(stored.submissions, with_earlier_names(earlier.submissions, fresh))))
    entries = [entry for entry in stored.submissions if key(entry) in graded or (roster and entry.status == "missing")]
    kept = sum(entry.status != "missing" and key(entry) not in graded for entry in stored.submissions)
    return Summary(stored, entries, kept, sum(e.status == "error" for e in fresh), roster.doubt() if roster else "")


def infer_assignment(graded: Sequence[tuple[Submission, Entry]]) -> Iterator[Entry]:
    """A download is for the assignment that most of it answers, and a plain folder for the one that all of it does.

    That gives an unreadable file its assignment, and shows who uploaded the wrong week.
    """
    answers: dict[str, Counter[str | None]] = defaultdict(Counter)
    students: dict[str, set[str]] = defaultdict(set)
    for submission, entry in graded:
        if entry.status in ("graded", "held") and entry.assignment:
            answers[submission.batch][entry.assignment] += 1
            students[submission.batch].add(submission.source)
    for submission, entry in graded:
        everyone = len(students[submission.batch])
        enough = everyone // 2 + 1 if submission.lms else everyone
        common = [name for name, count in answers[submission.batch].items() if name and count >= enough]
        if submission.lms and not submission.group and len(common) > 1:
            most = max(answers[submission.batch].values())
            if len(common := [name for name in common if answers[submission.batch][name] == most]) > 1:
                raise UserError(
                    f"This download could be for {' or '.join(sorted(common))}. Name one with --assignment."
                )
        meant = submission.group or (common[0] if len(common) == 1 else "")
        yield replace(entry, assignment=entry.assignment or meant or None, handed_in_for=meant)


def _connect(address: str, chosen: Options) -> AbstractContextManager["Cluster"]:
    if find_spec("distributed") is None:
        raise UserError("--cluster needs Dask. Install the grader again with its `cluster` extra.")
    from grader.batch.cluster import connect

    return connect(address, chosen)
