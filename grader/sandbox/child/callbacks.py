"""Calls a function argument. The function stays in the judge, so student code can call it and cannot read it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.sandbox import calls
from grader.sandbox.messages import Evaluate, Invoke, Number, Outcome
from grader.values.handles import Handle, with_handles

MAX_REMEMBERED = 64
MAX_REMEMBERED_BYTES = 2000
_FLOATS = ({float}, {np.float64})


class Callbacks:
    """If the functions `are_pure`, recent answers are reused. A loop that has converged then reaches its time limit."""

    def __init__(self, ask: Callable[[Invoke | Evaluate], Any], budget: int, are_pure: bool) -> None:
        self.ask, self.budget, self.are_pure = ask, budget, are_pure
        self.answers: dict[Invoke | Evaluate, Outcome | Number] = {}

    def __call__(self, handle: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        types = {*map(type, args)}
        # 0.0 and -0.0 are equal as keys, so zeros take the slow way.
        if types in _FLOATS and not kwargs and all(args):
            answer = self._answer(Evaluate(handle.token, (*map(float, args),), np.float64 in types), 0)
        else:
            listed = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]  # As for `f(x for x in xs)`.
            sent = with_handles((listed, kwargs))
            message = calls.request(handle.token, "call", sent[0], sent[1], self.budget)
            answer = self._answer(message, len(message.arguments))
        if isinstance(answer, Number):
            return np.float64(answer.value) if answer.is_numpy else answer.value
        return calls.result_of(answer, args, kwargs)

    def _answer(self, message: Invoke | Evaluate, size: int) -> Outcome | Number:
        if (known := self.answers.get(message)) is not None:
            return known
        answer: Outcome | Number = self.ask(message)
        if len(self.answers) >= MAX_REMEMBERED:
            self.answers.clear()
        if self.are_pure and (isinstance(answer, Number) or size + len(answer.value) < MAX_REMEMBERED_BYTES):
            self.answers[message] = answer
        return answer
