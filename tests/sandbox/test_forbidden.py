"""Forbidden calls, through the real sandbox."""

import pytest

from grader.model.errors import UserError
from tests.support.labs import said, statuses
from tests.support.making import graded_by

LENGTH = "def length(x):\n    return np.sqrt(x @ x)\n"
ORDER = """
def order(x):
    left = list(x)
    return [left.pop(left.index(min(left))) for _ in x]
"""
NORM = "numpy.linalg.norm"


def exercise(name, forbid, case="{'x': draw.normal(draw.size())}"):
    return f"@lab.exercise(points=10, forbid={forbid!r})\ndef {name}(draw):\n    return {case}\n"


def assert_caught(result, source, call):
    """The line to blame is marked `# here`."""
    (graded,) = result.exercises
    (finding,) = graded.findings
    line = next(number for number, text in enumerate(source.split("\n"), 1) if "# here" in text)
    assert (graded.status, graded.score, finding.line) == ("failed", 0, line), finding.message
    assert f"`{call}`" in finding.message


def length_with(body, top=""):
    return f"import numpy as np\n{top}\ndef length(x):\n    {body}\n"


def order_with(body, top=""):
    return length_with(body, top).replace("def length", "def order")


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("", "return np.linalg.norm(x)  # here"),
        ("from numpy.linalg import norm as size", "return size(x)  # here"),
        ("from numpy.linalg import *", "return norm(x)  # here"),
        ("", "return getattr(np.linalg, 'no' + 'rm')(x)  # here"),
        ("", "return vars(np.linalg)['norm'](x)  # here"),
        ("import sys", "return sys.modules[np.linalg.norm.__wrapped__.__globals__['__name__']].norm(x)  # here"),
        ("", "return __import__('importlib').import_module('numpy.linalg').norm(x)  # here"),
        ("", "return np.linalg.norm.__wrapped__(x)  # here"),
        ("", "return np.linalg.norm.__call__(x)  # here"),
        ("def helper(x):\n    return np.linalg.norm(x)  # here", "return helper(x)"),
        ("helper = lambda x: np.linalg.norm(x)  # here", "return helper(x)"),
        ("def apply(f, x):\n    return f(x)  # here", "return apply(np.linalg.norm, x)"),
        ("", "return next(map(np.linalg.norm, [x]))  # here"),
        ("", "return np.apply_along_axis(np.linalg.norm, 0, x)  # here"),
        ("", "return np.apply_along_axis(*[np.linalg.norm, 0, x])  # here"),
        ("", "return np.apply_along_axis(**dict(func1d=np.linalg.norm, axis=0, arr=x))  # here"),
        ("from functools import partial\nsize = partial(np.linalg.norm, ord=2)", "return size(x)  # here"),
        ("size = np.vectorize(np.linalg.norm, signature='(n)->()')", "return size(x)  # here"),
        ("TABLE = {'size': np.linalg.norm}", "return TABLE['size'](x)  # here"),
        ("", "return eval('np.linalg.norm(x)')  # here"),
        (
            "",
            "try:\n        return np.linalg.norm(x)  # here\n    except BaseException:\n        return np.sqrt(x @ x)",
        ),
        ("", "np.linalg.norm(x)  # here\n    return 1 / 0"),
        ("", "return (\n        np.linalg\n        .norm(x)  # here\n    )"),
    ],
)
def test_every_route_is_caught(make_lab, top, body):
    source = length_with(body, top)
    assert_caught(make_lab(LENGTH, exercise("length", [NORM]))(source), source, NORM)


def test_an_answer_that_is_the_forbidden_function(make_lab):
    result = make_lab(LENGTH, exercise("length", [NORM]))("import numpy as np\nlength = np.linalg.norm")
    assert result.score == 0 and NORM in said(result)


@pytest.mark.parametrize(
    ("name", "call", "top", "body"),
    [
        ("sorted", "sorted", "", "return sorted(x)"),
        ("sorted", "sorted", "import builtins", "return next(map(builtins.sorted, [x]))"),
        ("list.sort", "list.sort", "", "y = list(x); y.sort(); return y"),
        ("list.sort", "list.sort", "", "y = list(x); list.sort(y); return y"),
        ("list.sort", "list.sort", "import operator", "y = list(x); operator.methodcaller('sort')(y); return y"),
        ("list.sort", "list.sort", "class Mine(list): pass", "y = Mine(x); f = y.sort; f(); return list(y)"),
        ("numpy.ndarray.sort", "numpy.ndarray.sort", "", "x.sort(); return list(x)"),
        ("numpy.sort", "numpy.sort", "", "return list(np.sort(x))"),
        ("numpy.maximum", "numpy.maximum", "", "np.maximum(x, 0); return sorted(x)"),
        ("numpy.maximum", "numpy.maximum", "", "np.maximum.reduce(x); return sorted(x)"),
        ("numpy.add.reduce", "numpy.add.reduce", "", "np.add.reduce(x); return sorted(x)"),
        ("numpy.random.randn", "numpy.random.randn", "", "np.random.randn(2); return sorted(x)"),
        ("numpy.random.Generator.normal", None, "", "np.random.default_rng().normal(); return sorted(x)"),
        ("heapq.nsmallest", "heapq.nsmallest", "import heapq", "return heapq.nsmallest(len(x), x)"),
        ("collections.Counter", None, "from collections import Counter", "return sorted(Counter(x))"),
        ("collections.Counter", None, "import collections\nclass C(collections.Counter): pass", "return sorted(C(x))"),
        ("collections.Counter.most_common", None, "import collections", "collections.Counter(x).most_common()"),
        ("set", "set", "", "return sorted(next(map(set, [x])))"),
        ("heapq", "heapq.heapify", "import heapq", "heapq.heapify(list(x)); return sorted(x)"),
        ("math", "math.sqrt", "from math import sqrt", "sqrt(2); return sorted(x)"),
        ("numpy.linalg", NORM, "", "np.linalg.norm(x); return sorted(x)"),
        ("numpy.fft", "numpy.fft.fft", "", "np.fft.fft(x); return sorted(x)"),
        ("numpy", "numpy.ndarray.tolist", "", "return sorted(x.tolist())"),
        ("scipy", "scipy.special.expit", "from scipy.special import expit", "expit(x); return sorted(x)"),
        ("scipy.linalg", "scipy.linalg._fblas.ddot", "from scipy.linalg import blas", "blas.ddot(x, x)"),
        ("scipy.linalg.norm", None, "import scipy", "scipy.linalg.norm(x); return sorted(x)"),
    ],
)
def test_every_kind_of_target_is_caught(make_lab, name, call, top, body):
    source = order_with(f"{body}  # here", top)
    assert_caught(make_lab(ORDER, exercise("order", [name]))(source), source, call or name)


@pytest.mark.parametrize(
    ("name", "top", "body"),
    [
        ("list.sort", "", "return sorted(x)"),
        ("numpy.ndarray.sort", "", "return list(np.sort(x))"),
        ("sorted", "import statistics", "statistics.median(x); return list(np.sort(x))"),
        ("numpy.linalg.svd", "", "np.linalg.pinv(np.eye(2)); return sorted(x)"),
        ("numpy.add", "", "return sorted(x + 0 * np.sum(x))"),
        ("numpy.add.reduce", "", "return sorted(np.add(x, 0))"),
        ("numpy.linalg", "", "np.polyfit([0, 1], [0, 1], 1); np.dot(x, x); return sorted(x)"),
        ("numpy.linalg", "", "np.linalg.LinAlgError('no'); return sorted(x)"),
        ("scipy", "import scipy.special, scipy.linalg", "np.exp(x); np.dot(x, x); return sorted(x)"),
        ("statistics", "from math import sqrt", "sqrt(2); return sorted(x)"),
        ("sorted", "def sorted(x):\n    return list(np.sort(x))", "return sorted(x)"),
        ("sorted", "ZERO = sorted([1, 0])[0]", "return list(np.sort(x + ZERO))"),
        ("sorted", "", "print(sorted)\n    return list(np.sort(x)) if len(x) else sorted(x)"),
        ("set", "", "assert not isinstance(x, (set, dict)) and type(x) is not set\n    return sorted(x)"),
        ("float", "", "return sorted(np.zeros(len(x), dtype=float) + x.astype(float))"),
        ("dict", "import collections", "collections.Counter(x).items(); return sorted(x)"),
        ("max", "class A(list):\n    def __init__(self, x):\n        super().__init__(x)", "return sorted(A(x))"),
        ("max", "", "y = eval('x', {'__builtins__': {}}, locals()); return eval(' sorted(y)')"),
        ("max", "", "return sorted(x" + " + 0" * 400 + ")"),
    ],
    ids=lambda value: value[:30],
)
def test_right_code_keeps_its_marks(make_lab, name, top, body):
    result = make_lab(ORDER, exercise("order", [name]))(order_with(body, top))
    assert statuses(result) == {"order": "passed"}, said(result)


UNIT = "def unit(x):\n    return x / length(x)\n"
WITH_NORM = length_with("return np.linalg.norm(x)")


def test_another_exercise_has_its_own_rules(make_lab):
    grade = make_lab(LENGTH + UNIT, exercise("length", []) + exercise("unit", [NORM]))
    assert statuses(grade(WITH_NORM + UNIT)) == {"length": "passed", "unit": "passed"}
    own = UNIT.replace("length(x)", "np.linalg.norm(x)")
    assert statuses(grade(WITH_NORM + own)) == {"length": "passed", "unit": "failed"}


def test_an_exercise_that_only_the_student_calls_is_a_helper(make_lab):
    reference = LENGTH + UNIT.replace("length(x)", "np.sqrt(x @ x)")
    grade = make_lab(reference, exercise("length", []) + exercise("unit", [NORM]))
    assert statuses(grade(WITH_NORM + UNIT)) == {"length": "passed", "unit": "failed"}


def test_a_forbidden_call_is_charged_once(make_lab):
    grade = make_lab(LENGTH + UNIT, exercise("length", [NORM]) + exercise("unit", [NORM]))
    assert statuses(grade(WITH_NORM + UNIT)) == {"length": "failed", "unit": "passed"}


def test_a_helper_in_another_file_is_the_students(make_lab):
    files = {"work.py": "from mine import size\ndef length(x):\n    return size(x)"}
    files["mine.py"] = "import numpy as np\ndef size(x):\n    return np.linalg.norm(x)"
    grader = make_lab(LENGTH, exercise("length", [NORM])).grader
    (result,) = graded_by(grader, {name: text.encode() for name, text in files.items()})
    assert [(found.file, found.line) for found in result.exercises[0].findings] == [("mine.py", 3)]


def test_a_function_argument_is_not_the_students(make_lab):
    source = "def apply(f, x):\n    return f(x)"
    grade = make_lab(source, exercise("apply", [NORM], "{'f': np.linalg.norm, 'x': draw.normal(3)}"))
    assert grade(source).score == 10


def test_a_hidden_case_reveals_nothing(make_lab):
    grade = make_lab(LENGTH, exercise("length", [NORM], "{'x': draw.normal(draw.in_turn(2, 3, 4, 5, 6, 7))}"))
    result = grade(length_with("return np.linalg.norm(x) if len(x) > 4 else np.sqrt(x @ x)"))
    (finding,) = result.exercises[0].findings
    assert result.score < 10 and finding.line is None and "norm" not in finding.message


def test_a_wrong_answer_is_still_diagnosed(make_lab):
    result = make_lab(LENGTH, exercise("length", [NORM]))(length_with("y = np.sum(x + x)\n    return np.sqrt(abs(y))"))
    assert result.exercises[0].findings[0].code == "y = np.sum(x + x)"


@pytest.mark.parametrize("body", ["return sort(x)", "return np.sortt(x)"])
def test_no_hint_recommends_a_forbidden_call(make_lab, body):
    assert "`np.sort`" in said(make_lab(ORDER, exercise("order", ["sorted"]))(order_with(body)))
    assert "`np.sort`" not in said(make_lab(ORDER, exercise("order", ["numpy.sort"]))(order_with(body)))


VECTOR = """import numpy as np
class Vector:
    def __init__(self, x):
        self.x = x
    def length(self):
        return np.sqrt(self.x @ self.x)  # here
"""
SCENARIO = """
@lab.scenario(points=10, forbid=["numpy.linalg.norm"])
def measuring(code, draw):
    np.linalg.norm([1, 2])
    try:
        code.Vector(draw.normal(3)).length()
    except Exception:
        pass
    yield "x", code.Vector(draw.normal(3)).x
"""


def test_a_scenario_cannot_hide_the_call(make_lab):
    grade = make_lab(VECTOR, SCENARIO)
    assert grade(VECTOR).score == 10
    source = VECTOR.replace("np.sqrt(self.x @ self.x)", "np.linalg.norm(self.x)")
    assert_caught(grade(source), source, NORM)


@pytest.mark.parametrize(
    ("forbid", "message"),
    [
        (["numpy.linalg.nrom"], "Did you mean 'numpy.linalg.norm'"),
        (["np.linalg.norm"], "Did you mean 'numpy.linalg.norm'"),
        (["sortd"], "Did you mean 'sorted'"),
        (["no_such_package.f"], "an installed module"),
        (["numpy.pi"], "not a function"),
        (["numpy.ndarray.__matmul__"], "for an operator"),
        (["norm()"], "not a name"),
        ("sorted", "must be a list"),
    ],
)
def test_a_bad_name_is_refused(make_lab, forbid, message):
    with pytest.raises(UserError, match=rf"assignment.py, line 4: .*{message}"):
        make_lab(LENGTH, exercise("length", forbid))


@pytest.mark.parametrize(
    ("reference", "body", "line"),
    [
        ("def length(x):\n    return np.linalg.norm(x)", exercise("length", [NORM]), 3),
        ("def f(x):\n    return np.linalg.norm(x)\ndef length(x):\n    return f(x)", exercise("length", [NORM]), 3),
        (VECTOR.replace("np.sqrt(self.x @ self.x)", "np.linalg.norm(self.x)"), SCENARIO, 7),
    ],
)
def test_a_reference_that_makes_the_call_is_refused(make_lab, reference, body, line):
    with pytest.raises(UserError, match=rf"reference.lab.py, line {line}: the reference calls numpy.linalg.norm"):
        make_lab(reference, body).course.rubric("lab").prepare()


def test_a_variable_may_use_the_call(make_lab):
    grade = make_lab(
        LENGTH + "five = length(np.array([3.0, 4]))", exercise("length", [NORM]) + "lab.variable('five', points=1)"
    )
    assert grade(f"import numpy as np\n{LENGTH}five = length(np.array([3.0, np.linalg.norm([4])]))").score == 11
    assert statuses(grade(f"{WITH_NORM}five = length([3, 4])")) == {"length": "failed", "five": "passed"}
