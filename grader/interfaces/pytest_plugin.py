"""Presents a submission's checks as pytest tests. The student's code has run in the sandbox, never in this process."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec
import pytest

from grader.model.entries import Entry
from grader.model.marks import Check, ExerciseResult
from grader.model.text import points
from grader.report.text import finding_lines, one_line, status_words

# A settings file or a conftest.py near the submission may be the student's, and either can run code.
_ISOLATED = ["-c", os.devnull, "--rootdir=.", "--noconftest", "-p", "no:cacheprovider"]


def run_tests(entries: Sequence[Entry], options: Sequence[str]) -> int:
    """pytest's exit status."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        patch.delenv("PYTEST_PLUGINS", raising=False)
        return pytest.main([*_ISOLATED, "-p", "pytest_jsonreport.plugin", *options], plugins=[ChecksPlugin(entries)])


class CheckItem(pytest.Item):
    """A test whose outcome is already known."""

    status: Literal["passed", "failed", "skipped"]
    message: str
    metadata: dict[str, Any]

    def runtest(self) -> None:
        if self.status == "failed":
            pytest.fail(self.message, pytrace=False)
        if self.status == "skipped":
            pytest.skip(self.message)

    def reportinfo(self) -> tuple[str, int, str]:
        return self.nodeid.partition("::")[0], 0, self.nodeid


class ChecksPlugin:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        """In place of pytest's own collection, so that no test file is imported."""
        config = session.config
        if paths := config.option.file_or_dir:
            raise pytest.UsageError(f"`grader test` takes one submission, so {paths[0]!r} is one too many.")
        session.items = [test for entry in self.entries for test in _tests(session, entry)]
        for test in session.items:
            config.hook.pytest_itemcollected(item=test)
        config.hook.pytest_collectreport(report=pytest.CollectReport("", "passed", None, list(session.items)))
        config.hook.pytest_collection_modifyitems(session=session, config=config, items=session.items)
        session.testscollected = len(session.items)
        config.hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_runtest_metadata(self, item: CheckItem) -> dict[str, Any]:
        return item.metadata


def _tests(session: pytest.Session, entry: Entry) -> Iterator[CheckItem]:
    def test(name: str, status: Any, message: str, /, **facts: Any) -> CheckItem:
        nodeid = f"{entry.assignment or 'submission'}::{name}"
        item = CheckItem.from_parent(session, name=name, nodeid=nodeid)
        item.extra_keyword_matches.add(nodeid)
        item.status, item.message = status, message
        metadata = {"student": entry.student, "assignment": entry.assignment, **facts}
        item.metadata = msgspec.json.decode(msgspec.json.encode(metadata))
        item.user_properties += [(key, points(facts[key])) for key in ("score", "max_score") if key in facts]
        return item

    held = [exercise for exercise in entry.exercises if exercise.status == "held"]
    if entry.status != "graded" and not (held and all(exercise.awaits_a_person for exercise in held)):
        cause = f"{entry.status.capitalize()}. {one_line(entry.message or '')}"
        yield test("can_be_graded", "failed", cause, result=entry.status, message=entry.message)
    for exercise in entry.exercises:
        for check in exercise.checks:
            yield test(
                f"{exercise.name}::{check.name}",
                *_verdict(exercise, check),
                exercise=exercise.name,
                check=check.name,
                score=None if exercise.status == "held" else check.score,
                max_score=check.max_score,
                findings=[f for f in exercise.findings if f.advice or check.status != "passed"],
            )


def _verdict(exercise: ExerciseResult, check: Check) -> tuple[str, str]:
    """A check that was not reached is skipped only if another fails: a missing function must not look green."""
    if check.status == "passed":
        return "passed", ""
    if exercise.awaits_a_person:
        return "skipped", "A person marks this answer."
    if check.status == "skipped" and any(other.status == "failed" for other in exercise.checks):
        return "skipped", "Not reached, since an earlier check failed."
    lines = ["Held: it has no mark yet."] if exercise.status == "held" else []
    for finding in (finding for finding in exercise.findings if not finding.advice):
        # No line starts with the student's words, which a CI runner could take for a command.
        lines.append(("" if finding.place else f"{exercise.name}: ") + "\n".join(finding_lines(finding)))
    return "failed", "\n".join(lines) or f"{exercise.name}: {status_words(exercise.status)}."
