"""A key that is misspelt throughout is one mistake. The exercises after the first are run with the student's keys."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from grader.judge.kinds.function.exercise import Case
from grader.sandbox.messages import Raised
from grader.values import wire
from grader.values.compare import close
from grader.values.paths import walk
from grader.values.table import describe

ALIKE = 0.6
_NUMBERED = re.compile(r"(\D*)(\d*)")


class Spelling(Struct, frozen=True):
    pairs: tuple[tuple[str, str], ...] = ()  # The right key, and the student's.

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def plus(self, pairs: Mapping[str, str]) -> "Spelling":
        return Spelling(tuple(sorted(({**pairs} | dict(self.pairs)).items())))

    def applied(self, encoded: bytes) -> bytes:
        """A value as the student's code expects it."""
        return _renamed_in(encoded, dict(self.pairs)) if self else encoded

    def applied_to_each(self, arguments: dict[str, bytes]) -> dict[str, bytes]:
        return {name: self.applied(value) for name, value in arguments.items()} if self else arguments

    def undone(self, encoded: bytes) -> bytes:
        """A value of the student's, as the reference would have it."""
        return _renamed_in(encoded, {own: right for right, own in self.pairs}) if self else encoded


def misspelt_keys(case: Case, returned: Any, raised: Raised | None) -> dict[str, str]:
    """Guesses, from a failure, the student's spelling of each key."""
    if raised is None:
        return dict(_renamed_results(returned, case.expected))
    if raised.kind != "KeyError":
        return {}
    own, given = raised.message.strip("'\""), [part for _, part in walk([*case.arguments.values()])]
    keys = [key for part in given if isinstance(part, dict) for key in part if isinstance(key, str)]
    likeliest = max(keys, key=lambda key: likeness(key, own), default="")
    return {likeliest: own} if own not in keys and likeness(likeliest, own) >= ALIKE else {}


def _renamed_results(actual: Any, expected: Any) -> Iterator[tuple[str, str]]:
    if isinstance(expected, tuple | list) and isinstance(actual, tuple | list):
        for pair in zip(actual, expected, strict=False):
            yield from _renamed_results(*pair)
    if not (isinstance(expected, dict) and isinstance(actual, dict)):
        return
    extra = [key for key in [*actual][:50] if isinstance(key, str) and key not in expected]
    for key, value in expected.items():
        if key in actual:
            yield from _renamed_results(actual[key], value)
        elif isinstance(key, str) and extra:
            fits = {
                o: (close(actual[o], value), describe(actual[o]) == describe(value), likeness(key, o)) for o in extra
            }
            own = max(extra, key=fits.__getitem__)
            if _number(own) in ("", _number(key)) and (any(fits[own][:2]) or fits[own][2] >= ALIKE):
                extra.remove(own)
                yield key, own


def likeness(right: str, own: str) -> float:
    """`W2` for `W3` is a wrong layer, not a wrong spelling."""
    if _number(right) != _number(own):
        return 0.0
    return difflib.SequenceMatcher(None, right.lower(), own[:100].lower()).ratio()


def _number(key: str) -> str:
    return re.sub(r"\D", "", key)


def _renamed_in(encoded: bytes, names: dict[str, str]) -> bytes:
    """`w1` for `W1` and `w2` for `W2` also mean `w3` for `W3`, which only a deeper network would show."""
    split = [(_NUMBERED.fullmatch(old), _NUMBERED.fullmatch(new)) for old, new in names.items()]
    counts = Counter((old[1], new[1]) for old, new in split if old and new and old[2] == new[2] != "")
    stems = {old: new for (old, new), count in counts.items() if count > 1}

    def new_key(key: Any) -> Any:
        parts = _NUMBERED.fullmatch(key) if isinstance(key, str) else None
        by_stem = stems[parts[1]] + parts[2] if parts and parts[2] and parts[1] in stems else key
        return names.get(key, by_stem)

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key if new_key(key) in value else new_key(key): renamed(part) for key, part in value.items()}
        return type(value)(map(renamed, value)) if isinstance(value, list | tuple) else value

    with suppress(wire.WireError):
        return wire.encode(renamed(wire.decode(encoded)))
    return encoded
