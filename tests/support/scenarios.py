"""An assignment with a class, a generator and a function argument."""

MODEL = """
def squash(z):
    ### BEGIN SOLUTION
    return np.tanh(z)
    ### END SOLUTION


class NotFitted(RuntimeError):
    pass


class Ridge:
    def __init__(self, penalty):
        self.penalty = penalty
        self.params = {}

    def fit(self, X, y):
        ### BEGIN SOLUTION
        gram = X.T @ X + self.penalty * np.eye(X.shape[1])
        self.params["w"] = np.linalg.solve(gram, X.T @ y)
        return self
        ### END SOLUTION

    def predict(self, X):
        ### BEGIN SOLUTION
        if not self.params:
            raise NotFitted("call fit first")
        return squash(X @ self.params["w"])
        ### END SOLUTION

    def loss(self, X, y):
        ### BEGIN SOLUTION
        error = X @ self.params["w"] - y
        return error @ error, 2 * X.T @ error
        ### END SOLUTION


def batches(X, size):
    ### BEGIN SOLUTION
    for start in range(0, len(X), size):
        yield X[start : start + size]
    ### END SOLUTION


def newton(f, slope, x):
    ### BEGIN SOLUTION
    for _ in range(30):
        x = x - f(x) / slope(x)
    return x
    ### END SOLUTION


def cube_root(c):
    ### BEGIN SOLUTION
    return newton(lambda x: x**3 - c, lambda x: 3 * x * x, 2.0)
    ### END SOLUTION
"""
SCENARIOS = """
from grader import Gradient

def data(draw):
    rows, columns = 10 + draw.size(), draw.size()
    return draw.normal(rows, columns), draw.normal(rows)

@lab.exercise(points=10)
def squash(draw):
    return {"z": draw.normal(4)}

@lab.scenario(points=10)
def fitting(code, draw):
    model = code.Ridge(draw.uniform(low=1, high=2))
    yield "fit returns the model", model.fit(*data(draw)) is model
    yield "weights", model.params["w"]

@lab.scenario(points=10)
def predicting(code, draw):
    X, y = data(draw)
    yield "predictions", code.Ridge(0.5).fit(X, y).predict(X)

@lab.scenario(points=10)
def too_early(code, draw):
    try:
        code.Ridge(1.0).predict(data(draw)[0])
        yield "refused", False
    except RuntimeError:
        yield "refused", True

@lab.scenario(points=10)
def slopes(code, draw):
    (X, y), model = data(draw), code.Ridge(0.0)
    model.params["w"] = draw.normal(X.shape[1])
    loss, dw = model.loss(X, y)
    yield "loss", loss
    yield "dw", Gradient(dw, of=lambda: model.loss(X, y)[0], by=model.params["w"])

@lab.scenario(points=10)
def batching(code, draw):
    for batch in code.batches(draw.normal(7 + draw.size(), 2), 3):
        yield "batch", batch

@lab.exercise(points=10)
def newton(draw):
    c = draw.reference.squash(draw.uniform()) + 3
    return {"f": lambda x: x * x - c, "slope": lambda x: 2 * x, "x": 3.0}

@lab.exercise(points=10)
def cube_root(draw):
    return {"c": draw.uniform(low=3, high=20)}
"""
LIMITS = "lab.limits = Limits(cpu_seconds=0.5, wall_seconds=6)\n"


def edited(*edits):
    """The right answer. `edits` alternate old text and new."""
    work = MODEL
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in work
        work = work.replace(old, new)
    return "import numpy as np\n" + work
