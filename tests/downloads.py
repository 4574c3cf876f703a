"""Makes what an LMS gives an instructor, and a small course to grade it with."""

import io
import json
import shutil
import zipfile

from tests.making import ROOT, cells_of, grader_command, notebook, solution

RIGHT = solution(2)
WRONG = solution(2, "dw = 1 / m * np.dot", "dw = np.dot")
GRADEBOOK = """\
Student,ID,SIS Login ID,Section,Week 2: logistic regression (881),Week 21 (882),Current Score
    Points Possible,,,,20.00,10.00,(read only)
"A, Student",101,sa,One,,7.50,75.00
"B, Stüdent",102,sb,One,,8.00,80.00
"C, Student",103,sc,Two,,,
"D, Student",104,sd,Two,,,
"E, Student",105,se,Two,,EX,
"Student, Test",199,f00,One,,,
"""
WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,Last modified (submission),\
Last modified (grade),Feedback comments
Participant 501,Student A,sa@example.org,Submitted for grading,,50.00,Yes,"Friday, 15 January 2027, 11:59 PM",-,
Participant 502,Stüdent B,sb@example.org,Submitted for grading - 1 day 1 hour late,,50.00,Yes,\
"Sunday, 17 January 2027, 1:00 AM",-,"Good, so far"
Participant 503,Student C,sc@example.org,Submitted for grading,,50.00,Yes,"Friday, 15 January 2027, 9:00 AM",-,
Participant 504,Student D,sd@example.org,Submitted for grading,,50.00,Yes,"Friday, 15 January 2027, 9:00 AM",-,
Participant 505,Student E,se@example.org,No submission,,50.00,Yes,-,-,
"""


def as_notebook(source):
    return notebook(cells_of(source))


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def own_course(folder):
    """Weeks 2 and 3, in a folder where they can be edited."""
    for name in ("assignments/week2", "assignments/week3", "reference"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


def run_in(folder, *arguments, status=0):
    done = grader_command(*arguments, cwd=folder)
    assert done.returncode == status, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).replace("│", "").split())


def entries(folder):
    """Results by student and assignment."""
    stored = json.loads((folder / "reports" / "results.json").read_text())
    return {(entry["student"], entry["assignment"]): entry for entry in stored["submissions"]}


def page_of(folder, entry):
    return (folder / "reports" / entry["page"]).read_text()
