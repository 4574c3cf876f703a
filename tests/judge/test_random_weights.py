"""The ready check for random weights."""

import pytest

from grader.model.errors import UserError
from tests.support.labs import said

SOURCE = """import numpy as np
def start(n, k):
    W = np.random.randn(k, n) * np.sqrt(2 / n)
    head = np.random.randn(2, k) * 0.01
    return W, head, np.zeros((k, 1)), np.ones(k), np.random.rand(n, k)
"""
BODY = """
from grader import random_weights
@lab.exercise(points=10, check=random_weights)
def start(draw):
    return {"n": draw.size(low=60), "k": draw.size(low=30)}
"""


@pytest.mark.parametrize("seed", range(5))
def test_another_generator_is_right(make_lab, seed):
    own = SOURCE.replace("np.random.randn(k, n)", f"np.random.default_rng({seed}).normal(size=(k, n)).astype('f')")
    result = make_lab(SOURCE, BODY)(own)
    assert result.score == 10, said(result)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("2 / n", "1 / n", "`W` has a spread of"),
        ("2 / n", "2 / k", "`W` has a spread of"),
        ("randn(k, n)", "rand(k, n)", "centred on 0."),
        ("np.random.randn(k, n)", "np.ones((k, n))", "`W` is not random"),
        ("np.random.randn(k, n)", "np.resize([1, -1], (k, 1)) * np.ones(n)", "repeats one row"),
        ("np.random.randn(k, n)", "np.full((k, n), np.nan)", "finite"),
        ("* 0.01", "* 0", "`head` is not random"),
        ("np.zeros(", "np.ones(", "all zeros"),
        ("np.ones(k)", "np.random.rand(k)", "should not be random"),
        ("rand(n, k)", "rand(n, k) - 0.5", "centred on 0."),
    ],
)
def test_wrong_weights(make_lab, old, new, words):
    result = make_lab(SOURCE, BODY)(SOURCE.replace(old, new))
    assert result.score < 10 and words in said(result), said(result)


def test_arrays_too_small_to_judge_are_refused(make_lab):
    with pytest.raises(UserError, match=r"assignment.py, line .*Draw larger sizes"):
        make_lab(SOURCE, BODY.replace("low=60", "high=4"))(SOURCE)
