"""The reference's functions, as an assignment's own code calls them: seeded, on copies, and remembered."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from grader.sandbox.seeds import seeded
from grader.values import wire

MAX_REMEMBERED = 1000
_GENERATORS = threading.RLock()  # The random generators belong to the whole process.


class Unanswered(LookupError):
    """There is no such function to run, and no remembered answer."""


class Reference:
    """A kit's has no functions: only the answers that were remembered when it was published."""

    def __init__(
        self, functions: Mapping[str, Callable[..., Any]], answers: Iterable[tuple[bytes, bytes]] = ()
    ) -> None:
        self.functions = functions
        self.answers = dict(answers)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._answer, name)

    def _answer(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        question = wire.encode((name, args, kwargs))
        if (answer := self.answers.get(question)) is None:
            if name not in self.functions:
                raise Unanswered(f"the reference has no {name}")
            answer = wire.encode(call_seeded(self.functions[name], *args, **kwargs))
            if len(self.answers) < MAX_REMEMBERED:
                self.answers[question] = answer
        return wire.decode(answer)


def call_seeded(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = wire.copied((args, kwargs))
    with _GENERATORS, seeded():
        return function(*args, **kwargs)
