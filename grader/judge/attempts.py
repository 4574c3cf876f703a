"""Whether a function that fails was ever attempted."""

import numpy as np

from grader.extract.script import Statement
from grader.extract.stubs import is_stub
from grader.judge.bench import Trial

_UNWRITTEN = ("NameError", "UnboundLocalError", "NotImplementedError", "AssertionError")


def is_untouched(statement: Statement, failure: Trial) -> bool:
    return is_stub(statement) and _shows_a_gap(failure)


def _shows_a_gap(trial: Trial) -> bool:
    """Whether it fails as a stub would. A student may have left the markers empty, and written below them."""
    if raised := trial.outcome.raised:
        return raised.kind in _UNWRITTEN or "NoneType" in raised.message
    if trial.values:
        return not any(np.any(value) for value in trial.values.values())
    return " is None" in trial.problems[0].message
