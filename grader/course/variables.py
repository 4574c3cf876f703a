"""Builds the variable exercises of an assignment, by running the reference on each copy of the data."""

import ast
import random
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from grader.course.assignment import Assignment, DeclaredExercise, DeclaredVariable
from grader.course.expected import check_is_value, check_sorted_by, on_their_own_scale
from grader.course.functions import Locating
from grader.course.script import running_with
from grader.extract.cells import Cell
from grader.extract.steps import CellStep, needed_for, steps_in
from grader.judge.kinds.function.exercise import Case, Cases
from grader.judge.kinds.variable.compare import is_same
from grader.judge.kinds.variable.exercise import Data, VariableExercise
from grader.model.limits import Limits
from grader.sandbox.datasets import DATASETS, HIDDEN_DATASETS, data_in
from grader.sandbox.watchdog import MAX_FILES
from grader.values import wire
from grader.values.frames.frame import TableRules, with_rules

MAX_TRACED_BYTES = 2**22
_MAY_BE_RANDOM = re.compile(r"rand|sample|shuffle|rvs|sklearn|torch")


class ReferenceScript(Struct, frozen=True, dict=True):
    path: Path
    source: str
    folder: Path  # The assignment's.
    public: dict[str, Any]  # The names that it defines on the public data.
    importing: Callable[[], AbstractContextManager[None]]

    @cached_property
    def steps(self) -> list[CellStep]:
        return steps_in([Cell(self.path.name, None, self.source)])

    @cached_property
    def data(self) -> Data:
        data = data_in(self.folder / DATASETS)
        if len(data) > MAX_FILES // 2:
            raise ValueError(f"{DATASETS}/ may hold at most {MAX_FILES // 2} files. Put them in one archive")
        return data

    @cached_property
    def hidden_data(self) -> Data:
        """A file that has no hidden copy stays as it is."""
        hidden = data_in(self.folder / HIDDEN_DATASETS)
        if extra := sorted(hidden.keys() - self.data.keys()):
            raise ValueError(f"{HIDDEN_DATASETS}/ has a copy of {extra[0]}, but there is no such file")
        return {**self.data, **hidden} if hidden else {}

    @cached_property
    def hidden(self) -> dict[str, Any]:
        return self._names(self.hidden_data)

    @cached_property
    def with_other_seeds(self) -> dict[str, Any]:
        return self._names(self.data, _use_other_seeds) if _MAY_BE_RANDOM.search(self.source) else self.public

    @cached_property
    def trace(self) -> dict[str, list[Any]]:
        names, trace = self._new_names(), dict[str, list[Any]]()
        with self.importing(), running_with(self.data):
            for step in self.steps:
                assert isinstance(step.node, ast.stmt)
                exec(compile(ast.Module([step.node], []), self.path, "exec"), names)
                for name in step.writes & names.keys():
                    trace.setdefault(name, []).append(wire.decode(wire.encode(names[name], MAX_TRACED_BYTES)))
        return trace

    def _names(self, data: Data, prepare: Callable[[], None] = lambda: None) -> dict[str, Any]:
        names = self._new_names()
        with self.importing(), running_with(data):
            prepare()
            exec(compile(self.source, self.path, "exec"), names)
        return names

    def _new_names(self) -> dict[str, Any]:
        return {name: self.public[name] for name in ("__name__", "__file__")}


def variable_exercises(
    assignment: Assignment, script: ReferenceScript, locating: Locating
) -> Iterator[VariableExercise]:
    variables = assignment.of_kind(DeclaredVariable)
    graded = [name for name in assignment.exercises if name in variables | assignment.of_kind(DeclaredExercise)]
    for name, declared in variables.items():
        with locating(declared.line):
            if name not in script.public:
                raise NameError(f"reference/{script.path.name} sets no variable {name}")
        read = {word for index in needed_for(script.steps, name) for word in script.steps[index].reads}
        yield VariableExercise(
            name=name,
            points=declared.points,
            helpers=tuple(other for other in graded if other in read and other != name),
            draw_cases=cache(partial(_cases, assignment, script, name, locating)),
            data=script.data,
            hidden_data=script.hidden_data,
            varies_with_data=cache(partial(_varies_with_data, script, name)),
            trace=lambda: script.trace,
        )


def _cases(assignment: Assignment, script: ReferenceScript, name: str, locating: Locating) -> Cases:
    variables = assignment.of_kind(DeclaredVariable)
    with locating(variables[name].line):
        runs = [script.public, script.hidden] if script.hidden_data else [script.public]
        cases = [_case(name, names[name], assignment.limits, variables[name].tables) for names in runs]
        public, *hidden = on_their_own_scale(cases)
        if hidden and not any(_varies_with_data(script, other) for other in variables):
            raise ValueError(f"{HIDDEN_DATASETS}/ changes no variable. The reference must read {DATASETS}/FILE")
        return Cases([public], hidden, None, _differs(name, script.public, script.with_other_seeds))


def _case(name: str, value: Any, limits: Limits, tables: TableRules) -> Case:
    if value is None:
        raise ValueError(f"the reference's {name} is None, which an untouched stub is too")
    expected = with_rules(wire.copied(value), tables)
    check_is_value(f"the reference's {name}", expected)
    if wire.encode(value, limits.result_mb * 2**20 // 2) != wire.encode(value):
        raise ValueError(f"the reference's {name} is too large. Raise result_mb in the assignment's Limits")
    case = Case({}, expected, (name,))
    check_sorted_by(case, tables)
    return case


def _varies_with_data(script: ReferenceScript, name: str) -> bool:
    return bool(script.hidden_data) and _differs(name, script.public, script.hidden)


def _differs(name: str, first: dict[str, Any], second: dict[str, Any]) -> bool:
    if first is second:
        return False
    return not is_same(second.get(name), wire.copied(first[name]))


def _use_other_seeds() -> None:
    np.random.seed(1)
    random.seed(1)
    np.random.default_rng()  # Each generator that is made with no seed gets the next one.
    if torch := sys.modules.get("torch"):
        torch.manual_seed(1)
