"""`pagemill forget`"""

import json
from dataclasses import asdict

import click


@click.command()
@click.argument("lake")
@click.option("--where", metavar="SQL", required=True, help="A condition on the documents view.")
@click.option("--dry-run", is_flag=True, help="Name the documents, and change nothing.")
@click.option("--ray", metavar="ADDRESS", help="Rewrite files on this Ray cluster, not on a local one.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(lake: str, where: str, dry_run: bool, ray: str | None, as_json: bool) -> None:
    """Withdraw documents for good. No ingest brings them back, by the same name or with the same content.

    It cannot be undone. The next `pagemill maintain` erases them from earlier snapshots. Source files are left alone.
    """
    from pagemill.upkeep.forget import forget

    result = forget(lake, where, dry_run=dry_run, ray=ray)
    click.echo(json.dumps(asdict(result)) if as_json else str(result))
