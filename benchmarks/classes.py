"""Makes classes to time: distinct notebooks of about 150 KB, with prose, test cells and a saved plot."""

import base64
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.making import cells_of, markdown, notebook, solution
from tests.support.mistakes import MISTAKES

WORDS = "the a cost of each example is its gradient weight bias layer shape matrix row column step we compute".split()  # noqa: SIM905
TRAINING = {
    2: "X = np.random.rand(12288, 209)\nY = np.random.rand(1, 209) > 0.6\nd = model(X, Y, X, Y, 2000, 0.005)",
    3: "X = np.random.randn(2, 400)\nparameters = nn_model(X, X[:1] * X[1:] > 0, 4)",
}


def sources(week: int, count: int, seed: int) -> Iterator[str]:
    """Every fourth is wrong. The tests' mistakes take turns, so that each is as common as any other."""
    rng = random.Random(seed)
    wrong = [mistake.source for mistake in MISTAKES.values() if ("def propagate" in mistake.source) == (week == 2)]
    rng.shuffle(wrong)
    for number in range(count):
        source = wrong[number // 4 % len(wrong)] if number % 4 == 3 else solution(week)
        yield re.sub(r"(?m)^def .*:\n", lambda header: header[0] + _remarks(rng), source)


def lesson(source: str, rng: random.Random, last_cell: str = "") -> list[Any]:
    cells: list[Any] = []
    for code in cells_of(source):
        cells += [markdown(_prose(rng, 150)), code, markdown(_prose(rng, 40)), f"print({_prose(rng, 8)!r})"]
    picture = {"image/png": base64.b64encode(rng.randbytes(100_000)).decode()}
    output = {"output_type": "display_data", "data": picture, "metadata": {}}
    return [
        *cells,
        {"cell_type": "code", "metadata": {}, "execution_count": 1, "source": last_cell, "outputs": [output]},
    ]


def write_class(folder: Path, count: int, weeks: tuple[int, ...] = (2, 3), seed: int = 0) -> Path:
    folder.mkdir(parents=True)
    rng = random.Random(seed)
    for week in weeks:
        for number, source in enumerate(sources(week, max(count // len(weeks), 1), seed)):
            (folder / f"w{week}-{number:05}.ipynb").write_text(notebook(lesson(source, rng, TRAINING[week])))
    return folder


def _remarks(rng: random.Random) -> str:
    return "".join(f"    # {_prose(rng, 9)}\n" for _ in range(3))


def _prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words))
