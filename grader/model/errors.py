"""The two failures that get a sentence instead of a traceback."""


class UserError(Exception):
    """The command cannot go on. The message tells its user why, and what to do."""


class Unreadable(Exception):
    """One submission cannot be read. The message names the cause, and the batch goes on."""


def no_sandbox(where: str) -> UserError:
    return UserError(
        f"{where} has no sandbox (it needs Linux with seccomp and libseccomp), so a submission could read and change "
        "your files. If you trust the code, add --trust."
    )
