"""What a batch shares between submissions, for speed, carries nothing from one student to the next."""

import ast
import os
from contextlib import closing

import pytest

from grader.batch.grade_one import grade_path
from grader.extract.files import Files
from grader.grading.grader import Grader
from grader.model.limits import Limits
from grader.model.sized_cache import SizedCache
from grader.sandbox.backends.launch import ForkServer
from grader.sandbox.messages import Open
from grader.sandbox.session import Session
from tests.support.making import exercise, graded_by, lost, solution, write_files
from tests.support.mistakes import DB, SIGMOID


def test_a_memo_keeps_to_its_room():
    memo = SizedCache(10_000)
    memo.put("huge", 1, 5_000)
    for number in range(1, 1001):
        memo.put(number, number, 900)
    assert memo.get("huge") is None
    assert memo.get(1000) == 1000
    assert sum(memo.get(number) is not None for number in range(1, 1001)) <= 11


def test_a_diagnosis_leaves_a_shared_cell_as_it_was(grade):
    source = solution(2, "for i in range(num_iterations):", "for i in range(1 *\n            (num_iterations - 1)):")
    first = grade(source)
    assert lost(first) == {"optimize"}
    shared = Files({"work.py": source.encode()}).script("work.py").bindings["optimize"][0].node
    (fresh,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == "optimize")
    assert ast.dump(shared, include_attributes=True) == ast.dump(fresh, include_attributes=True)
    assert grade(source) == first


def test_the_same_cell_is_cited_in_each_students_own_file(grade):
    source = solution(2, DB, "db = np.sum(A - Y)")
    findings = [exercise(grade(source, name), "propagate").findings[0] for name in ("ann.py", "bo.py")]
    assert [finding.file for finding in findings] == ["ann.py", "bo.py"]


def test_equal_results_keep_their_own_prints(grade):
    results = [grade(solution(2, SIGMOID, f"print({name!r}); {SIGMOID}")) for name in ("ann", "bo")]
    assert [result.evidence["sigmoid"].printed for result in results] == ["ann\n", "bo\n"]


def test_a_check_that_asks_for_more_is_made_for_each_student(grade):
    """Both give the same results on the cases, and differ only when the check asks for no steps."""
    start = "parameters = initialize_parameters(n_x, n_h, n_y)"
    own = "parameters = dict(W1=np.random.randn(n_h, n_x) / 99, W2=np.random.randn(n_y, n_h) / 99)\n    "
    own += "parameters.update(b1=np.zeros((n_h, 1)) + {}, b2=np.zeros((n_y, 1)))"
    assert lost(grade(solution(3, start, own.format("0")))) == set()
    assert lost(grade(solution(3, start, own.format("(num_iterations == 0)")))) == {"nn_model"}


def test_each_branch_of_a_fork_server_has_a_scratch_folder_of_its_own(grader):
    with (
        closing(ForkServer()) as first,
        closing(first.clone_for_worker()) as one,
        closing(first.clone_for_worker()) as other,
    ):
        sessions = [Session(server, grader.watchdog, Open([], [], Limits())) for server in (first, one, other)]
        folders = {session._open().child.scratch.resolve() for session in sessions}
        for session in sessions:
            session.reset()
    assert len({folder.name for folder in folders}) == 3
    assert len({folder.parent for folder in folders}) == 1
    assert not any(folder.exists() for folder in folders)


def test_a_worker_gets_a_sandbox_even_if_the_first_server_has_died(rubrics, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with closing(ForkServer()) as first:
        level = first.level
        first.process.terminate()
        first.process.wait()
        with Grader(rubrics, first.clone_for_worker()) as grader:
            (result,) = graded_by(grader, {"a.py": solution(2).encode()})
    assert (result.score, result.sandbox) == (100, level)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_a_check_gives_its_caller_all_its_cores_back(tmp_path):
    before = os.sched_getaffinity(0)
    ((result, _),) = grade_path(write_files(tmp_path, {"a.py": solution(2)}) / "a.py", "week2", None)
    assert (result.score, os.sched_getaffinity(0)) == (100, before)
