"""The seccomp allow-list. A call that is not named here fails with EPERM."""

import ctypes
import errno
import fcntl
import mmap
import os
from collections.abc import Callable

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

_COMPUTING = """
    brk munmap mremap mprotect madvise mbind futex set_robust_list rseq membarrier exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack sched_yield sched_getaffinity getcpu getrandom
    clock_gettime clock_getres gettimeofday time times getrusage nanosleep clock_nanosleep select pselect6 poll ppoll
    getpid gettid getuid geteuid getgid getegid uname sysinfo getrlimit getcwd
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 fstat
"""
# Landlock decides which files these reach. It does not cover chmod, chown, utime or xattrs, so they are not here.
_FILES = """
    stat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 ftruncate fsync fdatasync
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
"""
# Not F_SETOWN, F_SETLEASE or F_NOTIFY, which signal or stall other processes.
_FCNTL = (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL)
_CLONE_THREAD = 0x10000
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 1, 22, 38, 2
_libc = ctypes.CDLL(None, use_errno=True)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def build_filter(*, files: bool, final: bool) -> Callable[[], None]:
    """A function that installs the filter. Until the `final` one, a process can still tighten its own limits."""
    rules = seccomp.SyscallFilter(ERRNO(errno.EPERM))
    for name in (_COMPUTING + (_FILES if files else "")).split():
        rules.add_rule(ALLOW, name)
    for command in _FCNTL:
        rules.add_rule(ALLOW, "fcntl", Arg(1, EQ, command))
    # A shared mapping would write to a file without being counted against the scratch limit.
    rules.add_rule(ALLOW, "mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED, 0))
    rules.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    rules.add_rule(ERRNO(errno.ENOSYS), "clone3")  # Its flags cannot be inspected; libc then falls back on clone.
    rules.add_rule(ERRNO(errno.ENOTTY), "ioctl")
    rules.add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0), *([Arg(2, EQ, 0)] if final else []))
    if not final:
        rules.add_rule(ALLOW, "prctl")
    for name, flags in [("open", 1), ("openat", 2)] if files else []:
        # Before its third version, Landlock lets O_RDONLY | O_TRUNC empty any file that can be read.
        for mask, value in [(os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)]:
            rules.add_rule(ALLOW, name, Arg(flags, MASKED_EQ, mask, value))
    # libseccomp would compile the rules again for each process, so keep the compiled form.
    reading, writing = os.pipe()  # The code is far smaller than a pipe's buffer.
    with os.fdopen(writing, "wb") as writer:
        rules.export_bpf(writer)
    with os.fdopen(reading, "rb") as reader:
        code = reader.read()
    program = _Program(len(code) // 8, code)
    return lambda: _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program))


def forgo_privileges() -> None:
    """Both Landlock and seccomp require this of an ordinary user's process."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def signal_on_parent_death(signal: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal)


def _prctl(option: int, first: int, second: int = 0) -> None:
    if _libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")
