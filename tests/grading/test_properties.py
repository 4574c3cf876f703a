"""Seeded property tests of the two readers of untrusted bytes. GRADER_FUZZ=N runs N unseeded examples of each."""

import os

import msgspec
import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.values import wire
from tests.support.making import cells_of, graded_by, markdown, notebook, solution
from tests.support.mistakes import DW

FUZZ = int(os.environ.get("GRADER_FUZZ", 0))


def examples(count):
    quiet = list(HealthCheck)
    return settings(
        max_examples=FUZZ or count, derandomize=not FUZZ, deadline=None, database=None, suppress_health_check=quiet
    )


MARKS = "()[]{}:,=\"'#%!?\\@*.;\n\t\0\f\ufeff\udc80é"
WORDS = "def sigmoid(z):|def |class |print |import |from . import *|return |lambda |if x:|try:|else:|global z|yield"
PIECES = st.sampled_from([*MARKS, *WORDS.split("|"), '"""', "\n    ", "\n\n", "sigmoid", "None"])
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "def sigmoid(z): return z", "", 3]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cells", "worksheets", "nbformat", "cell_type", "source", "input"]), inner)
    ),
)
PLAIN = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False) | st.text()
NUMBERS = arrays.arrays(st.sampled_from(["f8", "f4", "i8", "u1", "?"]), arrays.array_shapes(min_dims=0, min_side=0))
VALUES = st.recursive(
    PLAIN | NUMBERS,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
PACKED = st.recursive(
    PLAIN | st.integers(0, 5) | st.sampled_from(["<f8", "|b1", "|O", b"", b"\0" * 8]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=2) | st.integers(0, 3), inner),
)
UNRELATED = [
    "%matplotlib inline",
    "x = (",
    "import nope",
    "w, b = 3, 4",
    "model(1)",
    "print 'x'",
    markdown("def predict(): 1"),
]


def assert_a_result(results):
    assert results
    for result in results:
        assert (result.score is None) == (result.status != "graded") == bool(result.message)
        msgspec.json.encode(result.graded)


@examples(100)
@given(st.binary() | JSON.map(msgspec.json.encode), st.sampled_from(["a.py", "a.ipynb"]))
def test_any_bytes_give_a_result(grader, content, name):
    assert_a_result(graded_by(grader, {name: content}))


@examples(40)
@given(
    st.sampled_from([2, 3]), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 20), PIECES), min_size=1, max_size=4)
)
def test_any_damage_to_a_solution_gives_a_result(grader, week, damage):
    text = solution(week)
    for place, length, piece in damage:
        start = int(place * len(text))
        text = text[:start] + piece + text[start + length :]
    assert_a_result(graded_by(grader, {"a.ipynb": notebook(cells_of(text)).encode()}))
    assert_a_result(graded_by(grader, {"a.py": text.encode(errors="surrogateescape")}))


@examples(15)
@given(
    st.lists(st.sampled_from(UNRELATED)).flatmap(
        lambda extra: st.permutations(cells_of(solution(2, DW, "dw = X @ (A - Y).T")) + extra)
    )
)
def test_cell_order_and_unrelated_cells_change_no_mark(grade, cells):
    assert [exercise.score for exercise in grade(notebook(cells), "a.ipynb").exercises] == [10, 5, 18, 25, 10, 20]


@examples(100)
@given(VALUES)
def test_plain_values_cross_the_wire_unchanged(value):
    decoded = wire.decode(wire.encode(value))
    assert type(decoded) is type(value)
    np.testing.assert_equal(decoded, value)


@examples(300)
@given(st.binary() | PACKED.map(msgspec.msgpack.encode))
def test_any_bytes_decode_to_data_or_a_clean_error(data):
    try:
        value = wire.decode(data)
    except wire.WireError:
        return
    np.testing.assert_equal(wire.decode(wire.encode(value)) if b"\xcf" not in data else value, value)
