"""Where `printable` was."""

from grader.model.text import printable as printable
