"""One mistake costs one exercise, work that fails as handed in costs something, and lending gives no answer away."""

import pytest

from tests.support.labs import said
from tests.support.making import exercise, lost, solution

MODEL = """
def start(n):
    return {"weights": np.random.randn(n), "offset": np.zeros(1)}

def score(model, rows):
    return rows @ model["weights"] + model["offset"]

def shrink(model, rate):
    return {"weights": model["weights"] * rate, "offset": model["offset"] * rate}

def fit(rows, rate):
    model = shrink(start(rows.shape[1]), rate)
    model["offset"] += 0.5
    return score(model, rows)
"""
MODEL_CASES = """
def model(draw, n):
    return {"weights": draw.normal(n), "offset": draw.normal(1)}

def is_random(probe):
    if not np.std(probe.result["weights"]) > 0.5 or probe.result["offset"].any():
        yield "weights", "They should be random, with no offset."

@lab.exercise(points=10, check=is_random)
def start(draw):
    return {"n": 200 + draw.size()}

@lab.exercise(points=10)
def score(draw):
    return {"model": model(draw, 3), "rows": draw.normal(draw.examples(), 3)}

@lab.exercise(points=10)
def shrink(draw):
    return {"model": model(draw, draw.size()), "rate": draw.uniform()}

@lab.exercise(points=10)
def fit(draw):
    return {"rows": draw.normal(draw.examples(), draw.size()), "rate": draw.uniform()}
"""


@pytest.mark.parametrize(
    ("edits", "wrong"),
    [
        ([('"offset"', '"Offset"')], {"start"}),
        ([('"offset"', '"bias"'), ('"weights"', '"w"')], {"start"}),
        ([('"offset"', '"ofset"'), ('"ofset": np.zeros', '"offset": np.zeros')], {"score"}),
        ([('"offset"', '"bias"'), ("rows @ model", "-rows @ model")], {"start", "score"}),
        ([('"offset": np.zeros', '"bias": np.zeros')], {"start"}),
        ([('"offset": np.zeros', '"bias": np.zeros'), ('+ model["offset"]', '+ model["ofset"]')], {"start", "score"}),
        ([("np.random.randn(n)", "list(np.random.randn(n))")], {"fit"}),
        ([("np.random.randn(n)", "np.random.default_rng().normal(size=n)")], set()),
    ],
)
def test_a_model_with_named_parts(make_lab, edits, wrong):
    work = MODEL
    for old, new in edits:
        work = work.replace(old, new)
    assert lost(make_lab(MODEL, MODEL_CASES)(work)) == wrong


def test_a_key_that_is_misspelt_throughout_is_pointed_out_everywhere(make_lab):
    result = make_lab(MODEL, MODEL_CASES)(MODEL.replace('"offset"', '"bias"'))
    (finding,) = exercise(result, "shrink").findings
    assert finding.advice
    assert 'your key "bias" for "offset", which costs points only in `start`' in finding.message


def test_numbered_keys_are_misspelt_at_every_depth(make_lab):
    reference = """
    def ones(depth):
        return {f"W{n}": np.ones(n) for n in range(1, depth + 1)}
    def total(layers):
        return sum(layers[f"W{n}"].sum() for n in range(1, len(layers) + 1))
    """
    layers = "{'layers': {f'W{n}': draw.normal(n) for n in range(1, draw.in_turn(3, 4, 3, 7, 8, 9))}}"
    assert lost(
        make_lab(reference, ones="{'depth': draw.in_turn(2, 3)}", total=layers)(reference.replace("W", "w"))
    ) == {"ones"}


@pytest.mark.parametrize(
    "edits",
    [
        ("np.zeros((dim, 1))", "np.zeros((dim, 1), int)", "w = w - learning_rate", "w -= learning_rate"),
        ("np.zeros((dim, 1))", "[[0.0]] * dim"),
    ],
)
def test_right_helpers_are_not_lent_to_hide_a_crash(grade, edits):
    assert len(lost(grade(solution(2, *edits)))) == 1


SPREAD = """
def spread(x):
    return np.sqrt(np.mean((x - x.mean()) ** 2))

def variance(x):
    return np.mean((x - x.mean()) ** 2)

def fast_variance(x):
    return np.var(x)

def summary(x):
    return x.mean(), spread(x)
"""
VARIANCE = "return np.mean((x - x.mean()) ** 2)"
BY_VARIANCE = ("np.sqrt(np.mean((x - x.mean()) ** 2))", "np.sqrt(variance(x))")


@pytest.mark.parametrize(
    ("edits", "wrong"),
    [
        ([BY_VARIANCE, (VARIANCE, "return np.mean(x ** 2)")], {"variance"}),
        ([BY_VARIANCE, (VARIANCE, "while True: pass")], {"variance"}),
        ([BY_VARIANCE, (VARIANCE, "pass")], {"variance", "spread"}),
        ([("np.var(x)", "variance(x)"), (VARIANCE, "return x[0]")], {"variance", "fast_variance"}),
        ([(BY_VARIANCE[0], "2 * summary(x / 2)[1]"), ("x.mean(), spread(x)", "x[0], x[1]")], {"spread", "summary"}),
        ([("np.var(x)", "variance(x[::-1])"), (VARIANCE, "return x[0]")], {"variance", "fast_variance"}),
        ([BY_VARIANCE, (VARIANCE, "return spread(x) ** 2")], {"variance", "spread"}),
    ],
)
def test_an_exercise_that_only_the_student_calls(make_lab, edits, wrong):
    work = SPREAD
    for old, new in edits:
        work = work.replace(old, new)
    cases = dict.fromkeys(["spread", "variance", "fast_variance", "summary"], "{'x': draw.normal(6)}")
    assert lost(make_lab(SPREAD, "lab.limits = Limits(cpu_seconds=0.5)", **cases)(work)) == wrong


def test_a_wrong_helper_may_give_its_caller_the_last_step(make_lab):
    cases = dict.fromkeys(["mean", "var"], "{'x': draw.normal(6)}")
    grade = make_lab("def mean(x):\n    return x.mean()\ndef var(x):\n    return x.var()", **cases)
    work = "def mean(x):\n    return x.sum() / 5\ndef var(x):\n    return mean((x - mean(x)) ** 2)"
    assert lost(grade(work)) == {"mean"}


def test_a_wrong_private_helper_is_reported_as_one_mistake(make_lab):
    grade = make_lab(SPREAD, spread="{'x': draw.normal(6)}", variance="{'x': draw.normal(6)}")
    result = grade("""
    def centred(x):
        return x + x.mean()
    def spread(x):
        return np.sqrt(np.mean(centred(x) ** 2))
    def variance(x):
        return np.mean(centred(x) ** 2)
    """)
    assert [exercise.findings[0].code for exercise in result.exercises] == ["return x + x.mean()"] * 2
    assert said(result).count("one mistake: the same line costs points in `spread` and `variance`") == 2


def test_a_helper_with_several_right_answers_is_lent_to_its_caller(make_lab):
    reference = "def axis(x):\n    return x / np.linalg.norm(x)\ndef along(x, y):\n    return y @ axis(x)\n"
    either_sign = """
    def either_sign(probe):
        if not (close(probe.result, probe.expected) or close(-probe.result, probe.expected)):
            yield "the result", "It should be a unit vector along x."
    @lab.exercise(points=10, check=either_sign)
    def axis(draw):
        return {"x": draw.normal(3)}
    """
    grade = make_lab(reference, either_sign, along="{'x': draw.normal(3), 'y': draw.normal(3)}")
    assert lost(grade(reference.replace("x / np", "-x / np"))) == set()


@pytest.mark.parametrize(
    ("before", "result", "loops"),
    [
        ("", "np.array(list(map(abs, x)))", True),
        ("from numpy import vectorize as each", "each(abs)(x)", True),
        ("size = np.vectorize(abs)", "size(x)", True),
        ("from numpy import *", "frompyfunc(abs, 1, 1)(x).astype(float)", True),
        ("import functools, operator", "abs(x) + 0 * functools.reduce(operator.add, x)", True),
        ("from itertools import starmap", "np.array([*starmap(max, zip(x, -x))])", True),
        ("", "np.apply_along_axis(np.abs, 1, x[:, None])[:, 0]", True),
        ("", "abs(x).reshape([*map(int, x.shape)])", False),
        ("from functools import reduce", "reduce(np.maximum, [x, -x])", False),
    ],
)
def test_a_loop_is_a_loop_however_it_is_written(make_lab, before, result, loops):
    body = "@lab.exercise(points=14, vectorised=True)\ndef f(draw):\n    return {'x': draw.normal(draw.examples())}"
    graded = make_lab("def f(x):\n    return abs(x)", body)(
        f"import numpy as np\n{before}\ndef f(x):\n    return {result}"
    )
    assert graded.score == (10 if loops else 14)
