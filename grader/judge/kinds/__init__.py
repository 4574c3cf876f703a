"""Each kind of exercise, and how it is marked."""
