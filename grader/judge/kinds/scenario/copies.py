"""Keeps a scenario's arrays, lists and dictionaries equal to their copies in the process that owns the objects."""

import sys
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from grader.values import wire
from grader.values.handles import Handle
from grader.values.updates import is_mutable, refill

MAX_SHARED = 200  # Beyond this many at one time, an argument is shared only during its call.
MAX_UNUSED = 2  # Results that are watched before those that the scenario has dropped are looked for.
# Runs an operation on a token, and converts the handles in its arguments and its result.
Send = Callable[..., Any]


class _Copy(Struct):
    token: str
    holder: list[Any]  # Its one entry is the value.
    encoded: bytes


class SharedArguments:
    """An object may keep an argument, as an optimiser keeps its weights. Later changes then go both ways."""

    def __init__(self, send: Send, encode: Callable[[Any], bytes]) -> None:
        self.send, self.encode = send, encode
        self.by_id: dict[int, _Copy] = {}
        self.by_token: dict[str, _Copy] = {}

    def shared(self, value: Any, is_part: bool = False) -> Any:
        """`value` with a handle in place of each part that can change.

        `backward()` needs a new copy of a tensor for each call. Weights in a list or a dictionary are shared.
        """
        if type(value) is tuple:
            return tuple(self.shared(part, is_part) for part in value)
        if type(value) in (float, int, str) or not is_mutable(value):
            return value
        if getattr(value, "requires_grad", False) is True and not (is_part and value.is_leaf):
            return value
        if id(value) not in self.by_id:
            if len(self.by_id) >= MAX_SHARED:
                return value
            content = self._content(value)
            copy = _Copy(str(self.send("", "keep", content)), [value], self.encode(content))
            self.by_id[id(value)] = self.by_token[copy.token] = copy
        return Handle(self.by_id[id(value)].token, "a value")

    def push(self) -> None:
        for copy in list(self.by_id.values()):
            content = self._content(copy.holder[0])
            if (encoded := self.encode(content)) != copy.encoded:
                copy.encoded = encoded
                self.send(copy.token, "refill", content)

    def pull(self) -> None:
        """Values that the scenario has dropped are no longer shared."""
        if not self.by_id:
            return
        for copy in [copy for copy in self.by_id.values() if _references(copy.holder, 0) == _HELD_ONCE]:
            del self.by_id[id(copy.holder[0])], self.by_token[copy.token]
        for token, content in self.send("", "changes", tuple(self.by_token)):
            copy = self.by_token[token]
            refill(copy.holder[0], content)
            copy.encoded = self.encode(self._content(copy.holder[0]))

    def _content(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.shared(part, True) for key, part in value.items()}
        return [self.shared(part, True) for part in value] if isinstance(value, list) else value


class WatchedResults:
    """A result is a copy, so a mark does not depend on whether an object changes it in place or replaces it.

    Changes that the scenario makes to the copy are written back.
    """

    def __init__(self, send: Send, encode: Callable[[Any], bytes]) -> None:
        self.send, self.encode = send, encode
        self.copies: list[_Copy] = []
        self.most = MAX_UNUSED

    def watch(self, token: str, value: Any) -> None:
        self.copies.append(_Copy(token, [value], self.encode(value)))

    def push(self) -> None:
        for copy in self.copies:
            if (encoded := self.encode(copy.holder[0])) != copy.encoded:
                before, copy.encoded = copy.encoded, encoded
                self.send(copy.token, "update", wire.decode(before), wire.decode(encoded))
        if len(self.copies) > self.most:
            self.copies = [copy for copy in self.copies if _is_in_use(copy.holder, 0)][-MAX_SHARED:]
            self.most = len(self.copies) + MAX_UNUSED


def _references(container: Any, key: Any) -> int:
    return sys.getrefcount(container[key])


_HELD_ONCE = _references([[]], 0)


def _is_in_use(container: Any, key: Any) -> bool:
    """Whether anything else refers to this entry, or to a part of it that can change."""
    if _references(container, key) > _HELD_ONCE and is_mutable(container[key]):
        return True
    value = container[key]
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list | tuple) else ()
    return any(_is_in_use(value, inner) for inner in keys)
