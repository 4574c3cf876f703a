"""For instructors: starting a course or an assignment, and testing an assignment's own tests."""
