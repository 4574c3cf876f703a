"""The side of a scenario that owns the objects: it gives out handles, and does what is asked through them."""

import operator
import sys
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from grader.sandbox import calls
from grader.sandbox.autograd import backward_of, tracked_tensors
from grader.sandbox.messages import Invoke
from grader.values.handles import Handle, mapped
from grader.values.library import TORCH
from grader.values.table import OPAQUE, kind_of_type
from grader.values.updates import is_mutable, update

ARITHMETIC = ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or")
UNARY: dict[str, Any] = {
    "len": len,
    "iter": iter,
    "next": next,
    "str": str,
    "repr": repr,
    "abs": abs,
    "neg": operator.neg,
}


def _reflected(function: Callable[[Any, Any], Any], target: Any, other: Any) -> Any:
    return function(other, target)


def _replace_method(cls: type, name: str, lent: Callable[..., Any]) -> None:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        returns_self, result = lent(vars(self), *args, **kwargs)
        return self if returns_self else result

    setattr(cls, name, method)


def _run_method(cls: type, name: str, state: dict[str, Any], /, *args: Any, **kwargs: Any) -> tuple[bool, Any]:
    """Runs a method on another object's attributes, and updates them."""
    instance: Any = object.__new__(cls)
    instance.__dict__ = state
    result = getattr(instance, name)(*args, **kwargs)
    return (True, None) if result is instance else (False, result)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **UNARY,
    **{name: getattr(operator, f"__{name}__") for name in (*ARITHMETIC, "setitem", "delitem", "contains")},
    **{f"r{name}": partial(_reflected, getattr(operator, f"__{name}__")) for name in ARITHMETIC},
    "call": operator.call,
    "float": float,
    "int": int,
    "setattr": setattr,
    "instancecheck": partial(_reflected, isinstance),
    "update": update,
    "replace method": _replace_method,
    "run method": _run_method,
}
_READS: dict[str, Callable[..., Any]] = {"getattr": getattr, "getitem": operator.getitem}


class Objects:
    """`lookup` gives a top-level name's value. Instances of classes from `modules` are never sent as values."""

    def __init__(self, lookup: Callable[[str], Any], modules: Collection[str], budget: float) -> None:
        self.lookup, self.modules, self.budget = lookup, modules, budget
        self.handles: dict[int, Handle] = {}  # By the id of the target.
        self.targets: dict[str, Any] = {}  # By token.
        self.last_call: tuple[list[Any], Any] = ([], None)  # Its tensors that require a gradient, and its result.

    def perform(self, message: Invoke) -> bytes:
        operation, target = message.operation, self.targets.get(message.token)
        if operation == "value":
            return calls.perform(lambda: target, message, self.budget)
        if operation == "name":
            function: Callable[..., Any] = partial(self._read, self.lookup)
        elif operation == "call" and TORCH in sys.modules:
            function = partial(self._call_noted, target)
        elif operation == "backward of last call":
            function = partial(backward_of, *self.last_call)
        elif operation in _READS:
            function = partial(self._read, partial(_READS[operation], target))
        else:
            function = partial(_OPERATIONS[operation], target)
        return calls.perform(function, message, self.budget, partial(mapped, change=self._received), self._sent)

    def _call_noted(self, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.last_call = tracked_tensors((args, kwargs)), target(*args, **kwargs)
        return self.last_call[1]

    def _read(self, read: Callable[..., Any], *args: Any) -> tuple[Any, Any]:
        """A value comes with a handle to write changes back to, and an exception class with its bases."""
        value = read(*(slice(*arg["slice"]) if isinstance(arg, dict) else arg for arg in args))
        if isinstance(value, type) and issubclass(value, BaseException):
            return None, tuple(calls.class_names(value))
        return value, self._handle(value) if is_mutable(value) and self._is_value(value) else None

    def _received(self, value: Any) -> Any:
        return self.targets.get(value.token, value) if isinstance(value, Handle) else value

    def _sent(self, answer: Any) -> Any:
        return mapped(answer, lambda part: part if self._is_value(part) else self._handle(part))

    def _is_value(self, value: Any) -> bool:
        """A named tuple is a value, so that it can replace a plain one."""
        is_own_class = type(value).__module__ in self.modules and not isinstance(value, tuple)
        return isinstance(value, Handle) or not (is_own_class or callable(value) or kind_of_type(value) is OPAQUE)

    def _handle(self, target: Any) -> Handle:
        if id(target) not in self.handles:
            handle = Handle(f"object {len(self.handles)}", OPAQUE.describe(target))
            self.handles[id(target)], self.targets[handle.token] = handle, target
        return self.handles[id(target)]
