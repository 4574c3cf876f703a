"""Each kind of value, as an argument and as a result: what is right, what is wrong, and what a kit makes of it."""

import msgspec
import numpy as np
import pytest

from grader import close
from grader.selfcheck.cases_file import load_cases, save_cases
from grader.selfcheck.check import self_check
from grader.values import wire
from grader.values.kind import Opaque, Tag
from tests.support.labs import said
from tests.support.making import page_for

VECTOR = "draw.normal(draw.size() + 3)"
LABELS = "np.array([0, 1, 2, *draw.rng.integers(0, 3, draw.size())])"
WORDS = "['the', 'cat', *map(str, draw.rng.choice(['a', 'the', 'dog', 'cat'], 6))]"
IMPORTS = [
    f"import {name}"
    for name in ["cmath", "math", "collections", "decimal", "fractions", "pandas as pd", "scipy.sparse"]
]
# Answers to `f(x)`: how `x` is drawn, the reference's result, right results, and wrong ones.
KINDS = {
    "integer keys as an argument": (
        "{0: draw.normal(), 1: draw.normal(), (2, 'a'): draw.normal()}",
        "x.get(0, 1.0) + x.get((2, 'a'), 1.0)",
        ["x[0] + x[2, 'a']"],
        ["2.0", "x.get('0', 1.0) + x[2, 'a']"],
    ),
    "integer keys in a result": (
        LABELS,
        "{int(k): int(np.sum(x == k)) for k in set(x)}",
        ["collections.Counter(x)", "dict(zip(*np.unique(x, return_counts=True)))", "pd.Series(x).value_counts()"],
        ["collections.Counter(map(str, x))", "{**collections.Counter(x), 7: 0}", "{k: 1 for k in x}"],
    ),
    "tuple keys": (
        LABELS,
        "{(int(a), int(b)): 0.5 * a for a, b in zip(x, x[1:])}",
        ["{(a, b): a / 2 for a, b in zip(x, x[1:])}"],
        ["{(b, a): a / 2 for a, b in zip(x, x[1:])}", "{str((a, b)): a / 2 for a, b in zip(x, x[1:])}"],
    ),
    "keys that are words of the input": (
        WORDS,
        "{word: x.count(word) for word in x if word != 'the'}",
        ["collections.Counter(word for word in x if word != 'the')"],
        ["collections.Counter(x)"],
    ),
    "named results": (
        WORDS,
        "{'count': len(x), 'longest': max(map(len, x))}",
        ["{'count': len(x), 'longest': 3, 'the': x}"],
        ["{'count': len(x)}"],
    ),
    "a large integer": ("123456 + draw.size()", "x * x + 1", ["float(x * x + 1)", "np.int64(x) ** 2 + 1"], ["x * x"]),
    "an integer past 64 bits": (
        "25 + draw.size()",
        "__import__('math').factorial(x) + 1",
        ["math.prod(range(1, x + 1)) + 1"],
        ["math.factorial(x)", "float(math.factorial(x))", "10**5000"],
    ),
    "an array of integers": (
        "draw.rng.integers(10**6, 10**7, 50)",
        "np.cumsum(x)",
        ["np.cumsum(x * 1.0)", "np.cumsum(x).tolist()"],
        ["np.cumsum(x) - (np.arange(50) == 3)"],
    ),
    "a truth value": (
        "draw.in_turn(1, -1) * draw.uniform(low=1, high=2)",
        "x > 0",
        ["np.sign(x) == 1", "int(x > 0)"],
        ["True", "'True'", "None"],
    ),
    "a list of unlike numbers": (
        VECTOR,
        "[1e6 * float(x @ x), 1e6, 1e6, 1e-3 * float(x.std())]",
        ["np.float32([1e6 * (x @ x), 1e6, 1e6, 1e-3 * x.std()])", "(1e6 * (x @ x), 10**6, 1e6, x.std() / 1000)"],
        ["[1e6 * (x @ x), 1e6, 1e6, 0.0]", "[1e6 * (x @ x), 1e6, 1e6, 1e-3 * x.std(ddof=1)]"],
    ),
    "a long list with entries near zero": (
        "draw.normal(2000)",
        "np.diff(x).tolist()",
        ["np.diff(np.float32(x))"],
        ["np.diff(x) * np.where(np.arange(1999) == 5, 1.01, 1)"],
    ),
    "a list with a zero": (
        VECTOR,
        "[float(np.mean(x - x.mean())), float(x.std())]",
        ["[0, x.std()]", "[np.mean(np.float32(x) - np.float32(x).mean()), x.std()]"],
        ["[0.001, x.std()]"],
    ),
    "a real number": (
        "draw.uniform(low=2, high=9)",
        "x ** 0.5",
        ["cmath.sqrt(x)", "np.emath.sqrt(x + 1e-15j)", "decimal.Decimal(x).sqrt()", "fractions.Fraction(x ** 0.5)"],
        ["x ** 0.5 + 1j", "str(x ** 0.5)"],
    ),
    "complex numbers": (
        "draw.normal(5) + 1j * draw.normal(5)",
        "np.fft.fft(x)",
        ["[sum(x * np.exp(-2j * np.pi * k * np.arange(5) / 5)) for k in range(5)]", "np.complex64(np.fft.fft(x))"],
        ["np.fft.fft(x).real", "np.fft.fft(x).conj()", "np.fft.fft(x)[:4]"],
    ),
    "a list of roots": (
        "draw.in_turn(1, -1) * draw.uniform(low=2, high=9)",
        "[x ** 0.5, -x ** 0.5]",
        ["cmath.sqrt(x), -cmath.sqrt(x)"],
        ["[abs(x) ** 0.5, -abs(x) ** 0.5]"],
    ),
    "a set": (
        "{1, 'a', (2, 3), *range(draw.size())}",
        "x - {1}",
        ["frozenset(x - {1})", "[m for m in x if m != 1]", "dict.fromkeys(x - {1}).keys()"],
        ["x", "x - {1, 'a'}", "[*(x - {1})] * 2", "{str(m) for m in x - {1}}"],
    ),
    "a set of floats": (VECTOR, "{*(x / 3).tolist()}", ["{v * (1 / 3) for v in x}"], ["{*x}", "{*(x[1:] / 3)}"]),
    "text and bytes": (
        WORDS,
        "' '.join(x), x[-1].encode(), None",
        ["np.str_(' '.join(x)), bytearray(x[-1], 'ascii'), None"],
        ["''.join(x), x[-1].encode(), None", "' '.join(x), x[-1], None", "' '.join(x), x[-1].encode(), [[1], 2]"],
    ),
    "an array of text": (
        f"np.array({WORDS})",
        "x[x != 'the']",
        ["[word for word in x if word != 'the']", "pd.Series(x[x != 'the'])"],
        ["x", "x[x != 'the'][::-1].tolist()[:-1] + ['?']"],
    ),
    "other containers of an array": (
        "draw.normal(3, 4)",
        "2 * x, x.sum(axis=0)",
        ["pd.DataFrame(2 * x), pd.DataFrame(x).sum()", "scipy.sparse.csr_array(2 * x), tuple(x.sum(axis=0))"],
        ["pd.DataFrame(2 * x), pd.DataFrame(x).mean()", "pd.DataFrame(2 * x).T, x.sum(axis=0)"],
    ),
    "rows as lists": (VECTOR, "[x.tolist(), (-x).tolist()]", ["np.array([x, -x])"], ["np.array([x, x])"]),
    "an empty list": ("draw.in_turn(0, 2)", "[0.5] * x", ["np.full(x, 0.5)"], ["[0.5] * 2"]),
    "a range": ("draw.size()", "list(range(x))", ["range(x)", "np.arange(x)"], ["range(1, x + 1)", "set(range(x))"]),
    "separate state": (
        VECTOR,
        "{'mean': 0 * x, 'steps': 0}, {'mean': 0 * x, 'steps': 0}",
        ["[{'mean': half, 'steps': 0} for half in np.zeros((2, len(x)))]"],
        ["[{'mean': 0 * x, 'steps': 0}] * 2", "[{'mean': z[:], 'steps': 0} for z in [0 * x] * 2]"],
    ),
    "separate rows": ("draw.size()", "[[0] * 3 for _ in range(x)]", ["np.zeros((x, 3))"], ["[[0] * 3] * x"]),
    "windows of a series": (
        "draw.normal(6)",
        "np.array([x[i : i + 3] for i in range(4)])",
        ["[x[i : i + 3] for i in range(4)]", "np.lib.stride_tricks.sliding_window_view(x, 3)"],
        ["[x[:3] for i in range(4)]"],
    ),
    "a history and its last point": (
        VECTOR,
        "(steps := [x, x / 2])[-1], steps",
        ["(steps := np.array([x, x / 2]))[-1], steps"],
        ["x, [x, x / 2]"],
    ),
    "a tiny number": (
        "draw.uniform(40, low=0.1, high=0.6)",
        "float(np.prod(x))",
        ["np.exp(np.log(x).sum())"],
        ["0.0", "np.prod(x[1:])"],
    ),
    "tiny numbers from an integer": (
        "draw.size()",
        "[-2.18e-18 / x**2, -2.18e-18]",
        ["-2.18e-18 * x**-2.0, -2.18e-18"],
        ["[-2.18e-18 / x, -2.18e-18]"],
    ),
    "a number that is tiny in one case": (
        "draw.in_turn(-40.5, 1) * draw.uniform(low=1, high=1.1)",
        "1 / (1 + np.exp(-x))",
        ["(1 + np.tanh(x / 2)) / 2"],
        ["0.0"],
    ),
    "a residual": (
        "draw.normal(30, 30)",
        "(y := np.linalg.solve(x, 100 * x[0])), np.linalg.norm(x @ y - 100 * x[0])",
        ["(y := np.linalg.inv(x) @ x[0] * 100), np.linalg.norm(x @ y - 100 * x[0])"],
        ["np.linalg.solve(x, 100 * x[0]), 1e-4"],
    ),
    "a zero with a rounding error": (
        "draw.in_turn(np.pi / 2, draw.normal())",
        "np.cos(x), np.sin(x)",
        ["np.cos(np.float32(x)), np.sin(x)", "np.sin(np.pi / 2 - x), np.sin(x)"],
        ["np.sin(x), np.cos(x)"],
    ),
    "a position, or None": (
        "[*(found := draw.normal(4).tolist()), draw.in_turn(found[2], 0.5)]",
        "x.index(x[-1]) if x[-1] in x[:-1] else None",
        ["next((i for i, v in enumerate(x[:-1]) if v == x[-1]), None)"],
        ["x.index(x[-1])", "None"],
    ),
    "arguments that must be exact": (
        "draw.rng.dirichlet([1] * 4)",
        "{True: -x @ np.log(x)}[abs(x.sum() - 1) < 1e-9]",
        ["np.sum(x * np.log(1 / x))"],
        ["-x @ np.log2(x)"],
    ),
    "keys that are floats": ("[0.1, draw.uniform()]", "{v: v * v for v in x}", ["{v: v**2 for v in x}"], ["{}"]),
    "keys that are letters of the input": (
        "'abc' + ''.join(draw.rng.choice(list('abcdef'), 5))",
        "{c: x.count(c) for c in x}",
        ["collections.Counter(x)"],
        ["{c: x.count(c) for c in [*x, 'z']}"],
    ),
    "results of mixed types": (
        VECTOR,
        "{'mean': x.mean(), 'kind': 'sample'}",
        ["pd.Series({'mean': x.mean(), 'kind': 'sample'})"],
        ["pd.Series({'mean': x.mean(), 'kind': 'whole'})"],
    ),
    "a list of indices": (
        "np.append(draw.normal(5), [1.5, 2.5])",
        "[i for i in range(7) if x[i] > 0]",
        ["np.flatnonzero(x > 0)"],
        ["np.argwhere(x > 0)"],
    ),
    "parts that the reference shares too": (
        VECTOR,
        "(y := 2 * x), {'y': y}",
        ["(y := x + x), {'y': y, 'more': y}", "2 * x, {'y': 2 * x}"],
        ["x, {'y': x}"],
    ),
}


def answer(expression):
    imports = [line for line in IMPORTS if line.split()[-1].partition(".")[0] + "." in expression]
    return "\n".join([*imports, "def f(x):", f"    return {expression}"])


@pytest.mark.parametrize("name", KINDS)
def test_a_kind(make_lab, shared_server, tmp_path, name):
    draw, reference, right, wrong = KINDS[name]
    grade = make_lab(f"def f(x):\n    return {reference}", f=f"{{'x': {draw}}}")
    (tmp_path / "cases.h5").write_bytes(save_cases(grade.course.rubric("lab")))
    kit = load_cases(tmp_path / "cases.h5", {})
    for expression in [reference, *right, *wrong]:
        result, is_right = grade(answer(expression)), expression not in wrong
        assert (expression, result.status, result.score == 10) == (expression, "graded", is_right)
        assert bool(said(result)) != is_right
        assert "work.py" in page_for(result)
        assert self_check(kit, {"work.py": answer(expression).encode()}, shared_server).found_no_fault == is_right


def test_a_tensor_is_known_by_its_methods(make_lab):
    tensor = """
    class Tensor:
        def __init__(self, array): self.array, self.shape = array, array.shape
        def __array__(self): raise RuntimeError("it requires a gradient")
        def is_floating_point(self): return True
        def numpy(self): return self.array
        detach = to_dense = resolve_conj = resolve_neg = double = lambda self: self
    def f(x): return Tensor(FACTOR * x)
    """
    grade = make_lab("def f(x):\n    return 2 * x", f="{'x': draw.normal(4)}")
    assert [grade(tensor.replace("FACTOR", factor)).score for factor in "23"] == [10, 3]


def test_an_integer_is_shown_with_all_its_digits(make_lab):
    grade = make_lab("def f(x):\n    n = x * 12288 + 7\n    return n", f="{'x': draw.in_turn(7, 8, 9)}")
    result = grade("def f(x):\n    n = x * 12288\n    return n")
    assert "is 86016, but should be 86023" in said(result)
    assert result.evidence[result.exercises[0].name].comparisons[0].expected.rows == [["86023"]]


def test_a_check_can_index_with_the_result(make_lab):
    check = """
    def sorts(probe):
        if np.any(np.diff(probe.arguments["x"][probe.result]) < 0):
            yield "the result", "It does not sort x."

    @lab.exercise(points=10, check=sorts)
    def f(draw):
        return {"x": draw.rng.integers(0, 3, 9)}
    """
    grade = make_lab(answer("np.argsort(x)"), check)
    assert [grade(answer(order)).score for order in ("np.argsort(-x)[::-1]", "np.argsort(-x)")] == [10, 3]


@pytest.mark.parametrize(
    ("draw", "reference", "wrong"),
    [("draw.rng.integers(10**5, 10**6, 7)", "x.sum() // 7", "x.mean()"), ("draw.uniform()", "1e-30 * x", "1e-30 / x")],
)
def test_no_relation_is_claimed_between_values_that_are_nearly_equal(make_lab, draw, reference, wrong):
    result = make_lab(answer(reference), f=f"{{'x': {draw}}}")(answer(wrong))
    assert (result.score, "times" in said(result), "opposite" in said(result)) == (3, False, False)


def test_a_check_may_widen_the_tolerance_of_an_integer():
    assert (close(100_001, 100_000), close(100_001, 100_000, 0.01), close(1 + 1e-6, 1)) == (False, True, True)


def test_equal_sets_give_equal_bytes():
    assert wire.encode({"b", 1, (2, "c"), "a"}) == wire.encode({"a", (2, "c"), np.int64(1), "b"})


@pytest.mark.parametrize(
    "packed",
    [
        [Tag.SET, *([Tag.LARGE_INTEGER, (n * (2**61 - 1)).to_bytes(12)] for n in range(5000))],
        [Tag.TEXTS, [20_001], "x" * 10**5, *[""] * 20_000],
        [Tag.ARRAY, "<f8", [2**24, 2**24, 0], b""],
        [Tag.LARGE_INTEGER, b"\1" * 10**5],
    ],
)
def test_a_value_that_would_stall_the_judge_is_refused(packed):
    with pytest.raises(wire.WireError):
        wire.decode(msgspec.msgpack.encode(packed))


def test_a_result_that_is_too_large_is_described():
    assert wire.decode(wire.encode(range(10**9), 1000)) == Opaque("a range of 1000000000 items, too large to check")
