"""Finds the line that holds a mistake, by experiments on the student's code."""
