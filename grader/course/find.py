"""Which course to use. A course is code, so one that merely lies in the current folder is not run unasked."""

from pathlib import Path

import msgspec

from grader.atomic import write_atomically
from grader.course.files import course_files
from grader.errors import Refusal

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the starter course inside the package. A checkout is the starter course.
STARTER_IS_INSTALLED = (_PACKAGE / "starter").is_dir()
STARTER = _PACKAGE / "starter" if STARTER_IS_INSTALLED else _PACKAGE.parent


def find_course(named: Path | None) -> Path:
    if named:
        if not is_course(named):
            raise Refusal(f"{named} is not a course: it needs the folders assignments/ and reference/.")
        remember(named)
        return named.resolve()
    here = Path.cwd().resolve()
    if not is_course(here) or here == STARTER:
        return STARTER
    if str(here) in _remembered():
        return here
    if _equals_starter(here):
        return STARTER
    raise Refusal(
        "This folder holds a course that you have not used before, and loading a course runs its code. "
        "If it is yours, add --course . once."
    )


def is_course(folder: Path) -> bool:
    return (folder / "assignments").is_dir() and (folder / "reference").is_dir()


def remember(root: Path) -> None:
    if (name := str(root.resolve())) not in (known := _remembered()):
        write_atomically(_settings(), msgspec.json.encode([*known, name]))


def _equals_starter(root: Path) -> bool:
    files = list(course_files(STARTER))
    return list(course_files(root)) == files and all(
        (root / file).stat().st_size == (STARTER / file).stat().st_size
        and (root / file).read_bytes() == (STARTER / file).read_bytes()
        for file in files
    )


def _settings() -> Path:
    import platformdirs

    return platformdirs.user_config_path("grader") / "courses.json"


def _remembered() -> list[str]:
    try:
        return msgspec.json.decode(_settings().read_bytes(), type=list[str])
    except (FileNotFoundError, msgspec.DecodeError):
        return []
