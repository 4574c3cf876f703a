import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.making import solution, write_files

SAFELY = ("-c", "/dev/null", "--rootdir=.")
TRAP = "open({!r}, 'w').close()\n"


def run_pytest(folder, *arguments):
    """With -P, as with the `pytest` command, the current folder is not importable."""
    command = [sys.executable, "-P", "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_each_check_is_a_test_with_its_points_and_findings(tmp_path, grade):
    wrong = solution(2, "def predict(", "def unused(", "np.exp(-z)", "np.exp(z)")
    write_files(tmp_path, {"work.py": wrong})
    done = run_pytest(tmp_path, "--submission", "work.py", "--json-report", "--junitxml=junit.xml")
    assert done.returncode == 1, done.stdout + done.stderr
    tests = {test["nodeid"]: test for test in json.loads((tmp_path / ".report.json").read_text())["tests"]}
    assert sum(test["metadata"]["score"] for test in tests.values()) == pytest.approx(grade(wrong).score)
    failed = {name.split("::")[1] for name, test in tests.items() if test["outcome"] != "passed"}
    assert failed == {"sigmoid", "predict"}
    assert tests["week2::predict::structure"]["outcome"] == "failed"
    (finding,) = tests["week2::sigmoid::values"]["metadata"]["findings"]
    assert "np.exp(z)" in finding["code"]
    junit = ElementTree.parse(tmp_path / "junit.xml")
    assert finding["message"] in junit.find(".//testcase[@classname='week2.sigmoid'][@name='values']/failure").text


def test_an_unreadable_submission_fails_with_its_cause(tmp_path):
    write_files(tmp_path, {"work.ipynb": "%PDF-1.7"})
    done = run_pytest(tmp_path, "--submission", "work.ipynb")
    assert done.returncode == 1
    assert "1 failed" in done.stdout
    assert "PDF" in done.stdout


@pytest.mark.parametrize("arguments", [["absent.py"], [".", "--assignment", "week9"]])
def test_a_wrong_call_gets_one_line(tmp_path, arguments):
    done = run_pytest(tmp_path, "--submission", *arguments)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert len(done.stderr.strip().splitlines()) == 1


@pytest.mark.parametrize(("folder", "path"), [(".", "a"), (".", "a/work.py"), ("a", ".")])
def test_no_conftest_or_test_file_is_loaded(tmp_path, folder, path):
    trap = TRAP.format(str(tmp_path / "ran"))
    write_files(tmp_path, {"a/work.py": solution(2), "a/conftest.py": trap, "a/test_a.py": trap, "conftest.py": trap})
    done = run_pytest(tmp_path / folder, "--submission", path, "-k", "sigmoid")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 passed" in done.stdout
    assert not (tmp_path / "ran").exists()


def test_a_submissions_settings_are_not_used(tmp_path):
    files = {"work.py": solution(2), "trap.py": TRAP.format(str(tmp_path / "ran"))}
    write_files(tmp_path / "a", files | {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -p trap\n"})
    assert run_pytest(tmp_path / "a", *SAFELY, "--submission=.").returncode == 0
    assert not (tmp_path / "ran").exists()
    write_files(tmp_path / "a", {"pytest.ini": "[pytest]\naddopts = -k sigmoid\n"})
    done = run_pytest(tmp_path, "--submission", "a")
    assert "-c /dev/null" in done.stderr or ("passed" in done.stdout and "deselected" not in done.stdout)


def test_without_the_option_nothing_more_is_imported(tmp_path):
    check = "assert {m for m in sys.modules if m.startswith(('grader', 'msgspec'))} == {'grader', 'grader.plugin'}"
    write_files(tmp_path, {"test_light.py": f"import sys\ndef test_light():\n    {check}\n"})
    assert run_pytest(tmp_path).returncode == 0
