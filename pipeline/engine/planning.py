"""What a run has to do. The listing streams into the ledger's database, and one join with the lake sorts it out."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.deliveries.stream import documents_in
from pagemill.engine.settings import Settings
from pagemill.lake import schema
from pagemill.lake.ledger import FORGOTTEN, METADATA_HASH, Ledger, Row
from pagemill.patience import patiently
from pagemill.sources import UNLISTABLE, Source
from pagemill.sources.inventory import read_inventory
from pagemill.sources.listing import describe, is_document, list_files

BATCH = 20_000
LISTED = pa.schema(
    [
        ("uri", pa.string()),
        ("size", pa.int64()),
        ("tag", pa.string()),
        ("metadata", schema.METADATA),
        ("whole", pa.binary()),  # the pickled Source, where the other columns do not tell all
    ]
)
TO_READ = ("new", "changed", "reprocess", "repair", "retry")
# One statement each, with a small result: DuckDB can spill one large join to disk, but not several at once.
EXCEPTIONS = """
CREATE TABLE firsts AS SELECT uri, min(rowid) AS first FROM listing GROUP BY uri HAVING count(*) > 1;
CREATE TABLE repeats AS SELECT l.rowid AS position FROM listing l JOIN firsts USING (uri) WHERE l.rowid > first;
CREATE TABLE withdrawn AS SELECT uri FROM known WHERE forgotten;
CREATE TABLE complete AS SELECT sha256, recipe, sum(len(pages)) AS pages FROM held GROUP BY sha256, recipe;
CREATE TABLE lacking AS SELECT uri FROM known k LEFT JOIN complete c USING (sha256, recipe)
WHERE k.recipe IS NOT NULL AND coalesce(c.pages, 0) < k.page_count
"""
VERDICTS = f"""
CREATE TABLE plan AS
SELECT l.rowid AS position, l.size, k.file, CASE
    WHEN k.uri IS NULL THEN
        CASE WHEN '{FORGOTTEN}' || sha256(l.uri) IN (FROM withdrawn)
        THEN 'forgotten' ELSE 'new' END
    WHEN $retry THEN 'retry'
    WHEN k.version IS DISTINCT FROM l.tag THEN 'changed'
    WHEN $reprocess AND k.recipe IS NOT NULL AND k.tried_recipe IS DISTINCT FROM $recipe THEN 'reprocess'
    WHEN l.uri IN (FROM lacking) THEN 'repair'
    WHEN k.missing OR k.collection <> $collection OR k.metadata_hash <> l.metadata_hash THEN 'update'
    ELSE 'unchanged' END AS verdict
FROM listing l LEFT JOIN known k ON l.uri = k.uri
WHERE l.rowid NOT IN (FROM repeats)
"""
VANISHED = """
CREATE TABLE vanished AS
SELECT uri, file FROM known ANTI JOIN listing USING (uri)
WHERE NOT missing AND len(list_filter(?::VARCHAR[], lambda root: starts_with(uri || '/', root))) > 0
"""


@dataclass(frozen=True)
class Plan:
    verdicts: dict[str, int]  # documents, by what is to be done with them
    bytes: int  # to read
    passed_over: int
    missing: int  # newly so

    @property
    def to_read(self) -> int:
        return sum(self.verdicts.get(verdict, 0) for verdict in TO_READ)


def listing(settings: Settings) -> Iterator[Source]:
    """Every file that the settings point at, documents or not."""
    if settings.inventory:
        files = read_inventory(settings.inventory, settings.sources, settings.patience_s)
    else:
        files = (file for root in settings.sources for file in list_files(root, settings.patience_s, settings.lake))
    return documents_in(
        files, settings.sources, group=settings.group, manifest=settings.manifest, patience_s=settings.patience_s
    )


def failures(ledger: Ledger, settings: Settings) -> Iterator[Source]:
    """The documents that have an error from the recipe `settings.retry`, and that reading again could mend."""
    table = ledger.lake.documents
    for path in ledger.select("SELECT DISTINCT file FROM known WHERE error IS NOT NULL")["file"].to_pylist():
        wanted = (
            pc.field("error").is_valid()
            & pc.field("missing_since").is_null()
            & (pc.field("tried_recipe") == settings.retry)
        )
        for row in table.read(path).filter(wanted).to_pylist():
            source = Source.from_row(row)
            if source.version.startswith(UNLISTABLE) or settings.collection not in (None, row["collection"]):
                continue
            if settings.sources and not f"{source.uri}/".startswith(tuple(f"{root}/" for root in settings.sources)):
                continue
            try:
                now = (
                    source
                    if source.members
                    else patiently(
                        partial(describe, source.uri),
                        source.uri,
                        settings.patience_s,
                        passing_on=(FileNotFoundError, PermissionError),
                    )
                )
            except (FileNotFoundError, PermissionError):
                now = source  # the worker meets the same, and records it
            yield replace(source, size=now.size, version=now.version)


def make_plan(ledger: Ledger, files: Iterable[Source], settings: Settings, recipe: str) -> Plan:
    passed_over, files = 0, iter(files)
    columns = f"uri, size, tag, whole, CASE WHEN metadata IS NOT NULL THEN {METADATA_HASH} END AS metadata_hash"
    ledger.select(f"CREATE TABLE listing AS SELECT {columns} FROM batch", batch=LISTED.empty_table())
    while batch := list(islice(files, BATCH)):
        documents = list(filter(is_document, batch))
        passed_over += len(batch) - len(documents)
        ledger.select(f"INSERT INTO listing SELECT {columns} FROM batch", batch=_listed(documents))
    wishes = {
        "retry": bool(settings.retry),
        "reprocess": settings.reprocess,
        "recipe": recipe,
        "collection": settings.collection,
    }
    for statement in EXCEPTIONS.split(";"):
        ledger.db.execute(statement)
    ledger.db.execute(VERDICTS, wishes)
    ledger.db.execute(VANISHED, [[] if settings.retry else [f"{root.rstrip('/')}/" for root in settings.sources]])
    totals = ledger.db.execute("SELECT verdict, count(*), sum(size) FROM plan GROUP BY verdict").fetchall()
    return Plan(
        {verdict: count for verdict, count, _ in totals},
        sum(size for verdict, _, size in totals if verdict in TO_READ),
        passed_over,
        ledger.select("FROM vanished SELECT count(*) AS n")["n"][0].as_py(),
    )


def _listed(sources: list[Source]) -> pa.Table:
    def is_plain(source: Source) -> bool:
        return not (source.members or source.checksum or source.error) and source.metadata is None

    columns = [
        [source.uri for source in sources],
        [source.size for source in sources],
        [source.tag for source in sources],
        [None if source.metadata is None else list(source.metadata.items()) for source in sources],
        [None if is_plain(source) else pickle.dumps(source) for source in sources],
    ]
    return pa.table(columns, schema=LISTED)


def planned(ledger: Ledger, verdicts: Iterable[str], order: str = "position") -> Iterator[Source]:
    """The listed documents with one of these verdicts. No query stays open between batches."""
    name = f"queue_{'_'.join(verdicts)}"
    ledger.select(
        f"""CREATE OR REPLACE TABLE {name} AS SELECT uri, l.size, tag, whole
            FROM listing l JOIN plan ON l.rowid = position WHERE list_contains(?, verdict) ORDER BY {order}""",
        [list(verdicts)],
    )
    for batch in _batches(ledger, name):
        for uri, size, tag, whole in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            yield pickle.loads(whole) if whole else Source(uri, size, tag)


def _batches(ledger: Ledger, table: str) -> Iterator[pa.Table]:
    start = 0
    while (batch := ledger.select(f"FROM {table} WHERE rowid >= {start} AND rowid < {start + BATCH}")).num_rows:
        yield batch
        start += BATCH


def update_documents(ledger: Ledger, plan: Plan, collection: str | None) -> None:
    """Commit what needs no reading: corrected metadata, and files that have vanished or come back."""
    documents, now = ledger.lake.documents, datetime.now(UTC)

    def mark_missing(old: dict[str, Row]) -> Iterator[Row]:
        for row in old.values():
            if row["sha256"] or not (row["version"] or "").startswith(UNLISTABLE):  # else it stood for no file
                yield row | {"missing_since": row["missing_since"] or now}

    def correct(sources: list[Source], old: dict[str, Row]) -> Iterator[Row]:
        for source in sources:
            if row := old.get(source.uri):
                metadata = row["metadata"] if source.metadata is None else dict(source.metadata)
                yield row | {"missing_since": None, "collection": collection or row["collection"], "metadata": metadata}

    if plan.missing:
        ledger.select("CREATE TABLE vanished_by_file AS SELECT uri FROM vanished ORDER BY file")
        for batch in _batches(ledger, "vanished_by_file"):
            documents.change(partial(ledger.rewrite, batch["uri"].to_pylist(), mark_missing))
    if plan.verdicts.get("update"):
        corrected = planned(ledger, ["update"], order="file")
        while sources := list(islice(corrected, BATCH)):
            documents.change(partial(ledger.rewrite, [source.uri for source in sources], partial(correct, sources)))
