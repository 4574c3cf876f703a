"""Results in a terminal. A student's text is never read as markup, and never starts a line."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from grader import results
from grader.report.overview import attention, overviews
from grader.report.text import lent_note, one_line, points, status_words
from grader.results import ExerciseResult, Grid, Result

MAX_ROWS = 40


def new_console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar(console: Console, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each submission. The bar has no thread of its own, since workers are forked."""
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Grading", total=total)
        yield lambda: bar.update(task, advance=1, refresh=bar.tasks[0].completed % (total // 200 + 1) == 0)


def show_result(console: Console, result: Result) -> None:
    console.print(Text.assemble(("File ", "dim"), (one_line(result.source), "bold")))
    if result.status != "graded":
        console.print(Text.assemble((f"{result.status.capitalize()}. ", "bold red"), _prose(result.message or "")))
        return
    width = max(len(exercise.name) for exercise in result.exercises)
    for exercise in result.exercises:
        _show_exercise(console, exercise, width)
    for figure in result.full_run:
        if isinstance(figure, results.Table):
            console.print(Text(f"\n{figure.title}", "bold"), *([_table(*figure.rows)] if figure.rows else []))
    if result.other_files:
        console.print(Text(f"\nNot graded: {one_line(', '.join(result.other_files[:10]))}", "dim"))
    console.print(Text(f"\n{result.assignment}: {points(result.score)} of {points(result.max_score)}", "bold"))


def show_class(console: Console, graded: Sequence[Result]) -> None:
    """Every submission of a small class. Of a large one, the first of those that need a look."""
    listed = graded if len(graded) <= MAX_ROWS else [result for result in graded if attention(result)][:MAX_ROWS]
    if listed:
        console.print(_table(["", "Student", "Assignment", "Score", "Points lost in"], *map(_row, listed)))
    for summary in overviews(graded):
        figures = f"mean {summary.mean:.1f}, median {summary.median:g}, of {summary.max_score:g}"
        console.print(f"{summary.assignment}: {summary.count} graded, {figures}")
    for status, count in sorted(Counter(result.status for result in graded if result.status != "graded").items()):
        console.print(Text(f"{count} {status}", "yellow"))


def _row(result: Result) -> list[str]:
    lost = ", ".join(exercise.name for exercise in result.exercises if exercise.status != "passed")
    mark = "!" if result.status != "graded" else "✗" if lost else "✓"
    score = points(result.score) if result.status == "graded" else result.status
    return [mark, result.student, result.assignment or "", score, lost or (result.message or "")[:160]]


def _show_exercise(console: Console, exercise: ExerciseResult, width: int) -> None:
    passed = exercise.status == "passed"
    checks = "  ".join(
        f"{c.name} {'✓' if c.status == 'passed' else '✗'}" for c in exercise.checks if c.status != "skipped"
    )
    detail = checks if exercise.status in ("passed", "failed") else status_words(exercise.status)
    score = f"{points(exercise.score)}/{points(exercise.max_score)}"
    mark = ("✓", "green") if passed else ("✗", "bold red")
    console.print(Text.assemble(mark, f" {exercise.name:<{width}} {score:>7}  ", (detail, "dim")))
    lines = []
    for finding in exercise.findings:
        lead = f"{'Advice. ' * finding.advice}{finding.place}{': ' * bool(finding.place)}"
        lines.append(Text.assemble((lead, "bold"), _prose(finding.message), style="dim" if finding.advice else ""))
        if finding.code and not finding.advice:
            lines.append(Text(f"    {one_line(finding.code)}", "yellow"))
    for comparison in exercise.evidence.comparisons if exercise.evidence else []:
        if not comparison.agrees:
            lines += [_values("expected", comparison.expected), _values("yours", comparison.actual)]
    if exercise.lent:
        lines.append(_prose(lent_note(exercise), "dim"))
    for line in lines:
        # The bar keeps a wrapped line from starting with "::", which a CI runner would take for a command.
        for part in line.wrap(console, max(console.width - 4, 20)):
            console.print(Text.assemble(("  │ ", "dim"), part))


def _values(whose: str, grid: Grid) -> Text:
    entries = [entry for row in grid.rows for entry in row]
    shown = " ".join(entries[:5]) + " …" * (len(entries) > 5 or grid.cropped)
    return Text(f"{grid.name} {whose + ':':<9} {grid.description}{'  ' + shown if shown else ''}", "dim")


def _table(headings: Sequence[str], *rows: Sequence[str]) -> Padding:
    table = Table(*headings, box=None, header_style="bold")
    for row in rows:
        table.add_row(*(Text(one_line(cell).replace("::", ": :")) for cell in row))
    return Padding(table, (0, 0, 1, 0), expand=False)


def _prose(message: str, style: str = "") -> Text:
    parts = one_line(message).split("`")
    return Text.assemble(*((part, "cyan" if index % 2 else "") for index, part in enumerate(parts)), style=style)
