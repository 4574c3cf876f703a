"""The ways to start a process for student code."""
