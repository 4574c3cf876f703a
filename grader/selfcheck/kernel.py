"""What a running notebook defines, as files that the extractor can read."""

import inspect
import linecache
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from grader.extract.cells import Cell
from grader.extract.files import Contents
from grader.model.text import printable

NOTEBOOK = "this notebook"


def contents_of(namespace: Mapping[str, Any]) -> Contents:
    """The cells that were run give the imports and constants. Each function as it now is comes last, so it wins."""
    shell = namespace["get_ipython"]() if "get_ipython" in namespace else None
    history = list(shell.history_manager.input_hist_raw) if shell else []
    files, functions = dict[str, str](), []
    for name, value in namespace.items():
        if inspect.isfunction(value) and (value.__module__, value.__name__) == (namespace["__name__"], name):
            with suppress(OSError):  # One defined under %%time has no source, but its cell is in the history.
                lines, first = inspect.getsourcelines(value)
                if not lines[0][0].isspace():
                    functions.append("\n" * (first - 1) + "".join(lines))  # It keeps its line numbers.
            if Path(file := value.__code__.co_filename).is_file():  # From a script, or from %run.
                files[file] = "".join(linecache.getlines(file))
    # A kernel does not know where a cell stands in its notebook, so the cells have no numbers.
    cells = [Cell(NOTEBOOK, None, printable(text)) for text in [*files.values(), *history, *functions]]
    return {**_own_modules(), NOTEBOOK: cells}


def _own_modules() -> dict[str, bytes]:
    """The imported modules that lie beside the notebook."""
    here = Path.cwd()
    beside = [path for path in here.glob("*.py") if path.stem in sys.modules]
    return {path.name: path.read_bytes() for path in beside}
