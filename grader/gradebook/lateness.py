"""How late a submission is, from its time and from what its LMS says."""

import math
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from grader.gradebook.policy import MARKS_FILE, DuePolicy, Policy, StudentAdjustments
from grader.model.entries import Entry, LmsStatus
from grader.model.text import counted

DAY = 24 * 60  # In minutes. Two time zones differ by less than this.
_NAME_THE_ZONE = f"Set `lms_timezone` in {MARKS_FILE} to the zone of the download's times"


class Timing(Struct, frozen=True):
    days: int = 0  # To charge.
    message: str = ""  # For the student. Empty if there is nothing to say.
    is_exact: bool = True
    warning: str = ""
    doubt: str = ""  # Why the number of days is not known, and what the instructor can do about it.


def timing(entry: Entry, rules: DuePolicy, own: StudentAdjustments, policy: Policy) -> Timing:
    said, due = entry.lms_status, own.due or rules.due
    zone = policy.lms_zone or policy.zone or (due.tzinfo if due else UTC)
    if said and said.extension and not own.due and (own.submitted or policy.lms_zone):
        own = replace(own, due=(due := said.extension.replace(tzinfo=zone)))
    if own.submitted and due:
        return _by_clock(own.submitted, due, own)
    clock = entry.submitted
    if clock and not clock.tzinfo:
        clock = clock.replace(tzinfo=UTC if entry.submitted_zone in ("UTC", "GMT") else zone)
    if said and not (entry.marked_late and said.minutes_late is None):
        return _by_moodle(said, clock, rules, own, is_zone_known=bool(policy.lms_zone))
    if not (due and clock) or (entry.marked_late and said and (said.extension or _minutes(clock, due) <= 0)):
        return _only_marked_late(entry, rules, own)
    is_other_zone = entry.submitted_zone not in ("", "GMT", clock.tzname()) and not policy.lms_zone
    if is_other_zone and _minutes(clock, due) > -DAY:
        zones = f"Its time is in {entry.submitted_zone}, and the course's are in {clock.tzname()}"
        return Timing(doubt=f"{zones}, so it may be late. {_NAME_THE_ZONE}.")
    return _by_clock(clock, due, own)


def _by_clock(submitted: datetime, due: datetime, own: StudentAdjustments) -> Timing:
    times = f"Handed in {_clock(submitted, due)}; due {_clock(due, due)}{', by extension' if own.due else ''}."
    if days := _days(_minutes(submitted, due)):
        return Timing(days, f"{counted(days, 'day')} late. {times}")
    return Timing(message=times if own.due else "")


def _by_moodle(
    said: LmsStatus, clock: datetime | None, rules: DuePolicy, own: StudentAdjustments, *, is_zone_known: bool
) -> Timing:
    """Moodle's status allows for extensions and overrides. Its times are in the zone of whoever downloaded them."""
    due, minutes = own.due or rules.due, said.minutes_late or 0
    minutes += minutes >= DAY  # From a day on, Moodle leaves the minutes out.
    if own.due and rules.due and not said.extension:
        minutes -= _minutes(own.due, rules.due)
    days = _days(minutes)
    extension = "It has an extension." if said.extension or own.due else ""
    lateness = f"{counted(days, 'day')} late. Moodle marks it late." if days else ""
    by_status = Timing(days, f"{lateness} {extension}".strip())
    if not (due and clock):
        return by_status
    by_clock, ahead = _by_clock(clock, due, own), _minutes(clock, due) - minutes
    if by_clock.days == days or (days and -1 <= ahead < 60):
        return by_clock
    if is_zone_known:
        return by_status if said.has_due_date and days < by_clock.days else by_clock
    if ahead <= -DAY or (own.due and ahead < 0 and (said.extension or not rules.due)):
        return by_clock  # The instructor has given more time here than in Moodle.
    if ahead >= DAY and not said.has_due_date:
        cause = "Its time is after `due`, but Moodle does not call it late: Moodle has another due date for it, or none"
        return Timing(doubt=f"{cause}. {_NAME_THE_ZONE} to charge by them.")
    warning = f"Moodle's status and its time disagree on lateness, and the status counts. {_NAME_THE_ZONE}."
    return by_status if said.extension else replace(by_status, warning=warning)


def _only_marked_late(entry: Entry, rules: DuePolicy, own: StudentAdjustments) -> Timing:
    """The days to charge are the fewest that it could be."""
    if not entry.marked_late:
        return Timing()
    said = f"{entry.lms.capitalize()} marks this late, but how late is not known."
    if own.due:
        warning = "Late, with an extension. Set `submitted` if it missed that too."
        return Timing(0, f"{said} It has an extension.", is_exact=False, warning=warning)
    warning = "Late by an unknown time, so one day is charged. Set `due` and `submitted` to charge more."
    return Timing(1, said, is_exact=False, warning=warning if rules.late_penalty_per_day else "")


def _minutes(moment: datetime, due: datetime) -> int:
    """23:59:40 is on time for 23:59. Subtracting the times themselves would ignore a change of the clocks."""
    return int(moment.timestamp() // 60 - due.timestamp() // 60)


def _days(minutes: int) -> int:
    return max(math.ceil(minutes / DAY), 0)


def _clock(moment: datetime, due: datetime) -> str:
    return moment.astimezone(due.tzinfo).strftime("%Y-%m-%d %H:%M %Z")
