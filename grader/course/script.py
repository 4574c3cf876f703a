"""Runs a reference that is a script: in a temporary folder that has the data, with nothing printed or shown."""

import io
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path

import numpy as np

from grader.course.files import COPIES_PREFIX
from grader.sandbox.datasets import copy_data
from grader.sandbox.seeds import seeded


@contextmanager
def running_with(data: Mapping[str, Path]) -> Iterator[None]:
    os.environ["MPLBACKEND"] = "agg"  # Otherwise `plt.show()` would wait for its window to be closed.
    with tempfile.TemporaryDirectory(prefix=COPIES_PREFIX, ignore_cleanup_errors=True) as folder:
        copy_data(data, Path(folder))
        with (
            chdir(folder),
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            seeded(),
        ):
            yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
