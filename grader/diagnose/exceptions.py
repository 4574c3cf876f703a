"""Exceptions in plain words."""

import ast
import difflib
import re
import sys
from collections.abc import Iterable

from msgspec import Struct

from grader.diagnose.diagnosis import Diagnosis
from grader.extract.parse import Broken
from grader.extract.resolve import is_variable
from grader.extract.script import Function
from grader.model.marks import FindingKind
from grader.sandbox.forbidden.targets import Targets
from grader.sandbox.messages import Raised

_USUAL_MODULES = {"numpy", "pd", "plt", "scipy", "tf", "torch", *sys.stdlib_module_names}
_SHAPE = r"\([\d, ]*\)"


class PlainError(Struct, frozen=True):
    kind: str
    message: str
    is_at_fault: bool = True  # Whether the line that raised is the line to change.


def in_plain_words(diagnosis: Diagnosis, raised: Raised, code: str, callee: str) -> PlainError:
    """`code` is the student's line that raised, and `callee` the other exercise that it was calling, if any."""
    kind, text = raised.kind, raised.message
    name = diagnosis.exercise.name
    if callee and kind != "MemoryError":
        message = f"`{callee}` cannot work with the arguments that it is given ({kind}). Check them, and their order."
        return PlainError(f"{callee} is called wrongly", message, False)
    if kind in ("NameError", "UnboundLocalError"):
        return _unknown_name(diagnosis, raised.name or next(iter(re.findall(r"'(\w+)'", text)), ""))
    if kind == "SignatureError":
        wanted = ", ".join(diagnosis.exercise.signature.parameters)
        return PlainError("other parameters", f"`{name}` is called as `{name}({wanted})`, but {text}.")
    bad_call = re.match(r"(\w+)\(\) ((?:takes|missing|got) .*argument.*)", text)
    if kind == "TypeError" and bad_call and getattr(diagnosis.verdicts.get(bad_call[1]), "status", "") == "passed":
        why = re.sub("^missing", "is missing", bad_call[2]).replace("'", "`")
        return PlainError(f"{bad_call[1]} is called wrongly", f"This call does not fit `{bad_call[1]}`, which {why}.")
    if missing := re.match(r"module 'numpy' has no attribute '(\w+)'", text):
        near = _nearest(missing[1], dir(sys.modules["numpy"]))
        suggestion = f" Did you mean `np.{near}`?" if _may_use_from_numpy(diagnosis, near) else ""
        return PlainError("an unknown name", f"NumPy has no `np.{missing[1]}`.{suggestion}")
    if re.search("only (0-dimensional|length-1|size-1) arrays|setting an array element with a sequence", text):
        if re.search(r"\bmath\.", code):
            return PlainError("math on an array", "`math` functions take one number. For an array, use NumPy's own.")
        return PlainError("an array used as a number", "An array is used where one number is needed.", False)
    if "truth value of an array" in text:
        remedy = "`if` tests one value at a time. Compare the whole array at once, or test one entry."
        return PlainError("an array in an if", f"A whole array is used as a condition. {remedy}")
    if kind == "KeyError":
        return _unknown_key(diagnosis, text.strip("'\""))
    if re.search(r"not aligned|mismatch in its core|could not be broadcast|non-broadcastable", text):
        return PlainError("shapes do not fit", _shapes(raised, code), False)
    if kind == "AssertionError":
        return PlainError("an assert fails", f"The check `{code.strip()[:100]}` in your own code fails.", False)
    if kind == "EOFError":
        message = "Nobody can answer `input()` while your work is graded. Use the arguments."
        return PlainError("asks for input", message)
    if kind in ("PermissionError", "FileNotFoundError"):
        why = "Graded functions work on their arguments: other files, programs and the network are out of reach."
        return PlainError(FindingKind.REACHES_OUTSIDE, f"`{name}` raised {kind}. {why}")
    if kind == "MemoryError":
        limit = diagnosis.runner.rubric.limits.memory_mb
        return PlainError("out of memory", f"`{name}` asked for more than the {limit} MB of memory that it may use.")
    if kind == "SystemExit":
        return PlainError("exits", f"`{name}` ends the program instead of returning a result.")
    if kind == "NotImplementedError":
        return PlainError("a placeholder is left in", "This placeholder is still there. Remove it once you are done.")
    if kind == "RecursionError":
        return PlainError("endless recursion", f"`{name}` calls itself, directly or not, and never stops.")
    if "bitwise_xor" in text or "for ^" in text:
        return PlainError("a caret for a power", "In Python `^` is not a power. Write `**` for that.")
    if "data type" in text and re.search(r"\b(zeros|ones|empty)\(", code):
        return PlainError("a shape without brackets", "A shape is one argument, so it needs brackets of its own.")
    return PlainError(f"raises {kind}", f"`{name}` raised {kind}: {text.strip().rstrip('.') or 'no message'}.", False)


def _unknown_name(diagnosis: Diagnosis, name: str) -> PlainError:
    nodes = [node for part in diagnosis.parts[:1] for node in part.statement.nodes]
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    assigned = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    script = diagnosis.parts[0].script
    outside = script.bindings.get(name, [])
    if name in assigned:
        return PlainError("a variable is read too early", f"`{name}` is read before any line has given it a value.")
    if outside and isinstance(broken := outside[-1].node, Broken):
        return PlainError("a helper has a syntax error", f"`{name}` has a syntax error: {broken.reason}.")
    if outside and all(map(is_variable, outside)):
        near = _nearest(name, parameters + assigned)
        remedy = f"Did you mean `{near}`?" if near else "Work from the arguments, or compute it inside the function."
        message = f"`{name}` is not set in this function, so it would be read from elsewhere in your file. {remedy}"
        return PlainError("reads a notebook variable", message)
    if name in _USUAL_MODULES:
        return PlainError("an import is missing", f"`{name}` is used, but never imported.")
    if name == "xrange":
        return PlainError("Python 2", "`xrange` is Python 2. In Python 3 it is called `range`.")
    functions = [statement.names[0] for statement in script.statements if isinstance(statement.node, Function)]
    called = any(isinstance(node, ast.Call) and getattr(node.func, "id", "") == name for node in nodes)
    if called and _may_use_from_numpy(diagnosis, name):
        return PlainError("np. is missing", f"`{name}` is not defined. NumPy's is called `np.{name}`.")
    near = _nearest(name, functions if called else parameters + assigned)
    suggestion = f" Did you mean `{near}`?" if near else ""
    return PlainError("an unknown name", f"`{name}` is never given a value.{suggestion}")


def _may_use_from_numpy(diagnosis: Diagnosis, name: str) -> bool:
    """No hint should recommend a call that the exercise forbids."""
    numpy = sys.modules["numpy"]
    return hasattr(numpy, name) and not Targets(diagnosis.exercise.forbid, ()).name_of(getattr(numpy, name))


def _unknown_key(diagnosis: Diagnosis, key: str) -> PlainError:
    functions, exercise = diagnosis.runner.functions, diagnosis.exercise
    leaves = [*diagnosis.case.inputs]
    leaves += [leaf for name in exercise.helpers for leaf in functions[name].cases.public[0].leaves]
    keys = [part for leaf in leaves if len(leaf.path) > 1 for part in leaf.path[-1:] if isinstance(part, str)]
    if key in keys:
        return PlainError("the wrong dictionary", f'This dictionary has no key "{key}". Is it the right one?', False)
    near = _nearest(key, keys)
    return PlainError("a key is misspelt", f'There is no key "{key}".' + (f' Did you mean "{near}"?' * bool(near)))


def _shapes(raised: Raised, code: str) -> str:
    shapes = [str(tuple(map(int, re.findall(r"\d+", shape)))) for shape in re.findall(_SHAPE, raised.message)]
    named = [f"`{name}` is {tuple(shape)}" for name, shape in raised.shapes.items() if name in re.findall(r"\w+", code)]
    if "broadcast" in raised.message:
        rule = "cannot be combined entry by entry: along each axis the sizes must be equal, or one of them 1."
    else:
        rule = "cannot be multiplied as matrices: the first needs as many columns as the second has rows."
    has_shapes = len(shapes) > 1 and "core" not in raised.message
    subject = f"Shapes {shapes[0]} and {shapes[1]}" if has_shapes else "Two arrays"
    return f"{subject} {rule}" + (f" Here {', '.join(named[:4])}." if named else "")


def _nearest(word: str, options: Iterable[str]) -> str:
    """The cut-off is high, since names like `A1` and `A2` are as near as a typo. A change of case always counts."""
    by_lower = {option.lower(): option for option in options if option != word}
    return next((by_lower[match] for match in difflib.get_close_matches(word.lower(), by_lower, 1, 0.75)), "")
