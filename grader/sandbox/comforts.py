"""What learners' code expects of the notebook around it, and that has no bearing on a result."""

import builtins
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

# They only show things. Standing in for them always, installed or not, gives the same mark on every machine.
FOR_SHOW = {"IPython", "ipywidgets", "loguru", "seaborn", "tqdm"}


class Silent:
    """Takes any call and shows nothing. As a progress bar it passes its items on, and as a decorator its function."""

    def __init__(self, name: str = "", items: Any = ()) -> None:
        self._name, self._items = name, items

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return ["clear_output", "tqdm", "trange"]
        if name.startswith("__"):
            raise AttributeError(name)
        return Silent(name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._name in ("trange", "tnrange"):
            return Silent(items=range(*args))
        first = args[0] if args else kwargs.get("iterable", ())
        return first if callable(first) else Silent(items=first)

    def __iter__(self) -> Iterator[Any]:
        yield from self._items

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


def notebook_names() -> dict[str, Any]:
    """The names that a notebook has without an import. In an exported one, each magic is a call of `get_ipython`."""
    return {"display": print, "get_ipython": _SHELL}


def stand_in_for_shows() -> None:
    """Only for the student's own imports: an installed package may need the real one."""
    real = builtins.__import__

    def import_(name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
        is_own = bool(globals) and globals.get("get_ipython") is _SHELL
        return Silent() if is_own and name.partition(".")[0] in FOR_SHOW else real(name, globals, *args, **kwargs)

    builtins.__import__ = import_


def made_folder_for(error: BaseException) -> bool:
    """A function may save into a folder that the student has, or that a line which is not loaded makes."""
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, str):
        folder = Path(error.filename).parent
        if not folder.anchor and ".." not in folder.parts:
            with suppress(OSError):
                folder.mkdir(parents=True)
                return True
    return False


_SHELL = Silent()
