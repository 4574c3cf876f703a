"""Dates, times, durations, periods and intervals: the values, beyond numbers and text, that tables hold."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
from msgspec import Struct

from grader.values.kind import Packer, Preview, Tag, Unpack, WrongKind
from grader.values.library import PANDAS, LibraryKind, Plain, is_instance

FREQUENCY = re.compile(r"\d{0,4}[A-Za-z]{1,4}(-[A-Z]{3})?")
_ZONE = re.compile(r"-?\d{1,5}|[A-Za-z][\w+-]{0,30}(/[\w+-]{1,30}){0,2}", re.ASCII)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_MEANINGS = {
    "date": "a date",
    "datetime": "a date",
    "Timestamp": "a date",
    "timedelta": "a duration",
    "Timedelta": "a duration",
    "Period": "a period",
}


class Time(Struct, Plain, frozen=True, eq=False):
    """A date equals the midnight that starts it, and times in two zones are equal if they are the same moment."""

    library = PANDAS
    meaning: str
    microseconds: int  # Since 1970, or the length of a duration.
    frequency: str = ""  # Of a period.
    zone: str = ""  # A name, or the seconds ahead of UTC.
    class_name: str = ""

    def native(self) -> Any:
        if self.class_name.islower():
            return self.flattened()
        import pandas as pd

        if self.frequency:
            return pd.Period(self.flattened(), self.frequency)
        if self.meaning == "a duration":
            return pd.Timedelta(self.flattened())
        moment = pd.Timestamp(self.flattened())
        return moment.tz_convert(self.zone) if self.zone[:1].isalpha() else moment  # pandas 2 has its own zones.

    def flattened(self) -> Any:
        """As one of Python's own classes."""
        length = self.microseconds * _MICROSECOND
        if self.meaning == "a duration":
            return length
        moment = _EPOCH + length
        if self.zone:
            return moment.replace(tzinfo=UTC).astimezone(_zone_named(self.zone))
        return moment.date() if self.class_name == "date" else moment

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Time) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[str, int, str, bool]:
        return self.meaning, self.microseconds, self.frequency, bool(self.zone)

    def __repr__(self) -> str:
        length = self.microseconds * _MICROSECOND
        if self.meaning == "a duration":
            return str(length)
        text = str(_EPOCH + length).removesuffix(" 00:00:00")
        return f"period {self.frequency} from {text}" if self.frequency else text + " UTC" * bool(self.zone)


class Interval(Struct, Plain, frozen=True):
    library = PANDAS
    left: float | Time
    right: float | Time
    closed: str

    def native(self) -> Any:
        import pandas as pd

        left, right = (end.native() if isinstance(end, Time) else end for end in (self.left, self.right))
        return pd.Interval(left, right, self.closed)

    def __repr__(self) -> str:
        opening = "[" if self.closed in ("left", "both") else "("
        closing = "]" if self.closed in ("right", "both") else ")"
        return f"{opening}{self.left}, {self.right}{closing}"


class TimeKind(LibraryKind):
    """pandas' own marks for a missing value are sent as None."""

    tags = (Tag.TIME, Tag.INTERVAL)

    def holds(self, value: Any) -> bool:
        if isinstance(value, Time | Interval | date | timedelta | np.datetime64 | np.timedelta64):
            return True
        return is_instance(value, PANDAS, "Period", "Interval") or type(value).__name__ == "NAType"

    def plain(self, value: Any) -> Time | Interval | None:
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = value.astype(f"{value.dtype.kind}8[us]").item()
        if value is None or isinstance(value, Time | Interval):
            return value
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        if is_instance(value, PANDAS, "Interval"):
            ends: list[Any] = [self.plain(end) if self.holds(end) else end for end in (value.left, value.right)]
            return Interval(ends[0], ends[1], value.closed)
        return _time_of(value)

    def pack_plain(self, value: Time | Interval | None, packer: Packer) -> object:
        if isinstance(value, Interval):
            return [Tag.INTERVAL, packer.pack(value.left), packer.pack(value.right), value.closed]
        return value and [Tag.TIME, value.class_name, packer.pack(value.microseconds), value.frequency, value.zone]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Time | Interval:
        if tag == Tag.INTERVAL:
            left, right, closed = map(unpack, fields)
            are_ends = all(isinstance(end, int | float | np.number | Time) for end in (left, right))
            if not are_ends or type(closed) is not str or closed not in ("left", "right", "both", "neither"):
                raise ValueError("not an interval")
            return Interval(left, right, closed)
        class_name, microseconds, frequency, zone = fields
        is_named_well = (frequency == "" or FREQUENCY.fullmatch(frequency)) and (zone == "" or _ZONE.fullmatch(zone))
        if type(microseconds := unpack(microseconds)) is not int or not is_named_well:
            raise ValueError("not a time")
        time = Time(_MEANINGS[class_name], microseconds, frequency, zone, class_name)
        repr(time)  # Raises OverflowError for one that Python cannot hold.
        return time

    def describe(self, value: Any) -> str:
        plain = self.plain(value)
        return plain.meaning if isinstance(plain, Time) else "an interval" if plain else "a missing value"

    def preview(self, value: Any) -> Preview:
        return Preview(self.describe(value), [[repr(self.plain(value))]])

    def read(self, actual: Any, expected: Any) -> Any:
        if not self.holds(actual) or self.describe(actual) != self.describe(expected):
            raise WrongKind
        return self.plain(actual)


def _time_of(value: Any) -> Time:
    name = next(cls.__name__ for cls in type(value).__mro__ if cls.__name__ in _MEANINGS or cls is object)
    if name not in _MEANINGS:
        raise TypeError("not a time")
    if isinstance(value, timedelta):
        length = timedelta(value.days, value.seconds, value.microseconds)
        return Time(_MEANINGS[name], length // _MICROSECOND, class_name=name)
    moment, frequency = (value.start_time, value.freqstr) if name == "Period" else (value, "")
    clock = [getattr(moment, unit, 0) for unit in ("hour", "minute", "second", "microsecond")]
    length, zone = datetime.combine(moment, datetime.min.time()) - _EPOCH, ""
    length += timedelta(hours=clock[0], minutes=clock[1], seconds=clock[2], microseconds=clock[3])
    if isinstance(moment, datetime) and (offset := moment.utcoffset()) is not None:
        length -= offset
        zone = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None) or ""
        zone = zone or str(int(offset.total_seconds()))
    return Time(_MEANINGS[name], length // _MICROSECOND, frequency, zone, name)


def _zone_named(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    if not name[0].isalpha():
        return timezone(timedelta(seconds=int(name)))
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except ZoneInfoNotFoundError:
        raise OSError(f"the time zone {name} cannot be read") from None
