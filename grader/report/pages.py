"""The HTML pages. Each is one file that loads nothing else."""

import html
import re
from functools import cache, lru_cache
from pathlib import Path

import jinja2
import msgspec
from jinja2.runtime import Macro
from markupsafe import Markup, escape

from grader.model.results import Finding, Grid, Listing, Result, Results
from grader.model.sized_cache import SizedCache
from grader.model.text import points
from grader.report import charts, overview, text
from grader.report.highlight import highlight

SIGNATURE = '<meta name="generator" content="grader">'
_RENDERED = SizedCache[str](2**22)


def student_page(result: Result, rendered_feedback: str | None = None) -> str:
    """The marks at the top can change after grading, when only the rendered feedback still has the evidence."""
    if not rendered_feedback:
        try:
            rendered_feedback = feedback(result)
        except Exception:  # The mark matters more. Drafting the same feedback has already told the instructor.
            rendered_feedback = '<p class="card">The feedback on this submission could not be shown.</p>'
    return templates().get_template("student.html").render(result=result, feedback=rendered_feedback)


def feedback(result: Result) -> str:
    return templates().get_template("feedback.html").render(result=result, next_to_fix=text.next_to_fix(result))


def feedback_in(page: str) -> str:
    return page.partition("<main>")[2].partition("</main>")[0]


def class_page(stored: Results) -> str:
    results = stored.submissions
    return (
        templates()
        .get_template("class.html")
        .render(
            results=results,
            notes=stored.notes,
            changes=overview.changed(stored),
            overviews=overview.overviews(results),
            held=overview.held_by_cause(results),
            settling=text.SETTLING,
            attention=[(result, reason) for result in results if (reason := overview.attention(result))],
            levels=sorted({result.sandbox for result in results if result.sandbox}),
        )
    )


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"prose": _prose, "points": points, "words": text.status_words, "visible": text.visible}
    environment.globals |= {"highlight": highlight, "lent_note": text.lent_note, "charts": charts}
    environment.globals |= {"summary": text.summary, "cells": _cells, "numbered": _numbered, "once": _once}
    return environment


@lru_cache(maxsize=4096)
def _prose(message: str) -> Markup:
    """Escaped, with `backticks` as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text.visible(message)))))


def _once(macro: Macro, value: object) -> str:
    """What is right is the same on most pages of a class, so it is rendered only once."""
    if (rendered := _RENDERED.get(question := (macro.name, msgspec.msgpack.encode(value)))) is None:
        _RENDERED.put(question, rendered := macro(value), 2 * len(rendered))
    return rendered


# A page has hundreds of cells and of lines. These two loops are several times quicker here than in a template.
def _cells(grid: Grid) -> Markup:
    rows = [html.escape("\t".join(row)).split("\t") for row in grid.rows]
    for row, column in grid.differs:
        rows[row][column] = f"<mark>{rows[row][column]}</mark>"
    return Markup(f"<table>{''.join('<tr><td>' + '<td>'.join(row) for row in rows)}</table>")


def _numbered(listing: Listing, findings: list[Finding]) -> Markup:
    marked = [finding.line for finding in findings if (finding.file, finding.cell) == (listing.file, listing.cell)]
    lines = []
    for number, line in enumerate(highlight(listing.lines), listing.first_line):
        tag = "mark" if number in marked else "span"
        lines.append(f'<{tag} class="line" data-n="{number}">{line}</{tag}>')
    return Markup("".join(lines))
