"""Findings that cite a line."""

from grader.extract.cells import Cell
from grader.model.marks import Finding

MAX_LINE = 300


def finding_at(cell: Cell, line: int, message: str, kind: str, advice: bool = False) -> Finding:
    return Finding(message, kind, cell.file, cell.number, line, line_of(cell, line).strip(), advice)


def line_of(cell: Cell, line: int) -> str:
    return cell.lines[line - 1][:MAX_LINE] if 0 < line <= len(cell.lines) else ""
