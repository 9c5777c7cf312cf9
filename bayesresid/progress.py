"""A progress bar on standard error, for terminals and notebooks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Report = Callable[[str, float], None]


def silent(label: str, done: float) -> None:
    """The report of work that shows no bar."""


@contextmanager
def progress(total: float, show: bool = True) -> Iterator[Report]:
    """Yield `report(label, done)`. The bar disappears at the end, and never enters a log file."""
    from rich.console import Console

    console = Console(stderr=True) if show else None
    if console is None or not (console.is_terminal or console.is_jupyter):
        yield silent
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=total)
        yield lambda label, done: bar.update(task, description=label, completed=done)
