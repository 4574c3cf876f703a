"""The self-check: the part of the grader that runs inside a student's kit, with no reference and no sandbox."""

CHECKER_FILE = "checker.pyz"
CASES_FILE = "cases.h5"
