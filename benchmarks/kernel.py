"""Times `check(f)` in a notebook's shell. It is run in a kit, with a solution's file as its argument."""

import statistics
import sys
import time
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

if __name__ == "__main__":
    shell = InteractiveShell.instance()
    sys.path.insert(0, "")
    for cell in ["from selfcheck import check", *Path(sys.argv[1]).read_text().split("\n\n\n")]:
        shell.run_cell(cell, store_history=True).raise_error()  # type: ignore[no-untyped-call]
    for call in sys.argv[2:]:
        seconds = []
        for _ in range(7):
            time.sleep(0.5)  # A student's pause, in which the next process starts.
            started = time.perf_counter()
            shell.run_cell(f"html = {call}._repr_html_()").raise_error()  # type: ignore[no-untyped-call]
            seconds.append(time.perf_counter() - started)
        print(f"| {call}, {Path(sys.argv[1]).stem} | {statistics.median(seconds):.3f} s, first {seconds[0]:.3f} s |")
