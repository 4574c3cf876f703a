"""One program's way to a result: the public cases and their diagnosis first, and then the hidden cases."""

from msgspec import Struct

from grader.diagnose.evidence import evidence_of, fingerprint
from grader.diagnose.findings import diagnose, hidden_findings
from grader.diagnose.pictures import full_run, pictures_of
from grader.judge.bench import Bench
from grader.judge.marking import Verdict, mark_hidden, mark_public
from grader.results import ExerciseResult, Finding, Picture, Result, Table


class Sitting(Struct, frozen=True):
    bench: Bench
    verdicts: dict[str, Verdict]
    findings: dict[str, list[Finding]]
    pictures: dict[str, list[Picture]]
    figures: list[Picture | Table]


def sit_public(bench: Bench, full: bool) -> Sitting:
    verdicts = mark_public(bench)
    findings = {name: diagnose(bench, verdict, verdicts) for name, verdict in verdicts.items()}
    pictures = {name: pictures_of(bench, verdict) for name, verdict in verdicts.items()}
    figures = full_run(bench) if full else []
    if full:
        bench.session.reset()  # What it left behind must not change a mark.
    return Sitting(bench, verdicts, findings, pictures, figures)


def finish(sitting: Sitting, handed_in: list[str]) -> Result:
    rubric, program = sitting.bench.rubric, sitting.bench.program
    verdicts = mark_hidden(sitting.bench, sitting.verdicts)
    exercises = [_exercise_result(sitting, verdicts[name]) for name in rubric.exercises]
    used = {program.main.file, *(part.script.file for part in program.parts)}
    return Result(
        assignment=rubric.name,
        title=rubric.title,
        source=program.main.file,
        status="graded",
        score=round(sum(exercise.score for exercise in exercises), 2),
        max_score=round(sum(exercise.max_score for exercise in exercises), 2),
        exercises=exercises,
        full_run=sitting.figures,
        other_files=[file for file in handed_in if file not in used],
        ran_out_of_time=sitting.bench.ran_out_of_time,
    )


def _exercise_result(sitting: Sitting, verdict: Verdict) -> ExerciseResult:
    name = verdict.exercise.name
    findings = hidden_findings(verdict) + sitting.findings[name]
    return ExerciseResult(
        name=name,
        status=verdict.status,
        score=verdict.score,
        max_score=float(verdict.exercise.points),
        checks=verdict.checks,
        findings=findings,
        lent=list(verdict.lent),
        fingerprint=fingerprint(verdict),
        evidence=evidence_of(sitting.bench.program, verdict, findings, sitting.pictures[name]),
    )
