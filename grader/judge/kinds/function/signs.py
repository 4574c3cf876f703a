"""Results that are right with either sign, such as eigenvectors. They are compared with the reference's signs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from grader.values.paths import Leaf

# The results whose signs change together. Each name has "columns", "rows" or "whole": the parts that have one sign.
SignGroup = Mapping[str, str]
SIGN_UNITS = ("columns", "rows", "whole")


def with_expected_signs(values: dict[str, Any], leaves: Sequence[Leaf], groups: Sequence[SignGroup]) -> dict[str, Any]:
    """`values` have the shapes of `leaves`. For complex numbers, a sign is any factor of size 1."""
    if not groups:
        return values
    expected, changed = {leaf.name: np.asarray(leaf.value) for leaf in leaves}, dict(values)
    for group in groups:
        units = {name: unit for name, unit in group.items() if name in expected}
        with np.errstate(all="ignore"):
            actual = {name: _as_columns(values[name], unit) for name, unit in units.items()}
            signs = _best_signs([(actual[name], _as_columns(expected[name], unit)) for name, unit in units.items()])
            for name, columns in actual.items():
                signed = columns * signs[..., None, : columns.shape[-1]]
                signed = signed if np.iscomplexobj(columns) else signed.real
                changed[name] = _from_columns(signed, units[name], expected[name].shape)
    return changed


def _best_signs(pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """One for each column. One result may have more columns than another, as in a full SVD."""
    count = max((actual.shape[-1] for actual, _ in pairs), default=0)
    overlap: Any = 0.0
    for actual, expected in pairs:
        products = np.sum(actual.conj() * expected, axis=-2)
        missing = np.zeros((*products.shape[:-1], count - products.shape[-1]))
        overlap = overlap + np.concatenate([products, missing], axis=-1)
    return np.where(np.isfinite(overlap) & (overlap != 0), overlap / np.abs(overlap), 1)


def _as_columns(value: Any, unit: str) -> np.ndarray:
    """Rows are conjugated, since a factor on a column of U needs its inverse on the row of V*."""
    array = np.asarray(value)
    if unit == "whole" or array.ndim < 2:
        return array.reshape(-1, 1)
    return np.swapaxes(array, -1, -2).conj() if unit == "rows" else array


def _from_columns(columns: np.ndarray, unit: str, shape: tuple[int, ...]) -> np.ndarray:
    return _as_columns(columns, unit) if unit == "rows" and len(shape) > 1 else columns.reshape(shape)
