# Grades the submissions that a push changed. Started by hand, it grades them all.
# Keep this repository private, and let no student push to it: it holds the solutions and the secret.
name: Grade

on: [push, workflow_dispatch]

permissions:
  contents: read

jobs:
  grade:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "__PYTHON__"
      - name: Install the grader and the course's packages
        run: |
          lists=(-r .github/requirements.txt)
          for list in requirements.txt assignments/*/requirements.txt; do
            if [ -f "$list" ]; then lists+=(-r "$list"); fi
          done
          python -P -m pip install --quiet "${lists[@]}"
      - name: Grade
        env:
          BEFORE: ${{ github.event.before }}
        run: python -P -m grader.interfaces.github_push "$BEFORE"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: reports/
          if-no-files-found: ignore
