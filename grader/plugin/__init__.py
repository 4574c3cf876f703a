"""The pytest plugin's options. Every pytest run loads this file, so the rest waits until `--submission` is given."""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("grader", "grading a submission")
    group.addoption(
        "--submission", type=Path, metavar="PATH", help="Grade a file, folder or zip. Each check is a test."
    )
    group.addoption("--course", type=Path, metavar="DIR", help="Default: this folder's, or else the starter course.")
    group.addoption("--assignment", metavar="NAME", help="Default: recognised from the submission's functions.")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """pytest takes PATH for a place to look for settings and `conftest.py`, which would run a student's code."""
    options, settings = early_config.known_args_namespace, early_config.inipath
    if options.submission is None:
        return
    options.noconftest = True
    if settings and not options.inifilename and not Path.cwd().is_relative_to(settings.parent):
        raise pytest.UsageError(
            f"pytest took its settings from {str(settings)!r}, which may be a student's. Add: -c /dev/null --rootdir=."
        )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("submission") is not None:
        from grader.plugin import checks

        config.pluginmanager.register(checks)
