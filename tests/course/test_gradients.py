"""Gradient checks that reach into a cache, and those of large arrays."""

import pytest

from grader.model.errors import UserError
from tests.support.labs import said

LAYER = """import numpy as np
def forward(A, W, b):
    Z = np.tanh(W @ A + b)
    return Z, ((A, W, b), Z)
def backward(dZ, cache):
    (A_prev, W, b), Z = cache
    dY = dZ * (1 - Z**2)
    dA_prev = W.T @ dY
    dW = dY @ A_prev.T
    db = dY.sum(axis=1, keepdims=True)
    return dA_prev, dW, db, dY
"""
BODY = """
calls = []
def cost(f, dZ, cache):
    calls.append(1)
    return f.forward(*cache[0])[0] * dZ

@lab.exercise(points=10, cost=cost)
def backward(draw):
    n, k, m = {sizes}
    Z, cache = draw.reference.forward(draw.normal(n, m), draw.normal(k, n, scale=1 / n), draw.normal(k, 1))
    return {{"dZ": draw.normal(k, m), "cache": cache}}
"""
SMALL, SQUARE, LARGE = "draw.size(), draw.size(), draw.examples()", "3, 3, 3", "60, 50, 40"


@pytest.mark.parametrize("sizes", [SMALL, SQUARE, LARGE])
def test_each_gradient_finds_its_part_of_the_cache(make_lab, sizes):
    grade = make_lab(LAYER, BODY.format(sizes=sizes))
    for case in grade.course.rubric("lab").exercises["backward"].cases.public:
        places = {name: leaf.path for name, leaf in case.differentiated.items()}
        expected = {"dA_prev": ("cache", 0, 0), "dW": ("cache", 0, 1), "db": ("cache", 0, 2)}
        assert places == expected and case.gradients.keys() == expected.keys()
    assert grade(LAYER).score == 10
    result = grade(LAYER.replace("dY @ A_prev.T", "dY @ A_prev.T / 2"))
    assert {check.name for check in result.exercises[0].checks if check.status == "failed"} == {"gradient"}
    assert result.exercises[0].findings[0].code == "dW = dY @ A_prev.T / 2", said(result)


@pytest.mark.parametrize("sizes", [SMALL, LARGE])
@pytest.mark.parametrize("wrong", ["dZ @ A_prev.T", "1.001 * dY @ A_prev.T", "dY @ A_prev.T; dW[1, 1] = 0"])
def test_a_wrong_reference_is_refused(make_lab, sizes, wrong):
    with pytest.raises(UserError, match=r"dW is not the gradient of the cost in cache\[0\]\[1\]"):
        make_lab(LAYER.replace("dY @ A_prev.T", wrong), BODY.format(sizes=sizes)).course.rubric("lab").prepare()


def test_only_the_listed_results_are_checked(make_lab):
    source = LAYER.replace("W.T @ dY", "2 * W.T @ dY").replace("db", "bias_slope")
    body = BODY.format(sizes=SMALL).replace("cost=cost", "cost=cost, gradients=['dW', 'bias_slope']")
    grade = make_lab(source, body)
    assert [*grade.course.rubric("lab").exercises["backward"].cases.public[0].gradients] == ["dW", "bias_slope"]
    assert grade(source).score == 10
    result = grade(source.replace("2 * W.T", "W.T"))
    assert result.score < 10 and "cost" not in said(result)


def test_a_listed_result_must_exist(make_lab):
    body = BODY.format(sizes=SMALL).replace("cost=cost", "cost=cost, gradients=['dw']")
    with pytest.raises(UserError, match="gradients lists 'dw'"):
        make_lab(LAYER, body).course.rubric("lab").prepare()


def test_a_large_array_takes_few_runs_of_the_cost(make_lab):
    exercise = make_lab(LAYER, BODY.format(sizes=LARGE)).course.rubric("lab").exercises["backward"]
    cases = len(exercise.cases.public + exercise.cases.hidden)
    assert len(exercise.cost.__globals__["calls"]) < 200 * cases  # There are over 5,000 entries.
