"""Tells an untouched stub, ours or another edition's, from an attempt."""

import ast
import re

from grader.extract.script import Function, Statement

_OPENS = re.compile("START CODE HERE|CODE STARTS HERE|BEGIN SOLUTION")
_CLOSES = re.compile("END CODE HERE|CODE ENDS HERE|END SOLUTION")
_UNFILLED = re.compile(r"(?:pass|\.\.\.|raise NotImplementedError.*|return(?: None)?|[^=]+=\s*(?:None|\.\.\.)?)?")


def is_stub(statement: Statement) -> bool:
    gaps = [parts[0] for after in _OPENS.split(statement.text)[1:] if len(parts := _CLOSES.split(after)) > 1]
    if gaps:
        lines = [line.partition("#")[0].strip() for gap in gaps for line in gap.split("\n")[1:]]
        return all(_UNFILLED.fullmatch(line) for line in lines)
    if not isinstance(statement.node, Function):
        return False
    *before, last = statement.node.body
    if isinstance(last, ast.Return) and before and isinstance(last.value, ast.Name | ast.Tuple):
        return all(map(_is_blank, before)) and not {*ast.unparse(last.value).split()} & _parameters(statement.node)
    return all(map(_is_blank, statement.node.body)) or any(map(_says_unwritten, statement.node.body))


def _parameters(function: Function) -> set[str]:
    return {parameter.arg for parameter in function.args.args}


def _is_blank(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Return(value=None):
            return True
        case ast.Assign(value=ast.Constant(value=value)) | ast.Return(value=ast.Constant(value=value)):
            return value is None or value is ...
    return False


def _says_unwritten(node: ast.stmt) -> bool:
    return isinstance(node, ast.Raise) and "NotImplementedError" in ast.unparse(node)
