"""Matches a student's parameters to the reference's, both to call their function and to substitute for it."""

import builtins
import copy
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from inspect import Parameter
from itertools import takewhile
from types import FunctionType
from typing import Any

import numpy as np

from grader.model.code import Signature
from grader.sandbox.messages import HelperCall, HelperSubstitution, Outcome
from grader.values import wire
from grader.values.handles import with_handles
from grader.values.library import LibraryKind
from grader.values.table import kind_of_type
from grader.values.updates import update

_NAMED = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_signature_of = lru_cache(maxsize=1)(inspect.signature)


class SignatureError(TypeError):
    """The student's function cannot take the exercise's arguments."""


def call(function: Any, signature: Signature, arguments: dict[str, Any]) -> Any:
    """Required arguments go by position; optional ones by name where the student kept the name.

    An argument that the reference does not have is an extra one: it fills a further parameter that needs a value.
    """
    values = {name: wire.decode_native(default) for name, default in signature.defaults.items()} | arguments
    if _has_parameters(function, signature.parameters) and values.keys() >= {*signature.parameters}:
        return function(*(values[name] for name in signature.parameters))
    own = _parameters(function)
    given = [name for name in signature.parameters if name in arguments]
    if own is None or any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in own):
        return function(*(arguments[name] for name in given))
    takes_any_keyword = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in own)
    own = [parameter for parameter in own if parameter.kind in _NAMED]
    optional = {*signature.defaults, *(p.name for p in own if p.default is not p.empty or p.kind is p.KEYWORD_ONLY)}
    by_name = [p.name for p in own if p.name in optional and p.name in values.keys() & {*signature.parameters}]
    bound = {name: values[name] for name in by_name}
    free = [parameter for parameter in own if parameter.name not in bound]
    for name in (name for name in given if name not in by_name):
        if not (free or takes_any_keyword):
            raise SignatureError(f"it has no parameter for {name}")
        bound[free.pop(0).name if free else name] = arguments[name]
    extras = [name for name in values if name not in given and name not in by_name]
    for parameter in free:
        if parameter.name in extras and (parameter.default is Parameter.empty or parameter.default is None):
            bound[parameter.name] = values[parameter.name]
        elif parameter.default is Parameter.empty:
            if not extras:
                raise SignatureError(f"it also asks for {parameter.name}")
            bound[parameter.name] = values[extras.pop(0)]
    leading = takewhile(lambda parameter: parameter.name in bound and parameter.kind is not parameter.KEYWORD_ONLY, own)
    positional = [bound.pop(parameter.name) for parameter in leading]
    return function(*positional, **bound)


def proxy(
    substitution: HelperSubstitution, own: object, ask: Callable[[HelperCall], Outcome], budget: int
) -> Callable[..., Any]:
    """A right helper that is called as `own` is. The work is done outside this process."""
    wanted = substitution.signature.parameters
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
                if substitution.is_own_right or len(args) > len(wanted) or not kwargs.keys() <= {*wanted[len(args) :]}:
                    raise
        return dict(zip(wanted, args, strict=False)) | {name: kwargs[name] for name in wanted if name in kwargs}

    def lent(*args: Any, **kwargs: Any) -> Any:
        arguments = with_handles(arguments_of(args, kwargs))
        outcome = ask(
            HelperCall(substitution.signature.name, {name: wire.encode(v, budget) for name, v in arguments.items()})
        )
        if outcome.raised:
            kind = getattr(builtins, outcome.raised.kind, TypeError)
            error = kind(f"in {substitution.signature.name}: {outcome.raised.message}")
            error.lent_helper = substitution.signature.name  # type: ignore[union-attr]
            raise error
        result = wire.decode_native(outcome.value)
        if substitution.match_student_shape and callable(own):
            with suppress(Exception):
                result = _reshaped_like(result, own(*copy.deepcopy(args), **copy.deepcopy(kwargs)))
        for name in substitution.in_place:
            _write_back(name, arguments.get(name), result)
        return result

    return lent


def _has_parameters(function: Any, names: list[str]) -> bool:
    """Whether it is a plain function with just these. Most are, and this is far quicker than reading a signature."""
    if type(function) is not FunctionType or vars(function):
        return False
    code = function.__code__
    has_more = code.co_kwonlyargcount or code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return not has_more and [*code.co_varnames[: code.co_argcount]] == names


def _parameters(function: Any) -> list[Parameter] | None:
    """Those of the function inside, for a decorator's wrapper that takes anything and does not say what it wraps."""
    try:
        parameters = list(_signature_of(function).parameters.values())
        if parameters and not any(parameter.kind in _NAMED for parameter in parameters):
            inner = [c.cell_contents for c in getattr(function, "__closure__", None) or () if callable(c.cell_contents)]
            return list(inspect.signature(inner[0]).parameters.values()) if len(inner) == 1 else parameters
        return parameters
    except (TypeError, ValueError):
        return None


def _reshaped_like(right: Any, own: Any) -> Any:
    """The right values, in the shapes and with the extra keys that the student's callers are used to."""
    if isinstance(right, dict) and isinstance(own, dict):
        spelling = {str(key).lower(): key for key in own.keys() - right.keys()}
        misspelt = {spelling[key.lower()]: value for key, value in right.items() if key.lower() in spelling}
        return own | misspelt | {key: _reshaped_like(value, own.get(key)) for key, value in right.items()}
    if isinstance(right, tuple) and isinstance(own, tuple | list) and len(own) == len(right):
        return tuple(map(_reshaped_like, right, own))
    if isinstance(own, np.ndarray) and isinstance(right, np.ndarray | float) and np.size(right) == own.size:
        return np.reshape(right, own.shape)
    return right


def _write_back(name: str, argument: Any, result: Any) -> None:
    """Update `argument` from the parts of `result` that have its name, or its keys."""
    for part in result if isinstance(result, tuple) else [result]:
        new = part.get(name, part) if isinstance(part, dict) else part
        if isinstance(argument, dict) and isinstance(new, dict):
            argument.update({key: new[key] for key in argument.keys() & new.keys()})
        elif isinstance(argument, np.ndarray) and isinstance(new, np.ndarray) and new.shape == argument.shape:
            argument[...] = new
            return
        elif isinstance(kind_of_type(argument), LibraryKind) and update(argument, argument, new):
            return
