"""Remembers work that a class repeats. Its keys come from submissions, so it is bounded by size and not by count."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")
_ENTRY = 100  # Charged for each answer, so that tiny ones use up the room too.


class SizedCache(Generic[Answer]):
    """When it is full it starts again: what is asked often is soon back."""

    def __init__(self, room: int) -> None:
        self.room, self.used = room, 0
        self.answers: dict[Hashable, Answer] = {}

    def get(self, question: Hashable) -> Answer | None:
        return self.answers.get(question)

    def put(self, question: Hashable, answer: Answer, size: int) -> None:
        if size > self.room // 8:  # It would push out too many others.
            return
        if self.used > self.room:
            self.answers, self.used = {}, 0
        self.answers[question] = answer
        self.used += size + _ENTRY
