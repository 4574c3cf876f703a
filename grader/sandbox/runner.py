"""The loop inside a sandboxed process: load the student's definitions, call one, send back what came out."""

import builtins
import marshal
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from grader.sandbox import calling, comforts, wire
from grader.sandbox.messages import (
    TAP,
    Borrow,
    Call,
    Channel,
    Done,
    Feed,
    Open,
    Outcome,
    Raised,
    Run,
)
from grader.sandbox.seeds import reseed
from grader.sandbox.watching import Printed, Tap, counting_lines, describe, steady

MAIN = "__main__"


def serve(channel: Channel, prepare: Callable[[Open], None]) -> None:
    """`prepare` loads the program's imports, and confines the process, before any student code runs."""
    program = channel.receive()
    prepare(program)
    if program.optional:
        comforts.stand_in_for(program.optional)
    sys.argv = ["submission.py"]
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    channel.send(Done())
    loaded = None
    while True:
        run = channel.receive()
        started = time.process_time()
        if not (loaded and run.is_reference and loaded.run.is_reference and loaded.run.signature == run.signature):
            loaded = Loaded(program, run, channel)
        outcomes = [loaded.call(call) for call in run.calls]
        channel.send(Done(outcomes, time.process_time() - started))


def import_installed(names: list[str]) -> None:
    """A name that is not installed is left for the student's own import line to report."""
    sys.stdout = sys.stderr = Printed()
    for name in names:
        with suppress(BaseException):
            import_module(name)


class Loaded:
    """A fresh copy of the student's modules, with any lent helpers in place."""

    def __init__(self, program: Open, run: Run, channel: Channel) -> None:
        self.run, self.channel = run, channel
        self.budget = program.limits.result_mb * 2**20 // max(len(run.calls), 1)
        self.modules: dict[str, ModuleType] = {}
        self.failures: dict[str, Raised] = {}
        self.proxies = {loan.known_as: calling.proxy(loan, None, self._ask, self.budget) for loan in run.loans}
        sys.stdout = sys.stderr = Printed()
        setattr(builtins, TAP, Tap({}, record=False))
        reseed()
        for name in [MAIN, *(program.steps[index].module for index in run.steps)]:
            self._module(name)
        # Cells are not always saved in the order in which they were run, so go round until nothing more loads.
        waiting = run.steps
        while len(failed := [index for index in waiting if not self._load(program, index)]) < len(waiting):
            waiting = failed

    def call(self, call: Call, retries: int = 3) -> Outcome:
        printed = sys.stdout = sys.stderr = Printed()
        tap = Tap(call.plants, self.run.trace)
        setattr(builtins, TAP, tap)
        counts: defaultdict[tuple[str, int], int] = defaultdict(int)
        arguments = {name: wire.decode(value) for name, value in call.arguments.items()}
        reseed()
        try:
            arguments |= {name: self._feed(feed, arguments[name]) for name, feed in call.feeds.items()}
            function = self._function(self.run.signature.name)
            with counting_lines(counts) if self.run.count_lines else nullcontext():
                result = calling.call(function, self.run.signature, arguments)
            value = wire.encode(result, self.budget)
            watched = call.arguments if call is self.run.calls[0] else {}
            changed = [name for name, was in watched.items() if wire.encode(arguments[name], 2**20) != was]
        except BaseException as error:
            if retries and comforts.made_folder_for(error):
                return self.call(call, retries - 1)
            raised = describe(error)
            cause = self.failures.get(raised.name, raised)
            return Outcome(raised=cause, printed=steady(printed.getvalue()), trace=tap.trace)
        line_counts = [(*place, count) for place, count in counts.items()]
        return Outcome(value, None, steady(printed.getvalue()), changed, tap.trace, line_counts)

    def _module(self, name: str) -> ModuleType:
        if name not in self.modules:
            module = self.modules[name] = sys.modules[name] = ModuleType(name)
            vars(module).update(self.proxies, np=np, **comforts.NAMES, __file__=f"{name}.py")
            package, _, attribute = name.rpartition(".")
            if package:
                setattr(self._module(package), attribute, module)
        return self.modules[name]

    def _load(self, program: Open, index: int) -> bool:
        """False if the step lacks a name that a later one may define."""
        step = program.steps[index]
        names = vars(self.modules[step.module])
        try:
            exec(marshal.loads(self.run.patches.get(index, step.code)), names)
        except BaseException as error:
            self.failures |= dict.fromkeys(step.defines, describe(error))
            return not isinstance(error, NameError | ImportError | AttributeError)
        # Replace a helper as soon as it is defined, so that aliases and default arguments take the lent one.
        for loan in self.run.loans:
            own = names.get(loan.known_as)
            if getattr(own, "__module__", None) != calling.__name__:
                names[loan.known_as] = calling.proxy(loan, own, self._ask, self.budget)
        return True

    def _function(self, name: str) -> Any:
        if not hasattr(self.modules[MAIN], name):
            raise NameError(f"name {name!r} is not defined", name=name)
        return getattr(self.modules[MAIN], name)

    def _feed(self, feed: Feed, given: Any) -> Any:
        arguments = {name: wire.decode(value) for name, value in feed.arguments.items()}
        own = calling.call(self._function(feed.signature.name), feed.signature, arguments)
        for key in feed.path:
            own = own[key]
        return {**own, **given} if feed.extras_only else own

    def _ask(self, borrow: Borrow) -> Outcome:
        self.channel.send(borrow)
        outcome: Outcome = self.channel.receive()
        return outcome
