"""`grader validate`: tests an assignment's own tests."""
