"""State that a scenario shares with the objects it uses, and that outlives one call."""

import pytest

from grader.model.errors import UserError
from tests.support.making import lost

SGD = """
class SGD:
    made = 0
    def __init__(self, weights):
        self.weights, self.own = weights, [np.zeros(2)]
        SGD.made += 1
    def step(self, gradients):
        for w, g in zip(self.weights, gradients):
            w -= g
    def parameters(self):
        return list(self.own)
    def total(self):
        return sum(w.sum() for w in self.weights + self.own)
    def slope(self, f, w):
        w += 1
        above = f()
        w -= 1
        return above - f()
    def __iadd__(self, other):
        self.own[0] += other
        return self
    def __call__(self, x):
        return 2 * x
    def reset(self):
        pass
    def check(self):
        raise ValueError
"""
START = "w = draw.normal(2)\n    sgd = code.SGD([w])\n    "
USES = {
    "a kept argument": ("sgd.step([draw.normal(2)])\n    yield 'w', w", "w -= g", "w += g"),
    "a later change to it": ("w *= 3\n    yield 'total', sgd.total()", "= weights,", "= [w + 0 for w in weights],"),
    "a change to a result": (
        "for p in sgd.parameters():\n        p[...] = 5\n    yield 'total', sgd.total()",
        "list(self.own)",
        "[p + 0 for p in self.own]",
    ),
    "a copy that is changed long after": (
        "own = sgd.own\n    [sgd.own for _ in range(40)]\n    own[0] += 1\n    yield 'total', sgd.total()",
        " + self.own)",
        ")",
    ),
    "a function that reads an argument": ("yield 'slope', sgd.slope(lambda: w @ w, w)", "above - f()", "0.0"),
    "an operator in place": ("sgd += 1\n    yield 'total', sgd.total()", "+= other", "-= other"),
    "a counter in the class": ("yield 'made', code.SGD.made", "made += 1", "made += 2"),
    "a method that does nothing": ("sgd.reset()\n    yield 'w', w", "pass", "self.weights[0] *= 2"),
    "pytest.raises": (
        "with __import__('pytest').raises(ValueError):\n        sgd.check()\n    yield 'w', w",
        "raise ValueError",
        "return None",
    ),
}


def scenario(name, body):
    return f"@lab.scenario(points=10)\ndef {name}(code, draw):\n    {START}{body}\n"


@pytest.mark.parametrize(("body", "old", "new"), USES.values(), ids=USES)
def test_right_code_passes_and_wrong_code_fails(make_lab, body, old, new):
    grade = make_lab(SGD, scenario("s", body))
    wrong = grade(SGD.replace(old, new))
    assert (lost(grade(SGD)), wrong.status, lost(wrong)) == (set(), "graded", {"s"})


@pytest.mark.parametrize("later", ["yield 'y', sgd(w)", "y = sgd(w)\n    sgd.total()\n    yield 'y', y"])
def test_a_method_that_gives_a_value_is_never_lent(make_lab, later):
    grade = make_lab(SGD, scenario("first", "yield 'y', sgd(w)") + scenario("second", later))
    assert lost(grade(SGD.replace("2 * x", "3 * x"))) == {"first", "second"}


def test_a_function_argument_that_reads_a_changed_argument_is_refused(make_lab):
    reference = "def f(cost, w):\n    before = cost()\n    w += 1\n    return cost() - before"
    grade = make_lab(reference, f="(lambda w: {'cost': lambda: w @ w, 'w': w})(draw.normal(2))")
    with pytest.raises(UserError, match="Use a scenario"):
        grade.course.rubric("lab").prepare()


def test_a_function_argument_takes_a_generator(make_lab):
    grade = make_lab("def f(total, x):\n    return total(x * x)", f="{'total': sum, 'x': draw.normal(3)}")
    assert grade("def f(total, x):\n    return total(v * v for v in x)").score == 10


def test_scipy_can_count_the_parameters_of_a_function_argument(make_lab):
    grade = make_lab("def f(model, y):\n    return y[1]", f="{'model': lambda x, a: a * x, 'y': [0, draw.normal()]}")
    work = "from scipy.optimize import curve_fit\ndef f(model, y):\n    return curve_fit(model, [0, 1], y)[0][0]"
    assert grade(work).score == 10
