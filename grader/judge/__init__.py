"""Runs cases through the sandbox, compares what comes back and gives the marks. It runs no student code."""
