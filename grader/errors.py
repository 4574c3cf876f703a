"""The two failures that get a sentence instead of a traceback."""


class Refusal(Exception):
    """The command cannot go on. The message tells its user why, and what to do."""


class Unreadable(Exception):
    """One submission cannot be read. The message names the cause, and the batch goes on."""
