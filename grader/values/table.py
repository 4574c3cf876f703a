"""The table of kinds. A value is of the first kind that holds it."""

from typing import Any

import numpy as np

from grader.values.containers import MappingKind, SequenceKind, SetKind
from grader.values.exact import NoneKind, OpaqueKind, TextKind
from grader.values.foreign import ForeignKind
from grader.values.frames.kind import FrameKind
from grader.values.handles import HandleKind
from grader.values.kind import Kind, Preview
from grader.values.numeric import NumberKind
from grader.values.sparse import SparseKind
from grader.values.tensors import TensorKind, TorchOptionKind
from grader.values.times import TimeKind

NUMBER, SEQUENCE, MAPPING, FOREIGN, OPAQUE = NumberKind(), SequenceKind(), MappingKind(), ForeignKind(), OpaqueKind()
FRAME, TENSOR, SPARSE = FrameKind(), TensorKind(), SparseKind()
# These come first, since a tensor's plain form is an array, and one format of sparse matrix is a dictionary.
_OF_LIBRARIES = (FRAME, TENSOR, SPARSE, TimeKind(), TorchOptionKind())
KINDS = (*_OF_LIBRARIES, NoneKind(), TextKind(), NUMBER, MAPPING, SetKind(), SEQUENCE, HandleKind(), FOREIGN, OPAQUE)
BY_TAG = {int(tag): kind for kind in KINDS for tag in kind.tags}
_BY_TYPE: dict[type, Kind] = {}


def kind_of_type(value: Any) -> Kind:
    """The kind that sends `value`."""
    if (kind := _BY_TYPE.get(type(value))) is None:
        kind = _BY_TYPE[type(value)] = next(kind for kind in KINDS if kind.holds(value))
    return kind


def kind_of(value: Any) -> Kind:
    """The kind that compares, describes and shows `value`."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "U" and value.ndim:
        return SEQUENCE
    return kind_of_type(value).narrowed(value)


def describe(value: Any) -> str:
    return kind_of(value).describe(value)


def preview(value: Any) -> Preview:
    return kind_of(value).preview(value)
