"""Starts pytest with the grader's settings alone."""

import os
from collections.abc import Sequence

import pytest

from grader.interfaces.pytest_plugin import Checks
from grader.model.results import Result

# A settings file or a conftest.py near the submission may be the student's, and either can run code.
_ISOLATED = ["-c", os.devnull, "--rootdir=.", "--noconftest", "-p", "no:cacheprovider"]


def run_tests(results: Sequence[Result], options: Sequence[str]) -> int:
    """pytest's exit status."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        patch.delenv("PYTEST_PLUGINS", raising=False)
        return pytest.main([*_ISOLATED, "-p", "pytest_jsonreport.plugin", *options], plugins=[Checks(results)])
