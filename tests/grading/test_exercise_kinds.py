"""A new kind of exercise needs only its own class, a marker and an explainer."""

import pytest
from msgspec.structs import replace

from grader.diagnose.findings import Explanation
from grader.diagnose.table import EXPLAINERS
from grader.grading.grader import Grader
from grader.judge.exercise import Exercise, Verdict
from grader.judge.kinds.table import MARKERS, Marker
from grader.model.marks import Finding
from tests.support.making import graded_by, page_for


class Credit(Exercise, frozen=True, eq=False, dict=True, kw_only=True):
    """The submission must include a file of this name."""

    file: str

    @property
    def weights(self):
        return {"handed in": 1.0}

    @property
    def definitions(self):
        return {}


def mark(work, exercise, verdicts):
    if exercise.file in work.program.files.names:
        return {exercise.name: Verdict(exercise, "passed", frozenset(exercise.weights))}
    return {exercise.name: Verdict(exercise, "failed")}


def explain(work, verdict, verdicts):
    return Explanation([] if verdict.earned else [Finding(f"{verdict.exercise.file} is missing.")])


@pytest.mark.parametrize(("others", "score"), [({"sources.py": b"x = 1"}, 15), ({}, 10)])
def test_a_kind_that_is_no_function_is_marked_and_reported(make_lab, shared_server, monkeypatch, others, score):
    monkeypatch.setitem(MARKERS, Credit, Marker(mark, lambda *_: {}))
    monkeypatch.setitem(EXPLAINERS, Credit, explain)
    source = "def f(x):\n    return 2 * x"
    rubric = make_lab(source, f="{'x': draw.normal(3)}").course.rubric("lab")
    rubric = replace(
        rubric, exercises={**rubric.exercises, "credit": Credit(name="credit", points=5, file="sources.py")}
    )
    with Grader({"lab": rubric}, shared_server) as grader:
        (result,) = graded_by(grader, {"work.py": source.encode()} | others)
    assert (result.score, result.max_score) == (score, 15)
    assert ("sources.py is missing." in page_for(result)) == (not others)
