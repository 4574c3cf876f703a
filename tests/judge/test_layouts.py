"""An exercise may accept several layouts of its result, and leave a part of it ungraded."""

import pytest

from grader.authoring.validate.stages import Validation
from grader.selfcheck.cases_file import load_cases, save_cases
from grader.selfcheck.check import self_check
from tests.support.labs import said
from tests.support.making import exercise, lost

REFERENCE = """
def affine(x, w):
    out = x @ w
    cache = (x, w)
    return out, cache

def affine_back(dout, cache):
    x, w = cache
    dx, dw = dout @ w.T, x.T @ dout
    return dx, dw

def step(x, w, dout):
    _, cache = affine(x, w)
    dx, dw = affine_back(dout, cache)
    return w - 0.1 * dw
"""
ASSIGNMENT = """
def layer(draw):
    rows, n, k = draw.examples(), draw.size(), draw.size()
    return {"x": draw.normal(rows, n), "w": draw.normal(n, k), "dout": draw.normal(rows, k)}

def by_name(result, arguments):
    return {"x": result[0], "w": result[1]}

@lab.exercise(points=10, ungraded=["cache"])
def affine(draw):
    return {key: value for key, value in layer(draw).items() if key != "dout"}

@lab.exercise(points=10, cost=lambda f, x, w, dout, cache: (x @ w) * dout, layouts=[by_name, lambda r, _: r[::-1]])
def affine_back(draw):
    arguments = layer(draw)
    return arguments | {"cache": draw.reference.affine(arguments["x"], arguments["w"])[1]}

@lab.exercise(points=10)
def step(draw):
    return layer(draw)
"""
OWN_CACHE = ("cache = (x, w)", "cache = lambda: (w, x)", "x, w = cache", "w, x = cache()")
BY_NAME = (
    "return dx, dw",
    "return {'x': dx, 'w': dw}",
    "dx, dw = affine_back(dout, cache)",
    "dw = affine_back(dout, cache)['w']",
)
SWAPPED = ("return dx, dw", "return dw, dx", "dx, dw = affine_back", "dw, dx = affine_back")
WRONG_BACK = ("x.T @ dout", "x.T @ dout / len(x)")
WORK = {
    "the reference's": ((), set()),
    "a cache that is no value": (OWN_CACHE, set()),
    "a dictionary": (BY_NAME, set()),
    "another order": (SWAPPED, set()),
    "both": ((*OWN_CACHE, *SWAPPED), set()),
    "a mistake in a dictionary": ((*BY_NAME, *WRONG_BACK), {"affine_back"}),
    "an error in another order": ((*SWAPPED, "x.T @ dout", "x.T * dout"), {"affine_back"}),
    "a wrong output beside a cache of its own": ((*OWN_CACHE, "out = x @ w", "out = -x @ w"), {"affine"}),
    "a mistake after a cache of its own": ((*OWN_CACHE, *WRONG_BACK), {"affine_back"}),
    "a cache that its next function cannot use": (("cache = (x, w)", "cache = None"), {"affine"}),
    "a cache with wrong contents": (("cache = (x, w)", "cache = (2 * x, w)"), {"affine"}),
    "no cache": (("return out, cache", "return out"), {"affine"}),
    "a layout that is not accepted": (("return dx, dw", "return dx, dw.T"), {"affine_back"}),
}


def edited(*edits):
    text = REFERENCE
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


@pytest.fixture
def grade(make_lab):
    return make_lab(REFERENCE, ASSIGNMENT)


@pytest.mark.parametrize("name", WORK)
def test_marks(grade, name):
    edits, wrong = WORK[name]
    assert lost(grade(edited(*edits))) == wrong


def test_a_mistake_is_explained_in_the_students_own_layout(grade):
    result = grade(edited(*SWAPPED, *WRONG_BACK))
    back, pairs = exercise(result, "affine_back"), result.evidence["affine_back"].comparisons
    assert [check.status for check in back.checks] == ["passed", "passed", "failed", "failed"]
    assert "x.T @ dout / len(x)" in back.findings[0].code
    assert [(pair.actual.name, pair.agrees) for pair in pairs] == [("dw", False), ("dx", True)]


def test_an_unusable_cache_names_the_function_that_needs_it(grade):
    assert "Your `affine_back` works with the reference's `affine`" in said(
        grade(edited("cache = (x, w)", "cache = 0"))
    )


def test_a_kit_accepts_the_same(grade, shared_server, tmp_path):
    (tmp_path / "cases.h5").write_bytes(save_cases(grade.course.rubric("lab")))
    kit = load_cases(tmp_path / "cases.h5", {})
    for edits, wrong in WORK.values():
        assert self_check(kit, {"work.py": edited(*edits).encode()}, shared_server).found_no_fault == (not wrong)


def test_it_validates(grade):
    assert not [fault for stage in Validation(grade.course, "lab", 0, 1).stages() for fault in stage.faults]


@pytest.mark.parametrize(
    ("read", "status"),
    [("x, w = cache['x'], cache['w']", "held"), ("x, w = cache", "passed"), ("x, w = cache\n    x = x @ x", "raised")],
)
def test_code_for_a_cache_that_is_never_made_is_held(make_lab, read, status):
    work = REFERENCE.replace("out = x @ w", "out = w @ x").replace("x, w = cache", read)
    result = make_lab(REFERENCE, ASSIGNMENT)(work.replace("cache = (x, w)", "cache = {'x': x, 'w': w}"))
    assert (exercise(result, "affine").status, exercise(result, "affine_back").status) == ("raised", status)
