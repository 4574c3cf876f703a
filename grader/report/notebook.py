"""A whole submission as a page for the instructor, through nbconvert. Nothing in it can run or load anything."""

import json
from functools import cache
from typing import Any

import nbformat
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter
from turbohtml.clean import Policy, Sanitizer

from grader.extract.cells import read_cells
from grader.report.pages import templates
from grader.results import Result

v4: Any = nbformat.v4
# nbconvert's own list leaves out headings and tables, and shows their tags as text.
_TAGS = {"p", "br", "hr", "ul", "ol", "li", "b", "i", "em", "strong", "sub", "sup", "code", "pre", "blockquote"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "div", "span", "table", "thead", "tbody", "tr", "th", "td"}


def notebook_page(result: Result, content: bytes) -> str:
    """The sanitiser, the frame's sandbox and the page's content policy would each stop a script alone."""
    cells = read_cells(result.source, content)
    clean = v4.new_notebook(cells=[(v4.new_code_cell if c.is_code else v4.new_markdown_cell)(c.text) for c in cells])
    try:
        body, _ = _exporter().from_notebook_node(_with_outputs(clean, content))
    except Exception:  # Outputs are whatever the student's file says, and the code matters more than they do.
        body, _ = _exporter().from_notebook_node(clean)
    styles = HtmlFormatter().get_style_defs(".highlight")  # type: ignore[no-untyped-call]
    return templates().get_template("notebook.html").render(result=result, body=body, styles=styles)


def _with_outputs(clean: Any, content: bytes) -> Any:
    saved = v4.to_notebook_json(json.loads(content))
    cells = [
        nbformat.from_dict({**cell, "outputs": old.outputs}) if cell.cell_type == "code" else cell  # type: ignore[no-untyped-call]
        for cell, old in zip(clean.cells, saved.cells, strict=True)
    ]
    return v4.new_notebook(cells=cells)


@cache
def _exporter() -> Any:
    sanitiser = Sanitizer(Policy(tags=frozenset(_TAGS), attributes={"*": frozenset({"class"})}))
    filters = {"clean_html": lambda html: sanitiser.sanitize(str(html))}
    return HTMLExporter(template_name="basic", sanitize_html=True, exclude_anchor_links=True, filters=filters)  # type: ignore[no-untyped-call]
