"""Tells whether an object is one of the forbidden functions, methods or classes, under whatever name it is used."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import takewhile
from types import BuiltinMethodType, MethodType, MethodWrapperType, ModuleType
from typing import Any

_BOUND = (MethodType, BuiltinMethodType, MethodWrapperType)
MAX_WRAPPERS = 10
MAX_REMEMBERED = 200


def as_written(name: str) -> str:
    """From the form `module:attribute`, in which forbidden names are stored."""
    return name.removeprefix("builtins:").replace(":", ".").rstrip(".") or "builtins"


class Targets:
    """`own_modules` are the names of the watched code's modules."""

    def __init__(self, names: Sequence[str], own_modules: Collection[str]) -> None:
        self._names, self._own_modules = names, own_modules
        self._objects: dict[int, tuple[str, Any]] = {}  # By id. The object is kept, so that its id is not reused.
        self._bound: dict[tuple[int, str], str] = {}  # By the id of the owner, and the method's name.
        self._method_names: set[str] = set()
        self._modules: dict[str, str] = {}  # Forbidden whole: each one's own name, and the name in `forbid`.
        self._module_count = 0
        self._allowed: dict[int, Any] = {}  # By id. A loop calls the same few functions again and again.

    def name_of(self, function: Any) -> str:
        """Empty if it is allowed."""
        if len(sys.modules) != self._module_count:
            self._find_targets()
        if id(function) in self._allowed:
            return ""
        name = self._look_up(function)
        is_temporary = type(function) in _BOUND and not isinstance(function.__self__, ModuleType)
        if not (name or is_temporary) and len(self._allowed) < MAX_REMEMBERED:
            self._allowed[id(function)] = function
        return name

    def _look_up(self, function: Any) -> str:
        if known := self._objects.get(id(function)):
            return known[0]
        if type(function) in _BOUND and (name := self._name_of_method(function)):
            return name
        if isinstance(function, type):
            return self._name_of_class(function)
        return self._name_in_module(function) if self._modules else ""

    def _find_targets(self) -> None:
        """A package is not imported for this. Until the watched code imports it, nothing in it can be called."""
        for name in self._names:
            home, _, path = name.partition(":")
            with suppress(ImportError, AttributeError, KeyError, OSError):
                module = import_module(home) if _is_standard(home) else sys.modules[home]
                if path:
                    self._add(as_written(name), reduce(getattr, path.split("."), module))
                else:
                    self._add_module(home, module)
        self._module_count = len(sys.modules)
        self._allowed.clear()

    def _add(self, name: str, target: Any) -> None:
        self._method_names.add(getattr(target, "__name__", ""))
        if type(target) in _BOUND:  # Each lookup of a bound method makes a new object.
            self._bound[id(target.__self__), target.__name__] = name
            if isinstance(target, MethodType) and isinstance(target.__self__, type):
                target = target.__func__
        for _ in range(MAX_WRAPPERS):
            self._objects[id(target)] = name, target
            target = getattr(target, "__wrapped__", target)

    def _add_module(self, name: str, module: ModuleType) -> None:
        """Some members do not say that they belong to it: a ufunc may name no module, and a re-export names another."""
        self._modules[module.__name__] = name
        inner = {key: value for key, value in [*sys.modules.items()] if key.startswith(f"{name}.")}
        for home, part in ({name: module} | dict(sorted(inner.items(), key=lambda pair: "._" in pair[0]))).items():
            for key, member in _own_members(home, getattr(part, "__dict__", {})):
                self._objects.setdefault(id(member), (f"{home}.{key}", member))

    def _name_of_method(self, method: Any) -> str:
        owner, name = method.__self__, getattr(method, "__name__", "")
        if known := self._objects.get(id(owner)):  # Such as `np.add.reduce`, or a class method.
            return known[0]
        if name == "__call__" and type(method) is MethodWrapperType:
            return self.name_of(owner)
        if bound := self._bound.get((id(owner), name)):
            return bound
        if isinstance(method, MethodType):
            return self.name_of(method.__func__)
        if (name in self._method_names or self._modules) and not isinstance(owner, ModuleType):
            definitions = (vars(base)[name] for base in type(owner).__mro__ if name in vars(base))
            return next(filter(None, map(self.name_of, definitions)), "")
        return ""

    def _name_of_class(self, cls: type) -> str:
        """A subclass that the watched code defines stands for its bases. A library's subclass does not."""
        if cls.__module__ in self._own_modules:
            return next(filter(None, map(self.name_of, cls.__bases__)), "")
        return self._name_in_module(cls) if self._modules and not _is_exception(cls) else ""

    def _name_in_module(self, function: Any) -> str:
        home = str(getattr(function, "__module__", ""))
        if home in self._own_modules:
            return ""
        if isinstance(cls := getattr(function, "__objclass__", None), type):  # A method that is written in C.
            home = cls.__module__
        for module, written in self._modules.items():
            if f"{home.removeprefix('_')}.".startswith(f"{module}."):
                public = takewhile(lambda part: not part.startswith("_"), home.removeprefix("_").split("."))
                name = getattr(function, "__qualname__", type(function).__name__)
                return f"{'.'.join(public).replace(module, written, 1)}.{name}"
        return ""


def _own_members(module: str, members: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """What a public module exports from its own package, and what a compiled one holds that names no module."""
    package = module.partition(".")[0]
    if str(members.get("__file__")).endswith(tuple(EXTENSION_SUFFIXES)):
        yield from ((key, own) for key, own in [*members.items()] if callable(own) and not hasattr(own, "__module__"))
    for key in members.get("__all__", ()) if "._" not in module else ():
        member = members.get(key)
        origin = str(getattr(member, "__module__", None) or package).partition(".")[0]
        if callable(member) and not _is_exception(member) and (origin == package or _is_standard(module)):
            yield key, member


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _is_exception(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)
