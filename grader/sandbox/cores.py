"""A judge and its sandbox take turns, and each turn costs less if they share a core."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def keep_to_core(number: int) -> None:
    """For this thread, and for all that it starts from now on."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[number % cores()]])


@contextmanager
def sharing_this_core(pid: int) -> Iterator[None]:
    """The kernel chose this core, so judges that run side by side are likely to be on different ones."""
    allowed, here = os.sched_getaffinity(0), [ctypes.CDLL(None).sched_getcpu()]
    with ExitStack() as afterwards:
        with suppress(OSError, ValueError):  # Some containers forbid it, and it only saves time.
            os.sched_setaffinity(pid, here)
            os.sched_setaffinity(0, here)
            afterwards.callback(os.sched_setaffinity, 0, allowed)
        yield
