"""Top-level code that fills a table or changes a setting."""

import pytest

from tests.support.labs import statuses
from tests.support.loading import DOUBLE, MOVE, double, lab
from tests.support.making import lost

__all__ = ["lab"]

# Each leaves 2 in T[2].
TABLES = {
    "append": "T = []\nfor i in range(3):\n    T.append(i)",
    "entries": "T = np.zeros(3)\nfor i in range(1, 3):\n    T[i] = T[i - 1] + 1",
    "while": "T = [0]\nwhile len(T) < 3:\n    T += [len(T)]",
    "rows": "R = [[]]\nfor i in range(3):\n    R[0].append(i)\nT = R[0]",
    "rebinding": "a = 0\nfor _ in range(2):\n    a = a + 1\nT = [0, 0, a]",
    "two loops": "T = []\nfor i in range(3):\n    T.append(0)\nfor i in range(3):\n    T[i] += i",
    "a comprehension after a loop": "for i in range(3):\n    print(i)\nT = [i for i in range(3)]",
    "names from data": "for i in open('a'):\n    t = i\nT = {}\nfor i in range(3):\n    t = i\n    T[i] = t",
    "in a branch": "T = []\nif not T:\n    for i in range(3):\n        T.append(i)",
    "two in a branch": "A, B = [], []\nif True:\n    for i in range(2):\n        A.append(i)\n        B.append(i)\n"
    "T = [0, 0, len(A + B) / 2]",
    "in a with block": "T = [0]\nwith np.errstate():\n    for i in (1, 2):\n        T.append(i)",
    "a value that the loop leaves": "T = [0, 1, 2]\nfor i in range(3):\n    A = i\n    if i > 5:\n        T = None",
    "in place of a file": "try:\n    T = np.load('t')\nexcept OSError:\n    T = []\n"
    "    for i in range(3):\n        T.append(i)",
    "a helper in a loop": "T = [0]\ndef put(i):\n    T.append(i + 1)\nfor i in range(3):\n    put(i)",
    "a helper that is called twice": "T = [0]\ndef put(i):\n    T.append(i)\nput(1)\nput(2)",
    "an argument": "def fill(table):\n    table[2] = 2\nT = np.zeros(3)\nfill(T)",
    "a method": "T = [2, 1, 0]\nT.sort()",
    "fill_diagonal": "D = np.zeros((3, 3))\nnp.fill_diagonal(D, 2)\nT = D[2]",
}
HARMLESS_LOOPS = {
    "another variable": "w = 0\nwhile True:\n    w += K",
    "training": "while True:\n    K = square(K)",
    "data": "X = np.load('x')\nwhile True:\n    K = K + X",
    "np.append": "while True:\n    np.append([], 1)",
    "an exercise's name": "while True:\n    double = 3",
    "a counter": "for K in range(10**12):\n    pass",
    "a later value": "for i in range(3):\n    K = K + 1",
}
SETTINGS = {
    "recursion": (
        "import sys\nsys.setrecursionlimit(10**4)",
        "depth = lambda n: n and 1 + depth(n - 1)\n    return depth(2000) / 1000 * x",
    ),
    "decimal": ("from decimal import *\ngetcontext().prec = 50", "return len(str(Decimal(1) / 3)) / 26 * x"),
    "seterr": (
        "np.seterr(divide='raise')",
        "try:\n        return x / 0\n    except FloatingPointError:\n        return 2 * x",
    ),
    "warnings": (
        "import warnings\nwarnings.simplefilter('error')",
        "try:\n        warnings.warn('a')\n    except UserWarning:\n        return 2 * x",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_filled(lab, name):
    assert lost(lab(double("return T[2] * x", TABLES[name]))) == set()
    assert lost(lab(double("return T[1] * x", TABLES[name]))) == {"double"}


@pytest.mark.parametrize("name", HARMLESS_LOOPS)
def test_a_loop_below_the_answers_costs_nothing(lab, name):
    assert lost(lab(double("return np.array(K * x)", "K = 2") + HARMLESS_LOOPS[name])) == set()


@pytest.mark.parametrize(
    ("entry", "status"), [("double(i)", "held"), ("square(i)", "raised"), ("np.load(i)", "raised")]
)
def test_a_table_that_another_exercise_fills_is_held(lab, entry, status):
    table = f"T = []\nfor i in range(2):\n    T.append({entry})\n"
    result = lab(DOUBLE + MOVE + table + "def square(x):\n    return x ** T[1]")
    assert statuses(result) == {"double": "passed", "square": status, "move": "passed"}


def test_a_slow_loop_holds_only_the_exercise_that_needs_it(lab):
    result = lab(double("return T[2] * x", "T = [0, 1, 2]\nfor i in range(10**12):\n    T[0] += 1"))
    assert statuses(result) == {"double": "held", "square": "passed", "move": "passed"}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_kept_and_does_not_reach_other_runs(lab, name):
    setting, body = SETTINGS[name]
    assert lost(lab(double(body, setting))) == set()
    assert lost(lab(double(body, setting.rpartition("\n")[0]))) == {"double"}


def test_a_setting_for_later_cells_costs_nothing(lab):
    assert lost(lab(double("np.exp(1000 + x)\n    return 2 * x") + "np.seterr(all='raise')")) == set()
