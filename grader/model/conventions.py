"""The words that findings use for an assignment's data."""

from msgspec import Struct


class Conventions(Struct, frozen=True):
    examples: str = ""  # The letter for the number of examples, such as "m".
    axes: str = ""  # A sentence for a student who mixes up the axes, such as "Examples are columns."
