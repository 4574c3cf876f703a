"""Right code keeps every point however it is written, and a mistake is charged once."""

import pytest

from tests.support.making import exercise, lost, solution
from tests.support.mistakes import COST, DB, DW, SIGMOID, SLOPE, UPDATE

W3_UPDATE = "def update_parameters(parameters, grads, learning_rate=1.2):"
W3_RETURN = 'return {"W1": W1, "b1": b1, "W2": W2, "b2": b2}'
IN_PLACE = (W3_RETURN, "parameters.update(W1=W1, b1=b1, W2=W2, b2=b2)\n    return parameters")
IGNORES_RESULT = (UPDATE, "update_parameters(parameters, grads)")
OWN_CACHE = ('{"Z1": Z1,', '{"slope": 1 - A1**2, "Z1": Z1,', SLOPE, 'cache["slope"]')
START = "parameters = initialize_parameters(n_x, n_h, n_y)"
INLINE_START = (
    START,
    "rng = np.random.default_rng()\n    parameters = dict(W1=rng.normal(0, 0.01, (n_h, n_x)), b1=np.zeros((n_h, 1)),"
    " W2=rng.normal(0, 0.01, (n_y, n_h)), b2=np.zeros((n_y, 1)))",
)
LAST_COST = ('{cost}")\n    return parameters', '{cost}")\n    print(cost)\n    return parameters')
BAD_SIGMOID = (SIGMOID, "s = z")

RIGHT = {
    "float32": solution(2, SIGMOID, "s = 1 / (1 + np.exp(-np.float32(z)))", DW, DW + ".astype(np.float32)"),
    "an epsilon": solution(2, COST, "cost = -np.mean(Y * np.log(A + 1e-7) + (1 - Y) * np.log(1 - A + 1e-7))"),
    "clipping": solution(2, COST, "P = np.clip(A, 1e-7, 1 - 1e-7)\n    cost = -np.log(np.where(Y, P, 1 - P)).mean()"),
    "a (1, 1) cost": solution(2, "cost = np.squeeze(cost)", "cost = np.reshape(cost, (1, 1))"),
    "a (1,) bias": solution(2, "b = 0.0", "b = np.zeros(1)", DB, "db = np.mean(A - Y, axis=1)"),
    "lists for tuples": solution(2, "return w, b", "return [w, b]", "return grads, cost", "return [grads, cost]"),
    "costs as an array": solution(2, "return params, grads, costs", "return params, grads, np.array(costs)"),
    "costs in a deque": solution(2, "costs = []", "costs = deque()", before="from collections import deque"),
    "text of its own class": solution(2, '"w": w,\n', '"w": w, "by": Name("a"),\n', before="class Name(str): pass"),
    "extra keys of any kind": solution(2, '"costs": costs,', '"costs": costs, 3: print, "all": np.zeros(10**7),'),
    "prints and warnings": solution(
        2, SIGMOID, "print('é' * 50); warnings.warn('hm'); np.log(0.0)\n    " + SIGMOID, before="import warnings"
    ),
    "np.matrix": solution(2, "return Y_prediction", "return np.matrix(Y_prediction)"),
    "an extra optional parameter": solution(2, "def predict(w, b, X)", "def predict(w, b, X, threshold=0.5)"),
    "keyword-only settings": solution(2, "Y_test, num_iterations=", "Y_test, *, num_iterations="),
    "no print_cost": solution(
        2,
        ", learning_rate=0.5, print_cost=False)",
        ", learning_rate=0.5)",
        "learning_rate, print_cost)",
        "learning_rate)",
    ),
    "settings in another order": solution(
        2, "num_iterations=2000, learning_rate=0.5", "learning_rate=0.5, num_iterations=2000"
    ),
    "a loop over the examples": solution(2, DW, "dw = sum(X[:, [i]] * (A - Y)[0, i] for i in range(m)) / m"),
    "np.vectorize": solution(2, after="import math\nsigmoid = np.vectorize(lambda z: 1 / (1 + math.exp(-z)))"),
    "a decorator": solution(
        2, "def sigmoid", "@loud\ndef sigmoid", before="def loud(f):\n    return lambda *a, **k: f(*a, **k)"
    ),
    "annotations that name nothing": solution(2, "def sigmoid(z)", "def sigmoid(z: NDArray) -> List[float]"),
    "progress in tenths": solution(2, "if print_cost:", "if i % (num_iterations // 10) == 0:"),
    "optional settings in another order": solution(
        2,
        "num_iterations=100, learning_rate=0.009",
        "learning_rate=0.009, num_iterations=100",
        "num_iterations, learning_rate, print_cost)",
        "learning_rate, num_iterations)",
    ),
    "settings in keywords": solution(
        2,
        "Y_test, num_iterations=2000, learning_rate=0.5, print_cost=False):",
        "Y_test, **k):\n    num_iterations, learning_rate, print_cost = *k.values(), False",
    ),
    "a decorator that hides the signature": solution(
        3, "def compute_cost", "@loud\ndef compute_cost", before="def loud(f):\n    return lambda *a: f(*a)"
    ),
    "a named tuple": solution(
        3,
        "(n_x, 4, n_y)",
        "Sizes(n_x, 4, n_y)",
        before="import collections\nSizes = collections.namedtuple('Sizes', 'x h y')",
    ),
    "sizes as an array": solution(3, "(n_x, 4, n_y)", "np.array([n_x, 4, n_y])"),
    "an update in place": solution(3, *IN_PLACE, *IGNORES_RESULT),
    "the other taught rate": solution(3, "learning_rate=1.2", "learning_rate=0.5"),
    "a rate that must be given": solution(
        3,
        "n_h, num_iterations=10000",
        "n_h, learning_rate, num_iterations=10000",
        UPDATE,
        UPDATE[:-1] + ", learning_rate)",
    ),
    "a start of its own": solution(3, *INLINE_START),
    "a start of its own that is never seen": solution(3, *INLINE_START, *LAST_COST),
    "its own cache": solution(3, *OWN_CACHE),
    "a rewritten forward pass": solution(3, 'A1 = cache["A1"]', 'A1 = forward_propagation(X, parameters)[1]["A1"]'),
    "no import of sigmoid": solution(3, "from planar_utils import sigmoid", ""),
    "a broken import of sigmoid": solution(3, "from planar_utils", "from course1.week3.helpers"),
    "the helper module by name": solution(
        3, "from planar_utils import sigmoid", "import planar_utils as pu", "= sigmoid", "= pu.sigmoid"
    ),
}

CHARGED_ONCE = {
    "a helper under an alias": (
        solution(
            2, *BAD_SIGMOID, "def predict(w, b, X)", "def predict(w, b, X, f=sigmoid)", "A = sigmoid(w.T", "A = f(w.T"
        ),
        "sigmoid",
    ),
    "a missing helper": (solution(2, "def propagate", "def unused"), "propagate"),
    "a misspelt and wrong helper": (solution(2, *BAD_SIGMOID).replace("sigmoid", "sigmod"), "sigmoid"),
    "a helper's own parameter names": (
        solution(2, "def sigmoid(z)", "def sigmoid(t)", "sigmoid(w.T @", "sigmoid(t=w.T @"),
        "sigmoid",
    ),
    "a helper's own result": (
        solution(
            2,
            "return grads, cost",
            "return dw, db, cost",
            "grads, cost = propagate(w, b, X, Y)",
            "dw, db, cost = propagate(w, b, X, Y)\n        grads = dict(dw=dw, db=db)",
        ),
        "propagate",
    ),
    "a wrong update in place": (
        solution(3, *IN_PLACE, *IGNORES_RESULT, "W1 - learning_rate", "W1 + learning_rate"),
        "update_parameters",
    ),
    "an update that returns nothing": (
        solution(3, W3_RETURN, "parameters.update(W1=W1, b1=b1, W2=W2, b2=b2)", *IGNORES_RESULT),
        "update_parameters",
    ),
    "a wrong forward pass with its own cache": (solution(3, *OWN_CACHE, "A1) + b2", "A1)"), "forward_propagation"),
    "a broken cost with three arguments": (solution(3, "/ m\n    cost =", "/\n    cost ="), "compute_cost"),
    "a helper that spoils NumPy": (solution(2, SIGMOID, "np.dot = None\n    s = z"), "sigmoid"),
    "a wrong helper's own shapes and keys": (
        solution(
            2,
            DW,
            "dw = X @ (A - Y).T",
            "np.squeeze(cost)",
            "np.reshape(cost, (1, 1))",
            '"db": db}\n    return grads',
            '"db": db, "A": A}\n    return grads',
            "costs.append(cost)",
            "costs.append(cost[0, 0] + 0 * grads['A'].sum())",
        ),
        "propagate",
    ),
    "a broken helper's own parameter names": (
        solution(2, "def sigmoid(z)", "def sigmoid(t)", SIGMOID, "s = (", "sigmoid(w.T @", "sigmoid(t=w.T @"),
        "sigmoid",
    ),
    "an update in place that raises": (
        solution(3, *IN_PLACE, *IGNORES_RESULT, "W1 - learning_rate", "W1 - rate"),
        "update_parameters",
    ),
    "a last function that spoils NumPy": (solution(2, "    return d", "    np.dot = None"), "model"),
    "a helper that is the course's": (
        solution(2, "def sigmoid(z)", "from planar_utils import sigmoid\ndef old(z)"),
        "sigmoid",
    ),
    "a helper that knows only the public cases": (
        solution(2, "np.zeros((dim, 1))", "np.zeros((min(dim, 64), 1))"),
        "initialize_with_zeros",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_code_keeps_every_point(grade, name):
    assert lost(grade(RIGHT[name])) == set()


@pytest.mark.parametrize("name", CHARGED_ONCE)
def test_a_mistake_is_charged_once(grade, name):
    source, wrong = CHARGED_ONCE[name]
    assert lost(grade(source)) == {wrong}


def test_a_wrong_caller_is_not_saved_by_a_lent_helper(grade):
    result = grade(solution(3, "W1 - learning_rate", "W1 + learning_rate", *IGNORES_RESULT))
    assert lost(result) == {"update_parameters", "nn_model"}


def test_a_caller_may_fit_one_wrong_helper_and_borrow_another(grade):
    pair = "return params, grads, costs", "return params, costs", "params, grads, costs = ", "params, costs = "
    assert lost(grade(solution(2, *BAD_SIGMOID, *pair))) == {"sigmoid", "optimize"}


def test_a_caller_says_which_helper_it_was_lent(grade):
    result = grade(solution(2, *BAD_SIGMOID))
    assert [exercise.lent for exercise in result.exercises] == [[], [], *[["sigmoid"]] * 4]


@pytest.mark.parametrize(
    ("edit", "score", "checks"),
    [
        (("return grads, cost", "return grads"), 0, "failed skipped skipped skipped"),
        ((DB, "db = (A - Y) / m"), 3, "passed failed skipped skipped"),
        (("m = X.shape[1]\n    # f", "m = 1\n    # f"), 9, "passed passed failed failed"),
        ((DB, "db = np.nan"), 18, "passed passed passed failed"),
        (("cost = -1", "cost = 1"), 21, "passed passed failed passed"),
    ],
)
def test_each_check_earns_its_part(grade, edit, score, checks):
    propagate = exercise(grade(solution(2, *edit)), "propagate")
    assert (propagate.score, [check.status for check in propagate.checks]) == (score, checks.split())


@pytest.mark.parametrize(
    "body",
    [
        "pass",
        '"""To do."""',
        "raise NotImplementedError",
        "### START CODE HERE ###\n    A = None\n    ### END CODE HERE ###\n    return A.T",
        "### START CODE HERE ###\n    A = \n    ### END CODE HERE ###\n    return A",
        "P = np.zeros((1, X.shape[1]))\n    # YOUR CODE STARTS HERE\n    # YOUR CODE ENDS HERE\n    return P",
    ],
)
def test_an_untouched_stub_earns_nothing(grade, body):
    source = solution(2, "def predict", "def unused", after=f"def predict(w, b, X):\n    {body}")
    predict = exercise(grade(source), "predict")
    assert (predict.status, predict.score) == ("not_attempted", 0)


def test_an_attempt_below_empty_markers_is_an_attempt(grade):
    markers = "# YOUR CODE STARTS HERE\n    # YOUR CODE ENDS HERE\n    "
    propagate = exercise(grade(solution(2, DB, markers + "db = np.sum(A - Y)")), "propagate")
    assert (propagate.status, propagate.score) == ("failed", 18)


def test_unseeded_randomness_gives_the_same_result_each_time(grade):
    source = solution(3, "0.01 * np.random.randn(n_h, n_x)", "np.random.default_rng().normal(size=(n_h, n_x))")
    assert grade(source) == grade(source)
