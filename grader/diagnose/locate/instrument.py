"""Rewrites functions so that each value they compute passes a trace point, where it can be recorded or replaced."""

import ast
import copy
import marshal
from collections.abc import Iterable

from msgspec import Struct

from grader.extract.program import Part, Program
from grader.extract.script import Function, assigned_names, names_in
from grader.sandbox.messages import TRACE_POINT


class Site(Struct, frozen=True, eq=False):
    """A place where a value is computed."""

    number: int
    part: Part
    line: int
    statement_line: int
    name: str  # The variable or key that receives the value, if any.
    reads: frozenset[str]
    writes: frozenset[str]
    unpacked: tuple[str, ...]  # The variables that it is unpacked into, if it is a tuple.


class Instrumented:
    """`every_operation` also traces the parts of expressions. It is for the reference, whose values are searched."""

    def __init__(self, program: Program, parts: Iterable[Part], every_operation: bool = False) -> None:
        self.sites: list[Site] = []
        self.patches: dict[int, bytes] = {}
        for part in parts:
            if isinstance(part.statement.node, Function):
                node = part.statement.copy_of_tree()
                _Instrumenter(self.sites, part, node.name, every_operation).generic_visit(node)
                code = program.compile(part.statement.cell, ast.fix_missing_locations(node))
                self.patches[program.parts.index(part)] = marshal.dumps(code)


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, sites: list[Site], part: Part, function: str, every_operation: bool) -> None:
        self.sites, self.part, self.function, self.every_operation = sites, part, function, every_operation
        self.line = 0
        self.writes = frozenset[str]()

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> list[ast.stmt]:
        if node.value is None:
            return [node]
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        self.line, self.writes, reads = node.lineno, frozenset(assigned_names(target)), names_in(node.value)
        if not isinstance(target, ast.Tuple):
            node.value = self._value(node.value, _name_of(target))
        elif isinstance(node.value, ast.Tuple) and len(node.value.elts) == len(target.elts):
            node.value.elts = [self._value(v, _name_of(t)) for t, v in zip(target.elts, node.value.elts, strict=True)]
        else:
            operations = self._operations(node.value) if self.every_operation else node.value
            node.value = self._traced(operations, "", reads, tuple(map(_name_of, target.elts)))
            return [node, *(self._afterwards(part, reads) for part in target.elts if isinstance(part, ast.Name))]
        return [node]

    visit_AnnAssign = visit_Assign

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.line, self.writes = node.lineno, frozenset(assigned_names(node.target))
        return [node, self._afterwards(node.target, names_in(node))]

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        self.line, self.writes = node.lineno, frozenset([self.function])
        if node.value and not isinstance(node.value, ast.Name):
            node.value = self._value(node.value, "", literal=True)
        return node

    def _value(self, node: ast.expr, name: str, literal: bool = False) -> ast.expr:
        """A dictionary or tuple is traced entry by entry, since each may have a line of its own."""
        match node:
            case ast.Dict(keys=keys, values=values) if keys:
                names = [str(getattr(key, "value", "")) for key in keys]
                node.values = [self._value(value, key, True) for key, value in zip(names, values, strict=True)]
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                for keyword in keywords:
                    keyword.value = self._value(keyword.value, keyword.arg or "", True)
            case ast.Tuple(elts=parts) if literal:
                node.elts = [self._value(part, "", True) for part in parts]
            case ast.Starred() | ast.Name() if literal:
                pass
            case _:
                reads = names_in(node)
                return self._traced(self._operations(node) if self.every_operation else node, name, reads)
        return node

    def _operations(self, node: ast.expr) -> ast.expr:
        def instrumented(inner: ast.expr) -> ast.expr:
            is_operation = isinstance(inner, ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript | ast.Compare)
            return self._traced(self._operations(inner), _name_of(inner), frozenset()) if is_operation else inner

        for field in ("left", "right", "operand"):
            if hasattr(node, field):
                setattr(node, field, instrumented(getattr(node, field)))
        if isinstance(node, ast.Call):
            node.args = [instrumented(argument) for argument in node.args]
        return node

    def _afterwards(self, target: ast.expr, reads: frozenset[str]) -> ast.stmt:
        current = copy.copy(target)
        current.ctx = ast.Load()  # type: ignore[attr-defined]
        return ast.copy_location(ast.Assign([target], self._traced(current, _name_of(target), reads)), target)

    def _traced(self, node: ast.expr, name: str, reads: frozenset[str], unpacked: tuple[str, ...] = ()) -> ast.expr:
        writes = frozenset([name]) if name in self.writes else self.writes
        self.sites.append(Site(len(self.sites), self.part, node.lineno, self.line, name, reads, writes, unpacked))
        call = ast.Call(ast.Name(TRACE_POINT, ast.Load()), [ast.Constant(len(self.sites) - 1), node], [])
        return ast.copy_location(call, node)


def _name_of(target: ast.expr) -> str:
    match target:
        case ast.Name(id=name) | ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return ""
