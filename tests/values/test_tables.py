"""DataFrames, Series and sparse matrices, as arguments and as results."""

import datetime
import subprocess
import sys

import msgspec
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from grader import close
from grader.sandbox.backends.launch import ForkServer
from grader.selfcheck.cases_file import load_cases, save_cases
from grader.selfcheck.check import self_check
from grader.values import wire
from grader.values.kind import Opaque, Tag
from tests.support.labs import said
from tests.support.making import page_for

DAYS = pd.date_range("2020-03-28", periods=3)
MIXED = pd.DataFrame(
    {
        "text": ["a", None, "é"],
        "string": pd.array(["a", None, "a"], "string"),
        "objects": pd.Series([1, [True, "x"], None], dtype=object),
        "category": pd.Categorical(["low", None, "high"], ["low", "high", "unused"], ordered=True),
        "bins": pd.cut([1, 5, 20], [0, 2, 10]),
        "day": DAYS.where([True, False, True]),
        "local": DAYS.tz_localize("Europe/Paris"),
        "date": DAYS.date,
        "gap": DAYS - DAYS[0],
        "month": DAYS.to_period("M"),
        "flag": [True, False, True],
        "maybe": pd.array([True, None, False]),
        "count": pd.array([2**60 + 1, None, 3]),
        "small": np.float32([0.1, np.nan, np.inf]),
    }
)
TABLES = [
    MIXED,
    MIXED.iloc[:0, :2],
    MIXED.set_index(["flag", "month"]),
    MIXED.set_index("category"),
    MIXED.groupby("flag").agg({"small": ["min", "max"]}),
    MIXED.iloc[[2, 0], [0, 0]],
    pd.Series([1.5, 2, 3], DAYS, name="size"),
    pd.DataFrame(np.eye(2)),
]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_arrives_as_it_was_sent(table):
    sent = wire.encode(table)
    arrived = wire.decode_native(sent)
    (pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal)(arrived, table)
    assert wire.encode(arrived) == wire.encode(wire.decode(sent)) == sent
    assert close(arrived, table) and close(arrived, wire.decode(sent))


@pytest.mark.parametrize("column", MIXED)
def test_a_wrong_cell_of_any_dtype_is_seen(column):
    assert not close(
        MIXED.assign(
            **{column: MIXED[column].array.take([1, 0, 0] if column != "month" else [-1] * 3, allow_fill=True)}
        ),
        MIXED,
    )


@pytest.mark.parametrize(
    "value", [DAYS[0], DAYS[1] - DAYS[0], datetime.date(2020, 1, 2), pd.Interval(0, 1.5), {DAYS[0]: 1}]
)
def test_a_time_arrives_as_it_was_sent(value):
    arrived = wire.decode_native(wire.encode(value))
    assert (type(arrived), arrived) == (type(value), value)


@pytest.mark.parametrize("name", ["csr_matrix", "csc_array", "coo_array", "dok_matrix", "lil_array", "dia_array"])
def test_a_sparse_matrix_arrives_as_it_was_sent(name):
    matrix = getattr(scipy.sparse, name)(np.tri(3, 4))
    arrived = wire.decode_native(wire.encode(matrix))
    assert type(arrived) is type(matrix) and np.array_equal(arrived.toarray(), matrix.toarray())


DRAW = """pd.DataFrame({
        "kind": list("bacabcaa"), "size": draw.normal(8), "age": [*draw.rng.integers(1, 4, 6), 9, None],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(draw.rng.integers(0, 90, 8), "D"),
    })"""
MEANS = "x.groupby('kind', as_index=False)['size'].mean()"
# Answers to `f(x)`: the options, the reference's result, right results, and wrong ones with what the student is told.
EXERCISES = {
    "a table": (
        "",
        MEANS,
        [f"{MEANS}[['size', 'kind']]", f"{MEANS}.astype({{'kind': 'category', 'size': 'float32'}})"],
        {
            MEANS.replace(
                "mean", "sum"
            ): 'wrong in 3 of 3 rows of the column "size": the row at position 0, where "kind" is "a"',
            f"{MEANS}[::-1]": "the right rows in the wrong order",
            f"{MEANS}[1:]": 'has 2 rows, but should have 3. One that is missing has "kind" = "a"',
            f"{MEANS}.rename(columns=str.title)": 'lacks the columns "kind" and "size". It has "Kind"',
            f"{MEANS}.assign(more=1)": 'the column "more", which should not be there',
            f"{MEANS}.set_index('kind')": 'has "kind" in its index',
            f"{MEANS}.to_numpy()": "should be a table of 3 rows and 2 columns",
        },
    ),
    "any order and any index": (
        "row_order=False, index=False",
        MEANS,
        [f"{MEANS}[::-1]", "x.groupby('kind', sort=False)[['size']].mean()", "x.groupby('kind')['size'].mean()"],
        {f"{MEANS}.assign(kind=list('bac'))": "is wrong in 2 of 3 rows"},
    ),
    "a Series": (
        "",
        "x.groupby('kind')['size'].max()",
        ["x.groupby('kind')[['size']].max()", "x.groupby('kind')['size'].max().to_dict()"],
        {"x.groupby('kind')['size'].min()": 'the row "a" has', "x.groupby('kind')['size'].max().values": "a Series of"},
    ),
    "a Series whose labels may be a column": (
        "index=False",
        "x.groupby('kind')['size'].mean()",
        [MEANS],
        {f"{MEANS}.assign(kind=list('xyz'))": "its index"},
    ),
    "row numbers": (
        "",
        "x[x.kind != 'a'], x.age[x.kind == 'a']",
        ["x[x.kind != 'a'].reset_index(drop=True), x.age[x.kind == 'a'].astype('Int64').tolist()"],
        {"x[x.kind != 'a'], x.age[x.kind == 'a'].fillna(0)": "has 0, but should have a missing value"},
    ),
    "an index and columns that count": (
        "index=True, column_order=True",
        "x[x.kind != 'a']",
        ["x.query('kind != \"a\"')"],
        {"x[x.kind != 'a'].reset_index(drop=True)": "its index", "x[x.kind != 'a'].iloc[:, ::-1]": "wrong order"},
    ),
    "ties": (
        "row_order='kind'",
        "x.sort_values('kind')",
        ["x.sort_values(['kind', 'size'])"],
        {"x": 'wrong order: at position 0, the column "kind" has "b", but should have "a"'},
    ),
    "counts": (
        "row_order='values'",
        "x.kind.value_counts()",
        ["x.kind.value_counts().iloc[[0, 2, 1]]"],
        {"x.kind.value_counts()[::-1]": "wrong order"},
    ),
    "dates": (
        "",
        "x.day.max(), x.day.dt.normalize(), x.columns",
        ["x.day.max().date(), x.day.dt.date, list(x)"],
        {
            "x.day.max(), x.day.astype(str), x.columns": "That is text, and should be a date",
            "x.day.min(), x.day, list(x)": "",
        },
    ),
    "a sparse matrix": (
        "",
        "scipy.sparse.diags(x['size'].values, 1), scipy.sparse.eye(10**4).tocsr()",
        ["np.diag(x['size'], 1), scipy.sparse.identity(10**4)"],
        {
            "-scipy.sparse.diags(x['size'].values, 1), scipy.sparse.eye(10**4)": "opposite sign",
            "np.diag(x['size'], 1), scipy.sparse.eye(10**4, k=1)": "",
        },
    ),
}


def answer(expression):
    return "import scipy.sparse\n" * ("scipy" in expression) + f"def f(x):\n    return {expression}"


def exercise(options=""):
    return f"import pandas as pd\n@lab.exercise(points=10, {options})\ndef f(draw):\n    return {{'x': {DRAW}}}"


@pytest.mark.parametrize("name", EXERCISES)
def test_an_exercise(make_lab, shared_server, tmp_path, name):
    options, reference, right, wrong = EXERCISES[name]
    grade = make_lab(answer(reference), exercise(options))
    (tmp_path / "cases.h5").write_bytes(save_cases(grade.course.rubric("lab")))
    kit = load_cases(tmp_path / "cases.h5", {})
    for expression in [reference, *right, *wrong]:
        result, is_right = grade(answer(expression)), expression not in wrong
        assert (expression, result.status, result.score == 10) == (expression, "graded", is_right), said(result)
        assert wrong.get(expression, "") in said(result)
        assert "work.py" in page_for(result)
        assert self_check(kit, {"work.py": answer(expression).encode()}, shared_server).found_no_fault == is_right


def test_a_misspelt_sort_column_is_refused(make_lab):
    with pytest.raises(Exception, match="row_order names 'sort'"):
        make_lab(answer("x"), exercise("row_order='sort'")).course.rubric("lab").prepare()


def test_a_check_is_given_pandas_own_objects(make_lab):
    check = "def few(probe):\n    if not probe.result['size'].isin(probe.arguments['x']['size']).all():\n"
    check += "        yield 'the result', 'They are not rows of x.'\n"
    grade = make_lab(answer("x.sample(3)"), check + exercise("check=few"))
    assert [grade(answer(rows)).score for rows in ("x.tail(3)", "x.tail(3).assign(size=0)")] == [10, 3]


def test_a_scenario_sees_changes_in_place(make_lab):
    cleaner = """
    class Cleaner:
        def clean(self, table):
            table.dropna(inplace=True)
            table["double"] = 2 * table["size"]
            self.sizes = table["size"].copy()
        def total(self):
            return self.sizes.sum()
    """
    scenario = f"""import pandas as pd\n@lab.scenario(points=10)\ndef cleaning(code, draw):
    table, cleaner = {DRAW}, code.Cleaner()
    cleaner.clean(table)
    yield "table", table
    cleaner.sizes.iloc[0] = 100
    yield "total", cleaner.total()"""
    grade = make_lab(cleaner, scenario)
    case = grade.course.rubric("lab").exercises["cleaning"].cases.public[0]
    assert case.expected[0].shape == (7, 5) and case.expected[1] > 80
    assert grade(cleaner).score == 10
    assert 'the column "double"' in said(grade(cleaner.replace("2 *", "3 *")))


def test_pandas_works_where_no_file_can_be_opened(make_lab, monkeypatch):
    monkeypatch.setenv("GRADER_SANDBOX", "seccomp")
    work = "def f(x):\n    print(x)\n    return x.pivot_table('size', 'kind', x.day.dt.month).describe()"
    assert make_lab(work, exercise(), sandbox=ForkServer())(work).score == 10


def test_a_result_makes_the_judge_import_no_library():
    sent = wire.encode([MIXED, MIXED["small"], scipy.sparse.eye(3), DAYS[0]])
    script = f"""import sys
from grader.values import compare, table, wire
for value in [*wire.decode({sent!r}), *wire.decode_native({sent!r}, ())]:
    compare.close(value, [1.0]), table.preview(value)
sys.exit(any(name in sys.modules for name in ("pandas", "scipy", "torch")))"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def damaged(packed):
    """Each way to replace one field."""
    for place, field in enumerate(packed):
        others = [None, -5, 2**40, "x", b"", [], {}, [Tag.LIST], *(damaged(field) if isinstance(field, list) else ())]
        yield from ([*packed[:place], other, *packed[place + 1 :]] for other in others)


@pytest.mark.parametrize("value", [MIXED[["bins", "local", "small"]][:1], MIXED["month"], scipy.sparse.eye(2).tocsr()])
def test_a_damaged_value_is_refused_or_compared(value):
    for packed in damaged(msgspec.msgpack.decode(wire.encode(value))):
        try:
            decoded = wire.decode(msgspec.msgpack.encode(packed))
        except wire.WireError:
            continue
        for expected in (value, np.ones(3), {"a": 1}):
            close(decoded, expected)


def test_a_small_message_cannot_fill_the_memory():
    huge = scipy.sparse.coo_array((2**30, 2**30))
    assert not close(wire.copied([huge] * 100), np.ones(3))
    for value in (huge, pd.Series(["x" * 10**5] * 10**4, dtype=object)):
        with pytest.raises(wire.WireError):
            wire.decode_native(wire.encode(value))
    assert isinstance(wire.decode(wire.encode(pd.DataFrame(np.ones((1000, 9))), 20_000)), Opaque)


@pytest.mark.skipif(pd.__version__ < "3", reason="these work in older versions")
def test_code_for_an_older_pandas_is_held(make_lab):
    grade = make_lab(answer("x.fillna({'age': 0})"), exercise())
    for line, status in [
        ("x['age'].fillna(0, inplace=True)", "held"),
        ("x['age'][7] = 0", "held"),
        ("x = x[:7].append(x[7:].fillna(0))", "held"),
        ("x = x.fillna(x.mean() * 0)", "held"),
        ("x = x.fillna(method='ffill')", "held"),
        ("x = x.fill(0)", "graded"),
        ("x.fillna(0)", "graded"),
    ]:
        assert (line, grade(f"def f(x):\n    {line}\n    return x").status) == (line, status)
    assert grade("def f(x):\n    x['age'][7] = 0\n    return x.fillna({'age': 0})").score == 10


def test_variables(make_lab):
    load = "import pandas as pd\nx = pd.DataFrame({'kind': list('baca'), 'size': [1.5, 2, None, 4]})\n"
    fill = "x['size'] = x['size'].fillna(0)\n"
    script = f"{load}{fill}means = {MEANS}\nkinds = x.kind.unique()\n"
    grade = make_lab(
        script, "lab.variable('means', points=8, row_order=False, index=False)\nlab.variable('kinds', points=2)"
    )
    assert grade(script.replace("as_index=False", "sort=False")).score == 10
    result = grade(script.replace("mean()", "sum()"))
    assert result.score == 2 and 'the column "size"' in said(result) and "but should" not in said(result)
    assert "sum()" in result.exercises[0].findings[0].code and "work.py" in page_for(result)
    if pd.__version__ >= "3":
        assert grade(script.replace(fill, "x['size'].fillna(0, inplace=True)\n")).status == "held"
