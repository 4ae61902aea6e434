"""`pagemill status`"""

import json

import click

from pagemill.errors import PagemillError
from pagemill.terminal import columns, counted, printable


@click.command()
@click.argument("lake")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(lake: str, as_json: bool) -> None:
    """Show what a lake holds, its latest runs and its latest failures."""
    import duckdb

    from pagemill.lake.status import lake_status
    from pagemill.lake.views import connect

    try:
        status = lake_status(connect(lake))
    except duckdb.Error as error:
        raise PagemillError(f"{str(error).splitlines()[0]}; `pagemill verify` says what is off") from None
    if as_json:
        click.echo(json.dumps(status))
        return
    click.echo(f"{counted(status['documents'], 'document')}, {counted(status['pages'], 'page')}")
    if status["unshown_pages"]:
        click.echo(f"{counted(status['unshown_pages'], 'more page')} stored, of unfinished or replaced documents")
    if status["collections"]:
        click.echo(f"\n{columns(status['collections'])}")
    if status["runs"]:
        click.echo(f"\nLatest runs\n{columns(status['runs'])}")
    if status["failures"]:
        click.echo(f"\nLatest failures, of {status['failed'] + status['partial']:,}")
        for failure in status["failures"]:
            click.echo(printable(f"{failure['uri']}: {failure['error']}"))
