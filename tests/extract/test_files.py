"""Files as learners really write them."""

import json

import pytest

from tests.support.making import cells_of, exercise, graded_by, lost, markdown, notebook, solution
from tests.support.mistakes import COST, DB, SIGMOID

WEEK2, WEEK3 = solution(2), solution(3)
WITH_EPS = (COST, "cost = -np.mean(Y * np.log(A + EPS) + (1 - Y) * np.log(1 - A + EPS))")
MAGIC = "%matplotlib inline"

HARMLESS = {
    "magics": solution(2, before=f"{MAGIC}\n!pip install 'h5py\nfiles = !ls (\nnp.dot?\n%time x = 1\npip install x"),
    "a magic in a function": solution(2, SIGMOID, f"%time {SIGMOID}\n    !ls"),
    "a percent sign in a bracket": solution(2, "i % 100 == 0:", "(i\n            % 100 == 0):", before=MAGIC),
    "Python 2 prints": solution(
        2, SIGMOID, f'print "z =", z,  # it\'s z\n    if False: print "%d" % (1,\n 2);\n    {SIGMOID}'
    ),
    "Python 3 prints beside a magic": solution(2, SIGMOID, f'print (z, end="");\n    {SIGMOID}', before=MAGIC),
    "broken lines elsewhere": solution(
        2, before="x = (1,\nthis is not Python\ndef f(:\n    pass", after="s = 'open\ny = ]"
    ),
    "an open bracket above a constant": solution(2, *WITH_EPS, before="def f():\n    return (1\nEPS = 1e-9"),
    "def in a docstring": solution(2, "One forward", "x = 1\ndef sigmoid(z): One forward", before=MAGIC),
    "match": solution(2, SIGMOID, f"match z:\n        case _:\n            {SIGMOID}", before=MAGIC),
    "no import of NumPy": solution(2, "import numpy as np", ""),
    "imports that are not installed": solution(
        2, before="import nothing_like_it\nfrom tests_v2 import *", after="import os, nope"
    ),
    "one bad name in an import": solution(2, "np.exp(-z)", "exp(-z)", before="from numpy import nope, exp"),
    "import *": solution(2, "np.sum(A - Y)", "sum(A - Y)", "np.exp(-z)", "exp(-z)", before="from numpy import *"),
    "%pylab": solution(2, "np.exp(-z)", "exp(-z)", before="%pylab inline"),
    "a fallback import": solution(
        2, "np.exp", "xp.exp", before="try:\n    import nope as xp\nexcept ImportError:\n    import numpy as xp"
    ),
    "an earlier draft": solution(2, before="def sigmoid(z):\n    return (z"),
    "a result under the function's name": solution(2, after="model = model(a, b, c, d)\npredict = predict(1, 2, 3)"),
    "another object under its name": solution(
        2, after="from fractions import Fraction\nmodel = Fraction()\npredict = [1]"
    ),
    "training at the top level": solution(
        2, after="def main():\n    while True: model()\nd = main()\nwhile True: pass"
    ),
    "a constant built in steps": solution(
        2, *WITH_EPS, before="C = {}\nC['e'] = 1\nC.update(f=1e9)\nEPS = C['e']\nEPS /= C['f']"
    ),
    "a constant that is changed later": solution(2, *WITH_EPS, before="a = 1e-9\nEPS = a\na = 1"),
    "a constant reused for data": solution(
        2, *WITH_EPS, before="EPS = 1e-9", after="for EPS in [1, 2]:\n    print(EPS)"
    ),
    "a constant under the main guard": solution(
        2, *WITH_EPS, after="if __name__ == '__main__':\n    EPS = 1e-9\n    input()"
    ),
    "a constant in a with block": solution(
        2, *WITH_EPS, before="with open('data') as file:\n    EPS = 1e-9\n    X = file.read()\n    print(X)"
    ),
    "a constant that a function sets": solution(
        2, *WITH_EPS, before="def setup():\n    global EPS\n    EPS = 1e-9", after="setup()"
    ),
    "a global that training sets": solution(
        2, *WITH_EPS, before="EPS = 1e-9", after="def main():\n    global EPS\n    EPS = 1\n    model()\nmain()"
    ),
    "data as a default": solution(
        2, "def predict(w, b, X)", "def predict(w, b, X=data[0], m=data[0].shape[1])", before="data = load_dataset()"
    ),
    "a folder that another line makes": solution(
        2, "    return d", "    np.save('out/a/w.npy', w)\n    return d", before="import os\nos.makedirs('out/a')"
    ),
    "a progress bar": solution(
        2, "range(num_iterations)", "tqdm(range(num_iterations), desc='step')", before="from tqdm.auto import tqdm"
    ),
    "a bar that is told the cost": solution(
        2,
        "    for i in range(num_iterations):",
        "    import tqdm\n    for i in (bar := tqdm.trange(num_iterations)):\n        bar.set_postfix(i=i)",
    ),
    "a bar that is moved by hand": solution(
        2, "    return d", "    with tqdm(total=2) as bar: bar.update()\n    return d", before="from tqdm import *"
    ),
    "a logger": solution(
        2,
        "def model",
        "@logger.catch\ndef model",
        SIGMOID,
        f"logger.info(z); {SIGMOID}",
        before="from loguru import logger",
    ),
    "a live plot": solution(
        2,
        "    return d",
        "    clear_output(wait=True); _, ax = plt.subplots(); sns.lineplot(costs, ax=ax).set(title='J')\n    return d",
        before="import matplotlib.pyplot as plt, seaborn as sns\nfrom IPython.display import clear_output",
    ),
    "settings that a with block adds data to": solution(
        2, *WITH_EPS, before="C = {'e': 1e-9}\nwith open('a') as f:\n    C['data'] = f.read()\nEPS = C['e']"
    ),
    "a setting that may come from a file": solution(
        2, *WITH_EPS, before="if 0:\n    with open('a') as f:\n        EPS = f.read()\nelse:\n    EPS = 1e-9"
    ),
    "a global that an experiment changes": solution(
        2, *WITH_EPS, before="EPS = 1e-9", after="def tune():\n    global EPS\n    EPS = 1\n    show(X)\ntune()"
    ),
    "defaults that only look like data": solution(
        2,
        "def sigmoid(z)",
        "def sigmoid(z, f=lambda x: x, size=len, *, data=x)",
        SIGMOID,
        "s = f(1 / (size('a') + np.exp(-z)))",
        after="for x in range(3): len = sigmoid(x)",
    ),
    "a stand-in of its own": solution(
        2,
        "range(num_iterations)",
        "tqdm(num_iterations)",
        before="try:\n    from tqdm.mine import tqdm\nexcept ImportError:\n    tqdm = range",
    ),
    "a widget": solution(2, SIGMOID, f"from ipywidgets import IntProgress; IntProgress().value += 1; {SIGMOID}"),
    "a global that a later cell reuses": solution(
        2, DB, "LOG.append(1); db = sum((A - Y)[0]) / m", before="LOG = []", after="LOG = np.squeeze(LOG)\nsum = 0"
    ),
    "an attribute under a function's name": solution(2, after="search = object()\nmodel = search.best_estimator_"),
    "an object whose methods train": solution(
        2, *WITH_EPS, before="class T:\n    eps = 1e-9\n    def go(self): model()\nEPS = T().eps\nd = T().go()"
    ),
    "a table of lambdas": solution(2, "A = sigmoid(w.T", "A = F['s'](w.T", before="F = {'s': lambda z: sigmoid(z)}"),
    "a setting beside data": solution(2, *WITH_EPS, before="X, EPS = load_dataset(), 1e-9"),
    "a log file": solution(2, SIGMOID, f"print(z, file=LOG); {SIGMOID}", before="LOG = open('log', 'w')"),
    "a notebook's own names": solution(2, SIGMOID, f"display(__file__); get_ipython().system('ls'); {SIGMOID}"),
    "argparse": solution(
        2,
        *WITH_EPS,
        before="import argparse as a\np = a.ArgumentParser()\np.add_argument('-e')\nEPS = p.parse_args().e or 0",
    ),
    "shims for old code": solution(
        2,
        "b = 0.0",
        "b = np.float(0)",
        "range(m)",
        "xrange(m)",
        before="np.float = float\ntry:\n    xrange\nexcept NameError:\n    xrange = range",
    ),
    "hundreds of elifs": solution(2, after="if a: x = 1\n" + "elif a: x = 1\n" * 600),
    "a class of its own": solution(
        2,
        SIGMOID,
        "s = Unit()(z)",
        before="class Unit:\n    one = 1\n    def __call__(self, z):\n        return self.one / (1 + np.exp(-z))",
    ),
    "an alias": solution(2, "def sigmoid", "def logistic", after="sigmoid = logistic"),
    "everything under the main guard": "if __name__ == '__main__':\n"
    + "".join(f"    {line}\n" for line in WEEK2.split("\n")),
    "Windows line ends": WEEK2.replace("\n", "\r\n"),
    "old Mac line ends": WEEK2.replace("\n", "\r"),
    "a byte-order mark": WEEK2.encode("utf-8-sig"),
    "UTF-16": WEEK2.encode("utf-16"),
    "undeclared GBK": solution(2, "# forward", "# 前向传播", SIGMOID, f"print('代价')\n    {SIGMOID}").encode("gbk"),
    "Latin-1": solution(2, "# forward", "# vorwärts").encode("latin-1"),
}

NOTEBOOKS = {
    "cells in reverse": notebook(cells_of(solution(2, *WITH_EPS, before="a = 1e-9\n\n\nEPS = a * 2"))[::-1]),
    "cell magics": notebook(["%%bash\ndef sigmoid(z): (", *(f"%%capture\n{cell}" for cell in cells_of(WEEK2))]),
    "an indented cell": notebook("  " + cell.replace("\n", "\n  ") for cell in cells_of(WEEK2)),
    "a cell with no source": notebook([{"cell_type": "code"}, {"cell_type": "raw", "source": None}, WEEK2]),
    "source as lines": notebook([{"cell_type": "code", "source": WEEK2.splitlines(keepends=True)}]),
    "a module that it writes": notebook([f"%%writefile mine.py\n{WEEK2}", "from mine import *"]),
    "version 3": json.dumps(
        {
            "nbformat": 3,
            "nbformat_minor": 0,
            "metadata": {},
            "worksheets": [{"cells": [{"cell_type": "code", "input": WEEK2, "language": "python"}]}],
        }
    ),
    "UTF-16": notebook([WEEK2]).encode("utf-16"),
    "a script under the wrong name": WEEK2,
}

UNREADABLE = {
    "empty": (b" \n", "empty"),
    "a web page": (b"<!DOCTYPE html><html>def sigmoid(z):", "saved web page"),
    "a PDF": (b"%PDF-1.7\n\xe2\xe3", "a PDF"),
    "cut off": (notebook([WEEK2])[:500], "cut off"),
    "a merge conflict": (
        notebook([WEEK2]).replace(' "cells"', '<<<<<<< HEAD\n "a": 1,\n=======\n>>>>>>> main\n "cells"'),
        "merge conflict at line 5",
    ),
    "damaged": ('{"cells": [\n{"source" "x"}]}', "line 2"),
    "no cells": (notebook([]), "no cells"),
    "other JSON": ('{"name": 1}', "not a notebook"),
    "too much code": (notebook(["x = 1\n" * 400_000]), "2 MB of code"),
}

ABSENT = {
    "Markdown cell": [markdown("```python\ndef sigmoid(z):\n    return 1\n```")],
    "commented out": ["# def sigmoid(z):"],
    "inside a class": ["class Mine:\n    def sigmoid(self, z):\n        return z"],
    "there is a `Sigmoid`": ["def Sigmoid(z):\n    return z"],
    "only imported": ["from planar_utils import sigmoid"],
    "no function called `sigmoid`": [],
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_messy_script_keeps_its_marks(grade, name):
    assert lost(grade(HARMLESS[name])) == set()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_messy_notebook_keeps_its_marks(grade, name):
    assert lost(grade(NOTEBOOKS[name], "work.ipynb")) == set()


def test_a_notebook_that_a_browser_renamed(grade):
    assert lost(grade(notebook([WEEK2]), "work.ipynb.txt")) == set()


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_told_why(grade, name):
    content, cause = UNREADABLE[name]
    result = grade(content, "work.ipynb")
    assert (result.status, result.score) == ("unreadable", None)
    assert cause in result.message


@pytest.mark.parametrize("says", ABSENT)
def test_a_missing_function_is_told_where_it_is(grade, says):
    result = grade(notebook([*ABSENT[says], solution(2, "def sigmoid", "def unused")]), "work.ipynb")
    assert (lost(result), result.exercises[0].status) == ({"sigmoid"}, "missing")
    assert says in result.exercises[0].findings[0].message


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("def sigmoid(z):", "def sigmoid(z)", "def sigmoid(z)"),
        ("np.exp(-z))", "np.exp(-z)", "s = 1.0 / (1.0 + np.exp(-z)"),
        ("    return s", "return s", "return s"),
        ("    return s", "      return s", "return s"),
        ("    return s", "    break\n    return s", "break"),
    ],
)
def test_a_syntax_error_costs_only_its_function(grade, old, new, code):
    result = grade(solution(2, old, new))
    assert (lost(result), result.exercises[0].status) == ({"sigmoid"}, "syntax_error")
    assert result.exercises[0].findings[0].code == code


@pytest.mark.parametrize(
    "source",
    [
        solution(2, SIGMOID, "s = z # " + "for " * 200_000),
        solution(2, SIGMOID, "s = z + 0 * k", before="k = 0\n" + "k += k\n" * 3000),
        solution(2, SIGMOID, "s = z " + "# START CODE HERE " * 20_000),
        solution(2, SIGMOID, "s = z", after="%ls\n" + 'x = \\"""\n' * 20_000),
        solution(2, SIGMOID, "s = " + "z + " * 400 + "z"),
    ],
    ids=["loop words", "a long chain", "markers", "quotes", "a deep sum"],
)
def test_a_pathological_file_is_still_marked(grade, source):
    assert lost(grade(source)) == {"sigmoid"}


def test_the_last_definition_wins(grade):
    assert lost(grade(solution(2, after="def sigmoid(z):\n    return z"))) == {"sigmoid"}


def test_a_line_that_calls_a_graded_function_is_not_run(grade):
    result = grade(solution(2, "> 0.5", "> HALF", after="HALF = sigmoid(0)"))
    assert "`HALF` is not set in this function" in exercise(result, "predict").findings[0].message


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("from lib.maths import logistic", "logistic(z)"),
        ("from .lib.maths import *", "logistic(z)"),
        ("import lib.maths", "lib.maths.logistic(z)"),
        ("from lib import maths as m", "m.logistic(z)"),
        ("from project.week2.lib.maths import logistic as f", "f(z)"),
        ("", "__import__('numpy').exp(0) * 0\n    import maths\n    s = maths.logistic(z)"),
    ],
)
def test_a_students_own_modules(grader, line, call):
    files = {
        "a/work.py": solution(2, SIGMOID, f"s = {call}", before=line),
        "a/lib/maths.py": "from constants import ONE\nlogistic = lambda z: ONE / (1 + np.exp(-z))\nwhile True: pass",
        "a/constants.py": "ONE = 1",
        "a/numpy.py": "exp = None",
    }
    (result,) = graded_by(grader, {name: text.encode() for name, text in files.items()})
    assert (lost(result), result.source, result.other_files) == (set(), "a/work.py", ["a/numpy.py"])


def test_a_wrong_helper_in_another_module_is_lent_and_blamed_there(grader):
    wrong = "def sigmoid(z):\n    e = np.exp(z)\n    return 1 / (1 + e)"
    main = solution(2, "def sigmoid", "def unused", before="from mine import sigmoid")
    (result,) = graded_by(grader, {"work.py": main.encode(), "mine.py": wrong.encode()})
    finding = result.exercises[0].findings[0]
    assert (lost(result), finding.file, finding.line) == ({"sigmoid"}, "mine.py", 2)


@pytest.mark.parametrize("text", [WEEK2 + WEEK3, WEEK3 + WEEK2])
def test_one_file_with_both_weeks_is_graded_for_both(grader, text):
    results = graded_by(grader, {"work.py": text.encode()})
    assert [(result.assignment, result.score) for result in results] == [("week2", 100), ("week3", 100)]


def test_week3_with_its_own_sigmoid_is_not_week2(grade):
    result = grade(solution(3, "from planar_utils import sigmoid", f"def sigmoid(z):\n    {SIGMOID}\n    return s"))
    assert (result.assignment, result.score) == ("week3", 100)


def test_the_file_with_most_attempted_is_graded(grader):
    stub = notebook(f"def {name}:\n    pass" for name in ["sigmoid(z)", "predict(w, b, X)"])
    (result,) = graded_by(grader, {"z.ipynb": stub.encode(), "a.py": WEEK2.encode(), "b.ipynb": b"{"})
    assert (result.source, result.score, result.other_files) == ("a.py", 100, ["z.ipynb", "b.ipynb"])


def test_a_file_with_no_exercise_gets_no_score(grade):
    result = grade("print('hello')")
    assert (result.status, result.score) == ("unrecognised", None)
