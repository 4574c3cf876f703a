"""Tells an untouched stub, ours or another edition's, from an attempt."""

import ast
import re

from grader.extract.script import Function, Statement

_GAP = re.compile(
    r"#[^\n]*(?:START CODE HERE|CODE STARTS HERE|BEGIN SOLUTION)[^\n]*\n(.*?)"
    r"#[^\n]*(?:END CODE HERE|CODE ENDS HERE|END SOLUTION)",
    re.DOTALL,
)
_UNFILLED = re.compile(r"(?:pass|\.\.\.|raise NotImplementedError.*|return(?: None)?|[^=]+=\s*(?:None|\.\.\.)?)?")


def is_stub(statement: Statement) -> bool:
    if gaps := _GAP.findall(statement.text):
        lines = [line.partition("#")[0].strip() for gap in gaps for line in gap.split("\n")]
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
