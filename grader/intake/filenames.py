"""File names as text. Two different names never become one, whatever their encoding."""

import unicodedata
import zipfile

_UTF8_FLAG = 0x800


def as_text(name: str) -> str:
    """Bytes that are not UTF-8 are written as escapes."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def as_name(name: str) -> str:
    """For a student's name, which must not depend on whether the system writes é as one character or as two."""
    return unicodedata.normalize("NFC", as_text(name))


def name_in_zip(member: zipfile.ZipInfo) -> str:
    """The name as a file system would give it. Without the flag, it is the raw bytes, which on macOS are UTF-8."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    return member.orig_filename.encode("cp437").decode(errors="surrogateescape")


def file_below(file: str, parts: tuple[str, ...]) -> str:
    """The student's own name for a downloaded file: `file`, read from its first part, then the rest of its path."""
    return as_text("/".join(filter(None, [file, *parts[1:]])))
