"""Makes every call draw the same random numbers, so that two runs give the same marks and messages."""

import itertools
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.random import bit_generator, mtrand

_SEED = 20


def reseed() -> None:
    np.random.seed(_SEED)
    random.seed(_SEED)
    if generator := _torch_generator():
        generator.manual_seed(_SEED)
    # A generator made with no seed takes its entropy from this name.
    entropy = itertools.count(_SEED)
    vars(bit_generator)["randbits"] = lambda _: next(entropy)


@contextmanager
def seeded() -> Iterator[None]:
    """`reseed` for a process that has other work: its generators are put back afterwards."""
    legacy, standard, randbits = mtrand.get_bit_generator(), random.getstate(), vars(bit_generator)["randbits"]
    torch_generator = _torch_generator()
    torch_state = torch_generator and torch_generator.get_state()
    mtrand.set_bit_generator(_spare_generator())  # Far quicker than saving and restoring a state.
    reseed()
    try:
        yield
    finally:
        mtrand.set_bit_generator(legacy)
        random.setstate(standard)
        vars(bit_generator)["randbits"] = randbits
        if torch_generator:
            torch_generator.set_state(torch_state)


def advance_generators() -> None:
    """After this, a function that draws random numbers draws other ones."""
    np.random.random(), np.random.default_rng()
    if generator := _torch_generator():
        generator.manual_seed(_SEED + 1)


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


class OwnGenerators:
    """NumPy's and Python's global generators, as a sandbox of its own would have them after `reseed`."""

    def __init__(self) -> None:
        with seeded():
            self.states: tuple[Any, Any] = np.random.get_state(), random.getstate()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        (legacy, standard), self.states = self.states, (np.random.get_state(), random.getstate())
        np.random.set_state(legacy)
        random.setstate(standard)


@cache
def _spare_generator() -> np.random.MT19937:
    return np.random.MT19937(_SEED)
