"""A course from its download to its gradebook, through the command line."""

import pytest

from tests.support.downloads import (
    GRADEBOOK,
    RIGHT,
    WORKSHEET,
    as_notebook,
    entries,
    page_of,
    rows_of,
    run_in,
    zipped,
)
from tests.support.making import solution, write_files

TERMS = (
    'canvas_late_policy = false\ntimezone = "America/Toronto"\n[week2]\ndue = 2027-01-15\nlate_penalty_per_day = 10\n'
)
OVERRIDE = '[week2.students.sd]\nscore = 60\nreason = "Marked from the PDF"\ncomment = "Send <the> notebook."\n'
CAPPED_SIZE = solution(2, "np.zeros((dim, 1))", "np.zeros((min(dim, 60), 1))")
BLUNT_CASE = """
from msgspec.structs import replace
week2.exercises["initialize_with_zeros"] = replace(
    week2.exercises["initialize_with_zeros"], arguments=lambda draw: {"dim": 2}, mistakes=[]
)
"""
CANVAS = {
    "astudent_101_9001_week2.ipynb": as_notebook(CAPPED_SIZE),
    "bstüdent_LATE_102_9002_week2.ipynb": as_notebook(RIGHT),
    "cstudent_103_9003_Copy of final (2)-1.py": RIGHT,
    "dstudent_104_9004_week2.pdf": "%PDF-1.7",
}
MOODLE = {
    "Student A_501_assignsubmission_file/week2.ipynb": as_notebook(CAPPED_SIZE),
    "Stüdent B_502_assignsubmission_file/week2.ipynb": as_notebook(RIGHT),
    "Student C_503_assignsubmission_file/Copy of final (2).py": RIGHT,
    "Student D_504_assignsubmission_file/week2.pdf": "%PDF-1.7",
}
STORIES = {
    "canvas": (CANVAS, GRADEBOOK, 101, 20, 90, "how late is not known", "estudent_105_9009_w.py"),
    "moodle": (MOODLE, WORKSHEET, 501, 50, 80, "2 days late", "Student E_505_assignsubmission_file_w.py"),
}


@pytest.mark.parametrize("lms", STORIES)
def test_from_download_to_gradebook(tmp_path, lms):
    download, gradebook, first_id, out_of, late_score, late_words, late_file = STORIES[lms]
    run_in(tmp_path, "init", "course")
    course = tmp_path / "course"
    assignment = course / "assignments" / "week2" / "assignment.py"
    sound = assignment.read_text()
    assignment.write_text(sound + BLUNT_CASE)
    run_in(course, "publish", "week2")
    # Student C works in the published handout, and adds the answers below its stubs.
    handout = (course / "kits" / "week2" / "week2.py").read_text()
    download = download | {list(download)[2]: f"{handout}\n\n{RIGHT}"}
    write_files(course, {"download.zip": zipped(download), "book.csv": gradebook, "marks.toml": TERMS})

    def people():
        return sorted(entries(course).values(), key=lambda entry: int(entry["lms_id"]))

    run_in(course, "run", "download.zip", "--roster", "book.csv")
    a, b, c, d, e = people()
    assert [entry["lms_id"] for entry in people()] == [str(first_id + number) for number in range(5)]
    assert (b["score"], b["automatic_score"], c["score"]) == (late_score, 100, 100)
    assert a["score"] == 100
    assert c["source"] == f"download.zip/{list(download)[2]}"
    assert [(entry["status"], entry["score"]) for entry in (d, e)] == [("unreadable", None), ("missing", None)]
    assert late_words in page_of(course, b)

    write_files(course, {"marks.toml": TERMS + OVERRIDE})
    said = run_in(course, "run", "download.zip")
    assert "1 mark moved" in said
    assert "no mark → 60 (override: Marked from the PDF)" in said
    assert "Send &lt;the&gt; notebook." in page_of(course, people()[3])

    assignment.write_text(sound)
    said = run_in(course, "run", "download.zip")
    assert "1 mark moved" in said
    assert "(the assignment changed; initialize_with_zeros" in said
    before = people()
    assert [entry["score"] for entry in before[1:]] == [late_score, 100, 60, None]

    def exported():
        said = run_in(course, "export", lms, "reports", "--gradebook", "book.csv", "--out", "upload.csv")
        return said, [row[-1 if lms == "canvas" else 2] for row in rows_of((course / "upload.csv").read_text())]

    said, grades = exported()
    assert grades[2 if lms == "canvas" else 1 :] == [f"{entry['score'] * out_of / 100:.2f}" for entry in before[:4]]
    assert "No mark (missing)" in said

    write_files(course, {late_file: RIGHT})
    assert "no mark → 100 (handed in)" in run_in(course, "run", late_file)
    assert people()[:4] == before[:4]
    assert len(list((course / "reports" / "students").iterdir())) == len(people()) == 5
    assert exported()[1][2:].count(f"{out_of:.2f}") == 2
    assert "not written by the grader" in run_in(
        course, "export", lms, "reports", "--gradebook", "book.csv", "--out", "book.csv", status=1
    )
