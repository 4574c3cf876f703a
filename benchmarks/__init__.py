"""Benchmarks. CI does not run them."""
