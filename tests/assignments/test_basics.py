"""The basics assignment: vectorisation earns points, and it is never mixed up with weeks 2 and 3."""

import pytest

from tests.support.making import ROOT, exercise, lost, solution

BASICS = (ROOT / "reference" / "basics.py").read_text()
ACTIVATIONS = "".join(
    f"def {name}(z):\n    return z\n"
    for name in ["relu", "leaky_relu", "relu_derivative", "sigmoid_derivative", "tanh_derivative", "flatten", "loss"]
)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("relu", "np.maximum(0, z)", "np.reshape([max(0, v) for v in z.flat], z.shape)"),
        ("relu", "np.maximum(0, z)", "np.vectorize(max)(z, 0.0)"),
        ("images_to_columns", "images.reshape(m, -1).T", "np.column_stack([image.ravel() for image in images])"),
        ("column_percentages", "np.sum(A, axis=0, keepdims=True)", "np.array([sum(column) for column in A.T])"),
    ],
)
def test_a_loop_costs_only_the_points_for_vectorisation(grade, name, old, new):
    result = grade(BASICS.replace(old, new))
    assert lost(result) == {name}
    assert [check.name for check in exercise(result, name).checks if check.status != "passed"] == ["vectorised"]
    assert new in exercise(result, name).findings[0].code


def test_a_wrong_slope_fails_the_gradient_check(grade):
    result = grade(BASICS.replace("1.0, leak)", "1.0, 0.0)"))
    assert lost(result) == {"slope_of_leaky_relu"}
    assert {check.name: check.status for check in exercise(result, "slope_of_leaky_relu").checks}[
        "gradient"
    ] == "failed"


@pytest.mark.parametrize(
    ("text", "assignment"),
    [
        (solution(2, after=ACTIVATIONS), "week2"),
        (solution(3, after=ACTIVATIONS), "week3"),
        (f"{BASICS}\ndef sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n", "basics"),
    ],
    ids=["week2", "week3", "basics"],
)
def test_helpers_of_a_students_own_do_not_make_it_another_assignment(grade, text, assignment):
    assert (grade(text).assignment, grade(text).score) == (assignment, 100)
