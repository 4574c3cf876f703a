"""Notebooks, and the verdicts on their variables."""

import pytest

from grader.sandbox.backends.launch import ForkServer, Unconfined
from tests.support.labs import said, statuses
from tests.support.making import exercise, lost, markdown, notebook, page_for
from tests.support.notebooks import CLEAN, DATA, GAP, HIDDEN, LOAD, MEAN, OLDEST, RIGHT, VARIABLES

ENDLESS = "while True:\n    pass"
HARMLESS = {
    "an error": "print(1 / 0)",
    "a syntax error": "for x in",
    "an endless loop": ENDLESS,
    "exit": "exit()",
    "a sudden exit": "import os\nos._exit(0)",
    "input": "name = input()",
    "magics": "%matplotlib inline\n!pip install numpy\n%timeit ages.sum()\nnp.mean?",
    "another language": "%%bash\nls -l",
    "a missing package": "import no_such_package",
    "the self-check": "from selfcheck import check\ncheck('mean_age')",
    "much printing": "for _ in range(10_000):\n    print(ages)",
    "a plot": "import matplotlib.pyplot as plt\nplt.hist(ages)\nplt.savefig('a.png')\nplt.show()",
    "too much memory": "big = np.ones(10**10)",
    "overwriting the data": "np.savetxt('datasets/ages.txt', [1, 2])",
    "a wrong first try": "mean_age = 3",
    "the rest of a cell that fails": "print(nothing)\nages = ages[:1]",
    "text": markdown("mean_age = 0"),
}


@pytest.mark.parametrize("cell", HARMLESS.values(), ids=HARMLESS)
def test_a_cell_that_nothing_depends_on_costs_nothing(make_analysis, cell):
    assert lost(make_analysis(files=DATA | HIDDEN)([LOAD, CLEAN, cell, MEAN, OLDEST, GAP])) == set()


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "\n".join([LOAD, CLEAN, "1 / 0", MEAN, ENDLESS, OLDEST, GAP])},
        {"a.py": "\n    ".join([f'{LOAD}\nif __name__ == "__main__":', *RIGHT[1:]])},
        {"a.py": "\n".join([*RIGHT, "import sys", "sys.exit()", "mean_age = 0"])},
        {"a.ipynb": notebook(RIGHT), "a.py": "mean_age = None\noldest = None\ngap = None"},
        {"a.ipynb": notebook(["from mine import *", *RIGHT[2:]]), "mine.py": f"{LOAD}\n{CLEAN}"},
        {"a.ipynb": notebook([f"%%time\n{LOAD}", f"{CLEAN}\n%time {MEAN}", f"{OLDEST}\nprint(nothing)", GAP])},
        {"a.ipynb": notebook([LOAD, "import pandas as pd\nages = pd.Series(ages)", *RIGHT[1:]])},
    ],
)
def test_other_right_forms(make_analysis, files):
    assert lost(make_analysis()(files)) == set()


@pytest.mark.parametrize(
    ("cell", "status", "line"),
    [
        ("mean_age = np.nanmedian(ages)", "failed", "mean_age = np.nanmedian(ages)"),
        ("mean_age = np.nanmean(agez)", "raised", "mean_age = np.nanmean(agez)"),
        ("mean_age = np.nanmean(ages, axis=3)", "raised", "mean_age = np.nanmean(ages, axis=3)"),
        ("mean_age = np.nanmean(ages", "syntax_error", "mean_age = np.nanmean(ages"),
        ("mean_age = 0\nwhile True:\n    mean_age += 1", "out_of_time", "while True:"),
        (f"{MEAN}\nmean_age = 'done'", "failed", "mean_age = 'done'"),
        ("total = np.nansum(ages)\nmean_age = total * 3", "failed", "mean_age = total * 3"),
        ("ages.plot()\nmean_age = np.nanmin(ages)", "failed", "mean_age = np.nanmin(ages)"),
        ("mean_age = 1 / 0\nmean_age = np.nanmin(ages)", "failed", "mean_age = np.nanmin(ages)"),
        ("class Long(list):\n    def __len__(self):\n        while True: pass\nmean_age = Long()", "failed", None),
        ("mean_age = None", "not_attempted", None),
        ("meanage = np.nanmean(ages)", "missing", "meanage = np.nanmean(ages)"),
        ("class Yes:\n    __eq__ = lambda *_: True\nmean_age = Yes()", "failed", None),
    ],
)
def test_a_mistake_is_blamed_and_charged_once(make_analysis, cell, status, line):
    result = make_analysis(files=DATA | HIDDEN)([LOAD, CLEAN, cell, OLDEST, GAP])
    assert statuses(result) == {"mean_age": status, "oldest": "passed", "gap": "passed"}
    assert exercise(result, "mean_age").findings[0].code == line
    assert exercise(result, "gap").lent == ["mean_age"]


def test_the_blamed_line_may_be_in_an_earlier_cell(make_analysis):
    result = make_analysis()([LOAD, "ages[ages < 0] = 0", *RIGHT[2:]])
    assert lost(result) == {"mean_age"}
    assert exercise(result, "mean_age").findings[0].code == "ages[ages < 0] = 0"


def test_a_right_line_is_not_blamed_for_a_missing_step(make_analysis):
    (finding,) = exercise(make_analysis()([LOAD, *RIGHT[2:]]), "mean_age").findings
    assert finding.code is None
    assert "step missing" in finding.message


def test_a_later_variable_is_not_lent_to_an_earlier_one(make_analysis):
    body = "".join(reversed(VARIABLES.splitlines(keepends=True)))
    assert "oldest" in lost(make_analysis(body=body)([LOAD, CLEAN, MEAN, "gap = 0", "oldest = gap + mean_age"]))


def test_a_wrong_function_is_charged_once(make_analysis):
    body = "@lab.exercise(points=1)\ndef half(draw):\n    return {'x': draw.normal(3)}\nlab.variable('y', points=1)"
    grade = make_analysis(["def half(x):\n    return x / 2", "y = half(np.arange(3.0))"], body)
    assert lost(grade(["def half(x):\n    return x / 3", "y = half(np.arange(3.0))"])) == {"half"}
    assert lost(grade(["def half(x):\n    return x / 3", "y = half(np.arange(4.0))"])) == {"half", "y"}


def test_a_typed_in_answer_fails_on_the_hidden_data(make_analysis):
    result = make_analysis(files=DATA | HIDDEN)([LOAD, CLEAN, "mean_age = 32.0", OLDEST, GAP])
    assert lost(result) == {"mean_age"}
    assert "hidden copy" in said(result)


@pytest.mark.parametrize("leak", ["print(ages)", "assert len(ages) == 4, ages", "__import__(f'm{int(ages[0])}')"])
def test_the_hidden_data_reaches_no_page(make_analysis, leak):
    grade = make_analysis(files=DATA | HIDDEN)
    for _ in range(2):
        result = grade([LOAD, CLEAN, f"for _ in [1]:\n    {leak}\n    {MEAN}", OLDEST, GAP])
        assert "7351" not in page_for(result) + repr(result)


def test_the_answer_is_not_shown_without_hidden_data(make_analysis):
    result = make_analysis([LOAD, "total = ages.sum() * 1013"], "lab.variable('total', points=1)")(["total = 1"])
    assert "96235" not in repr(result)


@pytest.mark.parametrize(
    "cell",
    [
        "import no_such_package\nmean_age = no_such_package.mean(ages)",
        "import warnings\nwarnings.simplefilter('error')\nmean_age = warnings.warn('old', FutureWarning) or 32",
        "from no_such_package import *\nmean_age = average_of(ages)",
        "mean_age = np.nanmean(np.loadtxt('/content/drive/ages.txt'))",
    ],
)
def test_what_the_grader_lacks_holds_the_mark(make_analysis, cell):
    result = make_analysis()([LOAD, CLEAN, cell, OLDEST])
    assert (result.status, statuses(result)["mean_age"], statuses(result)["oldest"]) == ("held", "held", "passed")


def test_too_many_stops_hold_the_mark(make_analysis):
    assert make_analysis()([*["import os\nos._exit(1)"] * 8, *RIGHT]).status == "held"


def test_missing_entries_must_match(make_analysis):
    grade = make_analysis(body="lab.variable('ages', points=1)")
    assert lost(grade(RIGHT)) == set()
    assert lost(grade([LOAD])) == lost(grade([LOAD, CLEAN, "ages[0] = np.nan"])) == {"ages"}


@pytest.mark.parametrize(("seed", "status"), [("", "held"), ("np.random.seed(3)", "failed")])
def test_random_numbers(make_analysis, seed, status):
    grade = make_analysis([seed, "x = np.random.rand(3)"], "lab.variable('x', points=1)")
    assert lost(grade([seed, "x = np.random.rand(3)"])) == set()
    assert statuses(grade([seed, "np.random.rand()", "x = np.random.rand(3)"])) == {"x": status}


def test_without_a_sandbox(make_analysis):
    assert lost(make_analysis(files=DATA | HIDDEN, sandbox=Unconfined())(RIGHT)) == set()


@pytest.mark.parametrize(
    ("load", "status"),
    [
        (LOAD, "graded"),
        ("ages = np.array([float(line) for line in open('./datasets/ages.txt')])", "graded"),
        ("import pandas as pd\nages = pd.read_csv('datasets/ages.txt', header=None)[0].to_numpy(float)", "graded"),
        ("import os\nages = np.loadtxt('datasets/' + os.listdir('datasets')[0])", "held"),
        ("import glob\nages = np.array([np.loadtxt(name) for name in glob.glob('datasets/*')])", "held"),
    ],
)
def test_at_the_seccomp_level_a_mark_is_right_or_held(make_analysis, monkeypatch, load, status):
    monkeypatch.setenv("GRADER_SANDBOX", "seccomp")
    result = make_analysis(files=DATA | HIDDEN, sandbox=ForkServer())([load, *RIGHT[1:]])
    assert (result.status, result.score) == (status, 6 if status == "graded" else None), said(result)


def test_tables(make_analysis):
    files = {"assignments/lab/datasets/pets.csv": "kind,size\ncat,4\ndog,\ndog,9\ncat,3\n"}
    load, means = "import pandas as pd\npets = pd.read_csv('datasets/pets.csv')", "means = pets.groupby('kind').mean()"
    body = "lab.variable('means', points=1, row_order=False)\nlab.variable('most', points=1)"
    grade = make_analysis([load, means, "most = means['size'].idxmax() * 2"], body, files)
    assert lost(grade([load, f"{means}.iloc[::-1]\nmeans.plot()", "most = means['size'].idxmax() * 2"])) == set()
    result = grade([load, "means = pets.groupby('kind').sum() * -1", "most = means['size'].idxmax() * 2"])
    assert lost(result) == {"means"}
    assert 'column "size"' in said(result)
    assert "3.5" not in repr(result)
    assert exercise(result, "means").findings[0].cell == 2


def test_the_public_run_finds_no_hidden_data(make_analysis, tmp_path):
    grade = make_analysis(files=DATA | HIDDEN)
    assert lost(grade([*RIGHT, "np.savetxt('kept.txt', ages)"])) == set()
    for path in ("kept.txt", "hidden_datasets/ages.txt", tmp_path / "course" / next(iter(HIDDEN))):
        result = grade([f"mean_age = open({str(path)!r}).read()"])
        assert "Error" in said(result) or result.status == "held"
        assert "7351" not in repr(result)
        assert "7.351" not in repr(result)


def test_data_that_seaborn_downloads_holds_the_mark(make_analysis):
    load = "import numpy as np\nimport seaborn as sns\nages = sns.load_dataset('titanic').age"
    assert statuses(make_analysis()([load, MEAN]))["mean_age"] == "held"
