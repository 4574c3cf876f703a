"""At the seccomp level no file can be opened, so Python's `open` reads the assignment's data from memory."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from typing import Any

_OPEN = builtins.open


def install(files: dict[str, bytes]) -> None:
    """A library that opens files from C still fails, and the mark is then held."""

    def content_of(path: Any) -> bytes | None:
        return files.get(os.path.relpath(os.fsdecode(path))) if path and isinstance(path, str | os.PathLike) else None

    def open_(file: Any, mode: str = "r", buffering: int = -1, *args: Any, **kwargs: Any) -> Any:
        if not set(mode) <= set("rbt") or (content := content_of(file)) is None:
            return _OPEN(file, mode, buffering, *args, **kwargs)
        return io.BytesIO(content) if "b" in mode else io.TextIOWrapper(io.BytesIO(content), *args, **kwargs)

    def or_in_memory(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
        return lambda path: content_of(path) is not None or check(path)

    vars(builtins)["open"] = vars(io)["open"] = open_
    vars(os.path).update(exists=or_in_memory(os.path.exists), isfile=or_in_memory(os.path.isfile))
    if source := sys.modules.get("numpy.lib._datasource"):  # `loadtxt` keeps its own reference to `open`.
        source._file_openers._file_openers[None] = open_
