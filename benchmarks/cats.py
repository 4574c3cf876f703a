"""Compares week 2's reference with the course's published accuracies, on the course's own photographs.

    python -m benchmarks.cats FOLDER

FOLDER holds train_catvnoncat.h5 and test_catvnoncat.h5, which are not part of this project.
"""

import runpy
import sys

import numpy as np

from grader.course.find import STARTER
from reference import week2

# By learning rate and number of steps: the accuracy on the training set and on the test set, in percent.
PUBLISHED = {
    (0.01, 1500): (99.52153110047847, 68),
    (0.001, 1500): (88.99521531100478, 64),
    (0.0001, 1500): (68.42105263157895, 36),
    (0.005, 2000): (99.04306220095694, 70),
}
load_dataset = runpy.run_path(str(STARTER / "assignments/week2/lr_utils.py"))["load_dataset"]


def accuracies(folder: str | None, rate: float, steps: int) -> tuple[float, float]:
    train, Y_train, test, Y_test, _ = load_dataset(folder)
    X_train, X_test = (images.reshape(len(images), -1).T / 255 for images in (train, test))
    d = week2.model(X_train, Y_train, X_test, Y_test, steps, rate)
    return 100 * np.mean(d["Y_prediction_train"] == Y_train), 100 * np.mean(d["Y_prediction_test"] == Y_test)


def main(folder: str) -> int:
    measured = {settings: accuracies(folder, *settings) for settings in PUBLISHED}
    for (rate, steps), (train, test) in measured.items():
        print(f"rate {rate}, {steps} steps: {train:.2f}% and {test:.2f}%, published {PUBLISHED[rate, steps]}")
    return 0 if np.allclose([*measured.values()], [*PUBLISHED.values()]) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
