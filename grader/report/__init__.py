"""Marks as pages, tables and terminal text. Nothing here grades, and a student's text always stays text."""
