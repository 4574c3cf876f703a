"""torch's tensors, as arguments and as results."""

import pytest

from grader.sandbox.backends.launch import ForkServer, Unconfined
from grader.selfcheck.cases_file import load_cases, save_cases
from grader.selfcheck.check import self_check
from grader.values import wire
from tests.support.labs import said
from tests.support.making import page_for

torch = pytest.importorskip("torch")

TENSOR = "import torch\ndef tensor(draw, *shape):\n    return torch.tensor(draw.normal(*shape), dtype=torch.float32)\n"


def exercise(arguments, options=""):
    return f"{TENSOR}@lab.exercise(points=10, {options})\ndef f(draw):\n    return {arguments}"


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "complex64", "int64", "uint8", "bool"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_a_tensor_arrives_as_it_was_sent(dtype, shape):
    tensor = (5 * torch.rand(shape)).to(getattr(torch, dtype))
    sent = wire.encode(tensor)
    torch.testing.assert_close(wire.decode_native(sent), tensor, rtol=0, atol=0)
    assert wire.encode(wire.decode(sent)) == sent


def test_a_parameter_arrives_with_its_gradient():
    parameter = torch.nn.Parameter(torch.ones(2))
    (3 * parameter).sum().backward()
    arrived = wire.decode_native(wire.encode(parameter))
    assert (type(arrived), arrived.requires_grad, arrived.grad.tolist()) == (torch.nn.Parameter, True, [3, 3])


def test_a_dtype_and_a_device_arrive_as_they_were_sent():
    options = [torch.float16, torch.device("cpu")]
    assert wire.decode_native(wire.encode(options)) == options


def test_shapes_and_values(make_lab, shared_server, tmp_path):
    right = "def f(x):\n    y = x - x.mean(dim=0)\n    return y, y.mean(), x.argmax(dim=1)"
    grade = make_lab(right, exercise("{'x': tensor(draw, 4, 3).requires_grad_()}"))
    (tmp_path / "cases.h5").write_bytes(save_cases(grade.course.rubric("lab")))
    kit = load_cases(tmp_path / "cases.h5", {})
    for old, new, score, message in [
        ("y.mean()", "0", 10, ""),
        ("y = x -", "y = x.double() -", 10, ""),
        ("x - x.mean(dim=0)", "x.mean(dim=0) - x", 3, "opposite sign"),
        ("return y,", "return y.T,", 1, "has shape (3, 4), but should have shape (4, 3)"),
        ("argmax", "argmin", 3, "right value"),
    ]:
        result = grade(work := right.replace(old, new))
        assert (result.score, message in said(result)) == (score, True), said(result)
        assert "work.py" in page_for(result)
        assert self_check(kit, {"work.py": work.encode()}, shared_server).found_no_fault == (score == 10)


def test_a_gradient_check_in_float32(make_lab):
    right = "import torch\ndef f(x, w):\n    y = torch.tanh(x @ w)\n    dw = x.T @ (1 - y**2)\n    return y.sum(), dw"
    cost = "cost=lambda code, x, w: code.f(x, w)[0]"
    grade = make_lab(right, exercise("{'x': tensor(draw, 4, 3), 'w': tensor(draw, 3).requires_grad_()}", cost))
    by_autograd = "def f(x, w):\n    y = (x @ w).tanh().sum()\n    y.backward()\n    return y.item(), w.grad"
    assert grade(by_autograd).score == 10
    result = grade(right.replace("1 - y**2", "1 + y**2"))
    assert result.score == 6 and "gradient" in said(result)
    assert "1 + y**2" in result.exercises[0].findings[0].code


TRAINING = """
import torch
def f(x):
    layer = torch.nn.Linear(3, 1)
    optimiser = torch.optim.SGD(layer.parameters(), 0.1)
    for _ in range(20):
        optimiser.zero_grad()
        (layer(x + torch.randn(3)) ** 2).mean().backward()
        optimiser.step()
    print(layer.weight)
    return layer.weight
"""


@pytest.mark.parametrize("level", ["landlock", "seccomp", "none"])
def test_seeded_training_within_the_default_limits(make_lab, monkeypatch, level):
    monkeypatch.setenv("GRADER_SANDBOX", level)
    sandbox = Unconfined() if level == "none" else ForkServer()
    grade = make_lab(TRAINING, exercise("{'x': tensor(draw, 4, 3)}"), sandbox=sandbox)
    assert grade(TRAINING).score == 10
    assert grade.course.rubric("lab").exercises["f"].cases.is_random


def test_a_module_in_a_scenario(make_lab):
    module = """
    import torch
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.randn(3, 2))
        def forward(self, x):
            return (x @ self.weight).tanh()
        def clip(self, x):
            x.clamp_(min=0)
    """
    scenario = f"""{TENSOR}@lab.scenario(points=10)\ndef layer(code, draw):
    layer, x = code.Layer(), tensor(draw, 4, 3)
    with torch.no_grad():
        layer.weight.copy_(tensor(draw, 3, 2))
    yield "output", layer(x)
    layer.clip(x)
    yield "clipped", x"""
    grade = make_lab(module, scenario)
    assert grade(module.replace("randn", "zeros")).score == 10
    assert "clipped" in said(grade(module.replace("clamp_", "clamp")))


def test_backward_in_a_scenario_reaches_the_students_code(make_lab):
    module = """
    import torch
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x * x
        @staticmethod
        def backward(context, gradient):
            return 2 * context.saved_tensors[0] * gradient
    class Layer(torch.nn.Linear):
        def forward(self, x):
            return Square.apply(super().forward(x))
    """
    scenario = f"""{TENSOR}from grader import Gradient\n@lab.scenario(points=10)\ndef layer(code, draw):
    layer, x = code.Layer(3, 3), tensor(draw, 4, 3).requires_grad_()
    layer.load_state_dict({{"weight": tensor(draw, 3, 3), "bias": tensor(draw, 3)}})
    cost = lambda: layer(layer(x).tanh()).mean()
    cost().backward()
    yield "cost", cost()
    yield "dx", Gradient(x.grad, cost, x)
    yield "dweight", Gradient(layer.weight.grad, cost, layer.weight)"""
    grade = make_lab(module, scenario)
    assert grade(module.replace("x * x", "x**2")).score == 10
    assert grade(module.replace("2 * context", "context")).score == 6
    assert "Line 10 raised IndexError" in said(grade(module.replace("[0]", "[1]")))


def test_code_that_asks_for_a_gpu_is_held(make_lab):
    grade = make_lab("def f(x):\n    return 2 * x", exercise("{'x': tensor(draw, 4)}"))
    assert grade("def f(x):\n    return (2 * x.cuda()).cpu()").status == "held"


def test_a_variable(make_lab):
    script = "import torch\ntorch.manual_seed(0)\nw = torch.randn(3, requires_grad=True)\n"
    script += "(w**2).sum().backward()\nslope = w.grad"
    grade = make_lab(script, "lab.variable('slope', points=10)")
    assert [grade(script.replace("w**2", cost)).score for cost in ("w * w", "w**3")] == [10, 0]


@pytest.mark.parametrize("level", ["landlock", "seccomp"])
def test_an_assignment_on_arrays_accepts_a_tensor_or_a_series(make_lab, monkeypatch, level):
    monkeypatch.setenv("GRADER_SANDBOX", level)
    grade = make_lab("def f(x):\n    return 2 * x", f="{'x': draw.normal(4)}", sandbox=ForkServer())
    assert grade("import torch\ndef f(x):\n    return 2 * torch.tensor(x, requires_grad=True)").score == 10
    assert grade("import pandas\ndef f(x):\n    return pandas.Series(2 * x, list('abcd'))").score == 10
