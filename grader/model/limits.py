"""Limits on the time, memory and disk that a student's code may use."""

from msgspec import Struct


class Limits(Struct, frozen=True):
    """These apply to each exercise. An assignment can set its own."""

    cpu_seconds: float = 3.0
    wall_seconds: float = 30.0  # Far above the CPU limit, so that a busy machine changes no mark.
    memory_mb: int = 1024
    scratch_mb: int = 64
    result_mb: int = 4
