"""A mistake costs points in its own exercise alone, and gets one finding, on the right line, in plain words."""

import pytest
from msgspec.structs import replace

from grader.grading.grader import Grader
from grader.sandbox.backends.launch import ForkServer
from tests.support.making import cells_of, exercise, graded_by, lost, markdown, notebook, solution
from tests.support.mistakes import DB, DW, MISTAKES, SLOPE


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake(grade, name):
    mistake = MISTAKES[name]
    result = grade(mistake.source)
    assert lost(result) == {mistake.exercise}
    (finding,) = exercise(result, mistake.exercise).findings
    assert finding.code == mistake.line
    assert mistake.says in finding.message
    if finding.code:
        assert mistake.source.split("\n")[finding.line - 1].strip() == finding.code


def test_lines_are_found_with_no_declared_mistakes(rubrics):
    def bare(rubric):
        return replace(rubric, exercises={name: replace(e, mistakes=()) for name, e in rubric.exercises.items()})

    names = [
        "sigmoid in two steps",
        "both go uphill",
        "logit against a half",
        "weights not scaled",
        "hidden size fixed",
    ]
    with Grader({name: bare(rubric) for name, rubric in rubrics.items()}, ForkServer()) as grader:
        for mistake in map(MISTAKES.get, names):
            (result,) = graded_by(grader, {"work.py": mistake.source.encode()})
            assert exercise(result, mistake.exercise).findings[0].code == mistake.line


def test_a_finding_cites_the_cell_by_its_position(grade):
    cells = ["%matplotlib inline", markdown("# Week 2"), *cells_of(solution(2, DW, "dw = X @ (A - Y).T"))]
    cells[5] = "%%time\n" + cells[5]
    (finding,) = exercise(grade(notebook(cells), "work.ipynb"), "propagate").findings
    assert (finding.place, finding.code) == ("Cell 6, line 11", "dw = X @ (A - Y).T")


def test_two_mistakes_in_one_function_get_two_findings(grade):
    result = grade(solution(2, DB, "db = np.sum(A - Y)", "cost = -1 / m", "cost = 1 / m"))
    messages = {finding.code[:4]: finding.message for finding in exercise(result, "propagate").findings}
    assert "opposite sign" in messages["cost"]
    assert "times too large" in messages["db ="]


def test_a_gradient_that_matches_a_wrong_forward_pass_is_said_to(grade):
    result = grade(solution(3, "np.tanh(Z1)", "sigmoid(Z1)", SLOPE, "A1 * (1 - A1)"))
    assert lost(result) == {"forward_propagation", "backward_propagation"}
    assert "true slope of your cost" in exercise(result, "backward_propagation").findings[0].message


def test_a_declared_mistake_is_named_only_if_it_reproduces_the_output(grade):
    (finding,) = exercise(grade(solution(2, "np.dot(w.T, X) + b", "np.dot(w.T, X) + 2 * b")), "propagate").findings
    assert "no bias" not in finding.message


def test_no_finding_shows_the_fixed_line(grade):
    result = grade(solution(3, SLOPE, "(1 + np.power(A1, 2))"))
    assert "1 -" not in repr(exercise(result, "backward_propagation").findings)


def test_equal_wrong_outputs_share_a_fingerprint(grade):
    slopes = ["(1 - A1)", "(-A1 + 1)", "(1 + A1)"]
    first, same, other = (exercise(grade(solution(3, SLOPE, slope)), "backward_propagation") for slope in slopes)
    assert first.fingerprint == same.fingerprint != other.fingerprint


def test_pictures_come_with_wrong_values_only(grade):
    result = grade(solution(2, DW, "dw = X @ (A - Y).T", "w - learning_rate", "w + learning_rate"))
    titles = {
        name: [picture.title for picture in own.pictures] for name, own in result.evidence.items() if own.pictures
    }
    assert titles == {"propagate": ["Gradient check"], "optimize": ["Learning curve"]}


def test_a_loop_over_examples_gets_advice_and_keeps_its_points(grade):
    result = grade(solution(2))
    advice = {e.name: (finding.code, finding.advice) for e in result.exercises for finding in e.findings}
    assert (result.score, advice) == (100, {"predict": ("for i in range(m):", True)})
