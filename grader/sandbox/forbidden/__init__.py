"""Notices calls that an exercise forbids. The code is rewritten to show each function that it calls or passes on.

No library is changed, so a library's own use of a forbidden function is never seen.
"""
