"""From a submission's bytes to its results. Every interface grades through `Grader.grade`."""

from collections.abc import Callable, Mapping
from typing import Self

from grader.diagnose.evidence import evidence_of, fingerprint
from grader.diagnose.findings import diagnose
from grader.diagnose.pictures import full_run, pictures_of
from grader.diagnose.unrun import not_in_code
from grader.extract.files import Files
from grader.extract.program import Program
from grader.judge.bench import Bench
from grader.judge.lender import ReferenceLender
from grader.judge.marking import Verdict, mark
from grader.judge.rubric import Rubric
from grader.recognise import recognise
from grader.results import ExerciseResult, Result, Status
from grader.sandbox.launch import Sandbox
from grader.sandbox.session import Lender, Session
from grader.sandbox.watchdog import Watchdog


class Grader:
    """Grades one submission at a time. It owns its sandbox, so use it in a `with` block."""

    def __init__(
        self,
        rubrics: Mapping[str, Rubric],
        sandbox: Sandbox,
        *,
        full: bool = False,
        lender_for: Callable[[Rubric, Sandbox, Watchdog], Lender] = ReferenceLender,
    ) -> None:
        self.rubrics, self.sandbox, self.full, self.lender_for = rubrics, sandbox, full, lender_for
        self.watchdog = Watchdog()
        self.lenders: dict[str, Lender] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for lender in self.lenders.values():
            if isinstance(lender, ReferenceLender):
                lender.session.reset()
        self.watchdog.close()
        self.sandbox.close()

    def grade(self, contents: Mapping[str, bytes]) -> list[Result]:
        """One result for each assignment that the files answer, or one that says why there is none."""
        files = Files(contents)
        if not files.cells:
            return [self._unreadable(files)]
        if candidates := recognise(files, list(self.rubrics.values())):
            return [self._grade(candidate.rubric, candidate.program, list(contents)) for candidate in candidates]
        damaged = [file for file in files.unreadable if file.lower().endswith(".ipynb")]
        return [self._unreadable(files, damaged[0]) if damaged else self._unrecognised(files)]

    def _grade(self, rubric: Rubric, program: Program, handed_in: list[str]) -> Result:
        program.link()
        if rubric.name not in self.lenders:
            self.lenders[rubric.name] = self.lender_for(rubric, self.sandbox, self.watchdog)
        session = Session(self.sandbox, self.watchdog, program.opening(rubric.limits))
        bench = Bench(rubric, program, session, self.lenders[rubric.name])
        try:
            verdicts = mark(bench)
            figures = full_run(bench) if self.full else []
            exercises = [_exercise_result(bench, verdict, verdicts) for verdict in verdicts.values()]
        finally:
            session.reset()
        used = {program.main.file, *(part.script.file for part in program.parts)}
        return Result(
            assignment=rubric.name,
            title=rubric.title,
            source=program.main.file,
            status="graded",
            score=round(sum(exercise.score for exercise in exercises), 2),
            max_score=round(sum(exercise.max_score for exercise in exercises), 2),
            exercises=exercises,
            full_run=figures,
            other_files=[file for file in handed_in if file not in used],
            sandbox=self.sandbox.level,
            ran_out_of_time=bench.ran_out_of_time,
        )

    def _unreadable(self, files: Files, file: str | None = None) -> Result:
        file = file or min(files.unreadable, key=lambda name: not name.lower().endswith((".ipynb", ".py")), default="")
        return self._ungraded("unreadable", files.unreadable.get(file, "There is no notebook or .py file in it."), file)

    def _unrecognised(self, files: Files) -> Result:
        names = [name for rubric in self.rubrics.values() for name in rubric.exercises]
        for file in files.cells:
            for name in names:
                if found := not_in_code(files.script(file), name):
                    return self._ungraded("unrecognised", f"{found.place}: {found.message}", file)
        wanted = "; ".join(f"{name} needs {', '.join(r.exercises)}" for name, r in self.rubrics.items())
        message = f"It defines none of the functions that are graded ({wanted})."
        return self._ungraded("unrecognised", message, next(iter(files.cells)) if len(files.cells) == 1 else "")

    def _ungraded(self, status: Status, message: str, file: str) -> Result:
        assignment = next(iter(self.rubrics)) if len(self.rubrics) == 1 else None
        return Result(assignment=assignment, source=file, status=status, message=message)


def _exercise_result(bench: Bench, verdict: Verdict, verdicts: Mapping[str, Verdict]) -> ExerciseResult:
    findings = diagnose(bench, verdict, verdicts)
    return ExerciseResult(
        name=verdict.exercise.name,
        status=verdict.status,
        score=verdict.score,
        max_score=float(verdict.exercise.points),
        checks=verdict.checks,
        findings=findings,
        lent=list(verdict.lent),
        fingerprint=fingerprint(verdict),
        evidence=evidence_of(bench.program, verdict, findings, pictures_of(bench, verdict)),
    )
