"""Marks for a submission whose grading stopped. A machine fault holds the mark, and a grader fault is an error."""

import signal
import traceback
from pathlib import Path

from grader.model.marks import Marks

_NO_THREAD = "can't start new thread"  # How Python reports a limit on threads, or on memory for their stacks.


def held_if_machine_fault(error: Exception) -> Marks | None:
    if isinstance(error, OSError | MemoryError) or error.args == (_NO_THREAD,):
        cause = f"The machine could not grade it: {describe(error)}."
        return Marks(status="held", message=f"{cause} Check its disk space, memory and `ulimit`, and run again.")
    return None


def after_exception(error: Exception) -> Marks:
    """The student's page leaves the message out, since it may quote a hidden case."""
    return held_if_machine_fault(error) or _error(describe(error))


def after_death(exit_code: int) -> Marks:
    """A worker ends itself only by running past its own limit on CPU time."""
    if ran_out_of_cpu(exit_code):
        return _error("The process that was grading it ran out of CPU time.")
    how = f"signal {-exit_code}" if exit_code < 0 else f"exit status {exit_code}"
    cause = f"The process that was grading it was stopped twice ({how}), as happens when memory runs out."
    return Marks(status="held", message=f"{cause} Run again, with fewer --jobs.")


def ran_out_of_cpu(exit_code: int) -> bool:
    return -exit_code == getattr(signal, "SIGXCPU", None)


def describe(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
    return text.encode(errors="backslashreplace").decode()


def _error(detail: str) -> Marks:
    return Marks(status="error", message=f"The grader failed on it. {detail}")
