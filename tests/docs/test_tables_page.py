"""The example in docs/tables.md, from the course's files to the students' kit."""

import re
from pathlib import Path

from grader.authoring.publish.build_kit import make_kit
from grader.course.load import Course
from grader.grading.grader import Grader
from tests.support.labs import said
from tests.support.making import graded_by, write_files

PAGE = (Path(__file__).parents[2] / "docs/tables.md").read_text()
FILES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))


def test_the_finding_is_the_one_that_is_quoted(tmp_path, shared_server):
    with Grader(Course(write_files(tmp_path, FILES)).rubrics(), shared_server) as grader:
        (result,) = graded_by(grader, {"work.py": FILES["reference/sizes.py"].replace("mean()", "sum()").encode()})
    assert " ".join(re.findall(r"^> (.*)", PAGE, re.MULTILINE)) in said(result)


def test_it_can_be_published(tmp_path):
    lesson = {"assignments/sizes/lesson.md.j2": '# Sizes\n\n{{ setup() }}\n\n{{ exercise("mean_sizes") }}\n'}
    assert "selfcheck.py" in make_kit(Course(write_files(tmp_path, FILES | lesson)), "sizes")
