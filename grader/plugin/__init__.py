"""Presents results as pytest tests, for `grader test`. Installing the grader registers nothing with pytest."""
