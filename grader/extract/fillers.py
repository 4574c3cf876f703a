"""The lines that handouts put in and around a gap, as distinct from those that compute something."""

import ast

_MAKES_BLANK = {"zeros", "zeros_like", "empty", "empty_like"}
_PASSES_ON = {"array", "asarray", "copy", "deepcopy", "float", "squeeze", "dict", "list"}


def is_placeholder(node: ast.stmt) -> bool:
    """Whether it only holds the place of the code that is to be written."""
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Return(value=None):
            return True
        case ast.Raise(exc=ast.Name(id=error) | ast.Call(func=ast.Name(id=error))):
            return error.startswith("NotImplemented")
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) | ast.Return(value=ast.expr() as value):
            return all(isinstance(part, ast.Constant) and part.value in (None, ...) for part in _parts(value))
    return False


def is_zero(node: ast.stmt) -> bool:
    """Whether it starts variables off at zero, or empty."""
    return isinstance(node, ast.Assign) and all(map(is_zero_value, _parts(node.value)))


def is_work(node: ast.stmt, may_read_sizes: bool = False) -> bool:
    """False if it only checks, prints, copies, packs or unpacks values."""
    match node:
        case ast.Assert() | ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return False
        case ast.Assign(value=value) | ast.Return(value=ast.expr() as value):
            return not all(_is_plain(part) or (may_read_sizes and _is_size(part)) for part in _parts(value))
    return not is_placeholder(node)


def _parts(value: ast.expr) -> list[ast.expr]:
    return value.elts if isinstance(value, ast.Tuple) and value.elts else [value]


def is_zero_value(value: ast.AST) -> bool:
    match value:
        case ast.Constant(value=0) | ast.List(elts=[]) | ast.Dict(keys=[]):
            return True
        case ast.Call(func=ast.Name(id=function) | ast.Attribute(attr=function)):
            return function in _MAKES_BLANK
    return False


def _is_plain(value: ast.expr) -> bool:
    match value:
        case ast.Name() | ast.Constant() | ast.Subscript(value=ast.Name(), slice=ast.Constant(value=str())):
            return True
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Dict(values=parts):
            return all(map(_is_plain, parts))
        case ast.Call(func=ast.Name(id=function) | ast.Attribute(value=ast.Name(), attr=function), args=arguments):
            return function in _MAKES_BLANK or (function in _PASSES_ON and all(map(_is_plain, arguments)))
    return False


def _is_size(value: ast.expr) -> bool:
    if isinstance(value, ast.BinOp) and isinstance(value.right, ast.Constant):
        value = value.left
    match value:
        case ast.Attribute(attr="shape" | "size") | ast.Subscript(value=ast.Attribute(attr="shape")):
            return True
        case ast.Call(func=ast.Name(id="len")):
            return True
    return False
