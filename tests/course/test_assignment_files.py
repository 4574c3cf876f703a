"""A mistake in an assignment's own files gets one line, with the file and the line at fault."""

import pytest

from grader.authoring.validate.stages import Validation
from grader.course.load import Course
from grader.model.errors import UserError
from tests.support.making import grader_command, write_files

REFERENCE = """\
import numpy as np
def slope(z, power=2):
    dz = power * z ** (power - 1)
    return dz
"""
ASSIGNMENT = """\
import numpy as np
from grader import Assignment
lab = Assignment("Lab")
def check(probe):
    yield from ()
@lab.exercise(points=10)
def slope(draw):
    z = draw.normal(draw.size())
    return {"z": z, "power": 3}
slope.mistake("no factor", hint="Bring the power down.", replace="power * ", by="")
"""
WITH_CHECK = ("points=10", "points=10, check=check")


def course_with(folder, *edits):
    """`edits` alternate old text and new, in whichever of the two files has it."""
    files = {"reference/lab.py": REFERENCE, "assignments/lab/assignment.py": ASSIGNMENT}
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        (name,) = [name for name, text in files.items() if old in text]
        files[name] = files[name].replace(old, new)
    return Course(write_files(folder, files))


@pytest.mark.parametrize(
    ("edits", "place", "words"),
    [
        (('"z": z,', '"z" z,'), "assignment.py, line 9", "SyntaxError"),
        (("return dz", "return dz +"), "lab.py, line 4", "SyntaxError"),
        (("import Assignment", "import Asignment"), "assignment.py, line 2", "Asignment"),
        (('lab = Assignment("Lab")', "raise SystemExit"), "assignment.py, line 3", "SystemExit"),
        (('"Lab"', '"Lab", given="x = 1"'), "assignment.py, line 3", "only import lines"),
        (('"Lab"', '"Lab", given="import"'), "assignment.py, line 3", "SyntaxError"),
        (('"Lab"', '"Lab", limits=5'), "assignment.py, line 3", "must be a Limits"),
        (("points=10", "point=10"), "assignment.py, line 6", "'point'"),
        (("points=10", 'points="10"'), "assignment.py, line 6", "number of points"),
        (("points=10", "points=10, cost=3"), "assignment.py, line 6", "must be functions"),
        (("(points=10)", ""), "assignment.py, line 6", "TypeError"),
        (("def slope(z,", "def gradient(z,"), "assignment.py, line 6", "has no function slope"),
        (("power=2", "power=2, **rest"), "lab.py, line 2", "cannot have *args"),
        (("slope(draw)", "slope()"), "assignment.py, line 6", "argument"),
        (('"z": z', '"x": z'), "assignment.py, line 6", "takes 'z', but this case gives it 'x' and 'power'"),
        (('"power": 3', '"powr": 3'), "assignment.py, line 6", "takes 'power'"),
        (('{"z": z, "power": 3}', "z, 3"), "assignment.py, line 6", "dictionary"),
        (('"power": 3', '"power": slice(3)'), "assignment.py, line 6", "an argument holds an object of type slice"),
        (("draw.normal(", "draw.gauss("), "assignment.py, line 8", "gauss"),
        (("draw.normal(", "draw.reference.make("), "assignment.py, line 8", "has no function make"),
        (("draw.size())", "2); draw.require(z > 99)"), "assignment.py, line 8", "this requirement is not met"),
        (("(power - 1)", "(power - 1) / missing"), "lab.py, line 3", "NameError"),
        (("return dz", "raise ValueError('two\\nlines')"), "lab.py, line 4", "two lines"),
        (("return dz", "return iter(dz)"), "assignment.py, line 6", "result holds an object of type iterator"),
        (("return dz", "return __import__('pandas').Series(dz).rolling(2)"), "assignment.py, line 6", "type Rolling"),
        (("points=10", "points=10, ungraded='dz'"), "assignment.py, line 6", "a list of names"),
        (("points=10", "points=10, ungraded=['cache']"), "assignment.py, line 6", "no part of the result"),
        (("points=10", "points=10, ungraded=['dz']"), "assignment.py, line 6", "nothing to check"),
        (("points=10", "points=10, layouts=[3]"), "assignment.py, line 6", "a list of functions"),
        (("points=10", "points=10,\n layouts=[lambda dz, _: dz.mode]"), "assignment.py, line 7", "AttributeError"),
        (("return dz", "dz"), "assignment.py, line 6", "returns nothing"),
        (("return dz", "return dz * np.nan"), "assignment.py, line 6", "not finite"),
        (("points=10", "points=10, vectorised=True"), "assignment.py, line 6", "draw.examples()"),
        (("points=10", "points=10,\n cost=lambda f, z, power: 1 / 0"), "assignment.py, line 7", "ZeroDivision"),
        (("points=10", "points=10, cost=lambda f, x: x"), "assignment.py, line 6", "argument 'z'"),
        (("points=10", "points=10, cost=lambda f, z, power: None"), "assignment.py, line 6", "must return a number"),
        (("points=10", "points=10, cost=lambda f, z, power: z**2"), "assignment.py, line 6", "dz is not the gradient"),
        (("points=10", "points=10, cost=lambda f, z, power: z", "dz", "g"), "assignment.py, line 6", "d<argument>"),
        ((*WITH_CHECK, "yield from ()", "yield probe.result.mode"), "assignment.py, line 5", "AttributeError"),
        ((*WITH_CHECK, "yield from ()", "return True"), "assignment.py, line 4", "a check must yield"),
        ((*WITH_CHECK, "yield from ()", "yield 'wrong'"), "assignment.py, line 4", "a check must yield"),
        (("points=10", "points=10,\n picture=lambda s, r: r.slope()"), "assignment.py, line 7", "TypeError"),
        (("points=10", "points=10,\n picture=lambda s, r: None"), "assignment.py, line 7", "must return a Picture"),
        (('replace="power * "', 'replace="n * "'), "assignment.py, line 10", "which is not in slope"),
    ],
)
def test_a_mistake_is_given_its_line(tmp_path, edits, place, words):
    with pytest.raises(UserError) as refusal:
        list(Validation(course_with(tmp_path, *edits), "lab", other_secrets=0, jobs=1).stages())
    (message,) = str(refusal.value).splitlines()
    assert f"{place}: " in message
    assert words in message


def test_a_check_that_raises_while_grading_gives_no_traceback(tmp_path):
    course_with(tmp_path, *WITH_CHECK, "yield from ()", "yield 1 / 0")
    ran = grader_command("check", tmp_path / "reference/lab.py", "--course", tmp_path)
    assert ran.returncode == 1
    assert ran.stderr.endswith("assignment.py, line 5: ZeroDivisionError: division by zero\n")
    assert ran.stderr.count("\n") == 1


def test_a_case_beside_a_kink_is_drawn_again(tmp_path):
    course = course_with(
        tmp_path,
        *("points=10", "points=10, cost=lambda f, z, power: abs(z), public=8"),
        *("z ** (power - 1)", "np.sign(z) / power"),
        *("draw.normal(draw.size())", "draw.rng.choice([4e-6, 0.5], 2)"),
    )
    cases = course.rubric("lab").exercises["slope"].cases
    assert {float(z) for case in cases.public for z in case.arguments["z"]} == {0.5}
