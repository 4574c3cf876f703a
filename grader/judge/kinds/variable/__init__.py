"""Variables, whose values come from running the whole notebook."""
