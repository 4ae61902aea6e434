"""Comparing a lake's documents with their sources, which are listed as the latest run over each listed them."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from pagemill import storage
from pagemill.engine import planning
from pagemill.engine.settings import Settings
from pagemill.errors import PagemillError
from pagemill.lake.ledger import FORGOTTEN, Row
from pagemill.lake.schema import LAST_GOOD
from pagemill.operators.errors import BadInput
from pagemill.patience import BRIEF_S, cause, patiently
from pagemill.sources import UNLISTABLE, Source
from pagemill.sources.fetching import Changed, fetch
from pagemill.sources.listing import describe, is_document
from pagemill.upkeep.findings import Findings

BATCH = 20_000
READERS = 8
LISTED = pa.schema([("uri", pa.string()), ("tag", pa.string())])
LISTS = ("inventory", "manifest")

RECORDED = "SELECT settings FROM runs WHERE settings IS NOT NULL GROUP BY settings ORDER BY max(started_at)"
NOT_INGESTED = f"""
SELECT DISTINCT uri FROM listing ANTI JOIN live USING (uri)
WHERE '{FORGOTTEN}' || sha256(uri) NOT IN (SELECT uri FROM documents WHERE forgotten_at IS NOT NULL) ORDER BY uri
"""
# A row with no version stands for a passing failure, which the next run tries again.
COMPARED = f"""
SELECT * EXCLUDE (error), sha256 IS NOT NULL AND NOT coalesce(ends_with(error, '{LAST_GOOD}'), false) AS hashable
FROM live LEFT JOIN (
    SELECT uri, bool_or(tag = version OR version IS NULL) AS as_listed FROM listing JOIN live USING (uri) GROUP BY uri
) USING (uri)
WHERE (missing_since IS NULL OR as_listed IS NOT NULL) AND ({{checksums}} OR as_listed IS NOT TRUE) ORDER BY uri
"""

Verdict = tuple[str, str] | None  # a kind of problem, and its wording
GONE = "source_gone", "is gone from the sources, and no ingest has recorded that"
CHANGED = "source_changed", "has changed since it was ingested"


def check_sources(
    db: duckdb.DuckDBPyConnection, lake: str, findings: Findings, scratch: Path, *, checksums: bool, patience_s: float
) -> None:
    """`db` holds the lake's `documents`, those of them that are `live`, and its `runs`."""
    db.from_arrow(LISTED.empty_table()).create("listing")
    for recorded in _latest_listings(db):
        try:
            documents = filter(is_document, _list_again(recorded, lake, patience_s))
            while batch := list(islice(documents, BATCH)):
                columns = [[source.uri for source in batch], [source.tag for source in batch]]
                db.from_arrow(pa.table(columns, schema=LISTED)).insert_into("listing")
        except PagemillError as error:
            findings.add("source_unreachable", ", ".join(recorded["sources"]), f"cannot be listed: {error}")
            return  # each of its documents would be reported too, one slow request at a time
    for row in rows_of(db, NOT_INGESTED):
        findings.add("not_ingested", row["uri"], "is among the sources, and not in the lake")
    findings.sources = findings.documents - findings.missing_documents
    rows = rows_of(db, COMPARED.format(checksums=checksums))
    compare = partial(_compare, scratch=scratch, checksums=checksums)
    with ThreadPoolExecutor(READERS) as pool:
        while group := list(islice(rows, 64 * READERS)):
            for row, (verdict, hashed) in zip(group, pool.map(compare, group), strict=True):
                findings.hashed += hashed
                if verdict:
                    findings.add(verdict[0], row["uri"], verdict[1])


def rows_of(db: duckdb.DuckDBPyConnection, query: str) -> Iterator[Row]:
    with db.cursor() as cursor:
        for batch in cursor.sql(query).to_arrow_reader(2048):
            yield from batch.to_pylist()


def _latest_listings(db: duckdb.DuckDBPyConnection) -> list[dict[str, Any]]:
    latest = {}
    for (text,) in db.sql(RECORDED).fetchall():
        recorded = {"sources": []} | json.loads(text)
        key = tuple(recorded["sources"]) or tuple(filter(None, map(recorded.get, LISTS)))
        if key and not recorded.get("retry"):
            latest[key] = recorded
    return list(latest.values())


def _list_again(recorded: dict[str, Any], lake: str, patience_s: float) -> Iterator[Source]:
    """A folder or a list that is gone lists nothing. The documents that came by it are then looked for one by one."""
    roots = [root for root in recorded["sources"] if _exists(root)]
    if (recorded["sources"] and not roots) or not all(map(_exists, filter(None, map(recorded.get, LISTS)))):
        return iter(())
    options = {name: recorded[name] for name in (*LISTS, "group") if recorded.get(name)}
    return planning.listing(Settings(roots, lake, patience_s=patience_s, **options))


def _exists(place: str) -> bool:
    return patiently(partial(storage.exists, place), place, BRIEF_S)


def _compare(row: Row, scratch: Path, checksums: bool) -> tuple[Verdict, bool]:
    """What is off with one document's source, and whether it was hashed to find out."""
    source, as_listed = replace(Source.from_row(row), checksum=None), row["as_listed"]
    if row["version"] is None or row["version"].startswith(UNLISTABLE):  # recorded as failed, unread
        return (CHANGED if as_listed is False else None), False
    try:
        if not as_listed and source.members:
            if not all(map(_exists, dict.fromkeys(member.uri for member in source.members))):
                return GONE, False
            if as_listed is False:  # its members may be others now
                return CHANGED, False
            as_listed = True
        elif not as_listed:
            now = patiently(partial(describe, source.uri), source.uri, BRIEF_S, passing_on=(FileNotFoundError,))
            as_listed = now.version == source.version
            if not as_listed and (now.size != source.size or not row["hashable"]):
                return CHANGED, False
        if as_listed and not (checksums and row["hashable"]):
            return None, False
        copy = fetch(source, scratch, BRIEF_S)  # one that was merely touched is in order
        copy.discard()
    except FileNotFoundError:
        return GONE, False
    except Changed:
        return CHANGED, False
    except (OSError, BadInput, PagemillError) as error:
        return ("source_unreadable", f"cannot be checked: {cause(error)}"), False
    if copy.sha256 == row["sha256"]:
        return None, True
    rotten = "source_corrupt", "has other bytes than were ingested, though its size and date are the same"
    return (rotten if as_listed else CHANGED), True
