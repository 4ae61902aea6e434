"""`pagemill export`"""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from pagemill.allocator import map_large_blocks
from pagemill.cli._running import given
from pagemill.terminal import counted, printable

if TYPE_CHECKING:
    from pagemill.export.job import Summary

FORMATS = ("alto", "page", "mets", "iiif", "coco", "markdown", "graphml", "parquet")


@click.command()
@click.argument("lake")
@click.option("--format", "form", required=True, type=click.Choice(FORMATS, case_sensitive=False))
@click.option("--to", required=True, metavar="DIR", help="A folder or an s3:// URL.")
@click.option("--where", metavar="SQL", help="A condition on the columns of documents and pages.")
@click.option("--images/--no-images", default=None, help="Write page images too. Default: for coco and iiif.")
@click.option("--dpi", type=click.IntRange(1, 2400), help="Of PDF pages. Default: a scan's own, else 300.")
@click.option("--base-url", metavar="URL", help="iiif: where DIR will be served. Default: http://localhost:8000.")
@click.option("--image-service", metavar="URL", help="iiif: each page on your image server, as https://HOST/{stem}.")
@click.option("--body-only", is_flag=True, help="markdown: leave out running heads and feet.")
def command(lake: str, form: str, to: str, **options: Any) -> None:
    """Write a lake's pages as ALTO, PAGE, METS, IIIF, COCO, Markdown, GraphML or Parquet."""
    from pagemill.export.run import export

    map_large_blocks()
    progress = Progress()
    try:
        summary = export(lake, form, to, report=progress, **given(options))
    finally:
        progress.clear()
    click.echo(f"Exported {counted(summary.pages, 'page')} in {counted(summary.files, 'file')}")
    if summary.failed_documents or summary.failed_pages:
        failed = f"{counted(summary.failed_documents, 'document')} and {counted(summary.failed_pages, 'page')}"
        click.echo(f"{failed} failed at ingest, and so have no layout")
    elif not summary.documents:
        click.echo("No page meets the condition" if options["where"] else "The lake has no pages")
    if summary.missing_images:
        click.echo(f"{counted(summary.missing_images, 'page')} could not be drawn from the sources")
        sys.exit(3)


class Progress:
    """One line that renews itself on a terminal; in a log, a line a minute."""

    def __init__(self) -> None:
        self.live = sys.stderr.isatty()
        self.started = self.shown = time.monotonic()

    def __call__(self, summary: "Summary", total: int, problem: str | None) -> None:
        now = time.monotonic()
        if summary.pages <= 1:  # the time that choosing the pages took says nothing of the time left
            self.started = self.shown = now
        if problem:
            self.clear()
            click.echo(printable(problem), err=True)
        elif summary.pages and now - self.shown > (0.25 if self.live else 60):
            rate, self.shown = summary.pages / (now - self.started), now
            left_s = (total - summary.pages) / rate
            self.clear()
            line = f"{summary.pages:,} of {total:,} pages, {rate:,.0f} pages/s, {left_s:,.0f} s left"
            click.echo(line, err=True, nl=not self.live)

    def clear(self) -> None:
        if self.live:
            click.echo("\r\x1b[K", err=True, nl=False)
