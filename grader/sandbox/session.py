"""The judge's end of a sandbox: one program, in a process that is started again whenever it is lost."""

import signal
from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from grader.model.limits import Limits
from grader.sandbox.backends.launch import Sandbox
from grader.sandbox.messages import FROM_SANDBOX, Channel, Done, HelperCall, Open, Outcome, Raised, Run
from grader.sandbox.watchdog import Breach, Watch, Watchdog, ends_by_itself
from grader.values.wire import WireError

IMPORT_SECONDS = 60.0
# The signals that a process can cause itself. Confined code can send no other.
_OWN_SIGNALS = {
    number
    for number in signal.Signals
    if number.name[3:] in ("SEGV", "BUS", "ILL", "FPE", "ABRT", "TRAP", "SYS", "PIPE")
}
Lender = Callable[[HelperCall], Done]


class Stopped(Exception):
    """The process was killed at a limit, or died. The cause "machine" is not the fault of the code that it ran."""

    def __init__(self, cause: Breach | Literal["crash"], detail: str = "") -> None:
        self.cause, self.detail = cause, detail


class Session:
    def __init__(self, sandbox: Sandbox, watchdog: Watchdog, program: Open) -> None:
        self.sandbox, self.watchdog, self.program = sandbox, watchdog, program
        self.watch: Watch | None = None

    def run(self, run: Run, lender: Lender | None = None, limits: Limits | None = None) -> Done:
        watch = self.watch or self._open()
        limits = limits or self.program.limits
        try:
            with watch.timing(limits):
                return self._exchange(watch.channel, run, lender, limits)
        except (EOFError, OSError):
            raise self._lost(watch) from None
        except WireError:
            self.reset()
            raise Stopped("crash", "sent the grader something that is not a result") from None
        except BaseException:
            self.reset()
            raise

    def reset(self) -> int:
        """End the process, if there is one. The next starts with clean memory and an empty scratch folder."""
        watch, self.watch = self.watch, None
        if watch is None:
            return 0
        self.watchdog.remove(watch)
        return watch.child.stop()

    def _open(self) -> Watch:
        try:
            child = self.sandbox.start()
        except OSError as error:
            raise Stopped("machine", f"no sandbox could be started ({error.strerror or error})") from None
        limits = self.program.limits
        watch = self.watch = Watch(child, Channel(child.reader, child.writer, FROM_SANDBOX), limits)
        self.watchdog.add(watch)
        try:
            with watch.timing(replace(limits, cpu_seconds=IMPORT_SECONDS, wall_seconds=3 * IMPORT_SECONDS)):
                watch.channel.send(self.program)
                watch.channel.receive()
        except (EOFError, OSError, WireError):
            # No student code has run yet, so no student is marked down for this.
            self.reset()
            imports = ", ".join(self.program.imports[:5]) or "NumPy"
            raise Stopped("machine", f"its sandbox stopped while it loaded {imports}") from None
        return watch

    def _lost(self, watch: Watch) -> Stopped:
        """Why the process closed its connection."""
        has_ended = watch.breach is None and ends_by_itself(watch.child.pid)
        code = self.reset()
        if watch.breach:
            return Stopped(watch.breach, "the machine paused it, or gave it no time" * (watch.breach == "machine"))
        if not has_ended or code >= 0:
            return Stopped("crash", "ended the program")
        if -code in _OWN_SIGNALS:
            return Stopped("crash", f"crashed Python ({signal.strsignal(-code)})")
        return Stopped("machine", f"its process was ended from outside ({signal.strsignal(-code)})")

    def _exchange(self, channel: Channel, run: Run, lender: Lender | None, limits: Limits) -> Done:
        channel.send(run)
        lent, lent_seconds = {substitution.signature.name for substitution in run.substitutions}, 0.0
        while isinstance(message := channel.receive((limits.result_mb + 2) * 2**20), HelperCall):
            if lender is None or message.name not in lent:
                channel.send(Outcome(raised=Raised("NameError", f"{message.name} is not lent to this exercise")))
                continue
            answer = lender(message)
            if (lent_seconds := lent_seconds + answer.cpu_seconds) > limits.cpu_seconds:
                raise Stopped("cpu")
            channel.send(answer.outcomes[0])
        if len(message.outcomes) != len(run.calls):
            raise WireError("the wrong number of outcomes")
        done: Done = message
        return done
