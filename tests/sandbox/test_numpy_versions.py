"""Code for any NumPy from 1.19 on earns its marks on whichever runs these tests."""

import numpy as np
import pytest

from tests.support.labs import said

ONE = "x[None].sum(axis=1)"  # The total, as an array of one element.
OLD_FORMS = {
    "float": f"return float({ONE})",
    "int": f"return x.sum() + int(0 * {ONE})",
    "math": f"return math.fsum([{ONE}])",
    "formatting": f"return float('%.12f' % {ONE})",
    "an entry": f"out = np.zeros((2, 2)); out[0, 1] = {ONE}; return out[0, 1]",
    "an entry that is added to": f"out = np.zeros(2); out[1] += {ONE}[None]; return out[1]",
    "an integer entry": f"out = np.ones(2, int); out[1] = {ONE} * 0; return x.sum() + out[1]",
    "np.float": "return x.astype(np.float).sum()",
    "np.int": "return x.sum() * np.int(1)",
    "np.asscalar": f"return np.asscalar({ONE})",
}
ANY_VERSION = {
    "np.product": "return np.product([x.sum(), 1])",
    "np.Inf": "return min(x.sum(), np.Inf)",
    "np.trapz": "return np.trapz([0, *x, 0])",
    "a method": "return x.sum() + 0 * x.ptp()",
    "a generator": "return np.sum(entry for entry in x)",
    "a keyword": "return np.reshape(x, newshape=(1, -1)).sum()",
    "copy=False": "return np.array(list(x), copy=False).sum()",
    "a ragged array": "return np.array([x, x[:1]])[0].sum()",
    "a star import": "return asfarray(x).sum() * product([1])",
    "np.concat": "return np.concat([x, [0]]).sum()",
    "np.trapezoid": "return np.trapezoid([0, *x, 0])",
    "mT": "return x[None].mT.sum()",
    "a new keyword": "return np.clip(x, min=-99).sum()",
    "breakpoint": "breakpoint(); return x.sum()",
    "pdb": "import pdb; pdb.set_trace(); return x.sum()",
    "ipdb": "import ipdb; ipdb.set_trace(); return x.sum()",
}


@pytest.fixture
def total(make_lab):
    grade = make_lab("def total(x):\n    return x.sum()", total="{'x': draw.normal(5)}")
    return lambda body, before="import math": grade(f"import numpy as np\n{before}\ndef total(x):\n    {body}")


@pytest.mark.parametrize("name", OLD_FORMS)
def test_an_old_form_keeps_its_marks_and_gets_advice(total, name):
    result = total(OLD_FORMS[name])
    assert result.score == 10
    assert [(finding.advice, finding.line) for finding in result.exercises[0].findings] == [(True, 4)]


@pytest.mark.parametrize("name", ANY_VERSION)
def test_a_form_that_only_some_versions_have(total, name):
    assert total(ANY_VERSION[name], "from numpy import *" if "star" in name else "").score == 10


def test_the_advice_names_the_newer_form(total):
    assert "no `np.float`. Use `float` instead" in said(total(OLD_FORMS["np.float"]))
    assert "`.item()`" in said(total(OLD_FORMS["float"]))


@pytest.mark.parametrize(
    "body", ["return float(x)", "out = np.zeros(2); out[0] = x; return out[0]", "return np.flot(x)"]
)
def test_what_no_version_runs_is_still_wrong(total, body):
    assert (total(body).status, total(body).exercises[0].status) == ("graded", "raised")


def test_what_only_another_version_runs_is_held(total):
    result = total("np.unstack(x); y = np.zeros(1); y.itemset(0, x.sum()); return y[0]")
    assert (result.status, np.__version__ in result.message) == ("held", True)


def test_the_judges_own_numpy_is_left_alone(total):
    total(OLD_FORMS["np.float"])
    assert type(np.ndarray.__float__).__name__ == "wrapper_descriptor"
