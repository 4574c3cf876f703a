"""The files that make up a course, and those of the grader itself."""

from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def course_files(root: Path) -> Iterator[Path]:
    """Every file that can decide a mark, relative to `root`."""
    for path in sorted([*root.glob("assignments/**/*"), *root.glob("reference/**/*"), *root.glob("secret.txt")]):
        relative = path.relative_to(root)
        if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in relative.parts):
            yield relative


def engine_files() -> dict[str, bytes]:
    """This package without the starter course, by path from the folder that holds it."""
    inside = sorted(path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("*") if path.is_file())
    engine = (path for path in inside if {"starter", "__pycache__"}.isdisjoint(path.parts))
    return {f"grader/{path.as_posix()}": (_PACKAGE / path).read_bytes() for path in engine}
