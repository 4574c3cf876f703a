"""The secret that a course's hidden cases are drawn from."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from grader.course.files import SECRET_FILE


def secret_of(course: Path) -> str:
    """A course with none of its own gets this user's, so that its hidden cases are never public."""
    import platformdirs

    return _read(course / SECRET_FILE) or _users_secret(platformdirs.user_config_path("grader") / SECRET_FILE)


def new_secret() -> str:
    return os.urandom(32).hex()


@cache
def _users_secret(path: Path) -> str:
    """If the secret cannot be saved, it lasts for this run only."""
    fresh = new_secret()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(fresh + "\n")
        return _read(path) or fresh
    return fresh


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""
