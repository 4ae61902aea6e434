"""Pages that no document points to. Most are of replaced versions; some are a run's checkpoints, and must stay."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.lake.files import DataFile
from pagemill.lake.ledger import Ledger, keys
from pagemill.lake.table import Table
from pagemill.upkeep.rewriting import Rewrite, content_keys

CHECKPOINTS_LAST = timedelta(days=30)  # for a run that nobody resumes
IN_FLIGHT = timedelta(hours=1)  # after which a run that has written nothing is taken for dead

WITHDRAWN = "SELECT sha256 FROM known WHERE sha256 IS NOT NULL GROUP BY sha256 HAVING bool_and(forgotten)"
UNSHOWN = "SELECT file, sha256, recipe FROM held ANTI JOIN known USING (sha256, recipe)"
# A run's checkpoints are of use until it, or a later run over the same files, has finished.
OPEN_RUNS = """
WITH jobs AS (
    SELECT run_id, status, started_at, recipe,
           json_extract_string(settings, ['sources', 'inventory', 'manifest']) AS files
    FROM runs
)
SELECT run_id, status FROM jobs
WINDOW alike AS (PARTITION BY recipe, files)
QUALIFY started_at > coalesce(max(started_at) FILTER (status = 'finished') OVER alike, '-infinity')
"""
GARBAGE = f"""
SELECT file, sha256 || ' ' || recipe AS content, pages, sha256 IN ({WITHDRAWN}) AS withdrawn FROM loose
QUALIFY withdrawn
     OR NOT bool_or(run_id IN (SELECT run_id FROM spared) AND latest > ?) OVER (PARTITION BY sha256, recipe)
"""


@dataclass
class Garbage:
    contents: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by file
    pages: Counter[str] = field(default_factory=Counter)  # by file
    withdrawn: set[str] = field(default_factory=set)  # content hashes


def find_garbage(ledger: Ledger, now: datetime, *, erasing: bool) -> Garbage:
    """The pages that may go. When `erasing`, only a run that seems to be going on keeps its checkpoints."""
    lake = ledger.lake
    lake.pages.refresh()
    spared = open_runs(ledger, running=erasing)
    lake.documents.refresh()  # last, so that it holds all that a finished run committed
    ledger.follow()
    garbage, loose = Garbage(), []
    unshown = ledger.select(f"SELECT file, list(sha256 || ' ' || recipe) AS contents FROM ({UNSHOWN}) GROUP BY file")
    for path, contents in zip(unshown["file"].to_pylist(), unshown["contents"], strict=True):
        rows = lake.pages.read(path, ["sha256", "recipe", "run_id", "analysed_at"])
        rows = rows.filter(pc.is_in(content_keys(rows), contents.values))
        query = "SELECT ? AS file, sha256, recipe, run_id, count(*) AS pages, max(analysed_at) AS latest FROM rows"
        loose.append(ledger.select(f"{query} GROUP BY sha256, recipe, run_id", [path], rows=rows))
    if loose:
        since = now - (IN_FLIGHT if erasing else CHECKPOINTS_LAST)
        found = ledger.select(GARBAGE, [since], loose=pa.concat_tables(loose), spared=spared)
        for row in (row for batch in found.to_batches(65_536) for row in batch.to_pylist()):
            garbage.contents[row["file"]].add(row["content"])
            garbage.pages[row["file"]] += row["pages"]
            if row["withdrawn"]:
                garbage.withdrawn.add(row["content"].split()[0])
    return garbage


def open_runs(ledger: Ledger, *, running: bool) -> pa.Table:
    """The runs whose work is not over; with `running`, only those among them that have recorded no end."""
    table, columns = ledger.lake.runs, ["run_id", "status", "started_at", "recipe", "settings"]
    table.refresh()
    runs = pa.concat_tables([table.schema.empty_table(), *map(table.read, table.files())]).select(columns)
    found = ledger.select(OPEN_RUNS, runs=runs)
    return found.filter(pc.field("status") == "unfinished") if running else found


def shown_again(ledger: Ledger, contents: Collection[str]) -> set[str]:
    """Those that a document has come to point to, as when a file is put back to an earlier version."""
    if not contents:
        return set()
    ledger.lake.documents.refresh()
    ledger.follow()
    query = "SELECT content FROM wanted WHERE content IN (SELECT sha256 || ' ' || recipe FROM known)"
    return set(ledger.select(query, wanted=keys("content", contents))["content"].to_pylist())


def make_good(ledger: Ledger, jobs: Sequence[Rewrite]) -> None:
    """Call this once pages have been dropped. An ingest may have seen them, and be about to point to them.

    A commit to the documents makes any such ingest look again. For one that was quicker, the pages are put back.
    """
    pages = ledger.lake.pages
    _fence(ledger.lake.documents)
    if not (revived := shown_again(ledger, {content for job in jobs for content in job.drop})):
        return

    def decide() -> tuple[list[DataFile], list[str]]:
        ledger.follow()
        added = []
        for file in (file for job in jobs if job.drop & revived for file in job.inputs):
            rows = pages.read(file.path)
            rows = rows.filter(pc.is_in(content_keys(rows), pa.array(revived, pa.string())))
            held = ledger.held(set(rows["sha256"].to_pylist()))
            present = {(*key, page) for key, content in held.items() for page in content.pages}
            wanted = zip(*(rows[name].to_pylist() for name in ("sha256", "recipe", "page")), strict=True)
            if (rows := rows.filter(pa.array([key not in present for key in wanted], pa.bool_()))).num_rows:
                added.append(pages.write(rows, file.partition))
        return added, []

    pages.change(decide)


def _fence(table: Table) -> None:
    """A commit that changes no row."""

    def decide() -> tuple[list[DataFile], list[str]]:
        smallest = min(table.files().values(), key=lambda file: file.size, default=None)
        if smallest is None:
            return [table.write(table.schema.empty_table())], []
        return [table.write(table.read(smallest.path))], [smallest.path]

    table.change(decide)
