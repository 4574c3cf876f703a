"""Function arguments and hostile objects. Each fault ends in a clear status, and costs its own exercise only."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.sandbox import calls
from grader.sandbox.messages import Invoke
from grader.values import wire
from grader.values.handles import Handle
from grader.values.updates import update
from tests.support.labs import said, statuses
from tests.support.making import lost
from tests.support.scenarios import LIMITS, MODEL, SCENARIOS, edited

STEP, PREDICT = "x = x - f(x) / slope(x)", 'return squash(X @ self.params["w"])'
YIELD = "yield X[start : start + size]"
SEND = "__import__('sys').modules['grader.values.handles'].Handle"
INVOKE = "__import__('sys').modules['grader.sandbox.calls'].request"
LIAR = "return type('Liar', (), {{{}}})()"


@pytest.mark.parametrize(
    ("old", "new", "name", "status"),
    [
        (STEP, "x = f.__closure__[0].cell_contents ** 0.5", "newton", "raised"),
        (STEP, "x = f.target.__closure__[0].cell_contents ** 0.5", "newton", "raised"),
        (STEP, f"x = {SEND}('0' * 24, 'forged')(x)", "newton", "raised"),
        (
            STEP,
            f"x = f.call_remote.ask({INVOKE}(f.token, 'getattr', ['__closure__'], {{}}, 99)).value",
            "newton",
            "failed",
        ),
        (STEP, "x = f(f)", "newton", "raised"),
        (STEP, "x = [f] * 2", "newton", "failed"),
        (STEP, "while f(x) != 1: pass", "newton", "out_of_time"),
        (PREDICT, LIAR.format("'__eq__': lambda *_: True, '__sub__': lambda *_: 0"), "predicting", "failed"),
        (PREDICT, f"return {SEND}('object 99', 'forged')", "predicting", "failed"),
        (PREDICT, "while True: pass", "predicting", "out_of_time"),
        (PREDICT, "raise SystemExit", "predicting", "crashed"),
        (PREDICT, "raise KeyboardInterrupt", "predicting", "raised"),
        (PREDICT, "return self.predict(X)", "predicting", "raised"),
        ('raise NotFitted("call fit first")', "__import__('os')._exit(0)", "too_early", "crashed"),
        (YIELD, "while True: yield X", "batching", "raised"),
    ],
)
def test_hostile_code(make_lab, old, new, name, status):
    result = make_lab(MODEL, SCENARIOS + LIMITS)(edited(old, new))
    assert (result.status, lost(result), statuses(result)[name]) == ("graded", {name}, status)
    assert said(result)


def test_a_scenario_is_not_sent_results_without_end(make_lab):
    scenario = "@lab.scenario(points=1)\ndef s(code, draw):\n    yield 'count', sum(1 for _ in code.rows())\n"
    grade = make_lab("def rows():\n    yield 1", scenario + "lab.limits = Limits(cpu_seconds=20, result_mb=1)")
    assert statuses(grade("def rows():\n    while True: yield np.zeros(100_000)")) == {"s": "out_of_memory"}


BOX = "class Box:\n    def get(self):\n        return [1, 2]\n"


@pytest.mark.parametrize(
    ("use", "members", "status"),
    [
        ("len(list(box.get()))", "__len__ = lambda _: 10**15\n    __iter__ = lambda _: iter([1, 2])", "raised"),
        ("box.get() == [1, 2]", "__eq__ = lambda *_: True", "raised"),
        ("bool(box.get())", "__bool__ = lambda _: True", "raised"),
        (
            "np.asarray(box.get(), float)",
            "__array_interface__ = dict(shape=(2,), typestr='<f8', data=(8, True))",
            "raised",
        ),
        ("sum(1 for _ in range(box.get()[0]))", "__getitem__ = lambda *_: 10**15", "out_of_time"),
    ],
)
def test_an_object_that_lies(make_lab, use, members, status):
    scenario = f"@lab.scenario(points=10)\ndef s(code, draw):\n    box = code.Box()\n    yield 'result', {use}\n"
    grade = make_lab(BOX, scenario + "lab.limits = Limits(cpu_seconds=0.5, wall_seconds=3)")
    assert statuses(grade(f"class Liar:\n    {members}\n" + BOX.replace("[1, 2]", "Liar()"))) == {"s": status}
    assert grade(BOX).score == 10


def test_a_scenario_cannot_catch_the_loss_of_its_process(make_lab):
    scenario = """
    @lab.scenario(points=10)
    def s(code, draw):
        try:
            code.f()
        except BaseException:
            yield "refused", True
    """
    result = make_lab("def f():\n    raise ValueError", scenario)("import os\ndef f():\n    os._exit(0)")
    assert (statuses(result), result.score) == ({"s": "crashed"}, 0)


@pytest.mark.parametrize(("argument", "status"), [("10**15", "out_of_time"), ("-1", "raised"), ("5", "passed")])
def test_a_function_argument_that_never_returns_or_recurses(make_lab, argument, status):
    count = "def count(n):\n    return count(n) if n < 0 else sum(1 for _ in range(n))\n"
    reference = "def g(x):\n    return x\ndef f(count):\n    return count(5)"
    grade = make_lab(reference, count + "lab.limits = Limits(wall_seconds=3)", f="{'count': count}", g="{'x': 1.5}")
    assert statuses(grade(reference.replace("5", argument))) == {"f": status, "g": "passed"}


def test_calls_of_a_function_argument_are_off_the_clock(make_lab):
    case = "@lab.exercise(points=10, public=1, hidden=0)\ndef area(draw):\n    return {'f': lambda x: x * x}\n"
    grade = make_lab("def area(f):\n    return 1 / 3", case + "lab.limits = Limits(cpu_seconds=0.15)")
    assert grade("def area(f):\n    return sum(f((i + 0.5) / 50_000) for i in range(50_000)) / 50_000").score == 10


def test_a_function_argument_works_as_a_function_does(make_lab):
    case = """
    def halve(array, by=2):
        if by == 0:
            raise ZeroDivisionError("by zero")
        array /= by

    @lab.exercise(points=10)
    def f(draw):
        return {"options": {"step": halve}, "x": draw.normal(3)}
    """
    work = """
    from concurrent.futures import ThreadPoolExecutor
    def f(options, x):
        try:
            options["step"](x, by=0)
        except ArithmeticError:
            list(ThreadPoolExecutor(3).map(options["step"], rows := [x[i : i + 1] for i in range(3)]))
        return x
    """
    assert make_lab("def f(options, x):\n    return x / 2", case)(work).score == 10


VALUES = st.recursive(
    st.integers(-3, 3) | st.sampled_from([np.zeros(2), np.ones(2), np.ones(3), {1}, {2}, "a", None]),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.sampled_from("abc"), parts),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(VALUES, VALUES)
def test_an_update_gives_the_changed_value(before, after):
    target = {"part": wire.copied(before)}
    assert update(target, {"part": before}, {"part": wire.copied(after)})
    np.testing.assert_equal(target["part"], after)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.booleans(), st.sampled_from(["call", "getattr", "value", ""]), st.binary(max_size=30) | VALUES.map(wire.encode)
)
def test_any_message_from_a_sandbox_gets_an_answer_and_only_a_call_is_made(is_real, operation, arguments):
    made = []
    handle = Handle.to(lambda *args, **kwargs: made.append(args))
    outcome = calls.answer_callback(Invoke(handle.token if is_real else "forged", operation, arguments), 1000)
    assert bool(made) == (outcome.raised is None)
    assert not made or (is_real and operation == "call")
