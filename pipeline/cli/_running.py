"""What the commands that run the engine share: their options, the progress line and the ending."""

import json
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import click

if TYPE_CHECKING:
    from pagemill.engine.summary import Progress, Summary

LOG_EVERY_S = 10.0  # when standard error is a file


class Duration(click.ParamType):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from pagemill.engine.settings import seconds

        return seconds(value)


ENGINE_OPTIONS = [
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), help="Default: GPUs if there are any."),
    click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster, not on a local one."),
    click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Default: one for each CPU."),
    click.option("--time-budget", "time_budget_s", type=Duration(), help="Stop cleanly after this long, as in 6h30m."),
    click.option(
        "--page-timeout",
        "page_timeout_s",
        type=Duration(),
        help="Fail a page that takes longer. Default: 2m; with OCR, 10m.",
    ),
    click.option(
        "--page-memory", "page_memory_gb", type=float, metavar="GB", help="Fail a page that needs more. Default: 6."
    ),
    click.option(
        "--patience", "patience_s", type=Duration(), help="Wait out a storage outage this long. Default: 10m."
    ),
    click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing."),
    click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object."),
]


def engine_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(ENGINE_OPTIONS):
        command = option(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user gave. The defaults are the settings' own."""
    return {name: value for name, value in options.items() if value is not None}


class ProgressLine:
    """One line that is redrawn on a terminal, or a line now and then in a log."""

    def __init__(self) -> None:
        self.live, self.shown_at = sys.stderr.isatty(), -LOG_EVERY_S

    def __call__(self, progress: "Progress") -> None:
        if self.live:
            click.echo(f"\r{progress}\x1b[K", err=True, nl=False)
        elif progress.pages + progress.documents and time.monotonic() - self.shown_at >= LOG_EVERY_S:
            self.shown_at = time.monotonic()
            click.echo(str(progress), err=True)

    def clear(self) -> None:
        if self.live:
            click.echo("\r\x1b[K", err=True, nl=False)


def run_and_exit(work: Callable[[ProgressLine], "Summary"], as_json: bool) -> NoReturn:
    from pagemill.engine.run import Interrupted

    line = ProgressLine()
    try:
        summary = work(line)
    except Interrupted as interrupted:
        summary = interrupted.summary
    finally:
        line.clear()
    click.echo(json.dumps(summary.as_dict()) if as_json else str(summary))
    sys.exit(summary.exit_status)
