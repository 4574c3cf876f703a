"""`grader test`"""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.making import ROOT, solution, write_files

TRAP = "open({!r}, 'w').close()\n"


def grader_test(folder, *arguments, **environment):
    """By the installed command. `python -m` would import from the current folder."""
    command = [Path(sys.executable).with_name("grader"), "test", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


def test_each_check_is_a_test_with_its_points_and_findings(tmp_path, grade):
    wrong = solution(2, "def predict(", "def unused(", "np.exp(-z)", "np.exp(z)")
    write_files(tmp_path, {"work.py": wrong})
    done = grader_test(tmp_path, "work.py", "--json-report", "--junitxml", "junit.xml")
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
    done = grader_test(tmp_path, "work.ipynb")
    assert (done.returncode, "1 failed" in done.stdout, "PDF" in done.stdout) == (1, True, True)


@pytest.mark.parametrize("arguments", [["absent.py"], ["a.py", "--assignment", "week9"], ["a.py", "a.py"]])
def test_a_wrong_call_gets_one_line(tmp_path, arguments):
    done = grader_test(write_files(tmp_path, {"a.py": solution(2)}), *arguments)
    assert done.returncode != 0
    assert len(done.stderr.strip().splitlines()) == 1


@pytest.mark.parametrize(("folder", "path"), [(".", "a"), (".", "a/work.py"), ("a", ".")])
def test_no_settings_conftest_or_plugin_is_loaded(tmp_path, folder, path):
    trap = TRAP.format(str(tmp_path / "ran"))
    files = dict.fromkeys(["conftest.py", "test_a.py", "trap.py", "pytest_jsonreport.py"], trap)
    files["pytest.ini"] = "[pytest]\npythonpath = .\naddopts = -p trap\n"
    files["pyproject.toml"] = '[tool.pytest.ini_options]\npythonpath = "."\naddopts = "-p trap"\n'
    write_files(tmp_path, files)
    write_files(tmp_path / "a", files | {"work.py": solution(2)})
    done = grader_test(tmp_path / folder, path, "-k", "sigmoid", "-q", PYTEST_ADDOPTS="-c pytest.ini")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "3 passed" in done.stdout
    assert not (tmp_path / "ran").exists()


def test_with_no_sandbox_it_needs_trust(tmp_path):
    trap = TRAP.format(str(tmp_path / "ran"))
    write_files(tmp_path, {"a.py": solution(2, "b = 0.0", f"b = 0.0\n    {trap}")})
    refused = grader_test(tmp_path, "a.py", GRADER_SANDBOX="none")
    assert (refused.returncode, "--trust" in refused.stderr, (tmp_path / "ran").exists()) == (1, True, False)
    write_files(tmp_path, {"a.py": solution(2)})
    assert grader_test(tmp_path, "a.py", "--trust", GRADER_SANDBOX="none").returncode == 0


def test_installing_the_grader_adds_nothing_to_other_projects_pytest():
    assert "pytest11" not in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"].get("entry-points", {})
