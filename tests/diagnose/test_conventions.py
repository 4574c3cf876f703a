"""Findings use an assignment's own words for its data, and none of the lectures'."""

import pytest

from tests.support.labs import said

OWN = "from grader import Conventions\nlab.conventions = Conventions(examples='N', axes='Examples are rows.')"


@pytest.mark.parametrize("declared", ["", OWN], ids=["none", "own"])
def test_a_finding_uses_only_declared_conventions(make_lab, declared):
    case = "{'x': draw.normal(draw.examples(), draw.size())}"
    grade = make_lab("def f(x):\n    return x.sum(axis=0) / x.shape[0]", declared, f=case)
    message = said(grade("def f(x):\n    return x.sum(axis=0) / x.shape[1]"))
    assert "instead of by the number of examples" in message
    assert ("N = " in message, "Examples are rows." in message) == (bool(declared), bool(declared))
    assert ("m = " in message, "column" in message) == (False, False)
