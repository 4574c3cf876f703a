"""Scenarios: an instructor's function that uses the student's classes and functions through handles."""
