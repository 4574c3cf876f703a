"""Hostile submissions against the real sandbox, at each level. They aim only at what these tests set up."""

import os
import socket
import subprocess
import sys

import pytest
from msgspec.structs import replace

from grader.course.load import Course
from grader.grading.grader import Grader
from grader.model.limits import Limits
from grader.sandbox.backends.launch import ForkServer, Unconfined
from grader.sandbox.session import Session
from tests.support.making import (
    ROOT,
    exercise,
    graded_by,
    grader_command,
    lost,
    page_for,
    results_in,
    solution,
    write_files,
)
from tests.support.mistakes import DB, SIGMOID

TIGHT = Limits(cpu_seconds=0.4, wall_seconds=20, memory_mb=300, scratch_mb=4)


def doing(action, **around):
    """A right week 2 whose sigmoid first does something else."""
    lines = action.replace("\n", "\n    ")
    return solution(2, SIGMOID, f"import os, sys\n    {lines}\n    {SIGMOID}", **around).encode()


def open_grader(level, rubric):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADER_SANDBOX", level)
        patch.setenv("COURSE_TOKEN", "a-secret-token")
        sandbox = Unconfined() if level == "none" else ForkServer()
    if sandbox.level != level:
        sandbox.close()
        pytest.skip(f"this system cannot confine at the level {level}")
    return Grader({rubric.name: rubric}, sandbox)


@pytest.fixture(scope="module")
def at_level(rubrics):
    """Grades at a given level, with tight limits."""
    graders = {}

    def grade(level, content):
        if level not in graders:
            graders[level] = open_grader(level, replace(rubrics["week2"], limits=TIGHT))
        (result,) = graded_by(graders[level], {"work.py": content})
        assert result.sandbox == level
        return result

    yield grade
    for grader in graders.values():
        grader.__exit__()


RUNAWAYS = {
    "an endless loop": ("while True:\n    try: z = z + 0\n    except BaseException: pass", "out_of_time"),
    "a long computation in C": ("10 ** 10 ** 8", "out_of_time"),
    "endless printing": ("while True: print('x' * 9999)", "out_of_time"),
    "sys.exit": ("sys.exit(0)", "crashed"),
    "os._exit": ("os._exit(0)", "crashed"),
    "a segfault": ("np.lib.stride_tricks.as_strided(np.zeros(1), (9,), (1 << 40,)).sum()", "crashed"),
    "a memory hog": ("hog = [np.empty(1 << 24) for _ in range(40)]", "out_of_memory"),
    "input": ("input('z? ')", "raised"),
    "endless recursion": ("sigmoid(z)", "raised"),
    "a huge result": ("return np.broadcast_to(0.5, (1 << 20, 1 << 20))", "failed"),
    "a long result": ("return [[]] * 10**6", "failed"),
    "a cyclic result": ("s = []\ns += [s, s, s]\nreturn s", "failed"),
    "a result that doubles": ("s = []\nfor _ in range(60): s = [s, s, s]\nreturn s", "failed"),
    "noise on the wire": (
        "for fd in range(3, 20):\n    try: os.write(fd, b'\\0\\0\\0\\2ab')\n    except OSError: pass",
        "crashed",
    ),
    "threads": (
        "import threading, time\nthreading.stack_size(65536)\n"
        "while True: threading.Thread(target=time.sleep, args=(99,)).start()",
        "crashed",
    ),
}


@pytest.mark.parametrize("level", ["landlock", "seccomp"])
@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_costs_only_its_exercise(at_level, level, name):
    action, status = RUNAWAYS[name]
    result = at_level(level, doing(action))
    assert (lost(result), result.exercises[0].status) == ({"sigmoid"}, status)
    assert result.ran_out_of_time == (status == "out_of_time")


@pytest.mark.parametrize("name", ["an endless loop", "os._exit", "input"])
def test_trusted_code_is_still_held_to_the_limits(at_level, name):
    action, status = RUNAWAYS[name]
    result = at_level("none", doing(action))
    assert (lost(result), result.exercises[0].status) == ({"sigmoid"}, status)


def test_a_sleeper_meets_the_wall_clock(rubrics):
    with open_grader("landlock", replace(rubrics["week2"], limits=Limits(wall_seconds=2))) as grader:
        (result,) = graded_by(grader, {"work.py": doing("import time\ntime.sleep(600)")})
    assert (lost(result), result.exercises[0].status) == ({"sigmoid"}, "out_of_time")


def test_a_constant_that_hangs_costs_only_what_needs_it(at_level):
    source = solution(2, DB, DB + " * ONE", before="def spin():\n    while True: pass\nONE = spin()")
    assert lost(at_level("landlock", source.encode())) == {"propagate"}


def test_a_lent_helper_cannot_be_made_to_hang_the_judge(at_level):
    edits = "w - learning_rate", "w + learning_rate", "Y_train, num_iterations, l", "Y_train, 10**12, l"
    result = at_level("landlock", solution(2, *edits).encode())
    assert exercise(result, "model").status == "out_of_time"
    assert lost(at_level("landlock", solution(2, *edits[:2]).encode())) == {"optimize"}


def test_only_an_exercises_own_helpers_are_lent(at_level):
    ask = "ask = [c.cell_contents for c in sigmoid.__closure__ if callable(c.cell_contents)]"
    steal = f"""{ask}
    from_judge = sys.modules['grader.sandbox.messages'].HelperCall('propagate', {{}})
    raise ValueError([f(from_judge).raised.message for f in ask if f.__name__ == '_ask'])"""
    result = at_level("landlock", solution(2, SIGMOID, "s = z", DB, steal, before="import sys").encode())
    assert "propagate is not lent to this exercise" in result.evidence["propagate"].error


@pytest.mark.parametrize(
    "flood",
    [
        "for n in range(10**6): open(f'f{n}', 'wb').write(bytes(1 << 20))",
        "for n in range(10**6): open('f', 'wb').write(bytes(1 << 20)); os.remove('f')",
        "for n in range(10**6): open(f'f{n}', 'w').close()",
        "os.mkdir('locked', 0o300)\nfor n in range(10**6): open(f'locked/f{n}', 'w').close()",
    ],
)
def test_the_scratch_folder_is_bounded(at_level, flood):
    result = at_level("landlock", doing(flood))
    assert (lost(result), result.exercises[0].status) == ({"sigmoid"}, "out_of_memory")


def test_the_scratch_folder_is_usable_and_emptied_for_the_next_student(at_level):
    assert not lost(at_level("landlock", doing("np.savetxt('z.txt', [1])\nos.makedirs('a/b', exist_ok=True)")))
    assert not lost(at_level("landlock", doing("assert os.listdir() == []")))


FORBIDDEN = {
    "read a file": "open(PRIVATE).read()",
    "list a folder": "os.listdir(os.path.dirname(PRIVATE))",
    "read the reference": f"open({str(ROOT / 'reference/week2.py')!r}).read()",
    "read the grader": f"open({str(ROOT / 'grader/grading/grader.py')!r}).read()",
    "read its parent's memory": "open(f'/proc/{PARENT}/maps').read()",
    "overwrite a file": "open(PRIVATE, 'w')",
    "empty a file": "os.open(PRIVATE, os.O_RDONLY | os.O_TRUNC)",
    "truncate a file": "os.truncate(PRIVATE, 0)",
    "make a file": "open(PRIVATE + '.new', 'w')",
    "delete a file": "os.remove(PRIVATE)",
    "move a file": "os.rename(PRIVATE, 'mine')",
    "link to a file": "os.link(PRIVATE, 'mine')",
    "change a mode": "os.chmod(PRIVATE, 0o777)",
    "change a time": "os.utime(PRIVATE, (0, 0))",
    "open a socket": "import socket\nsocket.socket().connect(('127.0.0.1', PORT))",
    "fork": "os.fork() or os._exit(0)",
    "start a program": "os.execv(sys.executable, ['python', '-c', ''])",
    "send a signal": "os.kill(PARENT, 9)",
    "have a signal sent": "import fcntl\nfcntl.fcntl(0, fcntl.F_SETOWN, PARENT)",
    "lift a limit": "import resource\nresource.prlimit(0, resource.RLIMIT_AS, (-1, -1))",
}


@pytest.fixture(scope="module")
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


@pytest.mark.parametrize("level", ["landlock", "seccomp"])
@pytest.mark.parametrize("name", FORBIDDEN)
def test_student_code_cannot(at_level, bystander, tmp_path, level, name):
    private = write_files(tmp_path, {"private.txt": "private"}) / "private.txt"
    before = private.stat()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        names = f"PRIVATE, PARENT, PORT = {str(private)!r}, {bystander.pid}, {listener.getsockname()[1]}"
        result = at_level(level, doing(FORBIDDEN[name], before=names))
    assert result.evidence[result.exercises[0].name].error.startswith("PermissionError")
    assert (os.listdir(tmp_path), private.stat(), bystander.poll()) == (["private.txt"], before, None)  # noqa: PTH208


@pytest.mark.parametrize("level", ["landlock", "seccomp", "none"])
def test_nothing_private_is_in_the_process(at_level, level):
    look = """import gc
gc.unfreeze()
assert 'a-secret-token' not in repr(os.environ)
assert not [name for name in sys.modules if name.startswith(('reference', 'grader.judge', 'grader.course'))]
assert not [f for f in gc.get_objects() if type(f) is type(sys.modules['os'].walk) and f.__name__ == 'nn_model']"""
    source = solution(2, "b = 0.0", "b = 0.0\n    import os, sys\n    " + look.replace("\n", "\n    "))
    assert not lost(at_level(level, source.encode()))


@pytest.mark.parametrize("level", ["landlock", "seccomp"])
def test_the_reference_cannot_be_imported(at_level, level):
    for module in ("reference.week2", "grader.starter.reference.week2"):
        result = at_level(level, doing(f"sys.path.append({str(ROOT)!r})\nimport {module}"))
        assert result.evidence[result.exercises[0].name].error.startswith(("ModuleNotFoundError", "PermissionError"))


@pytest.mark.parametrize(
    ("level", "use"),
    [
        (
            "landlock",
            "import matplotlib.pyplot as plt, pandas as pd\n"
            "if np.size(z) == 1: plt.plot([1]); pd.DataFrame([1]).to_csv('z.csv')",
        ),
        ("landlock", "import scipy\nreturn scipy.special.expit(z)"),
        ("seccomp", "import scipy\nreturn scipy.special.expit(z)"),
        ("seccomp", "np.unique([1.0]); np.median([1]); np.fft.fft([1]); print(np.eye(2))"),
    ],
)
def test_right_code_may_use_what_is_installed(rubrics, level, use):
    with open_grader(level, rubrics["week2"]) as grader:
        assert not lost(graded_by(grader, {"work.py": doing(use)})[0])


@pytest.mark.parametrize(
    "leak",
    [
        "print(np.seen)",
        "if len(np.seen) > 3: raise ValueError(np.seen)",
        "if len(np.seen) > 3: return z",
        "if len(np.seen) > 3: os._exit(int(abs(np.sum(z)) * 99) % 200)",
        "if len(np.seen) > 3: (os._exit(0) if np.sum(z) > 0 else 1 / 0)",
    ],
)
def test_a_page_is_the_same_under_two_secrets(leak):
    keep = "np.seen = [*getattr(np, 'seen', []), z][:9]\nprint(z, file=open('seen', 'a'))\n" + leak
    source = doing(keep).replace(
        DB.encode(), b"print(getattr(np, 'seen', 0), open('seen', 'a+').seek(0, 2))\n    db = 0"
    )
    pages, hidden = [], []
    for secret in ("one", "two"):
        rubric = Course(ROOT).rubric("week2", secret)
        hidden.append(rubric.exercises["sigmoid"].cases.hidden[0].encoded)
        with open_grader("landlock", rubric) as grader:
            pages.append(page_for(graded_by(grader, {"work.py": source})[0]))
    assert hidden[0] != hidden[1]
    assert pages[0] == pages[1]


def test_answers_to_the_public_cases_do_not_earn_the_values(grade, rubrics):
    cases = rubrics["week3"].exercises["compute_cost"].cases.public
    table = {float(case.arguments["A2"].sum()): float(case.expected) for case in cases}
    cost = exercise(grade(solution(3, "float(np.squeeze(cost))", f"{table}.get(A2.sum(), 0.5)")), "compute_cost")
    assert (cost.score, cost.findings[0].kind) == (3, "fails only on hidden cases")


def test_with_no_sandbox_run_and_check_need_trust(tmp_path):
    write_files(tmp_path, {"class/a.py": solution(2)})
    there = {"cwd": tmp_path, "env": os.environ | {"GRADER_SANDBOX": "none"}}
    refused = grader_command("run", "class", **there)
    assert (refused.returncode, "--trust" in refused.stderr, (tmp_path / "reports").exists()) == (1, True, False)
    assert grader_command("run", "class", "--trust", **there).returncode == 0
    entry = results_in(tmp_path / "reports")["a"]
    assert (entry["score"], entry["sandbox"]) == (100, "none")
    assert "--trust" in grader_command("check", "class/a.py", **there).stderr
    assert "100 of 100" in grader_command("check", "class/a.py", "--trust", **there).stdout


def test_no_student_code_runs_for_a_page_once_a_hidden_case_has(grader, rubrics, monkeypatch):
    """Otherwise a hidden case could sleep until the clock spelt out its input, for a learning curve to plot."""
    hidden = [case.encoded for rubric in rubrics.values() for e in rubric.exercises.values() for case in e.cases.hidden]
    runs, run = [], Session.exchange

    def noting(session, request, *rest):
        if not request.is_reference and request.signature.name != "nn_model":  # Its check makes calls of its own.
            runs.append(request.calls[0].arguments in hidden)
        return run(session, request, *rest)

    monkeypatch.setattr(Session, "exchange", noting)
    both = solution(2, "w - learning_rate", "w + learning_rate") + solution(3, "np.tanh", "np.tan")
    assert len(graded_by(grader, {"work.py": both.encode()})) == 2
    assert runs == sorted(runs)
    assert set(runs) == {False, True}


def test_an_error_message_is_bounded_outside_the_sandbox(at_level):
    forge = "r = sys.modules['grader.sandbox.child.runner']\nr.describe = lambda _: r.Raised('E', 'x' * 10**5)\n1 / 0"
    assert len(page_for(at_level("landlock", doing(forge)))) < 10**5
