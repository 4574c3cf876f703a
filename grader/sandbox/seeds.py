"""Makes every call draw the same random numbers, so that two runs give the same marks and messages."""

import itertools
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import bit_generator

_SEED = 20


def reseed() -> None:
    np.random.seed(_SEED)
    random.seed(_SEED)
    # A generator made with no seed takes its entropy from this name.
    entropy = itertools.count(_SEED)
    vars(bit_generator)["randbits"] = lambda _: next(entropy)


@contextmanager
def seeded() -> Iterator[None]:
    """`reseed` for a process that has other work: its generators are put back afterwards."""
    legacy, standard, randbits = np.random.get_state(), random.getstate(), vars(bit_generator)["randbits"]
    reseed()
    try:
        yield
    finally:
        np.random.set_state(legacy)
        random.setstate(standard)
        vars(bit_generator)["randbits"] = randbits
