"""The `grader` command, and `python -m grader`."""

from grader.interfaces.cli.main import main

if __name__ == "__main__":
    main()
