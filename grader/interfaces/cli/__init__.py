"""One module a command. Each imports the rest of the grader only when it runs, so that `--help` is instant."""
