"""The objects that a scenario works with. Each stands for one in another process, and forwards what is done to it.

The reference's objects are reached in the same way, so a scenario behaves alike on both.
"""

from collections import deque
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from grader.sandbox import calls
from grader.sandbox.autograd import connected, tracked_tensors
from grader.sandbox.messages import Invoke, Outcome, Raised
from grader.sandbox.objects import ARITHMETIC, UNARY
from grader.values import wire
from grader.values.handles import Handle, mapped, own_handle
from grader.values.library import TORCH

MAX_LENGTH = 10**7
MAX_WATCHED = 16  # Attribute values that the scenario may still change.
# NumPy follows some special attributes to an address in memory, so only these are forwarded.
_SPECIAL_NAMES = {f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "bool", "hash", "name", "doc")}


class Connection:
    """`ask` reaches the owner of the objects. Values of other `libraries` than these arrive as arrays."""

    def __init__(self, ask: Callable[[Invoke], Outcome], libraries: Collection[str] = ()) -> None:
        self.ask, self.libraries = ask, libraries
        self.objects: dict[str, RemoteObject] = {}  # By token.
        self.callbacks: dict[int, Handle] = {}  # By the id of the function.
        self.watched: deque[tuple[str, Any, list[bytes]]] = deque(maxlen=MAX_WATCHED)
        self.raised: dict[BaseException, Raised] = {}  # How each exception arose in the other process.
        self.names: set[str] = set()  # The top-level names that were read.
        self.last_method = ""  # The latest attribute that was not a value, such as a method.

    def invoke(self, token: str, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        self._write_back()
        if operation != "call" or TORCH not in self.libraries:
            return self._invoke(token, operation, args, kwargs)
        inputs, result = tracked_tensors((args, kwargs)), self._invoke(token, operation, args, kwargs)
        if not tracked_tensors(result):
            return result
        places, backward = self._invoke("", "backward of last call", (), {})
        return connected(result, inputs, places, backward) if places else result

    def read(self, token: str, operation: str, key: Any) -> Any:
        """A value is a copy. Changes that the scenario makes to it are written back before the next operation."""
        key = {"slice": (key.start, key.stop, key.step)} if isinstance(key, slice) else key
        value, origin = self.invoke(token, operation, key)
        if isinstance(origin, tuple):
            return calls.exception_class(tuple(map(str, origin[:10])))
        if isinstance(origin, RemoteObject):
            self.watched.append((token_of(origin), value, [wire.encode(self._sent(value))]))
        if operation == "getattr" and isinstance(value, RemoteObject):
            self.last_method = key
        return value

    def as_value(self, value: Any) -> Any:
        """A copy that holds no handle. A container of the owner's own class is read as a plain one."""

        def fetched(part: Any) -> Any:
            return self.invoke(token_of(part), "value") if isinstance(part, RemoteObject) else part

        return wire.copied(mapped(value, fetched))

    def _invoke(self, token: str, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        outcome = self.ask(calls.request(token, operation, self._sent(args), self._sent(kwargs), float("inf")))
        try:
            return calls.result_of(outcome, args, kwargs, self._received, self.libraries)
        except Exception as error:
            if outcome.raised:
                self.raised = {error: outcome.raised}
            raise

    def _write_back(self) -> None:
        for token, value, sent in self.watched:
            if (now := wire.encode(self._sent(value))) != sent[0]:
                before, sent[0] = wire.decode(sent[0]), now
                self._invoke(token, "update", (before, wire.decode(now)), {})

    def _sent(self, value: Any) -> Any:
        def handle(part: Any) -> Any:
            if isinstance(part, RemoteObject):
                return Handle(token_of(part), "an object")
            return self._callback(part) if callable(part) and not isinstance(part, Handle) else part

        return mapped(value, handle)

    def _callback(self, function: Callable[..., Any]) -> Handle:
        if id(function) not in self.callbacks:
            self.callbacks[id(function)] = Handle.to(function)
        return self.callbacks[id(function)]

    def _received(self, value: Any) -> Any:
        def remote(part: Any) -> Any:
            if not isinstance(part, Handle):
                return part
            if own := own_handle(part.token):
                return own.target
            return self.objects.setdefault(part.token, RemoteObject(self, part.token))

        return mapped(value, remote)


class Code:
    """The top-level names of the reference or of a submission."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        self._connection.names.add(name)
        self._connection.last_method = ""
        return self._connection.read("", "name", name)


class RemoteObject:
    def __init__(self, connection: Connection, token: str) -> None:
        object.__setattr__(self, "_place", (connection, token))

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("__") and name not in _SPECIAL_NAMES:
            return object.__getattribute__(self, name)
        connection, token = _place(self)
        return connection.read(token, "getattr", name)

    def __getitem__(self, key: Any) -> Any:
        connection, token = _place(self)
        return connection.read(token, "getitem", key)

    def __len__(self) -> int:
        connection, token = _place(self)
        if (length := connection.invoke(token, "len")) > MAX_LENGTH:
            raise OverflowError(f"its length is over {MAX_LENGTH:,}")
        return int(length)

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("an object cannot be compared or tested for truth. Compare its values, or call its __eq__")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = _refuse
    __hash__ = object.__hash__
    __array_ufunc__ = None  # NumPy then leaves `array @ object` to the object.


def token_of(remote: RemoteObject) -> str:
    return _place(remote)[1]


def _place(remote: RemoteObject) -> tuple[Connection, str]:
    place: tuple[Connection, str] = object.__getattribute__(remote, "_place")
    return place


def _forwarding(operation: str) -> Callable[..., Any]:
    def method(self: RemoteObject, /, *args: Any, **kwargs: Any) -> Any:
        connection, token = _place(self)
        return connection.invoke(token, operation, *args, **kwargs)

    return method


_OTHERS = ("call", "float", "int", "setattr", "setitem", "delitem", "contains", "instancecheck")
for _name in (*UNARY.keys() - {"len"}, *ARITHMETIC, *(f"r{name}" for name in ARITHMETIC), *_OTHERS):
    setattr(RemoteObject, f"__{_name}__", _forwarding(_name))
