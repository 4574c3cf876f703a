"""Functions and objects, which cross between processes as handles. The object itself stays with its owner."""

import os
from collections.abc import Callable
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from grader.values.kind import Kind, Packer, Tag, Unpack, WrongKind

_OWN: "WeakValueDictionary[str, Handle]" = WeakValueDictionary()


class Handle:
    """Only the process that made a handle has its `target`. Its token is random, so it cannot be guessed."""

    # How a sandboxed process calls another's function. The judge sets none, so there a forged handle does nothing.
    call_remote: ClassVar[Callable[["Handle", tuple[Any, ...], dict[str, Any]], Any] | None] = None

    def __init__(self, token: str, description: str, target: Any = None) -> None:
        self.token, self.description, self.target = token, description, target
        self.__name__ = "function"

    @classmethod
    def to(cls, target: Any, description: str = "a function") -> "Handle":
        """It is valid for as long as something refers to it."""
        handle = cls(os.urandom(12).hex(), description, target)
        _OWN[handle.token] = handle
        return handle

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.target is not None:
            return self.target(*args, **kwargs)
        if Handle.call_remote is None:
            raise TypeError(f"{self.description} cannot be called here")
        return Handle.call_remote(self, args, kwargs)

    def __repr__(self) -> str:
        return f"<{self.description}>"


class HandleKind(Kind):
    tags = (Tag.HANDLE,)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Handle)

    def pack(self, value: Any, packer: Packer) -> object:
        return [Tag.HANDLE, value.token, value.description]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Handle:
        token, description = fields
        return own_handle(str(token)) or Handle(str(token)[:32], str(description)[:200])

    def describe(self, value: Any) -> str:
        return str(value.description)

    def read(self, actual: Any, expected: Any) -> Any:
        if not isinstance(actual, Handle):
            raise WrongKind
        return actual


def own_handle(token: str) -> Handle | None:
    return _OWN.get(token)


def mapped(value: Any, change: Callable[[Any], Any], depth: int = 8) -> Any:
    """`change` applied to `value` and to the parts of its plain containers. What is not changed is not copied."""
    if (changed := change(value)) is not value or not depth or type(value) not in (list, tuple, dict):
        return changed
    parts = [*value.values()] if isinstance(value, dict) else value
    new = [part if type(part) in (float, int, str) else mapped(part, change, depth - 1) for part in parts]
    if all(one is other for one, other in zip(new, parts, strict=True)):
        return value
    return dict(zip(value, new, strict=True)) if isinstance(value, dict) else type(value)(new)


def with_handles(value: Any) -> Any:
    """`value` with a handle in place of each function."""
    return mapped(value, lambda part: Handle.to(part) if callable(part) and not isinstance(part, Handle) else part)


def without_handles(value: Any) -> Any:
    """The same in every run, which a token is not."""
    return mapped(value, lambda part: part.description if isinstance(part, Handle) else part)
