"""Times a command, with all the processes that it starts."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.sandbox.backends.launch import PACKAGE

GRADER = str(Path(sys.executable).with_name("grader"))


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    megabytes: float  # The peak of the largest single process.


def compile_grader() -> None:
    """As pip does for an installed package. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set."""
    compileall.compile_dir(PACKAGE, quiet=1)


def timed(command: Sequence[object], cwd: Path, repeat: int = 1) -> Timing:
    """The run with the median wall time. Its cache and settings are kept in `cwd`."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cwd / "cache"), "XDG_CONFIG_HOME": str(cwd / "config")}
    timings = []
    for _ in range(repeat):
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], cwd=cwd, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {command}")
        timings.append(Timing(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return sorted(timings, key=lambda timing: timing.wall)[repeat // 2]
