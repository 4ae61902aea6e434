"""The pages that a filter finds, a screenful at a time.

Labels, scores and text are not in the index. They are searched in the lake's own files, chunk by chunk, until a
screenful is found or the time is up; the browser then asks for more. So a rare word never holds up a request.
"""

import time
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from pagemill.viewer.snapshot import Row, Snapshot

SCREENFUL = 48
SEARCH_S = 0.1  # no new chunk is begun after this

FOLDED = "replace(replace(lower({}), '- ', ''), '-', '')"
OF_PAGE = {
    "collection": "collection = $collection",
    "run": "run_id = $run",
    "document": "key = hash($document) AND uri = $document",
}
OF_REGION = {
    "label": "region_labels[r] = $label",
    "below": "region_scores[r] < $below::FLOAT",
    "text": f"contains({FOLDED.format('region_texts[r]')}, {FOLDED.format('$text')})",
}
CHUNKS = """
SELECT chunk, min(file) AS first_file, max(file) AS last_file, min(position) AS first_row, max(position) AS last_row,
       count(*) AS pages
FROM sheets WHERE {of_page} GROUP BY chunk ORDER BY chunk
"""
IN_CHUNK = """
FROM sheets SEMI JOIN (
    SELECT file_index::INTEGER AS file, file_row_number::INTEGER AS position FROM stored.placed
    WHERE file_index BETWEEN {first_file} AND {last_file} AND file_row_number BETWEEN {first_row} AND {last_row}
      AND len(list_filter(range(1, region_count + 1), lambda r: {of_region})) > 0
) USING (file, position)
WHERE chunk = {chunk} AND id > $after AND {of_page} ORDER BY id LIMIT $room
"""


class Filter(BaseModel):
    """A page passes if one of its regions has the label, a lower score and the text, as far as those are given."""

    collection: str = ""
    run: str = ""
    document: str = ""
    label: str = ""
    below: Annotated[Annotated[float, Field(gt=0, le=1)] | None, BeforeValidator(lambda given: given or None)] = None
    text: Annotated[str, BeforeValidator(lambda given: " ".join(given.split()))] = ""

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if value}

    @property
    def of_regions(self) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in OF_REGION}

    def finds(self, label: str, score: float, text: str) -> bool:
        low = self.below is None or round(score, 6) < self.below
        return bool(self.of_regions) and self.label in ("", label) and low and folded(self.text) in folded(text)


def folded(text: str) -> str:
    """As `FOLDED`: a word that is broken at a line end is whole again."""
    return text.lower().replace("- ", "").replace("-", "")


@dataclass(frozen=True)
class Found:
    sheets: list[Row]
    onward: dict[str, int] | None  # where the next request goes on
    searched: int  # pages
    total: int


def find(snapshot: Snapshot, wanted: Filter, chunk: int, after: int) -> Found:
    give_up_at = time.monotonic() + SEARCH_S
    of_pages = {name: value for name, value in wanted.given.items() if name in OF_PAGE}
    of_page = " AND ".join(OF_PAGE[name] for name in of_pages) or "true"
    if not wanted.of_regions:
        total = snapshot.rows(f"SELECT count(*) AS pages FROM sheets WHERE {of_page}", **of_pages)[0]["pages"]
        query = f"FROM sheets WHERE id > $after AND {of_page} ORDER BY id LIMIT {SCREENFUL + 1}"
        sheets = snapshot.rows(query, after=after, **of_pages)
        onward = {"after": sheets[SCREENFUL - 1]["id"]} if len(sheets) > SCREENFUL else None
        return Found(sheets[:SCREENFUL], onward, total, total)

    of_region = " AND ".join(OF_REGION[name] for name in wanted.of_regions)
    chunks = snapshot.rows(CHUNKS.format(of_page=of_page), **of_pages)
    total, searched, sheets = sum(part["pages"] for part in chunks), 0, []
    for part in chunks:
        if part["chunk"] > chunk and time.monotonic() > give_up_at:
            return Found(sheets, {"chunk": part["chunk"], "after": 0}, searched, total)
        searched += part["pages"]
        if part["chunk"] >= chunk:
            query = IN_CHUNK.format(of_page=of_page, of_region=of_region, **part)
            start = after if part["chunk"] == chunk else 0
            sheets += snapshot.rows(query, after=start, room=SCREENFUL + 1 - len(sheets), **wanted.given)
        if len(sheets) > SCREENFUL:
            extra = sheets.pop()
            return Found(sheets, {"chunk": extra["chunk"], "after": extra["id"] - 1}, searched, total)
    return Found(sheets, None, total, total)
