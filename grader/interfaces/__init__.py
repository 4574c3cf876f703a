"""How people reach the grader: the command line, pytest, Gradescope and GitHub's workflow."""
