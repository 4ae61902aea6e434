"""Withdrawing documents for good, in three steps, each of which a later `maintain` takes up if it is cut short.

1. Each row gives way to a tombstone, marked as pending. The documents are out of view, and stay out.
2. The pages files are rewritten without them, and the tombstones are stamped with the time.
3. `maintain` deletes every file retired before the latest stamp, whatever the retention. So it takes nothing from
   under a query that began after `forget` returned.
"""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from pagemill.errors import PagemillError, WrongCall
from pagemill.lake.files import DataFile
from pagemill.lake.ledger import FORGOTTEN, Ledger, Row, tombstone
from pagemill.lake.table import Table
from pagemill.lake.views import connect
from pagemill.terminal import counted, printable
from pagemill.upkeep.compaction import Compacted, carry_out, rewrite_of
from pagemill.upkeep.history import Found
from pagemill.upkeep.session import opened
from pagemill.upkeep.unshown import IN_FLIGHT, WITHDRAWN, find_garbage, open_runs

PENDING = "withdrawn"  # a tombstone's `status`, until its `ingested_at` says when its pages left the newest snapshot
BATCH = 20_000
NAMED = 20
COPIES = """SELECT uri FROM known ANTI JOIN chosen USING (uri)
            WHERE NOT forgotten AND sha256 IN (SELECT sha256 FROM chosen) ORDER BY uri"""


@dataclass(frozen=True)
class Forgotten:
    documents: int
    uris: list[str]  # the first few
    copies: int  # other documents with the same content, which stay in view
    copy_uris: list[str]
    dry_run: bool

    def __str__(self) -> str:
        def named(uris: list[str], count: int) -> list[str]:
            return [f"  {printable(uri)}" for uri in uris] + [f"  ... and {count - NAMED:,} more"] * (count > NAMED)

        if not self.documents:
            return "No document matches."
        lines = [f"{'Would forget' if self.dry_run else 'Forgot'} {counted(self.documents, 'document')}:"]
        lines += named(self.uris, self.documents)
        if self.copies:
            lines.append(f"The same content stays in view as {counted(self.copies, 'other document')}:")
            lines += named(self.copy_uris, self.copies)
        if not self.dry_run:
            lines.append("`pagemill maintain` erases them from earlier snapshots.")
        return "\n".join(lines)


def forget(lake: str | os.PathLike[str], where: str, *, dry_run: bool = False, ray: str | None = None) -> Forgotten:
    """Withdraw the documents for which `where`, a condition on the `documents` view, holds."""
    with opened(lake) as (ledger, scratch):
        try:
            with connect(ledger.lake) as connection:
                chosen = connection.table("documents").filter(where).select("uri, sha256").to_arrow_table()
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
            raise WrongCall(f"--where is a condition on the documents view: {error}") from None
        copies = ledger.select(COPIES, chosen=chosen)["uri"]
        if chosen.num_rows and not dry_run:
            ledger.lake.runs.change(partial(_unname, ledger.lake.runs, set(chosen["uri"].to_pylist())))
            uris = ledger.select("SELECT uri FROM known SEMI JOIN chosen USING (uri) ORDER BY file", chosen=chosen)
            for batch in uris.to_batches(BATCH):
                ledger.lake.documents.change(partial(ledger.rewrite, batch["uri"].to_pylist(), _bury))
            purge(ledger, tally := Compacted(), ray, scratch)
            if tally.errors:
                raise PagemillError(f"the documents are out of view, but their pages remain: {tally.errors[0]}")
        first = chosen.sort_by("uri")["uri"][:NAMED].to_pylist()
        return Forgotten(chosen.num_rows, first, len(copies), copies[:NAMED].to_pylist(), dry_run)


def _bury(old: dict[str, Row]) -> Iterator[Row]:
    now = datetime.now(UTC)
    return (tombstone(uri, row["sha256"], now) | {"status": PENDING} for uri, row in old.items())


def _unname(runs: Table, uris: set[str]) -> tuple[list[DataFile], list[str]]:
    """A run names a document if it was given as a source of its own, or if it stopped the run."""
    added, removed = [], []
    for path in runs.files():
        rows, changed = runs.read(path).to_pylist(), False
        for row in rows:
            settings = json.loads(row["settings"] or "{}")
            if not uris.isdisjoint(sources := settings.get("sources", ())):
                settings["sources"] = [source for source in sources if source not in uris]
                row["settings"], changed = json.dumps(settings, ensure_ascii=False), True
            for uri in [uri for uri in uris if uri in row["error"]] if row["error"] else ():
                row["error"], changed = row["error"].replace(uri, "a withdrawn document"), True
        if changed:
            added.append(runs.write(pa.Table.from_pylist(rows, runs.schema)))
            removed.append(path)
    return added, removed


def tombstones(ledger: Ledger) -> pa.Table:
    table, columns = ledger.lake.documents, ["uri", "sha256", "status", "ingested_at", "forgotten_at"]
    table.refresh()
    ledger.follow()
    schema = pa.schema([table.schema.field(name) for name in columns])
    paths = ledger.select("SELECT DISTINCT file FROM known WHERE forgotten")["file"].to_pylist()
    parts = (table.read(path, columns).filter(pc.field("forgotten_at").is_valid()).cast(schema) for path in paths)
    return pa.concat_tables([schema.empty_table(), *parts])


def reopen(ledger: Ledger, hashes: Collection[str]) -> None:
    """Mark contents as pending again: an ingest that was at work on them has stored more of their pages."""
    if hashes:
        graves = tombstones(ledger).filter(pc.field("sha256").isin(list(hashes)))
        _mark(ledger, graves["uri"].to_pylist(), {"status": PENDING})


def purge(ledger: Ledger, tally: Compacted, ray: str | None, scratch: Path) -> int:
    """Step 2, for all pending tombstones. Returns how many it has stamped.

    Nothing ties a document to the pages of its earlier versions, so all pages that are not in view go with it.
    """
    pending = tombstones(ledger).filter(pc.field("status") == PENDING)["uri"].to_pylist()
    pages = ledger.lake.pages
    while pending:
        garbage, overtaken = find_garbage(ledger, datetime.now(UTC), erasing=True), tally.overtaken
        jobs = [rewrite_of([pages.files()[path]], garbage) for path in garbage.contents]
        carry_out(ledger, pages, jobs, tally, ray, scratch)
        if tally.errors:
            return 0
        if tally.overtaken == overtaken:
            _mark(ledger, pending, {"status": None, "ingested_at": datetime.now(UTC)})
            break
    return len(pending)


def _mark(ledger: Ledger, uris: list[str], columns: Row) -> None:
    for start in range(0, len(uris), BATCH):
        batch = uris[start : start + BATCH]
        ledger.lake.documents.change(
            partial(ledger.rewrite, batch, lambda old: (row | columns for row in old.values()))
        )


def tainted(ledger: Ledger, table: Table, orphans: list[Found], now: datetime) -> list[Found]:
    """The orphans that hold a withdrawn document, and that can no longer be committed.

    Such a documents file was worked out from a snapshot that is gone. A pages file waits while its run may be alive.
    """
    if table is ledger.lake.runs or not orphans:
        return []
    running = open_runs(ledger, running=True)["run_id"].to_pylist()

    def is_tainted(file: Found) -> bool:
        if table is ledger.lake.documents:
            query = f"FROM rows WHERE '{FORGOTTEN}' || sha256(uri) IN (SELECT uri FROM known WHERE forgotten) LIMIT 1"
            return bool(ledger.select(query, rows=table.read(file.path, ["uri"])).num_rows)
        rows = table.read(file.path, ["sha256", "run_id"])
        if file.written_at > now - IN_FLIGHT and not set(running).isdisjoint(rows["run_id"].unique().to_pylist()):
            return False
        return bool(ledger.select(f"FROM rows WHERE sha256 IN ({WITHDRAWN}) LIMIT 1", rows=rows).num_rows)

    found, patience_s = [], table.patience_s
    table.patience_s = 0
    for file in orphans:
        try:
            found += [file] * is_tainted(file)
        except (PagemillError, pa.ArrowException):
            continue  # half written. It goes a day later, like any other
    table.patience_s = patience_s
    return found
