"""`pagemill maintain`"""

import json
import sys
from dataclasses import asdict

import click

from pagemill.cli._running import Duration


@click.command()
@click.argument("lake")
@click.option("--retain", type=Duration(), help="Keep snapshots this long, from now on, as in 30d. At first: 7d.")
@click.option("--ray", metavar="ADDRESS", help="Compact on this Ray cluster, not on a local one.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(lake: str, retain: float | None, ray: str | None, as_json: bool) -> None:
    """Merge small files, erase forgotten documents, and delete orphans and expired snapshots.

    It is safe beside running ingests and queries.
    """
    from pagemill.upkeep.maintain import maintain

    report = maintain(lake, retain_s=retain, ray=ray)
    click.echo(json.dumps(asdict(report)) if as_json else str(report))
    sys.exit(1 if report.errors else 0)
