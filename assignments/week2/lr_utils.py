"""Week 2's pictures.

The files in datasets/ are a stand-in: drawn cat faces and other shapes, in the layout of the course's photographs.
To use the real train_catvnoncat.h5 and test_catvnoncat.h5, put them in datasets/ in place of these.
"""

from pathlib import Path

import numpy as np


def load_dataset(folder: str | Path | None = None) -> tuple[np.ndarray, ...]:
    """Train images (m, 64, 64, 3), train labels (1, m), test images, test labels, and the class names."""
    import h5py

    folder = Path(folder or Path(__file__).with_name("datasets"))
    arrays = []
    for part in ("train", "test"):
        with h5py.File(folder / f"{part}_catvnoncat.h5") as file:
            arrays += [file[f"{part}_set_x"][:], file[f"{part}_set_y"][:].reshape(1, -1)]
            classes = file["list_classes"][:]
    return (*arrays, classes)
