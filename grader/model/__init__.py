"""The records, errors and helpers that every other layer uses."""
