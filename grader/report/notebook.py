"""A whole submission as a page for the instructor, through nbconvert. Nothing in it can run or load anything."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

import nbformat
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter
from turbohtml.clean import Policy, Sanitizer

from grader.extract.cells import Cell, read_cells
from grader.model.entries import Entry
from grader.report.pages import templates

v4: Any = nbformat.v4
# nbconvert's own list leaves out headings and tables, and shows their tags as text.
_TAGS = {"p", "br", "hr", "ul", "ol", "li", "b", "i", "em", "strong", "sub", "sup", "code", "pre", "blockquote"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "div", "span", "table", "thead", "tbody", "tr", "th", "td"}
_ATTACHMENT = re.compile(r"""(?:!\[[^][]*\]\(|<img [^<>]*?src=["'])attachment:([^"'()<>]+)(?:\)|["'][^<>]*>)""")


def notebook_page(entry: Entry, content: bytes) -> str:
    """The sanitiser, the frame's sandbox and the page's content policy would each stop a script alone."""
    cells = read_cells(entry.source, content)
    try:
        body = _rendered(cells, v4.to_notebook_json(json.loads(content)).cells)
    except Exception:  # Outputs are whatever the student's file says, and the code matters more than they do.
        body = _rendered(cells, [{}] * len(cells))
    styles = HtmlFormatter().get_style_defs(".highlight")  # type: ignore[no-untyped-call]
    return templates().get_template("notebook.html").render(entry=entry, body=body, styles=styles)


def _rendered(cells: list[Cell], saved: list[Any]) -> str:
    shown = []
    for cell, old in zip(cells, saved, strict=True):
        if cell.is_code:
            shown.append(v4.new_code_cell(cell.text, outputs=old.get("outputs", [])))
        else:
            shown += _text_and_images(cell.text, old.get("attachments") or {})
    return str(_exporter().from_notebook_node(v4.new_notebook(cells=shown))[0])


def _text_and_images(text: str, attachments: Any) -> Iterator[Any]:
    """The sanitiser lets no image through in text, so each pasted one is shown as an output is."""
    for number, part in enumerate(_ATTACHMENT.split(text)):
        if number % 2 == 0:
            yield v4.new_markdown_cell(part.replace("attachment:", "attachment&#58;"))
        elif data := attachments.get(part) or attachments.get(unquote(part)):
            cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data)])
            cell.metadata.transient = {"remove_source": True}
            yield cell


@cache
def _exporter() -> Any:
    sanitiser = Sanitizer(Policy(tags=frozenset(_TAGS), attributes={"*": frozenset({"class"})}))
    filters = {"clean_html": lambda html: sanitiser.sanitize(str(html))}
    return HTMLExporter(template_name="basic", sanitize_html=True, exclude_anchor_links=True, filters=filters)  # type: ignore[no-untyped-call]
