"""How errors is graded. Each exercise is named after a function in the reference, and draws its arguments."""

from typing import Any

from grader import Assignment, Draw

assignment = Assignment("errors")


def predictions_and_targets(draw: Draw) -> dict[str, Any]:
    m = draw.examples()
    return {"A": draw.normal(1, m), "Y": draw.normal(1, m)}


@assignment.exercise(points=40)
def squared_error(draw: Draw) -> dict[str, Any]:
    return predictions_and_targets(draw)


# The reference calls its result dA, so that is checked against the slope of this cost in A.
@assignment.exercise(points=60, cost=lambda f, A, Y: f.squared_error(A, Y))
def squared_error_gradient(draw: Draw) -> dict[str, Any]:
    return predictions_and_targets(draw)


squared_error.mistake(
    "a sum, not a mean",
    hint="You add up the examples' errors, so the result grows with m. Take their mean.",
    replace="np.mean",
    by="np.sum",
)
