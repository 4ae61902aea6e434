"""A lake's nightly upkeep: erase, compact, delete what has expired, and checkpoint the logs."""

import os
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow.compute as pc

from pagemill.terminal import counted, printable
from pagemill.upkeep import forget, retention
from pagemill.upkeep.compaction import Compacted, carry_out, plan_rewrites, worth_cleaning
from pagemill.upkeep.history import read_history
from pagemill.upkeep.session import opened
from pagemill.upkeep.unshown import Garbage, find_garbage


@dataclass
class Upkeep:
    lake: str
    files_merged: int = 0
    files_written: int = 0
    pages_dropped: int = 0  # of replaced or withdrawn documents
    retired_files_deleted: int = 0
    orphans_deleted: int = 0
    bytes_freed: int = 0
    log_entries_deleted: int = 0
    retention_s: float = 0.0
    snapshots_since: str = ""  # every snapshot from this time on can be read
    seconds: float = 0.0
    errors: list[str] = field(default_factory=list)  # files that could not be rewritten

    def __str__(self) -> str:
        deleted = f"{counted(self.retired_files_deleted, 'retired file')} and {counted(self.orphans_deleted, 'orphan')}"
        return "\n".join(
            [
                f"Rewrote {counted(self.files_merged, 'file')} as {self.files_written:,}, dropping"
                f" {counted(self.pages_dropped, 'page')} of replaced or withdrawn documents",
                f"Deleted {deleted} ({self.bytes_freed / 1e6:,.1f} MB)",
                f"Snapshots since {self.snapshots_since} are kept. It took {self.seconds:,.1f} s.",
                *(printable(f"Could not rewrite {error}") for error in self.errors),
            ]
        )


def maintain(
    lake: str | os.PathLike[str], *, retain_s: float | None = None, ray: str | None = None, now: datetime | None = None
) -> Upkeep:
    """Safe beside ingests, queries and itself, and to kill. The lake remembers `retain_s`. Ages count from `now`."""
    started, now = time.monotonic(), now or datetime.now(UTC)
    wanted = None if retain_s is None else retention.checked(retain_s)
    with opened(lake) as (ledger, scratch):
        tables, tally = ledger.lake, Compacted()
        if wanted:
            retention.set_retention(tables, wanted)
        period = retention.retention(tables)
        report = Upkeep(tables.place, retention_s=period.total_seconds())

        garbage = find_garbage(ledger, now, erasing=False)
        forget.reopen(ledger, garbage.withdrawn)
        surveyed = tables.pages.version
        if forget.purge(ledger, tally, ray, scratch) or tables.pages.version != surveyed:
            garbage = find_garbage(ledger, now, erasing=False)
        jobs = plan_rewrites(tables.pages, now.date(), garbage, worth_cleaning(tables.pages, garbage))
        carry_out(ledger, tables.pages, jobs, tally, ray, scratch)
        for table in (tables.documents, tables.runs):
            table.refresh()
            carry_out(ledger, table, plan_rewrites(table, now.date(), Garbage(), ()), tally, ray, scratch)

        erased_at = pc.max(forget.tombstones(ledger)["ingested_at"]).as_py()
        horizon = max(filter(None, (now - period, erased_at)))
        for table in tables.tables.values():
            history = read_history(table)
            retired, orphans = retention.expired(history, horizon, now)
            if erased_at:
                orphans += forget.tainted(ledger, table, list(set(history.orphans).difference(orphans)), now)
            retention.delete(table, [*retired, *orphans])
            report.log_entries_deleted += retention.checkpoint_and_trim(table, history, horizon, now)
            report.retired_files_deleted += len(retired)
            report.orphans_deleted += len(orphans)
            report.bytes_freed += sum(file.size for file in (*retired, *orphans))

    report.files_merged, report.files_written = tally.files_read, tally.files_written
    report.pages_dropped, report.errors = tally.pages_dropped, list(dict.fromkeys(tally.errors))
    report.snapshots_since = horizon.isoformat(timespec="seconds")
    report.seconds = round(time.monotonic() - started, 3)
    return report
