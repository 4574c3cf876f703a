"""Writes a file so that a reader, or a crash, sees the old one or the new one and never a part."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes, staging: Path | None = None) -> None:
    """`staging` is a folder on the same disk for the unfinished file. By default it is the file's own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = (staging or path.parent) / f".{os.urandom(8).hex()}.tmp"
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except BaseException:
        unfinished.unlink(missing_ok=True)
        raise
