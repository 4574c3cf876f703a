"""Untouched stubs, in the forms that courses and their tools hand out."""

import pytest

from tests.support.loading import DOUBLE, MOVE, SQUARE, double, lab
from tests.support.making import exercise, lost, notebook

__all__ = ["lab"]

EMPTY = "### START CODE HERE ###\n### END CODE HERE ###"
STUBS = {
    "nbgrader": "# YOUR CODE HERE\nraise NotImplementedError()",
    "a raise above given code": "# INSERT YOUR CODE HERE\nraise NotImplementedError\nreturn w - step",
    "otter": "step = ...\nreturn w",
    "otter, with given code": "n = len(w)\nstep = ...\nreturn w - step / n",
    "an ellipsis": "...\nreturn w",
    "CS231n": "out = np.zeros_like(w)\n# ***START OF YOUR CODE***\npass\n# ***END OF YOUR CODE***\nreturn out",
    "an older CS231n": "out = None\n# TODO: Take a step. #\npass\n#   END OF YOUR CODE   #\nreturn out",
    "Coursera": f"{EMPTY}\nreturn w",
    "Coursera, with None": "### START CODE HERE ### (1 line)\nw = None\n### END CODE HERE ###\nreturn w",
    "Coursera, with hints": "# step = ...\n# YOUR CODE STARTS HERE\n# YOUR CODE ENDS HERE\nreturn step",
    "a term that is left at zero": f"base = w * 1.0\nstep = 0.0\n{EMPTY}\nreturn base - step",
    "a loop": "out = np.zeros(len(w))\nfor i in range(len(w)):\n    # TODO\n    pass\nreturn out",
    "to do": "# TODO\npass",
    "zeros": f"{EMPTY}\nreturn np.zeros(w.shape)",
    "zeros of another shape": "# Your code here\nreturn np.zeros((1, 1))",
    "a number": "# TODO: implement this\nreturn 0",
    "a copy": f"w = w.copy()\n{EMPTY}\nreturn w",
    "nothing after the equals sign": "# YOUR CODE HERE\nstep =\nreturn step",
    "only a comment": "# YOUR CODE HERE",
}
ATTEMPTS = {
    "below the markers": f"{EMPTY}\nreturn w + dw",
    "above the markers": f"w = w + dw\n{EMPTY}\nreturn w",
    "below a placeholder": "# START CODE HERE\nout = None\n# END CODE HERE\nout = w + dw\nreturn out",
    "into the given zeros": f"out = np.zeros(3)\n{EMPTY}\nout += dw\nreturn out",
    "below a note": "# TODO: check the sign\nreturn w + dw",
    "below pass": "# TODO\npass\nreturn w + dw",
    "above the raise": "# YOUR CODE HERE\nreturn w + dw\nraise NotImplementedError()",
    "beside an unused ellipsis": "step = ...\nreturn w + dw",
    "zeros between the markers": "# START CODE HERE\nw = np.zeros(3)\n# END CODE HERE\nreturn w",
}


def move(body):
    return "def move(w, dw):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


@pytest.mark.parametrize("name", STUBS)
def test_a_stub_earns_nothing(lab, name):
    marked = exercise(lab(DOUBLE + move(STUBS[name])), "move")
    assert (marked.status, marked.score) == ("not_attempted", 0)


@pytest.mark.parametrize("name", STUBS)
def test_a_stub_does_not_hide_the_answer_above_it(lab, name):
    assert lost(lab({"work.ipynb": notebook([DOUBLE, SQUARE, MOVE, move(STUBS[name])])})) == set()


@pytest.mark.parametrize("name", ATTEMPTS)
def test_a_wrong_attempt_keeps_its_part_marks_and_replaces_the_answer_above_it(lab, name):
    marked = exercise(lab(DOUBLE + MOVE + move(ATTEMPTS[name])), "move")
    assert (marked.status, marked.score) == ("failed", 3)


def test_a_blank_copy_of_a_helper_or_a_constant_hides_nothing(lab):
    cells = "K = 2\ndef scale(x):\n    return K * x\nK = ...\ndef scale(x):\n    ..."
    assert lost(lab(double("return scale(x)", cells))) == set()


def test_a_blank_copy_of_a_class_or_a_setting_hides_nothing(lab):
    cell = "# START CODE HERE\nK = {}\n# END CODE HERE\nclass Scale:\n    def of(self, x):\n        {}\n"
    cells = cell.format("2", "return K * x") + cell.format("None", "raise NotImplementedError")
    assert lost(lab(double("return Scale().of(x)", cells))) == set()


def test_a_blank_copy_with_given_code_that_runs_hides_nothing(lab):
    handout = f"w = w * 1.0\n{EMPTY}\nreturn w"
    answer = handout.replace("\n### END", "\nw -= 2 * dw\n### END")
    assert lost(lab(DOUBLE + SQUARE + move(answer) + move(handout))) == set()


ZEROS = "def start(n):\n    # YOUR CODE HERE\n    return np.zeros(n)\n"
DRAFT = "def start(n):\n    return np.ones(n)\n"


@pytest.mark.parametrize(
    ("right", "source", "status"),
    [
        ("zeros", ZEROS, "passed"),
        ("zeros", DRAFT + ZEROS, "held"),
        ("zeros", ZEROS + DRAFT, "failed"),
        ("zeros", DRAFT + ZEROS.replace("np.zeros(n)", "None"), "failed"),
        ("ones", DRAFT + ZEROS, "passed"),
        ("arange", DRAFT + ZEROS, "failed"),
    ],
)
def test_zeros_below_a_marker_may_be_the_answer(make_lab, right, source, status):
    grade = make_lab(f"def start(n):\n    return 1.0 * np.{right}(n)", start="{'n': 2 + draw.size()}")
    assert exercise(grade(source), "start").status == status
