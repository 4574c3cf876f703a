"""A course on disk: the API of an assignment file, and how one becomes a rubric. A course is trusted code."""
