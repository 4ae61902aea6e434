"""What a lake holds, in brief."""

from typing import Any

import duckdb

SHOWN = 10

COLLECTIONS = """
SELECT collection, count(*) AS documents,
       count(*) FILTER (status = 'done') AS done, count(*) FILTER (status = 'partial') AS partial,
       count(*) FILTER (status = 'failed') AS failed, count(missing_since) AS missing,
       coalesce(sum(page_count) FILTER (recipe IS NOT NULL), 0)::BIGINT AS pages,
       coalesce(sum(failed_pages), 0)::BIGINT AS failed_pages
FROM documents GROUP BY collection ORDER BY collection
"""
RUNS = f"""
SELECT run_id, strftime(started_at, '%Y-%m-%d %H:%M:%SZ') AS started, collection, status, documents, pages, failed,
       round(seconds, 1) AS seconds
FROM runs ORDER BY started_at DESC LIMIT {SHOWN}
"""
FAILURES = f"SELECT uri, error FROM documents WHERE error IS NOT NULL ORDER BY ingested_at DESC, uri LIMIT {SHOWN}"
UNSHOWN = "SELECT count(*) AS pages FROM stored.pages ANTI JOIN stored.documents USING (sha256, recipe)"


def lake_status(connection: duckdb.DuckDBPyConnection) -> dict[str, Any]:
    """Totals, each collection's counts, and the latest runs and failures."""

    def rows(query: str) -> list[dict[str, Any]]:
        result = connection.sql(query)
        return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]

    collections = rows(COLLECTIONS)
    counts = ("documents", "done", "partial", "failed", "missing", "pages", "failed_pages")
    return {
        **{count: sum(collection[count] for collection in collections) for count in counts},
        "unshown_pages": rows(UNSHOWN)[0]["pages"],
        "collections": collections,
        "runs": rows(RUNS),
        "failures": rows(FAILURES),
    }
