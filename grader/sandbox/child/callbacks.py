"""Calls a function argument. The function stays in the judge, so student code can call it and cannot read it."""

from collections.abc import Callable
from typing import Any

from grader.sandbox import calls
from grader.sandbox.messages import Invoke, Outcome
from grader.values.handles import Handle, with_handles

MAX_REMEMBERED = 64
MAX_REMEMBERED_BYTES = 2000


class Callbacks:
    """If the functions `are_pure`, recent answers are reused. A loop that has converged then reaches its time limit."""

    def __init__(self, ask: Callable[[Invoke], Outcome], budget: int, are_pure: bool) -> None:
        self.ask, self.budget, self.are_pure = ask, budget, are_pure
        self.answers: dict[Invoke, Outcome] = {}

    def __call__(self, handle: Handle, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        sent_args, sent_kwargs = with_handles(args), kwargs and with_handles(kwargs)
        message = calls.request(handle.token, "call", sent_args, sent_kwargs, self.budget)
        if (outcome := self.answers.get(message)) is None:
            outcome = self.ask(message)
            if len(self.answers) >= MAX_REMEMBERED:
                self.answers.clear()
            if self.are_pure and len(message.arguments) + len(outcome.value) < MAX_REMEMBERED_BYTES:
                self.answers[message] = outcome
        return calls.result_of(outcome, args, kwargs)
