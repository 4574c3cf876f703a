"""Notes the first forbidden call that rewritten code makes. It raises nothing, so no `except` can hide the call."""

import ast
import operator
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from types import FrameType
from typing import Any

import numpy as np

from grader.model.watched_calls import WATCHER, with_watched_calls
from grader.sandbox.forbidden.targets import Targets
from grader.sandbox.messages import FORBIDDEN_CALL, MAX_TEXT, Forbidden, Raised


class NoWatcher:
    """For an exercise that forbids nothing, and shares rewritten code with one that does."""

    found: Raised | None = None

    def called(self, value: Any) -> Any:
        return value

    passed = unpacked = named = called


class Watcher:
    """`is_watched` tells the frames of the rewritten code, and `modules` are the names of its modules."""

    def __init__(self, forbidden: Forbidden, modules: Collection[str], is_watched: Callable[[FrameType], bool]) -> None:
        self.found: Raised | None = None
        self._forbidden, self._is_watched = forbidden, is_watched
        self._name_of = Targets(forbidden.names, modules).name_of

    def called(self, function: Any) -> Any:
        if name := self._name_of(function):
            self.note(name)
        if function is eval or function is exec:
            return partial(self._run_text, function)
        return self._method_caller if function is operator.methodcaller else function

    def passed(self, value: Any) -> Any:
        """To pass a forbidden function is not to call it, so it is replaced by one that notes a call."""
        if callable(value) and (name := self._name_of(value)):
            return _Passed(value, self, partial(self.note, name, self._frames()))
        return value

    def unpacked(self, values: Iterable[Any]) -> Iterable[Any]:
        return map(self.passed, values) if isinstance(values, list | tuple) else values

    def named(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        return {key: self.passed(value) for key, value in values.items()} if isinstance(values, dict) else values

    def note(self, name: str, passed_at: Iterable[tuple[str, int, str]] = ()) -> None:
        """A call inside another exercise that the reference calls too is left to that exercise's own rules."""
        if self.found:
            return
        frames, forbidden = self._frames(), self._forbidden
        exercises = (*forbidden.definitions, *forbidden.allowed_in)
        inside = next((function for _, _, function in (*passed_at, *frames) if function in exercises), "")
        if inside not in forbidden.allowed_in:
            places = [(file, line) for file, line, _ in [*(frames or passed_at)][:1]]
            self.found = Raised(FORBIDDEN_CALL, name[:MAX_TEXT], places, origin="forbidden")

    def _frames(self) -> list[tuple[str, int, str]]:
        """The file, the line and the top-level function or class of each watched frame, innermost first."""
        return [
            (frame.f_code.co_filename, line or 0, frame.f_code.co_qualname.partition(".")[0])
            for frame, line in traceback.walk_stack(sys._getframe())
            if self._is_watched(frame)
        ]

    def _method_caller(self, name: str, /, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        return lambda owner: self.called(getattr(owner, name))(*args, **kwargs)

    def _run_text(self, run: Any, source: Any, names: Any = None, local_names: Any = None, /, **more: Any) -> Any:
        """`eval` or `exec`, on text that is rewritten first."""
        names, local_names = more.pop("globals", names), more.pop("locals", local_names)
        if names is None:
            caller = sys._getframe(1)
            names, local_names = caller.f_globals, caller.f_locals if local_names is None else local_names
        if isinstance(source, str):
            tree = ast.parse(source.lstrip(" \t") if run is eval else source, "<string>", run.__name__)
            source = compile(with_watched_calls(tree), "<string>", run.__name__)
            names[WATCHER] = self
        return run(source, names, local_names, **more)


class _Passed:
    """Behaves as the forbidden function or class does, and notes a call."""

    def __init__(self, target: Any, watcher: Watcher, note: Callable[[], None]) -> None:
        self.__target, self.__watcher, self.__note = target, watcher, note

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.__note()
        return self.__target(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "dtype" and isinstance(self.__target, type):  # For `x.astype(int)`, which does not call `int`.
            return np.dtype(self.__target)
        return self.__watcher.passed(getattr(self.__target, name))

    def __deepcopy__(self, memo: object = None) -> "_Passed":
        return self

    __copy__ = __deepcopy__

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self.__target)

    def __subclasscheck__(self, cls: type) -> bool:
        return issubclass(cls, self.__target)

    def __eq__(self, other: object) -> bool:
        return bool(self.__target == other)

    def __hash__(self) -> int:
        return hash(self.__target)

    def __repr__(self) -> str:
        return repr(self.__target)
