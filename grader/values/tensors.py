"""torch's tensors. The plain form of one is an array, so it is compared, shown and diagnosed as arrays are."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from grader.values.handles import mapped
from grader.values.kind import Packer, Tag, Unpack, WrongKind, packed_opaque
from grader.values.library import TORCH, LibraryKind, Plain, is_instance
from grader.values.numeric import NumberKind

_FLOATS = ("float16", "bfloat16", "float32", "float64")
_DTYPES = (*_FLOATS, "complex64", "complex128", "bool", "uint8", "int8", "int16", "int32", "int64")
_OPTIONS = (*_DTYPES, "cpu")


class Tensor(np.ndarray, Plain):
    """What is computed from it keeps its `torch_dtype` and `requires_grad`."""

    library = TORCH
    torch_dtype = "float64"
    requires_grad = False
    is_parameter = False
    grad: "Tensor | None" = None

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Tensor):
            self.torch_dtype, self.requires_grad = source.torch_dtype, source.requires_grad

    def like(self, array: np.ndarray) -> "Tensor":
        """`array` as a tensor of this dtype, unless that would drop its fractions."""
        tensor = array.view(Tensor)
        if array.dtype.kind == self.dtype.kind:
            tensor.torch_dtype = self.torch_dtype
        return tensor

    def native(self) -> Any:
        import torch

        tensor = torch.from_numpy(np.array(self, order="C")).to(getattr(torch, self.torch_dtype), copy=True)
        tensor = torch.nn.Parameter(tensor, requires_grad=False) if self.is_parameter else tensor
        tensor.requires_grad_(self.requires_grad)
        if self.grad is not None:
            tensor.grad = self.grad.native()
        return tensor

    def flattened(self) -> np.ndarray:
        return np.asarray(self)


class TensorKind(LibraryKind, NumberKind):
    tags = (Tag.TENSOR,)

    def holds(self, value: Any) -> bool:
        return isinstance(value, Tensor) or is_instance(value, TORCH, "Tensor")

    def plain(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        tensor = _tensor_of(value)
        tensor.requires_grad, tensor.is_parameter = value.requires_grad, is_instance(value, "torch.nn", "Parameter")
        if value.is_leaf and value.grad is not None:
            tensor.grad = _tensor_of(value.grad)
        return tensor

    def pack(self, value: Any, packer: Packer) -> object:
        if not packer.afford(value.size if isinstance(value, Tensor) else value.numel()):  # Before it is made dense.
            return packed_opaque(f"{self.describe(value)}, too large to check")
        return super().pack(value, packer)

    def pack_plain(self, value: Tensor, packer: Packer) -> object:
        array: Any = packer.pack(np.asarray(value))
        if array[0] == Tag.OPAQUE:
            return array
        return [Tag.TENSOR, array, packer.pack(value.grad), value.torch_dtype, value.requires_grad, value.is_parameter]

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> Tensor:
        array, grad, dtype, requires_grad, is_parameter = map(unpack, fields)
        if type(array) is not np.ndarray or array.dtype.kind not in "biufc" or type(dtype) is not str:
            raise ValueError("not a tensor")
        tensor = array.view(Tensor)
        tensor.torch_dtype = _DTYPES[_DTYPES.index(dtype)]
        tensor.requires_grad, tensor.is_parameter = requires_grad is True, is_parameter is True
        tensor.grad = grad if isinstance(grad, Tensor) else None
        return tensor

    def describe(self, value: Any) -> str:
        return f"a tensor of shape {tuple(value.shape)}" if value.ndim else "a number"


class TorchOption(Struct, Plain, frozen=True):
    """A dtype, or the device "cpu"."""

    library = TORCH
    name: str

    def native(self) -> Any:
        import torch

        return torch.device(self.name) if self.name == "cpu" else getattr(torch, self.name)

    def flattened(self) -> str:
        return self.name


class TorchOptionKind(LibraryKind):
    tags = (Tag.TORCH_OPTION,)

    def holds(self, value: Any) -> bool:
        return isinstance(value, TorchOption) or is_instance(value, TORCH, "dtype", "device")

    def plain(self, value: Any) -> TorchOption:
        return value if isinstance(value, TorchOption) else TorchOption(str(value).removeprefix("torch."))

    def pack_plain(self, value: TorchOption, packer: Packer) -> object:
        return [Tag.TORCH_OPTION, value.name] if value.name in _OPTIONS else packed_opaque(self.describe(value))

    def unpack(self, tag: int, fields: list[Any], unpack: Unpack) -> TorchOption:
        return TorchOption(_OPTIONS[_OPTIONS.index(fields[0])])

    def describe(self, value: Any) -> str:
        return f"torch's {self.plain(value).name}"

    def read(self, actual: Any, expected: Any) -> TorchOption:
        if not self.holds(actual):
            raise WrongKind
        return self.plain(actual)


def in_double_precision(cost: Callable[..., Any]) -> Callable[..., Any]:
    """`cost` on tensors of float64, with an array for a result. float32 is too coarse to measure a slope."""

    def precise(**arguments: Any) -> Any:
        if (torch := sys.modules.get(TORCH)) is None:
            return cost(**mapped(arguments, _doubled))
        default = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            return as_array(cost(**mapped(arguments, _doubled)))
        finally:
            torch.set_default_dtype(default)

    return precise


def as_array(value: Any) -> Any:
    """A tensor as an array that shares its memory. Anything else is left as it is."""
    return value.detach().numpy() if is_instance(value, TORCH, "Tensor") else value


def _doubled(value: Any) -> Any:
    if isinstance(value, Tensor) and value.torch_dtype in _FLOATS:
        value = value.view(Tensor)
        value.torch_dtype = "float64"
    return value.native() if isinstance(value, Plain) else value


def _tensor_of(value: Any) -> Tensor:
    dense, dtype = value.detach().to_dense().resolve_conj().resolve_neg(), str(value.dtype).removeprefix("torch.")
    if dtype not in _DTYPES:
        dense, dtype = dense.double(), "float64"
    tensor: Tensor = np.array((dense.float() if dtype == "bfloat16" else dense).numpy()).view(Tensor)
    tensor.torch_dtype = dtype
    return tensor
