"""Describes an error in student code, and says where it came from if that may be the grader's surroundings."""

import re
import traceback
from types import FrameType, ModuleType

import numpy as np

from grader.model.code import CELL_PREFIX
from grader.sandbox.calls import class_names
from grader.sandbox.child.capture import normalise_output
from grader.sandbox.child.other_versions import is_of_another_version
from grader.sandbox.messages import MAX_TEXT, Origin, Raised


def describe(error: BaseException) -> Raised:
    frames = [pair for pair in traceback.walk_tb(error.__traceback__) if _is_student(pair[0])]
    variables = frames[-1][0].f_locals if frames else {}
    kind, *bases = class_names(type(error))
    return Raised(
        kind="MemoryError" if isinstance(error, MemoryError) else kind,
        message=normalise_output(str(error)[: 2 * MAX_TEXT])[:MAX_TEXT],
        frames=[(frame.f_code.co_filename, line or 0) for frame, line in frames[-20:]],
        name=_undefined_name(error)[:MAX_TEXT],
        shapes={name: list(value.shape) for name, value in variables.items() if isinstance(value, np.ndarray)},
        origin=_origin(error),
        lent_helper=str(getattr(error, "lent_helper", "")),
        bases=bases,
    )


def _undefined_name(error: BaseException) -> str:
    """Of a variable, or of a member that one of the student's own modules lacks."""
    if isinstance(error, NameError) or (isinstance(error, AttributeError) and isinstance(error.obj, ModuleType)):
        return str(error.name or "")
    missing = re.match(r"cannot import name '(\w+)' from '<", str(error)) if isinstance(error, ImportError) else None
    return missing[1] if missing else ""


def _origin(error: BaseException) -> Origin:
    if isinstance(error, ImportError) and (error.name or "").startswith(("<", "__main__")):
        return ""  # The module is the student's or the course's, and lacks the name.
    callers = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    in_a_module = any(frame.f_code.co_name == "<module>" and not _is_student(frame) for frame in callers)
    if isinstance(error, ImportError) or (in_a_module and not isinstance(error, MemoryError)):
        return "import"
    if any(isinstance(link, OSError) for link in (error, error.__cause__)):
        return "system"
    return "version" if is_of_another_version(error) else ""


def _is_student(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(CELL_PREFIX)
