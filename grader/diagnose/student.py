"""The student's functions, for an assignment's own code to call as it would the reference's."""

from collections.abc import Callable, Mapping
from typing import Any

from grader.judge.bench import Bench, Setup
from grader.sandbox import wire
from grader.sandbox.messages import Call, Limits


class Unusable(Exception):
    """The student's function gave nothing to work with."""


class StudentFunctions:
    def __init__(self, bench: Bench, setups: Mapping[str, Setup], limits: Limits) -> None:
        self._bench, self._setups, self._limits = bench, setups, limits

    def __getattr__(self, name: str) -> Callable[..., Any]:
        exercise = self._bench.rubric.exercises[name]
        first = exercise.cases.public[0].encoded
        spares = {key: value for key, value in first.items() if key not in exercise.signature.parameters}

        def call(*args: Any, **kwargs: Any) -> Any:
            if name in self._bench.fatal or not self._bench.program.definitions[name]:
                raise Unusable(f"`{name}` does not run")
            arguments = dict(zip(exercise.signature.parameters, args, strict=False)) | kwargs
            encoded = spares | wire.encode_each(arguments)
            (outcome,) = self._bench.run(exercise, self._setups.get(name, Setup()), [Call(encoded)], self._limits)
            if outcome.raised:
                raise Unusable(f"`{name}` raised {outcome.raised.kind}")
            return wire.decode(outcome.value)

        return call
