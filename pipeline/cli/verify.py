"""`pagemill verify`"""

import json
import sys

import click


@click.command()
@click.argument("lake")
@click.option("--checksums", is_flag=True, help="Also read every source file, and compare its SHA-256.")
@click.option("--no-sources", is_flag=True, help="Check the lake alone.")
@click.option("--quick", is_flag=True, help="Read only the keys of each Parquet file, not all its bytes.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(lake: str, checksums: bool, no_sources: bool, quick: bool, as_json: bool) -> None:
    """Reconcile a lake's Parquet files, pages, documents and sources, and name what is off. It changes nothing.

    Exit status: 0 all is in order; 3 something is off; 1 could not finish; 2 wrong call.
    """
    from pagemill.upkeep.verify import verify

    if checksums and no_sources:
        raise click.UsageError("--checksums reads the sources, so it does not go with --no-sources.")
    findings = verify(lake, sources=not no_sources, checksums=checksums, quick=quick)
    click.echo(json.dumps(findings.as_dict()) if as_json else str(findings))
    sys.exit(0 if findings.ok else 3)
