"""The commands. Each imports the rest of the grader only when it runs, so that `--help` is instant."""
