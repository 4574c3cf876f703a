"""Lets `backward()` in a scenario reach the code that computed a tensor, though that code is in another process."""

from collections.abc import Callable, Sequence
from typing import Any

from grader.values.handles import mapped
from grader.values.library import TORCH, is_instance

# Takes the gradients of a call's results, and gives those of its arguments.
Backward = Callable[[Sequence[Any]], Sequence[Any]]


def tracked_tensors(value: Any) -> list[Any]:
    """The tensors in `value` that require a gradient, in an order that both processes agree on."""
    found = []

    def note(part: Any) -> Any:
        if is_instance(part, TORCH, "Tensor") and part.requires_grad:
            found.append(part)
        return part

    mapped(value, note)
    return found


def backward_of(inputs: list[Any], result: Any) -> tuple[list[int], Backward]:
    """In the process that made the call: which of the result's tensors were computed, and their backward pass."""
    import torch

    outputs = tracked_tensors(result)
    places = [place for place, output in enumerate(outputs) if not output.is_leaf]

    def backward(gradients: Sequence[Any]) -> list[Any]:
        for tensor in inputs:
            tensor.grad = None
        torch.autograd.backward([outputs[place] for place in places], gradients, retain_graph=True)
        return [tensor.grad for tensor in inputs]

    return places, backward


def connected(result: Any, inputs: list[Any], places: Sequence[int], backward: Backward) -> Any:
    """In the scenario's process: `result`, with its computed tensors joined to the call's `inputs`."""
    import torch

    tracked = tracked_tensors(result)
    outputs = [tracked[place] for place in places]
    passes = {
        "forward": staticmethod(lambda context, *_: tuple(output.detach().clone() for output in outputs)),
        "backward": staticmethod(lambda context, *gradients: (None, *backward(gradients))),
    }
    call: Any = type("RemoteCall", (torch.autograd.Function,), passes)
    # The first input stands for the other process's own parameters, so there is always one to differentiate by.
    joined = dict(zip(map(id, outputs), call.apply(torch.zeros((), requires_grad=True), *inputs), strict=True))
    return mapped(result, lambda part: joined.get(id(part), part))
