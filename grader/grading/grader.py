"""From a submission's bytes to its results. Every interface grades through `Grader.grade`."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Self

from msgspec.structs import replace

from grader.diagnose.static import not_in_code
from grader.extract.files import Files
from grader.grading.phases import run_hidden_cases, run_public_cases
from grader.grading.recognise import Candidate, recognise
from grader.judge.kinds.function.runner import CaseRunner
from grader.judge.lender import ReferenceLender
from grader.judge.rubric import Rubric
from grader.model.results import Result, Status
from grader.sandbox.backends.launch import Sandbox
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
            return self._grade(candidates, list(contents))
        damaged = [file for file in files.unreadable if file.lower().endswith(".ipynb")]
        return [self._unreadable(files, damaged[0]) if damaged else self._unrecognised(files)]

    def _grade(self, candidates: list[Candidate], handed_in: list[str]) -> list[Result]:
        """All that a page shows is settled before any hidden case is run, for any of the assignments."""
        with ExitStack() as sessions:
            runners = [self._runner(candidate, sessions) for candidate in candidates]
            phases = [run_public_cases(runner, self.full) for runner in runners]
            return [replace(run_hidden_cases(phase, handed_in), sandbox=self.sandbox.level) for phase in phases]

    def _runner(self, candidate: Candidate, sessions: ExitStack) -> CaseRunner:
        rubric, program = candidate.rubric, candidate.program
        program.link()
        if rubric.name not in self.lenders:
            self.lenders[rubric.name] = self.lender_for(rubric, self.sandbox, self.watchdog)
        session = Session(self.sandbox, self.watchdog, program.opening(rubric.limits))
        sessions.callback(session.reset)
        return CaseRunner(rubric, program, session, self.lenders[rubric.name])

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
