"""The published notebooks, and `check` inside them, in a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support.making import cells_of, solution
from tests.support.publishing import NAMES, filled_in, unpacked_kit


def executed(notebook, kit):
    return NotebookClient(notebook, allow_errors=True, timeout=300, resources={"metadata": {"path": kit}}).execute()


@pytest.mark.parametrize("name", NAMES)
def test_a_filled_in_notebook_runs_from_top_to_bottom_and_earns_100(grade, rubrics, tmp_path, name):
    kit = unpacked_kit(name, tmp_path)
    notebook = nbformat.read(kit / f"{name}.ipynb", 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell, source in zip(code, filled_in(name, [cell.source for cell in code]), strict=True):
        cell.source = source
    executed(notebook, kit)
    assert [o for cell in code for o in cell.outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
    shown = {cell.source: cell.outputs for cell in code}
    for exercise in rubrics[name].exercises:
        (output,) = shown[f"check({exercise})"]
        assert f"✓ {exercise}" in output.data["text/plain"]
    result = grade(nbformat.writes(notebook), f"{name}.ipynb")
    assert (result.assignment, result.score) == (name, 100)


RIGHT = "def sigmoid(z):\n    return 1 / (ONE + np.exp(-z))"
WRONG = "# Second try\n\ndef sigmoid(z):\n    e = np.exp(-z)\n    s = 1 / (2 + e)\n    return s"
# The cells to run next, and what the last of them shows.
SESSION = {
    "before it is written": (["check('sigmoid')"], "defines none of the functions"),
    "a constant from an earlier cell": (["ONE = 1", RIGHT, "check(sigmoid)"], "✓ sigmoid"),
    "a constant changed": (["ONE = 2", "check(sigmoid)"], "✗ sigmoid"),
    "a cell that failed before its definition": (["ONE = 1", f"1 / 0\n{WRONG}", "check(sigmoid)"], "✓ sigmoid"),
    "a later cell with a syntax error": (["def sigmoid(z:\n    return", "check(sigmoid)"], "✓ sigmoid"),
    "a redefinition": ([WRONG, "check(sigmoid)"], "Line 5:"),
    "a caller": ([cells_of(solution(2))[3], "check(propagate)"], "propagate: waiting on `sigmoid`"),
    "under a cell magic": ([f"%%time\n{RIGHT}", "check(propagate)"], "✓ propagate"),
    "after the stop button": (["import os, time; os.killpg(0, 2); time.sleep(9)", "check(sigmoid)"], "✓ sigmoid"),
    "a helper in a module": (
        ["%%writefile mine.py\ndef half(z): return z / 2", "from mine import half",
         "def sigmoid(z): return half(1 + np.tanh(half(z)))", "check(sigmoid)"],
        "✓ sigmoid",
    ),
    "a script that was run": (
        [f"%%writefile w.py\nimport numpy as np\nK = 3\n{RIGHT.replace('ONE', 'K')}", "%run w.py", "check(sigmoid)"],
        "✗ sigmoid",
    ),
    "a lambda": (["sigmoid = lambda z: np.exp(z) / (1 + np.exp(z))", "check(sigmoid)"], "✓ sigmoid"),
    "markup in the code": (["def sigmoid(z):\n    print('<img src=x>')", "check(sigmoid)"], "returns nothing"),
    "something else": (["check(len)"], "check() takes one of this assignment's functions: sigmoid, "),
}  # fmt: skip


def test_check_follows_the_kernel(tmp_path):
    cells, last = [nbformat.v4.new_code_cell("import numpy as np\nfrom selfcheck import check")], {}
    for name, (sources, _) in SESSION.items():
        cells += map(nbformat.v4.new_code_cell, sources)
        last[name] = len(cells) - 1
    notebook = executed(nbformat.v4.new_notebook(cells=cells), unpacked_kit("week2", tmp_path))
    shown = {name: notebook.cells[index].outputs[-1] for name, index in last.items()}
    for name, output in shown.items():
        assert SESSION[name][1] in (output.get("evalue") or output.data["text/plain"]), name
    assert '<mark class="line" data-n="5">' in shown["a redefinition"].data["text/html"]
    assert "<img" not in shown["markup in the code"].data["text/html"]
