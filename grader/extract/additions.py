"""What a decorator adds to: a class that gets a method, a function that gets an overload, or a table."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from grader.extract.statements import Function, Import, Statement, assigned_names, changed_in_place


def added_to(decorator: ast.expr, bindings: Mapping[str, Sequence[Statement]]) -> set[str]:
    """The top-level names that applying `decorator` changes. `bindings` has the statements above it."""
    call = decorator if isinstance(decorator, ast.Call) else None
    match call.func if call else decorator:
        case ast.Name(id=name) if (found := bindings.get(name)) and isinstance(found[-1].node, Function):
            return _changed_by(found[-1], call)
        case ast.Name(id="add_to_class") | ast.Attribute(attr="add_to_class") if call and call.args:  # From d2l.
            return set(assigned_names(call.args[0]))
        case ast.Attribute(value=owner, attr=method):
            names = assigned_names(owner)
            own = {name for name in names if any(not isinstance(s.node, Import) for s in bindings.get(name, []))}
            return set(names) if method == "register" else own - {"np"}
    return set()


def _changed_by(decorator: Statement, call: ast.Call | None) -> set[str]:
    function = decorator.node
    assert isinstance(function, Function)
    changed = set[str]()
    for node in _run_at_once(function, depth=1 if call else 0):
        changed.update(node.names if isinstance(node, ast.Global) else changed_in_place(node))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            changed.update(assigned_names(node))
    names = changed & decorator.reads[1]
    if call:
        parameters = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
        given = [*zip(parameters, call.args, strict=False), *((word.arg, word.value) for word in call.keywords)]
        names |= {name for own, value in given if own in changed for name in assigned_names(value)}
    return names


def _run_at_once(function: Function, depth: int) -> Iterator[ast.AST]:
    """Its nodes, with those of its inner functions down to `depth`. Any deeper one is a wrapper, which runs later."""
    nodes: list[ast.AST] = [*function.body]
    for node in nodes:
        if not isinstance(node, Function):
            yield node
            nodes += ast.iter_child_nodes(node)
        elif depth:
            yield from _run_at_once(node, depth - 1)
