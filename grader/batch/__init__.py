"""Grades a whole class: on every core or on a cluster, with a cache, into a reports folder."""
