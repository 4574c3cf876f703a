"""Python and NumPy fill many caches on first use. Filled once in the fork server, they are inherited by each child."""

import io
import marshal
from contextlib import redirect_stderr, redirect_stdout

import numpy as np

from grader.model.code import MAIN, Signature
from grader.model.limits import Limits
from grader.sandbox.child import runner
from grader.sandbox.messages import FROM_JUDGE, Call, Channel, Open, Run, Step
from grader.values import wire

_SOURCE = """
def work(a, parts, n=2):
    b = np.dot(a.T, np.random.randn(*a.shape)) @ np.zeros((n, n)) + np.log(np.exp(-a) / n)
    c = np.where(np.tanh(b) > 0.5, 1.0 - np.power(b, 2), np.multiply(1 / n, a**2))
    return {"c": np.sum(c, axis=1, keepdims=True)}, [float(np.squeeze(-np.sum(c) * 0.5 + np.mean(b)))]
"""


def warm_up() -> None:
    program = Open([Step(MAIN, marshal.dumps(compile(_SOURCE, "", "exec")), [])], [], Limits())
    call = Call(wire.encode_each({"a": np.ones((2, 2)), "parts": {"b": (0.5, np.ones(2))}, "n": 2}))
    run = Run([0], Signature("work", ["a", "parts", "n"]), [call])
    with redirect_stdout(None), redirect_stderr(None):
        for _ in range(10):  # Python specialises a function once it has run a few times.
            channel = Channel(stream := io.BytesIO(), stream, FROM_JUDGE)
            channel.send(run)
            stream.seek(0)
            channel.send(runner.Loaded(program, channel.receive(), channel).call(call))
