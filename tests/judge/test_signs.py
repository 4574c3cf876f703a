"""Results that are right with either sign, and matrices that are meant to be singular."""

import pytest

from grader.authoring.validate.stages import Validation
from grader.model.errors import UserError
from tests.support.labs import said, statuses

TALL = "{'A': draw.normal(5, 3)}"
QR = "def f(A):\n    Q, R = np.linalg.qr(A)\n    return Q, R\n"
SVD = "def f(A):\n    U, s, Vt = np.linalg.svd(A)\n    U = U[:, :4]\n    return U, s, Vt\n"
TOP = "def f(A):\n    v = np.linalg.eigh(A.T @ A)[1][:, -1]\n    return v\n"
QR_SIGNS, SVD_SIGNS = {"Q": "columns", "R": "rows"}, {"U": "columns", "Vt": "rows"}
FLIP = "np.array([1, -1, -1])"


def exercise(case, name="f", **options):
    named = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return f"@lab.exercise(points=10, {named})\ndef {name}(draw):\n    return {case}\n"


def returning(source, result):
    return f"{source.rpartition('return')[0]}return {result}"


@pytest.mark.parametrize(
    ("reference", "any_sign", "result", "is_right"),
    [
        (QR, QR_SIGNS, f"Q * {FLIP}, {FLIP}[:, None] * R", True),
        (QR, QR_SIGNS, "(-Q).tolist(), -R", True),
        (QR, QR_SIGNS, "-Q, R", False),
        (QR, QR_SIGNS, "abs(Q), abs(R)", False),
        (QR, QR_SIGNS, "Q * np.nan, R * 0", False),
        (QR, QR_SIGNS, "Q.T, R", False),
        (QR, (), "-Q, -R", False),
        (QR, [{"Q": "columns"}, {"R": "whole"}], "-Q, R", True),
        (SVD, SVD_SIGNS, f"U[:, :4] * [1, -1, -1, -1], s, {FLIP}[:, None] * Vt", True),
        (SVD, SVD_SIGNS, "-U[:, :4], -s, Vt", False),
        (TOP, "whole", "-v", True),
        (TOP, "columns", f"v * {FLIP}", False),
        (TOP, "whole", "-2 * v", False),
    ],
)
def test_signs(make_lab, reference, any_sign, result, is_right):
    graded = make_lab(reference, exercise(TALL, any_sign=any_sign))(returning(reference, result))
    assert statuses(graded) == {"f": "passed" if is_right else "failed"}, said(graded)


def test_a_complex_sign_is_any_phase(make_lab):
    grade = make_lab(QR, exercise("{'A': draw.normal(4, 3) + 1j * draw.normal(4, 3)}", any_sign=QR_SIGNS))
    assert grade(returning(QR, "Q * 1j, R / 1j")).score == 10
    assert grade(returning(QR, "Q * 1j, R * 1j")).score < 10


def test_a_caller_is_not_charged_for_its_helpers_sign(make_lab):
    caller = "\ndef g(A):\n    return A @ f(A)\n"
    grade = make_lab(TOP + caller, exercise(TALL, any_sign="whole") + exercise(TALL, "g"))
    assert statuses(grade(returning(TOP, "-v") + caller)) == {"f": "passed", "g": "passed"}


def test_a_scenario_takes_any_sign(make_lab):
    body = "@lab.scenario(points=10, any_sign='whole')\ndef top(code, draw):\n    yield 'v', code.f(draw.normal(5, 3))"
    assert make_lab(TOP, body)(returning(TOP, "-v")).score == 10


UNIT = "def f(A):\n    v = A[0] - A[1]\n    return v / np.sqrt(v @ v)\n"
ALONG = """
def along(probe):
    if not (close(probe.result, probe.expected) or close(-probe.result, probe.expected)):
        yield "the result", "It is not along the line."
"""


@pytest.mark.parametrize("check", ["", "check=along, "])
def test_validate_accepts_a_mutant_that_differs_in_sign(make_lab, check):
    body = ALONG + exercise(TALL, any_sign="whole").replace("points", f"{check}points")
    body += "f.mistake('too long', hint='Divide.', replace='v / np', by='-2 * v / np')" * (not check)
    stages = list(Validation(make_lab(UNIT, body).course, "lab", 0, 1).stages())
    assert not [fault for stage in stages for fault in stage.faults]
    assert any("A[1] - A[0]" in remark.message for remark in stages[-1].remarks)


SINGULAR = "{'A': draw.normal(4, 2) @ draw.normal(2, 4)}"


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("np.linalg.matrix_rank(A)", "np.sum(np.linalg.svd(A)[1] > 1e-9)", "len(A)"),
        ("np.linalg.pinv(A, 1e-10)", "np.linalg.lstsq(A, np.eye(4), 1e-9)[0]", "np.linalg.pinv(A, 1e-10).T"),
        ("np.linalg.det(A)", "np.prod(np.linalg.eigvals(A)).real + 1e-12", "1e-3"),
    ],
)
def test_a_matrix_may_be_exactly_singular(make_lab, reference, right, wrong):
    grade = make_lab(f"def f(A):\n    return {reference}", exercise(SINGULAR, exact=["A"]))
    assert grade(f"def f(A):\n    return {right}").score == 10
    assert grade(f"def f(A):\n    return {wrong}").score < 10


@pytest.mark.parametrize(
    ("reference", "body", "message"),
    [
        ("def f(A):\n    return np.linalg.matrix_rank(A)", exercise(SINGULAR), "use exact="),
        (QR, exercise(TALL, exact=["B"]), "no such argument"),
        (QR, exercise(TALL, exact=True), "must be a list"),
        (QR, exercise(TALL, any_sign={"q": "columns"}), "the results are 'Q' and 'R'"),
        (QR, exercise(TALL, any_sign="columns"), "must say which"),
        (QR, exercise(TALL, any_sign={"Q": "column"}), 'must be "columns"'),
        (QR, exercise(TALL, any_sign=True), 'must be "columns"'),
    ],
)
def test_mistakes_are_refused(make_lab, reference, body, message):
    with pytest.raises(UserError, match=f"assignment.py, line 4: .*{message}"):
        make_lab(reference, body).course.rubric("lab").prepare()
