"""`pagemill verify`"""

import json
import sys

import click

from pagemill.terminal import counted


@click.command()
@click.argument("lake")
@click.option("--checksums", is_flag=True, help="Also read every source file, and compare its SHA-256.")
@click.option("--no-sources", is_flag=True, help="Check the lake alone.")
@click.option("--quick", is_flag=True, help="Read only the keys of each Parquet file, not all its bytes.")
@click.option("--drop-damaged", "drop", is_flag=True, help="Give up missing and corrupt files, for `ingest` to redo.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(lake: str, checksums: bool, no_sources: bool, quick: bool, drop: bool, as_json: bool) -> None:
    """Reconcile a lake's Parquet files, pages, documents and sources, and name what is off.

    Exit status: 0 all is in order; 3 something is off; 1 could not finish; 2 wrong call.
    """
    from pagemill.upkeep.verify import drop_damaged, verify

    if checksums and no_sources:
        raise click.UsageError("--checksums reads the sources, so it does not go with --no-sources.")
    findings = verify(lake, sources=not no_sources, checksums=checksums, quick=quick)
    click.echo(json.dumps(findings.as_dict()) if as_json else str(findings))
    if drop and (dropped := drop_damaged(findings)):
        click.echo(f"Dropped {counted(dropped, 'file')}. `pagemill ingest` redoes what they held.", err=True)
    sys.exit(0 if findings.ok else 3)
