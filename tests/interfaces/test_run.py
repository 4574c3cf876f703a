"""`grader run` loses nothing, and a student's text stays text."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
from click.testing import CliRunner

from grader.grading.grader import Grader
from grader.interfaces.cli.main import cli
from grader.model.errors import UserError
from tests.support.downloads import RIGHT, WRONG, as_notebook, entries, own_course, page_of, run_in
from tests.support.making import grader_command, results_in, solution, write_files

SLEEPS = solution(2, "    s = 1.0", "    import time; time.sleep(1000)\n    s = 1.0")
NAME = "=1+1,[b]<img src=x>\x1b[2J\n::error::a ##[error]b **c**"
WORDS = "<script>x</script>\\x1b[2J\\n::error::a #`#[error]b\\n\\n# c [d](e) %0A"
NOISY = solution(
    2, "    s = 1.0", f'    print("{WORDS}"); raise ValueError("{WORDS}")  # </pre></main><script>\n    s = 1.0'
)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".grader-" not in str(path)}


def test_both_weeks_in_one_file_and_names_that_collide(tmp_path):
    files = {"both.py": RIGHT + solution(3), "a.py": WRONG, "a.ipynb": as_notebook(RIGHT), "B.py": WRONG, "b.py": RIGHT}
    write_files(tmp_path / "class", files)
    run_in(tmp_path, "run", "class")
    results = entries(tmp_path)
    assert {key for key, entry in results.items() if entry["score"] < 100} == {("a.py", "week2"), ("B", "week2")}
    assert {("both", "week2"), ("both", "week3")} < set(results)
    assert len({entry["page"].lower() for entry in results.values()}) == 6


def test_a_kept_page_follows_the_marks_file_and_keeps_its_feedback(tmp_path):
    write_files(own_course(tmp_path), {"a.py": WRONG, "b.py": RIGHT})
    run_in(tmp_path, "run", "a.py", "--course", ".")
    before = page_of(tmp_path, entries(tmp_path)["a", "week2"])
    write_files(tmp_path, {"marks.toml": '[week2.students.a]\nscore = 91.5\nreason = "Appeal"'})
    assert "1 of these are kept" in run_in(tmp_path, "run", "b.py")
    after = page_of(tmp_path, entries(tmp_path)["a", "week2"])
    assert ">91.5 <span>" in after
    assert "Automatic mark" in after
    assert after.partition("<main>")[2] == before.partition("<main>")[2]


def test_an_old_week_handed_in_for_a_new_one_does_not_replace_its_mark(tmp_path):
    write_files(tmp_path / "two", {"a_11_1_w.py": WRONG})
    write_files(tmp_path / "three", {"a_11_2_w.py": RIGHT + solution(3), "b_12_3_w.py": solution(3)})
    run_in(tmp_path, "run", "two")
    before = entries(tmp_path)["a_11", "week2"]
    run_in(tmp_path, "run", "three")
    assert entries(tmp_path)["a_11", "week2"] == before
    assert entries(tmp_path)["a_11", "week3"]["score"] == 100
    alone = write_files(tmp_path / "late", {"a_11_4_w.py": RIGHT + solution(3)})
    assert "Name one with --assignment" in grader_command("run", alone, cwd=tmp_path).stderr
    assert entries(tmp_path)["a_11", "week2"] == before


def test_a_missed_week_inside_a_later_download_is_not_exported(tmp_path):
    write_files(
        tmp_path, {"two/a_11_1_w.py": WRONG, "book.csv": "Student,ID,week2\nPoints Possible,,100\nA,11,\nB,12,\n"}
    )
    write_files(tmp_path / "three", {"a_11_2_w.py": solution(3), "b_12_3_w.py": RIGHT + solution(3)})
    run_in(tmp_path, "run", "two")
    run_in(tmp_path, "run", "three")
    run_in(
        tmp_path, "export", "canvas", "reports", "--gradebook", "book.csv", "--out", "up.csv", "--assignment", "week2"
    )
    assert (tmp_path / "up.csv").read_text().splitlines()[2:] == ["A,11,,88.00"]


@pytest.mark.parametrize("fault", [lambda: signal.raise_signal(signal.SIGXCPU), lambda: 1 / 0], ids=["runaway", "bug"])
def test_a_fault_is_an_error_for_one_submission(tmp_path, monkeypatch, fault):
    real = Grader.grade
    monkeypatch.setattr(Grader, "grade", lambda self, files: fault() if "b.py" in files else real(self, files))
    monkeypatch.chdir(write_files(tmp_path, {f"class/{name}.py": f"{RIGHT}# {tmp_path}" for name in "abc"}))
    done = CliRunner().invoke(cli, ["run", "class", "--jobs", "1", "--no-cache"])
    assert isinstance(done.exception, UserError)
    a, b, c = entries(tmp_path).values()
    assert (a["score"], b["status"], b["score"], c["score"]) == (100, "error", None, 100)
    assert b["message"].partition(". ")[2] not in page_of(tmp_path, b)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_changes_no_report(tmp_path, stop):
    write_files(tmp_path, {"class/a.py": RIGHT})
    run_in(tmp_path, "run", "class")
    before = snapshot(tmp_path / "reports")
    write_files(tmp_path, {"class/a.py": WRONG, "class/b.py": SLEEPS})
    command = [sys.executable, "-m", "grader", "run", "class", "--jobs", "1"]
    # A shell's background jobs ignore Ctrl-C, and pass that on.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        drafts = tmp_path / "reports" / ".grader-reports" / "unfinished"
        while process.poll() is None and not list(drafts.glob("*")):
            time.sleep(0.02)
        assert "Another run" in run_in(tmp_path, "run", "class", status=1)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        assert process.wait() == (130 if stop == signal.SIGINT else -9)
        assert "Traceback" not in process.stderr.read()
    assert len(family) >= 3
    for _ in range(500):
        if not (alive := [member for member in family if is_alive(member)]):
            break
        time.sleep(0.02)
    assert not alive
    assert snapshot(tmp_path / "reports") == before
    assert "1 mark moved" in run_in(tmp_path, "run", "class/a.py")
    assert not drafts.exists()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"grades.csv": "mine"}, "not written by the grader"),
        ({"students/notes.txt": "mine"}, "not written by the grader"),
        ({".grader-reports/lock": "", "students/a.week2.html": "mine"}, "not written by the grader"),
        ({".grader-reports/lock": "", "results.json": '{"format": 2, "submissions": 0}'}, "newer grader"),
        ({".grader-reports/lock": "", "results.json": "{"}, "cannot be read"),
    ],
)
def test_what_the_grader_did_not_write_stays(tmp_path, files, cause):
    before = snapshot(write_files(tmp_path / "reports", files))
    write_files(tmp_path, {"a.py": RIGHT})
    assert cause in run_in(tmp_path, "run", "a.py", status=1)
    assert snapshot(tmp_path / "reports") == before


def test_results_of_format_1_still_open(tmp_path):
    exercises = [{"name": "sigmoid", "status": "failed", "score": 8, "max_score": 10, "findings": [{"message": "No."}]}]
    old = {"student": "old", "assignment": "week3", "status": "graded", "score": 8, "max_score": 10, "later": 1}
    stored = json.dumps({"format": 1, "submissions": [old | {"exercises": exercises}]})
    write_files(tmp_path, {"a.py": RIGHT, "reports/.grader-reports/lock": "", "reports/results.json": stored})
    run_in(tmp_path, "run", "a.py")
    assert [entry["score"] for entry in entries(tmp_path).values()] == [100, 8]


@pytest.mark.parametrize("out", [".", "reports"])
def test_a_run_never_grades_its_own_reports(tmp_path, out):
    write_files(tmp_path, {"a/work.py": RIGHT, "roster.csv": "Login\na\n"})
    (tmp_path / out).mkdir(exist_ok=True)
    for _ in range(2):
        run_in(tmp_path, "run", ".", "--out", out, "--roster", "roster.csv")
    assert [entry["student"] for entry in json.loads((tmp_path / out / "results.json").read_text())["submissions"]] == [
        "a"
    ]


@pytest.mark.parametrize(
    "call",
    [
        "run absent",
        "run empty",
        "run a.py --jobs 0",
        "run a.py --nonsense",
        "run a.py --assignment week9",
        "run a.py --course empty",
        "run a.py --out a.py/inside",
        "run a.py --roster a.py",
        "export canvas empty --gradebook a.py --out new.csv",
    ],
)
def test_a_wrong_call_gets_one_line(tmp_path, call):
    (write_files(tmp_path, {"a.py": RIGHT}) / "empty").mkdir()
    done = grader_command(*call.split(), cwd=tmp_path)
    assert done.returncode != 0
    assert re.fullmatch(r"grader: .+\n", done.stderr)


def test_a_marks_file_outside_the_course_is_not_silently_ignored(tmp_path):
    write_files(tmp_path, {"a.py": RIGHT, "marks.toml": ""})
    assert "--course" in run_in(tmp_path, "run", "a.py", status=1)


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    ("work", "least", "status"), [(WRONG, 50, 0), (WRONG, 99, 1), ("", 0, 1)], ids=["over", "under", "none"]
)
def test_fail_under(tmp_path, command, work, least, status):
    write_files(tmp_path, {"a.py": work})
    assert ("did not reach" in run_in(tmp_path, command, "a.py", "--fail-under", least, status=status)) == status


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_students_text_stays_text(tmp_path, command):
    write_files(tmp_path, {f"{NAME}.py": NOISY})
    actions = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "COLUMNS": "80"}
    printed = grader_command(command, f"{NAME}.py", cwd=tmp_path, env=os.environ | actions).stdout
    assert "\x1b" not in printed
    assert "[b]<img" in printed
    start, end, annotation, advice = [line for line in printed.splitlines() if line.lstrip().startswith("::")]
    assert end == f"::{start.removeprefix('::stop-commands::')}::"
    assert advice.startswith("::notice ")
    assert re.fullmatch(r"::error title=[^:,]+,file=[^:,]+,line=8::Line 8: .*%250A.*", annotation)
    summary = (tmp_path / "summary").read_text().strip()
    assert "\n\n" not in summary
    assert set(re.findall(r"</?(\w+)", summary)) == {"table", "tr", "th", "td", "code", "br"}
    if command == "run":
        (entry,) = entries(tmp_path).values()
        for page in (page_of(tmp_path, entry), (tmp_path / "reports" / "index.html").read_text()):
            assert "&lt;script&gt;x" in page
            assert not re.search("<script>x|<img|\x1b", page)
        _, row = csv.reader((tmp_path / "reports" / "grades.csv").read_text().splitlines())
        assert row[0].startswith("'=1+1")
        assert not any(cell.startswith("=") for cell in row)


def test_an_annotation_points_at_the_line_of_a_notebooks_json(tmp_path):
    saved = json.loads(as_notebook(WRONG))
    for cell in saved["cells"]:
        cell["source"] = cell["source"].splitlines(keepends=True)
    text = json.dumps(saved, indent=1)
    write_files(tmp_path, {"class/a/work.ipynb": text})
    actions = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path)}
    printed = grader_command("run", "class", cwd=tmp_path, env=os.environ | actions).stdout
    (line,) = re.findall(r"^::error .*file=class/a/work.ipynb,line=(\d+)::Cell", printed, re.MULTILINE)
    assert "dw = np.dot" in text.splitlines()[int(line) - 1]


@pytest.mark.parametrize(("encoding", "is_doubted"), [("cp1250", True), ("utf-8", False)])
def test_a_roster_whose_accents_may_be_misread_says_so(tmp_path, encoding, is_doubted):
    write_files(tmp_path, {"jd.py": solution(2), "class.csv": "Name,Login\nJiří Dvořák,jd\n".encode(encoding)})
    run = grader_command("run", "jd.py", "--roster", "class.csv", cwd=tmp_path)
    assert results_in(tmp_path / "reports")["jd"]["score"] == 100
    assert ("If these names look wrong, save it as UTF-8: Jiøí Dvoøák." in run.stdout) == is_doubted
