"""Enforces the limits from outside, where student code cannot catch or raise them."""

import itertools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from msgspec import Struct, field

from grader.model.limits import Limits
from grader.sandbox.backends.launch import Child
from grader.sandbox.messages import Channel

Breach = Literal["cpu", "wall", "memory", "scratch", "threads", "machine"]
TICK = 0.05
MAX_THREADS = 64
MAX_FILES = 1000


class _Request(Struct):
    limits: Limits
    checked: float
    waited: float = 0.0
    cpu_before: float | None = None  # Read at the first tick: most requests are over before then.


class Watch(Struct, eq=False):
    """One child that the watchdog checks. `breach` says why it was killed, if it was."""

    child: Child
    channel: Channel
    limits: Limits
    request: _Request | None = None
    breach: Breach | None = None
    started: float = field(default_factory=time.monotonic)

    @contextmanager
    def timing(self, limits: Limits) -> Iterator[None]:
        self.request = _Request(limits, time.monotonic())
        try:
            yield
        finally:
            self.request = None


class Watchdog:
    """A thread that looks at each child twenty times a second."""

    def __init__(self) -> None:
        self.watches: set[Watch] = set()
        self.lock = threading.Lock()
        self.closed = threading.Event()
        threading.Thread(target=self._watch_all, daemon=True).start()

    def add(self, watch: Watch) -> None:
        with self.lock:
            self.watches.add(watch)

    def remove(self, watch: Watch) -> None:
        """Call this before the child is reaped, after which its id may be another process's."""
        with self.lock:
            self.watches.discard(watch)

    def close(self) -> None:
        self.closed.set()

    def _watch_all(self) -> None:
        while not self.closed.wait(TICK):
            with self.lock:
                for watch in self.watches:
                    if time.monotonic() - watch.started > TICK:  # Most end before their first check.
                        _inspect(watch)


def ends_by_itself(pid: int) -> bool:
    """Whether a process that has closed its connection is also ending."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process, deadline = psutil.Process(pid), time.monotonic() + 2
        while process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
    return True


def _inspect(watch: Watch) -> None:
    import psutil

    with suppress(psutil.Error):
        process, request, limits = psutil.Process(watch.child.pid), watch.request, watch.limits
        if watch.child.scratch is None:  # Unconfined: on Windows a virtual environment's python is only a launcher.
            process = [process, *process.children()][-1] if os.name == "nt" else process
            if process.memory_info().rss > limits.memory_mb * 2**20:
                watch.breach = "memory"
        else:
            # Bytes written, not bytes in the folder: a deleted file that is still open takes room too.
            with suppress(OSError, RuntimeError, ValueError, psutil.AccessDenied):
                if process.io_counters().write_chars - watch.channel.received > (limits.scratch_mb + 8) * 2**20:
                    watch.breach = "scratch"
            if _has_too_many_files(watch):
                watch.breach = "scratch"
        if process.num_threads() > MAX_THREADS:
            watch.breach = "threads"
        if request:
            cpu = sum(process.cpu_times()[:2])
            request.cpu_before = cpu if request.cpu_before is None else request.cpu_before
            # A long gap between two ticks means that the grader itself was paused, as by Ctrl-Z.
            now = time.monotonic()
            request.waited, request.checked = request.waited + min(now - request.checked, 10 * TICK), now
            if cpu - request.cpu_before > request.limits.cpu_seconds:
                watch.breach = "cpu"
            elif request.waited > request.limits.wall_seconds:
                watch.breach = "wall" if process.status() == psutil.STATUS_SLEEPING or os.name == "nt" else "machine"
        if watch.breach:
            process.kill()


def _has_too_many_files(watch: Watch) -> bool:
    """Whether the scratch folder has too many entries, or a part that cannot be counted."""
    folders, count = [str(watch.child.scratch)], 0
    try:
        for folder in folders:
            with suppress(FileNotFoundError), os.scandir(folder) as listing:
                entries = list(itertools.islice(listing, MAX_FILES + 1))
                count += len(entries)
                folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            if count > MAX_FILES:
                return True
    except OSError:
        return len(folders) > 1
    return False
