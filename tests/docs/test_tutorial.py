"""The pages for instructors, followed from their own text."""

import re

from tests.support.making import ROOT, grader_command, results_in, write_files

PAGE = (ROOT / "docs" / "tutorial.md").read_text()
STEPS = re.findall(r"(?:Save as `(\S+)`:\n\n```python|```sh)\n(.*?)```", PAGE, re.DOTALL)


def test_it_takes_three_commands_and_under_40_lines():
    assert sum(text.count("\n") for file, text in STEPS if not file) == 3
    assert sum(text.count("\n") for file, text in STEPS if file and not file.startswith("submissions/")) < 40


def test_following_it_gives_what_it_says(tmp_path):
    for file, text in STEPS:
        if file:
            write_files(tmp_path, {file: text})
        else:
            ran = grader_command(*text.split()[1:], cwd=tmp_path)
            assert ran.returncode == 0, ran.stdout + ran.stderr
    sample = results_in(tmp_path / "reports")["sample"]
    (finding,), none = (exercise["findings"] for exercise in sample["exercises"])
    prose = " ".join(PAGE.split())
    assert f"earns {sample['score']:g} of 100" in prose
    assert f'line {finding["line"]}, with your hint: "{finding["message"]}"' in prose
    assert none == []


def test_the_examples_on_writing_assignments_validate(tmp_path):
    reference, *parts = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "assignments.md").read_text(), re.DOTALL)
    write_files(tmp_path, {"reference/layer.py": reference, "assignments/layer/assignment.py": "\n".join(parts)})
    ran = grader_command("validate", "layer", "--full", "--course", tmp_path)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_the_examples_on_scenarios_validate(tmp_path):
    reference, *parts = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "scenarios.md").read_text(), re.DOTALL)
    write_files(tmp_path, {"reference/scaling.py": reference, "assignments/scaling/assignment.py": "\n".join(parts)})
    ran = grader_command("validate", "scaling", "--course", tmp_path)
    assert ran.returncode == 0, ran.stdout + ran.stderr
