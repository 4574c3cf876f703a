"""Marks and comments for single exercises, from marks.toml."""

import pytest

from tests.support.making import grader_command, notebook, results_in, write_files
from tests.support.notebooks import RIGHT, VARIABLES, analysis_course, answer

BODY = VARIABLES + "lab.written('why', points=5)\nlab.written('how', points=1)"
BOTH = "why = { score = 4, comment = 'Nearly <all>.' }\nhow.score = 1"


@pytest.fixture
def run(tmp_path):
    root = analysis_course(tmp_path, body=BODY).root

    def run(marks, why="Because.", head=""):
        work = notebook([*RIGHT, answer("why", why), answer("how", "So.")])
        write_files(root, {"class/ann.ipynb": work, "marks.toml": f"{head}\n[lab.students.ann.exercises]\n{marks}"})
        ran = grader_command("run", "class", "--course", root, cwd=root)
        if "marks.toml, [" in ran.stderr:
            return ran.stderr, ""
        entry = results_in(root / "reports")["ann"]
        return entry, (root / "reports" / entry["page"]).read_text()

    return run


def test_marks_settle_the_hold_and_can_be_taken_back(run):
    entry, _ = run("why.score = 4")
    assert (entry["status"], entry["message"]) == ("held", "`how` is marked by a person.")
    entry, page = run(BOTH + "\ngap.score = 0.5")
    assert (entry["status"], entry["score"], entry["automatic_score"]) == ("graded", 9.5, 6)
    assert "Nearly &lt;all&gt;." in page
    assert "Because." in page
    entry, page = run("")
    assert (entry["status"], entry["score"]) == ("held", None)
    assert "Nearly" not in page


def test_a_mark_is_for_the_files_that_were_read(run):
    run(BOTH)
    for _ in range(2):
        entry, _ = run(BOTH, why="Another reason.")
        assert entry["status"] == "held"
    digest = f"digest = '{entry['digest'][:12]}'"
    assert run(f"why.score = 5\nhow = {{ score = 1, {digest} }}", why="Another reason.")[0]["score"] == 12


def test_a_late_penalty_applies_to_the_total(run):
    late = "timezone = 'UTC'\n[lab]\ndue = 2027-01-01\nlate_penalty = 75\n[lab.students.ann]\nsubmitted = 2027-01-05"
    assert run(BOTH, head=late)[0]["score"] == 2


@pytest.mark.parametrize(
    ("marks", "message"),
    [("why.score = 6", "more than the 5"), ("wy.score = 1", "no exercise 'wy'"), ("why.mark = 1", "It takes: score")],
)
def test_a_mistake_in_the_table_is_named(run, marks, message):
    assert message in run(marks)[0]
