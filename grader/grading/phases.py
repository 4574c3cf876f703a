"""One program's way to a result: the public cases and their diagnosis first, and then the hidden cases."""

from msgspec import Struct

from grader.diagnose.evidence import evidence_of, fingerprint
from grader.diagnose.findings import after_hidden_cases, diagnose, with_common_lines
from grader.diagnose.pictures import full_run, pictures_of
from grader.judge.kinds.function.marking import mark_hidden, mark_public
from grader.judge.kinds.function.runner import CaseRunner
from grader.judge.kinds.function.verdict import Verdict
from grader.model.figures import Picture, Table
from grader.model.results import ExerciseResult, Finding, Result
from grader.model.text import listed


class PublicPhase(Struct, frozen=True):
    runner: CaseRunner
    verdicts: dict[str, Verdict]
    findings: dict[str, list[Finding]]
    pictures: dict[str, list[Picture]]
    figures: list[Picture | Table]


def run_public_cases(runner: CaseRunner, full: bool) -> PublicPhase:
    verdicts = mark_public(runner)
    findings = with_common_lines({name: diagnose(runner, verdict, verdicts) for name, verdict in verdicts.items()})
    pictures = {name: pictures_of(runner, verdict, verdicts) for name, verdict in verdicts.items()}
    figures = full_run(runner, verdicts) if full else []
    if full:
        runner.session.reset()  # What it left behind must not change a mark.
    return PublicPhase(runner, verdicts, findings, pictures, figures)


def run_hidden_cases(phase: PublicPhase, handed_in: list[str]) -> Result:
    rubric, program = phase.runner.rubric, phase.runner.program
    verdicts = mark_hidden(phase.runner, phase.verdicts)
    exercises = [_exercise_result(phase, verdicts[name]) for name in rubric.exercises]
    used = {
        program.main.file,
        *(file for part in program.parts for file in (part.script.file, part.statement.cell.file)),
    }
    score = round(sum(exercise.score for exercise in exercises), 2)
    why_held = _why_held([verdicts[name] for name in rubric.exercises])
    return Result(
        assignment=rubric.name,
        title=rubric.title,
        source=program.main.file,
        status="held" if why_held else "graded",
        message=why_held or None,
        score=None if why_held else score,
        automatic_score=score if why_held else None,
        max_score=round(sum(exercise.max_score for exercise in exercises), 2),
        exercises=exercises,
        full_run=phase.figures,
        other_files=[file for file in handed_in if file not in used],
        ran_out_of_time=phase.runner.ran_out_of_time or bool(phase.runner.machine_faults),
    )


def _why_held(verdicts: list[Verdict]) -> str:
    """The first cause, and the step that settles it."""
    held = [(f"`{verdict.exercise.name}`", verdict.hold) for verdict in verdicts if verdict.hold]
    if not held:
        return ""
    (name, hold), others = held[0], listed([name for name, _ in held[1:]])
    also = f" Also held: {others}." if others else ""
    return f"{name} {hold.cause}.{also} To settle the mark, {hold.remedy}."


def _exercise_result(phase: PublicPhase, verdict: Verdict) -> ExerciseResult:
    name = verdict.exercise.name
    findings = after_hidden_cases(phase.runner.program, verdict, phase.findings[name])
    return ExerciseResult(
        name=name,
        status=verdict.status,
        score=verdict.score,
        max_score=float(verdict.exercise.points),
        checks=verdict.checks,
        findings=findings,
        lent=list(verdict.lent),
        fingerprint=fingerprint(verdict),
        evidence=evidence_of(phase.runner.program, verdict, findings, phase.pictures[name]),
    )
