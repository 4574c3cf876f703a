"""Looks through what is about to be handed out for solution code and for the course's secret."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from grader.authoring.publish.stubs import Stubs
from grader.model.errors import UserError

TELLING = 3  # Operations. A shorter expression, such as `A - Y`, is in any lesson that explains the maths.


def refuse_leaks(files: Mapping[str, bytes], stubs: Stubs, secret: str) -> None:
    """This finds code that was pasted or left in, however it is spaced. It cannot find a paraphrase."""
    handed_out = _squeezed("".join(stubs.functions.values()).encode())
    pieces = {
        _squeezed(piece.encode()): (name, piece)
        for name, solutions in stubs.solutions.items()
        for solution in solutions
        for piece in _telling_pieces(solution)
    }
    for file, content in files.items():
        if secret and secret.encode() in content:
            raise UserError(f"{file} holds the course's secret, and would go in the kit. Take it out.")
        text = _squeezed(content)
        if b"###BEGINSOLUTION" in text:
            raise UserError(f"{file} holds a marked solution, and would go in the kit. Take it out.")
        for squeezed, (name, piece) in pieces.items():
            if squeezed in text and squeezed not in handed_out:
                first = piece.strip().partition("\n")[0]
                raise UserError(
                    f"{file} holds solution code of {name} ({first}), and would go in the kit. Take it out."
                )


def _telling_pieces(solution: str) -> Iterator[str]:
    if "(" in solution or "\n" in solution.strip():
        yield solution
    with suppress(SyntaxError):  # A solution may be part of a statement.
        for node in ast.walk(ast.parse(solution)):
            if isinstance(node, ast.stmt) and (value := getattr(node, "value", None)):
                operations = (isinstance(n, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call) for n in ast.walk(value))
                if sum(operations) >= TELLING:
                    yield ast.get_source_segment(solution, value) or solution


def _squeezed(content: bytes) -> bytes:
    """Without spaces and quotes, or the backslashes that a notebook's JSON puts before quotes."""
    return re.sub(rb"""[\s'"\\]+""", b"", content)
