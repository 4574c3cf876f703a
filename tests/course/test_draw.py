"""Sizes with bounds."""

import pytest

from grader.course.draw import Draw
from grader.model.errors import UserError


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"high": 4}, range(2, 5)),
        ({"low": 7}, range(7, 15)),
        ({"low": 40, "high": 43}, range(40, 44)),
        ({"low": 1, "high": 1}, [1]),
    ],
)
def test_a_size_takes_every_value_within_its_bounds(bounds, expected):
    assert {Draw(seed, 0, {}).size(**bounds) for seed in range(200)} == set(expected)


def test_sizes_with_and_without_bounds_all_differ():
    for draw in (Draw(seed, 0, {}) for seed in range(50)):
        sizes = [draw.size(high=3), draw.size(high=4), draw.size(), draw.examples(), draw.size(low=2, high=6)]
        assert len(set(sizes)) == 5


def test_the_vectorisation_check_still_adds_examples():
    assert Draw(0, 0, {}, larger_by=4).examples(low=3, high=3) == 12


def test_a_case_is_drawn_again_if_its_bounds_are_used_up(make_lab):
    grade = make_lab("def f(a, b):\n    return a - b", f="{'a': draw.size(), 'b': draw.size(low=2, high=2)}")
    assert grade("def f(a, b):\n    return a - 2").score == 10


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("draw.size(low=5, high=4)", "low is 5 and high is 4"),
        ("draw.size(high=2.5)", "whole numbers"),
        ("[draw.size(high=3) for _ in range(3)]", "every size from 2 to 3 is taken"),
    ],
)
def test_impossible_bounds_are_refused(make_lab, sizes, message):
    with pytest.raises(UserError, match=f"assignment.py, line 6: .*{message}"):
        make_lab("def f(n):\n    return n", f=f"{{'n': {sizes}}}").course.rubric("lab").prepare()
