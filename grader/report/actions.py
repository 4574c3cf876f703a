"""A job summary and line annotations, under GitHub Actions. A student's text is never a command or Markdown."""

import html
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from grader.model.entries import Entry
from grader.model.marks import Finding
from grader.model.text import points
from grader.report.text import finding_lines, one_line

MAX_ANNOTATIONS = 10  # GitHub keeps no more of each level for a step.
MAX_SUMMARY = 900_000  # Past 1 MiB, GitHub drops the whole summary.


class _Problem(NamedTuple):
    title: str
    finding: Finding
    level: str
    position: int = 0  # Among its exercise's findings.


@contextmanager
def reporting(entries: Sequence[Entry], roots: Sequence[Path] = ()) -> Iterator[None]:
    """The runner obeys no command that is printed inside the block. `roots` are the folders that sources are in."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = os.urandom(16).hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)
    for annotation in _annotations(entries, roots):
        print(annotation)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(_summary(entries, MAX_SUMMARY - file.tell()))


def _annotations(entries: Sequence[Entry], roots: Sequence[Path]) -> Iterator[str]:
    """Every student's first problem comes before anyone's second, and the same goes for exercises."""
    by_level: dict[str, list[tuple[int, Entry, _Problem]]] = {"error": [], "warning": [], "notice": []}
    for entry in sorted(entries, key=lambda entry: (entry.score or 0) / (entry.max_score or 1)):
        for level, chosen in by_level.items():
            own = sorted((p for p in _problems(entry) if p.level == level), key=lambda problem: problem.position)
            chosen += [(turn, entry, problem) for turn, problem in enumerate(own)]
    for chosen in by_level.values():
        for _, entry, problem in sorted(chosen, key=lambda one: one[0])[:MAX_ANNOTATIONS]:
            yield _annotation(entry, problem, roots)


def _annotation(entry: Entry, problem: _Problem, roots: Sequence[Path]) -> str:
    finding = problem.finding
    paths = (root / (finding.file or entry.source) for root in [*roots, Path()])
    path = next((path for path in paths if os.path.isfile(path)), None)  # noqa: PTH113  # Path's can raise.
    properties = {"title": f"{entry.who}: {problem.title}"}
    if path:
        workspace = os.environ.get("GITHUB_WORKSPACE", ".")
        properties |= {"file": os.path.relpath(path, workspace), "line": str(_line_in(path, finding) or 1)}
    listed = ",".join(f"{key}={_escaped(value, '%:,')}" for key, value in properties.items())
    return f"::{problem.level} {listed}::{_escaped(finding_lines(finding)[0], '%')}"


def _line_in(path: Path, finding: Finding) -> int | None:
    """GitHub counts the lines of a notebook's JSON, where Jupyter gives each line of a cell its own."""
    if finding.cell is None or finding.line is None:
        return finding.line
    with suppress(OSError, IndexError, ValueError):
        lines = path.read_bytes().splitlines()
        starts = [number for number, line in enumerate(lines) if re.match(rb'\s*"source": ', line)]
        number = starts[finding.cell - 1] + finding.line
        if (finding.code or "").strip() in str(json.loads(lines[number].rstrip(b","))):
            return number + 1
    return None


def _summary(entries: Sequence[Entry], room: int) -> str:
    """One block of HTML with no empty line, inside which Markdown is not read."""
    rows: list[str] = []
    for entry in entries:
        problems = [f"{_code(p.title)} {_code(finding_lines(p.finding)[0])}" for p in _problems(entry)]
        score = entry.status if entry.score is None else f"{points(entry.score)} / {points(entry.max_score)}"
        cells = [_code(entry.who), _code(entry.assignment or ""), score, "<br>".join(problems[:12]) or "✓"]
        row = f"<tr><td>{'</td><td>'.join(cells)}</td></tr>\n"
        if (room := room - len(row.encode())) < 0:
            rows.append(f'<tr><td colspan="4">And {len(entries) - len(rows)} more.</td></tr>\n')
            break
        rows.append(row)
    headings = "<tr><th>Student</th><th>Assignment</th><th>Score</th><th>Findings</th></tr>"
    return f"<table>\n{headings}\n{''.join(rows)}</table>\n\n"


def _problems(entry: Entry) -> Iterator[_Problem]:
    if entry.status != "graded":
        yield _Problem(entry.status, Finding(entry.message or ""), "warning" if entry.status == "held" else "error")
    for exercise in entry.exercises:
        for position, finding in enumerate(exercise.findings):
            level = "notice" if finding.advice else "warning" if exercise.status == "held" else "error"
            yield _Problem(exercise.name, finding, level, position)


def _code(text: str) -> str:
    """Outside <code>, GitHub would still make links, mentions and emoji of it."""
    return f"<code>{html.escape(one_line(text)[:500])}</code>"


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(character):02X}" if character in special else character for character in one_line(text))
