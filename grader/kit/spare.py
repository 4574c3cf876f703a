"""Starting Python and NumPy is most of a self-check's time, so the next process starts before it is needed."""

import atexit

from grader.sandbox.launch import Child, Unconfined


class WithSpare(Unconfined):
    def __init__(self) -> None:
        self.spare = super().start()
        atexit.register(lambda: self.spare.stop())

    def start(self) -> Child:
        child, self.spare = self.spare, super().start()
        return child
