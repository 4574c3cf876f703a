"""Written answers and plots, which a person marks."""
