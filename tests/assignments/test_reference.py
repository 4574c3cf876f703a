"""The reference against the course's published figures, and against numerical gradients."""

import runpy

import numpy as np
import pytest

from benchmarks.cats import accuracies, load_dataset
from reference import week2, week3
from tests.support.making import ROOT, graded_by, lost

load_planar_dataset = runpy.run_path(ROOT / "assignments/week3/planar_utils.py")["load_planar_dataset"]


def differences(cost, array):
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        step = np.zeros_like(array)
        step[index] = 1e-6
        gradient[index] = (cost(array + step) - cost(array - step)) / 2e-6
    return gradient


def test_every_reference_earns_full_marks(grader, rubrics):
    for name in rubrics:
        (result,) = graded_by(grader, {"work.py": (ROOT / "reference" / f"{name}.py").read_bytes()})
        assert (result.assignment, result.score, result.max_score, lost(result)) == (name, 100, 100, set())


def test_the_stand_in_has_the_real_layout_and_can_be_learnt():
    train, Y_train, test, Y_test, classes = load_dataset()
    assert (train.shape, train.dtype, Y_train.shape) == ((209, 64, 64, 3), np.uint8, (1, 209))
    assert (test.shape, Y_test.shape, list(classes)) == ((50, 64, 64, 3), (1, 50), [b"non-cat", b"cat"])
    on_train, on_test = accuracies(None, 0.005, 500)
    assert on_train > 80
    assert on_test > 70


def test_the_flower_figures():
    X, Y = load_planar_dataset()
    np.random.seed(2)
    parameters, costs = week3.initialize_parameters(2, 4, 1), []
    for _ in range(10_000):
        A2, cache = week3.forward_propagation(X, parameters)
        costs.append(week3.compute_cost(A2, Y))
        parameters = week3.update_parameters(parameters, week3.backward_propagation(parameters, cache, X, Y), 0.5)
    published = [0.6930480201, 0.3098018601, 0.2634715509, 0.2284640805]
    assert [costs[step] for step in (0, 1000, 5000, 9000)] == pytest.approx(published, abs=1e-9)
    assert np.mean(week3.predict(parameters, X) == Y) == 0.905


def test_week2_gradients():
    rng = np.random.default_rng(0)
    w, b, X, Y = rng.normal(size=(3, 1)), np.array(0.4), rng.normal(size=(3, 5)), np.array([[0.0, 1, 1, 0, 1]])
    grads, _ = week2.propagate(w, b, X, Y)
    assert grads["dw"] == pytest.approx(differences(lambda w: week2.propagate(w, b, X, Y)[1], w), rel=1e-6)
    assert grads["db"] == pytest.approx(differences(lambda b: week2.propagate(w, b, X, Y)[1], b), rel=1e-6)


@pytest.mark.parametrize("name", ["W1", "b1", "W2", "b2"])
def test_week3_gradients(name):
    rng = np.random.default_rng(0)
    shapes = {"W1": (4, 3), "b1": (4, 1), "W2": (1, 4), "b2": (1, 1)}
    parameters = {key: rng.normal(size=shape) for key, shape in shapes.items()}
    X, Y = rng.normal(size=(3, 5)), np.array([[0.0, 1, 1, 0, 1]])

    def cost(value):
        return week3.compute_cost(week3.forward_propagation(X, parameters | {name: value})[0], Y)

    grads = week3.backward_propagation(parameters, week3.forward_propagation(X, parameters)[1], X, Y)
    assert grads[f"d{name}"] == pytest.approx(differences(cost, parameters[name]), rel=1e-5)
