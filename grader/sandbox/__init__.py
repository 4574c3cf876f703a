"""Runs a submission's definitions in a confined process and returns plain data. It holds no verdict."""
