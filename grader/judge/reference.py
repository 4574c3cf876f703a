"""The one source of the reference's answers. Each call is seeded, and gets copies of its arguments."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from grader.sandbox.seeds import seeded
from grader.values import wire
from grader.values.handles import with_handles

MAX_RECORDED = 1000
_GENERATORS = threading.RLock()  # The random generators belong to the whole process.


class Unanswered(LookupError):
    """The answer is not known: a kit has only those that were recorded when it was published."""


class ReferenceAnswers:
    """Live, they come from running the reference. In a kit they are recorded ones, and others are not known.

    With `functions` and no `source`, it records the answers that a kit will need.
    """

    def __init__(
        self,
        functions: Mapping[str, Callable[..., Any]],
        source: bytes = b"",
        recorded: Iterable[tuple[bytes, bytes]] = (),
    ) -> None:
        self.functions, self.source, self.recorded = functions, source, dict(recorded)
        self.is_live = bool(source)  # Then any helper can be lent, and the reference can be traced.

    def answer(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = with_handles((args, kwargs))
        question = wire.encode((name, args, kwargs))
        if (answer := self.recorded.get(question)) is None:
            if name not in self.functions:
                raise (AttributeError if self.is_live else Unanswered)(f"the reference has no {name}")
            answer = wire.encode(call_seeded(self.functions[name], *args, **kwargs))
            if len(self.recorded) < MAX_RECORDED:
                self.recorded[question] = answer
        return wire.decode_native(answer)


class AnsweredFunctions(dict[str, Callable[..., Any]]):
    """The reference's functions for `Draw`, where only their answers may be used."""

    def __init__(self, answers: ReferenceAnswers) -> None:
        self._answers = answers

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> Callable[..., Any]:
        return partial(self._answers.answer, name)


class Reference:
    """As an assignment's own code sees it: `reference.f(...)`."""

    def __init__(self, answers: ReferenceAnswers) -> None:
        self._answers = answers

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._answers.answer, name)


def call_seeded(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    given = with_handles((args, kwargs))
    args, kwargs = wire.decode_native(wire.encode(given))
    with _GENERATORS, seeded():
        return function(*args, **kwargs)
