"""Matches a student's parameters to the reference's, both to call their function and to stand in for it."""

import builtins
import inspect
from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter
from typing import Any

import numpy as np

from grader.sandbox import wire
from grader.sandbox.messages import Borrow, Loan, Outcome, Signature

_NAMED = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_signature_of = lru_cache(maxsize=1)(inspect.signature)


class SignatureError(TypeError):
    """The student's function cannot take the exercise's arguments."""


def call(function: Any, signature: Signature, arguments: dict[str, Any]) -> Any:
    """Required arguments go by position; optional ones by name where the student kept the name.

    An argument that the reference does not have is a spare: it fills a further parameter that needs a value.
    """
    own = _parameters(function)
    given = [name for name in signature.parameters if name in arguments]
    if own is None or any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in own):
        return function(*(arguments[name] for name in given))
    values = {name: wire.decode(default) for name, default in signature.defaults.items()} | arguments
    own = [parameter for parameter in own if parameter.kind in _NAMED]
    by_name = [p.name for p in own if p.name in values and (p.name in signature.defaults or p.kind is p.KEYWORD_ONLY)]
    bound = {name: values[name] for name in by_name}
    free = [parameter for parameter in own if parameter.name not in bound]
    for name in (name for name in given if name not in by_name):
        if not free:
            raise SignatureError(f"it has no parameter for {name}")
        bound[free.pop(0).name] = arguments[name]
    spares = [name for name in values if name not in given and name not in by_name]
    for parameter in free:
        if parameter.name in spares and (parameter.default is Parameter.empty or parameter.default is None):
            bound[parameter.name] = values[parameter.name]
        elif parameter.default is Parameter.empty:
            if not spares:
                raise SignatureError(f"it also asks for {parameter.name}")
            bound[parameter.name] = values[spares.pop(0)]
    positional = [bound.pop(p.name) for p in own if p.kind is p.POSITIONAL_ONLY and p.name in bound]
    return function(*positional, **bound)


def proxy(loan: Loan, own: object, ask: Callable[[Borrow], Outcome], budget: int) -> Callable[..., Any]:
    """A right helper that is called as `own` is. The work is done outside this process."""
    wanted = loan.signature.parameters
    parameters = _parameters(own) or []
    named = [parameter for parameter in parameters if parameter.kind in _NAMED]
    unclaimed = (name for name in wanted if all(parameter.name != name for parameter in named))
    meaning = {p.name: p.name if p.name in wanted else next(unclaimed, "") for p in named}
    own_signature = inspect.Signature(parameters)

    def arguments_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        if len(args) == len(parameters) == len(named) and not kwargs:  # As in a loop, where binding would be slow.
            return {name: value for name, value in zip(meaning.values(), args, strict=True) if name}
        if named:
            try:
                bound = own_signature.bind(*args, **kwargs)
                bound.apply_defaults()
                return {meaning[name]: value for name, value in bound.arguments.items() if meaning.get(name)}
            except TypeError:  # A caller may be right for the reference's signature, and not for its own.
                if loan.is_own_right or len(args) > len(wanted) or not kwargs.keys() <= {*wanted[len(args) :]}:
                    raise
        return dict(zip(wanted, args, strict=False)) | {name: kwargs[name] for name in wanted if name in kwargs}

    def lent(*args: Any, **kwargs: Any) -> Any:
        arguments = arguments_of(args, kwargs)
        outcome = ask(Borrow(loan.signature.name, {name: wire.encode(v, budget) for name, v in arguments.items()}))
        if outcome.raised:
            kind = getattr(builtins, outcome.raised.kind, TypeError)
            raise kind(f"in {loan.signature.name}: {outcome.raised.message}")
        result = wire.decode(outcome.value)
        for name in loan.in_place:
            _write_back(name, arguments.get(name), result)
        return result

    return lent


def _parameters(function: Any) -> list[Parameter] | None:
    try:
        return list(_signature_of(function).parameters.values())
    except (TypeError, ValueError):
        return None


def _write_back(name: str, argument: Any, result: Any) -> None:
    """Update `argument` from the parts of `result` that have its name, or its keys."""
    for part in result if isinstance(result, tuple) else [result]:
        new = part.get(name, part) if isinstance(part, dict) else part
        if isinstance(argument, dict) and isinstance(new, dict):
            argument.update({key: new[key] for key in argument.keys() & new.keys()})
        elif isinstance(argument, np.ndarray) and isinstance(new, np.ndarray) and new.shape == argument.shape:
            argument[...] = new
            return
