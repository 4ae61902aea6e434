"""`pagemill sql`"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import click

from pagemill.errors import PagemillError, WrongCall

FORMATS = ("table", "csv", "json", "parquet")


@click.command()
@click.argument("lake", required=False)
@click.argument("query", required=False)
@click.option("--named", metavar="NAME", help="Run a ready-made query. `--named list` lists them.")
@click.option("--param", "params", metavar="KEY=VALUE", multiple=True, help="A value for $KEY in the query.")
@click.option("--format", "form", type=click.Choice(FORMATS), help="Default: by the output's suffix, else table.")
@click.option("--output", metavar="FILE", help="Write to a file or URL, not to standard output.")
@click.option("--as-of", metavar="TIME", help="Read the lake as it was then (ISO 8601; UTC unless it has an offset).")
def command(
    lake: str | None,
    query: str | None,
    named: str | None,
    params: tuple[str, ...],
    form: str | None,
    output: str | None,
    as_of: str | None,
) -> None:
    """Query a lake's views: documents, pages, regions, lines, words, edges, fields and runs."""
    import duckdb

    from pagemill import queries
    from pagemill.lake.views import connect
    from pagemill.patience import cause

    if named == "list":
        click.echo(queries.catalogue())
        return
    if lake is None or (query is None) == (named is None):
        raise click.UsageError("Give a LAKE, and either a QUERY or --named NAME.")
    if any("=" not in param for param in params):
        raise click.UsageError("--param takes KEY=VALUE.")
    suffix = os.path.splitext(output or "")[1].lower().removeprefix(".")
    form = form or (suffix if suffix in FORMATS else "table")
    if form == "parquet" and not output and sys.stdout.isatty():
        raise click.UsageError("--format parquet needs --output FILE.")
    text = queries.named_query(named) if named else query or ""
    try:
        parameters = dict(param.split("=", 1) for param in params)
        result = queries.run_query(connect(lake, as_of), text, parameters, optional=named is not None)
        if result is not None:
            with _destination(output) as out:
                queries.write_result(result, form, out)
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
        raise WrongCall(str(error)) from None
    except duckdb.Error as error:
        raise PagemillError(str(error)) from None
    except BrokenPipeError:
        raise
    except OSError as error:  # also how Arrow passes on an error from the middle of a query
        raise PagemillError(f"{output}: {cause(error)}" if output and error.errno else cause(error)) from None


@contextmanager
def _destination(output: str | None) -> Iterator[BinaryIO]:
    """A query that fails halfway leaves an earlier file as it was."""
    from pagemill import storage
    from pagemill.patience import BRIEF_S, patiently

    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    place = storage.normalise(output)
    with tempfile.TemporaryFile() as draft:
        yield draft

        def publish() -> None:
            draft.seek(0)
            filesystem, path = storage.locate(place)
            with filesystem.open(path, "wb") as out:
                shutil.copyfileobj(draft, out)

        patiently(publish, place, BRIEF_S)
