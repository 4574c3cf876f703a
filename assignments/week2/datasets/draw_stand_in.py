"""Draws the stand-in data set: cartoon cat faces against balls, boxes and houses. Run it to write both files."""

from pathlib import Path

import h5py
import numpy as np

UP, ACROSS = np.mgrid[32:-32:-1, -32:32]


def picture(rng: np.random.Generator, is_cat: bool) -> np.ndarray:
    size = rng.uniform(13, 21)
    x, y = (ACROSS - rng.normal(0, 3.5)) / size, (UP - rng.normal(-3, 3.5)) / size
    image = np.empty((64, 64, 3))
    image[:] = rng.uniform([60, 90, 90], [170, 200, 220])
    image[rng.uniform(-30, -5) > UP] *= rng.uniform(0.6, 1.0)
    # Cats tend to be warmer in colour than other things, as they are in photographs.
    colour = rng.uniform([130, 80, 40], [250, 190, 150]) if is_cat else rng.uniform([40, 60, 40], [220, 210, 220])
    if is_cat:
        ears = (y > 0.4) & (y < 1.5 - 2.2 * abs(abs(x) - 0.6))
        image[(x**2 + (1.1 * y) ** 2 < 1) | ears] = colour
        image[(abs(x) - 0.4) ** 2 + (y - 0.15) ** 2 < 0.025] = 25
        image[(y < -0.15) & (y > -0.4 + 1.3 * abs(x))] = (200, 90, 100)
    else:
        ball, box = x**2 + y**2 < 1, np.maximum(abs(x), abs(y)) < 0.85
        image[[ball, box, box | ((y > 0.8) & (y < 1.7 - 0.8 * abs(x)))][rng.integers(3)]] = colour
    return image.astype(np.uint8)


def write(folder: Path) -> None:
    rng = np.random.default_rng(2)
    for part, count, cats in [("train", 209, 72), ("test", 50, 33)]:
        labels = rng.permutation(np.arange(count) < cats).astype(np.int64)
        images = np.stack([picture(rng, bool(label)) for label in labels])
        with h5py.File(folder / f"{part}_catvnoncat.h5", "w") as file:
            file.attrs["note"] = "A drawn stand-in for the course's photographs."
            file.create_dataset(f"{part}_set_x", data=images, chunks=images.shape, compression=9)
            file[f"{part}_set_y"] = labels
            file["list_classes"] = np.array([b"non-cat", b"cat"])


if __name__ == "__main__":
    write(Path(__file__).parent)
