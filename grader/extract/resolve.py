"""Which of a file's statements give a name its value, leaving out those that load data or train."""

import ast
import copy
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from grader.extract.parse import Broken
from grader.extract.script import Definition, Function, Import, Script, Statement, names_in
from grader.sandbox.comforts import OR_NONE
from grader.sandbox.messages import Signature

_LOADS_DATA = re.compile(r"(load|read|fetch)(_\w+)?|open|input|File|imread|loadtxt|loadmat|genfromtxt|fromfile|fit")


class Resolver:
    def __init__(self, script: Script, graded: Mapping[str, Signature]) -> None:
        self.script, self.graded = script, graded
        self._known: dict[str, list[Statement]] = {}

    def last(self, name: str) -> Statement | None:
        """What gives `name` its value by the end of the file."""
        return next(reversed(self._candidates(name)), None)

    def before(self, name: str, reader: Statement) -> Statement | None:
        candidates = self._candidates(name)
        index = bisect_left(candidates, reader.order, key=lambda statement: statement.order)
        return candidates[index - 1] if index else None

    def with_guarded_defaults(self, statement: Statement) -> Statement:
        """`def f(X=train_x)` could not even be defined, since data is not loaded. Such a default becomes None."""

        def may_read_data(default: ast.expr | None) -> bool:
            names = names_in(default) if default else ()
            return any(name in self.script.bindings and not self.last(name) for name in names)

        def guarded(default: Any) -> Any:
            if not may_read_data(default):
                return default
            call: Any = ast.parse(f"{OR_NONE}(lambda: 0)", mode="eval").body
            ast.increment_lineno(call, default.lineno - 1).args[0].body = default
            return call

        node = statement.node
        if not (isinstance(node, Function) and any(map(may_read_data, [*node.args.defaults, *node.args.kw_defaults]))):
            return statement
        node = copy.copy(node)
        args = node.args = copy.copy(node.args)
        args.defaults, args.kw_defaults = [*map(guarded, args.defaults)], [*map(guarded, args.kw_defaults)]
        return replace(statement, node=node)

    def _candidates(self, name: str) -> list[Statement]:
        if name not in self._known:
            self._known[name] = self._choose(name, self.script.bindings.get(name, []))
        return self._known[name]

    def _choose(self, name: str, bindings: list[Statement]) -> list[Statement]:
        if name != "np" and any(isinstance(statement.node, Import) for statement in bindings):
            # `plt.rcParams[...] = ...` and the like set up the notebook, where `np.float = float` mends old code.
            bindings = [s for s in bindings if not (s.adds and isinstance(s.node, ast.Assign | ast.Expr))]
        bindings = [s for s in bindings if not is_variable(s) or s not in self._data]
        bindings = [statement for statement in bindings if not statement.last_resort] or bindings
        if any(_defines_function(statement) for statement in bindings):
            bindings = [s for s in bindings if not is_variable(s) or s.adds or self._holds_function(s)]
            if name in self.graded:
                own = [statement for statement in bindings if not isinstance(statement.node, Import)]
                # Two assignments in one file may each have a function of this name.
                fitting = [statement for statement in own if accepts(statement, self.graded[name])]
                return fitting or own
        return bindings

    def _holds_function(self, statement: Statement) -> bool:
        """After `def f`, `f = wrap(f)` and `f = g` are new definitions. `f = Classifier()` and `f = 3` are not."""
        value = getattr(statement.node, "value", None)
        if isinstance(statement.node, Broken):
            return "lambda" in statement.text
        while isinstance(value, ast.Attribute):  # `special.expit` is a function; `search.best_estimator_` is not.
            value = value.value
        return any(
            isinstance(part, ast.Lambda) or (isinstance(part, ast.Name) and self._is_callable(part.id))
            for part in (value.args if isinstance(value, ast.Call) else [value])
        )

    def _is_callable(self, name: str) -> bool:
        return any(_defines_function(s) or isinstance(s.node, Import) for s in self.script.bindings.get(name, []))

    @cached_property
    def _data(self) -> set[Statement]:
        """Assignments that load data or call a graded function, directly or not, and those built on them."""
        functions = {s.names[0]: _called(s) for s in self.script.statements if isinstance(s.node, Definition)}
        callers: dict[str, list[str]] = {}
        for function, called in functions.items():
            for name in called:
                callers.setdefault(name, []).append(function)
        unsafe = [*self.graded, *(name for name in callers if _LOADS_DATA.fullmatch(name))]
        for name in unsafe:
            unsafe += callers.pop(name, [])
        unsafe_calls = set(unsafe)
        methods = [n for s in self.script.statements if isinstance(s.node, ast.ClassDef) for n in s.node.body]
        unsafe_calls |= {m.name for m in methods if isinstance(m, Function) and names_in(m) & unsafe_calls}
        data, data_names = set[Statement](), set[str]()
        for statement in filter(is_variable, self.script.statements):
            names = {node.id for node in _run(statement) if isinstance(node, ast.Name) and type(node.ctx) is ast.Load}
            loads = any(name in unsafe_calls or _LOADS_DATA.fullmatch(name) for name in _called(statement))
            if loads or names & data_names or not statement.runnable:
                data.add(statement)
                data_names.update(n for n in statement.names if n not in functions and not statement.last_resort)
            elif not statement.adds:
                data_names.difference_update(statement.names)
        return data


def is_variable(statement: Statement) -> bool:
    """Whether it sets a variable, as against defining or importing something."""
    if isinstance(statement.node, Broken):
        return not _defines_function(statement)
    if isinstance(statement.node, ast.If | ast.Try):
        return not any(isinstance(node, Definition | Import) for node in statement.nodes)
    return not isinstance(statement.node, Definition | Import)


def accepts(statement: Statement, signature: Signature) -> bool:
    """False only for a function that surely is not meant for these arguments. It may ask for one spare."""
    function = getattr(statement.node, "value", statement.node)
    if not isinstance(function, Function | ast.Lambda) or function.args.vararg:
        return True
    own = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
    surplus = own[len(signature.parameters) : len(own) - len(function.args.defaults)]
    has_enough = len(own) + len(function.args.kwonlyargs) >= len(signature.parameters) - len(signature.defaults)
    return has_enough and len(surplus) <= 1 and not {*surplus} & {*signature.parameters}


def _defines_function(statement: Statement) -> bool:
    if isinstance(statement.node, Broken):
        return statement.text.startswith(("def", "class", "@"))
    return isinstance(statement.node, Definition) or isinstance(getattr(statement.node, "value", None), ast.Lambda)


def _run(statement: Statement) -> Iterator[ast.AST]:
    """The nodes that run with an assignment, with a call of a function, or as a class makes an object."""
    waiting = [statement.node] if isinstance(statement.node, ast.stmt) else []
    if isinstance(statement.node, ast.ClassDef):
        waiting = [node for node in statement.node.body if getattr(node, "name", "").endswith("init__")]
    nodes: list[ast.AST] = [*waiting]
    for node in nodes:
        yield node
        nodes += [] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node)


def _called(statement: Statement) -> set[str]:
    """Opening a file to write in it loads nothing."""
    calls = (node for node in _run(statement) if isinstance(node, ast.Call))
    reading = (call for call in calls if not any(getattr(mode, "value", 0) in ("w", "a") for mode in call.args[1:2]))
    return {getattr(call.func, "id", None) or getattr(call.func, "attr", "") for call in reading}
