"""What becomes of a document's row once its file has been dealt with.

The pages table, not the driver's memory, says whether a document is complete. So whatever was lost on the way, a
row never points at pages that are not there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import partial

from pagemill import storage
from pagemill.engine.settings import DEFAULT_COLLECTION, Settings
from pagemill.errors import StorageError
from pagemill.lake.files import DataFile
from pagemill.lake.ledger import Held, Ledger, Row, keys, tombstone, tombstone_uri
from pagemill.lake.rows import Provenance
from pagemill.lake.schema import LAST_GOOD
from pagemill.patience import patiently
from pagemill.sources import Source

SHOWN = ("sha256", "recipe", "bytes", "page_count", "failed_pages", "damage")
WITHDRAWN = "SELECT sha256 FROM known SEMI JOIN wanted USING (sha256) GROUP BY sha256 HAVING bool_and(forgotten)"
TWINS = """SELECT sha256, collection, uri, container, missing FROM known SEMI JOIN wanted USING (sha256)
           ANTI JOIN listing USING (uri) WHERE NOT forgotten ORDER BY uri"""


@dataclass(frozen=True, slots=True)
class Outcome:
    """A document all of whose pages have been handed in, or, with an `error`, one that has none."""

    source: Source
    sha256: str | None = None
    size: int | None = None
    recipe: str | None = None
    page_count: int | None = None
    error: str | None = None
    passing: bool = False  # the error may be gone by the next run, which therefore tries again
    reused: bool = False  # its pages were there already


@dataclass
class Settlement:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[str, str]] = field(default_factory=list)  # uri and error
    incomplete: list[Outcome] = field(default_factory=list)


def settle(ledger: Ledger, outcomes: list[Outcome], settings: Settings, provenance: Provenance) -> Settlement:
    """Commit these documents' rows, in one step."""
    settlement = Settlement()

    def decide() -> tuple[list[DataFile], list[str]]:
        nonlocal settlement
        ledger.lake.pages.refresh()
        ledger.follow()
        batch = _Batch(ledger, outcomes, settings, provenance)
        settlement = batch.settlement
        return ledger.rewrite([*batch.complete, *batch.moved_from.values()], batch.rows)

    ledger.lake.documents.change(decide)
    return settlement


class _Batch:
    def __init__(self, ledger: Ledger, outcomes: list[Outcome], settings: Settings, provenance: Provenance) -> None:
        self.ledger, self.settings, self.provenance = ledger, settings, provenance
        self.settlement, self.now = Settlement(), datetime.now(UTC)
        hashes = {outcome.sha256 for outcome in outcomes if outcome.sha256}
        self.held = ledger.held(hashes)
        self.withdrawn, buried = set(), set()
        if ledger.select("SELECT 1 FROM known WHERE forgotten LIMIT 1").num_rows:
            self.withdrawn = withdrawn(ledger, list(hashes))
            graves = keys("uri", (tombstone_uri(outcome.source.uri) for outcome in outcomes))
            buried = set(
                ledger.select("SELECT uri FROM known SEMI JOIN graves USING (uri)", graves=graves)["uri"].to_pylist()
            )
        self.complete: dict[str, Outcome] = {}
        for outcome in outcomes:
            if buried and tombstone_uri(outcome.source.uri) in buried:  # withdrawn while this run was at it
                self.settlement.counts["skipped"] += 1
            elif (
                outcome.error
                or outcome.sha256 in self.withdrawn
                or len(self._held(outcome).pages) == outcome.page_count
            ):
                self.complete[outcome.source.uri] = outcome
            else:
                self.settlement.incomplete.append(outcome)
        self.moved_from = self._moves(hashes)

    def _held(self, outcome: Outcome) -> Held:
        return self.held.get((outcome.sha256 or "", outcome.recipe or "")) or Held([], [], None, None)

    def _moves(self, hashes: set[str]) -> dict[str, str]:
        """For each new name, the row of a file with the same content that is no longer there."""
        twins = defaultdict(list)
        for twin in self.ledger.select(TWINS, wanted=keys("sha256", hashes)).to_pylist():
            if self.settings.collection in (None, twin["collection"]):
                twins[twin["sha256"]].append(twin)
        if not twins or self.settings.retry:
            return {}
        known = self.ledger.select(
            "SELECT uri FROM known SEMI JOIN wanted USING (uri)", wanted=keys("uri", self.complete)
        )
        old_names, moves = set(known["uri"].to_pylist()), {}
        for uri, outcome in self.complete.items():
            candidates = [] if uri in old_names else twins[outcome.sha256]
            while candidates and uri not in moves:
                if self._is_gone(twin := candidates.pop()):
                    moves[uri] = twin["uri"]
        return moves

    def _is_gone(self, twin: Row) -> bool:
        if twin["container"] and twin["missing"]:
            return True
        place = twin["container"] or twin["uri"]
        try:
            return not patiently(
                partial(storage.exists, place), place, 0 if not twin["missing"] else self.settings.patience_s
            )
        except StorageError:
            return False

    def rows(self, old: dict[str, Row]) -> Iterator[Row]:
        counts = self.settlement.counts
        for uri, outcome in self.complete.items():
            before = old.get(uri)
            if outcome.sha256 in self.withdrawn and not (before and before["recipe"]):
                counts["skipped"] += 1
                yield tombstone(uri, outcome.sha256, self.now)
                continue
            row = self._row(outcome, before or old.get(self.moved_from.get(uri, "")))
            if before and before["recipe"] and _is_worse(row, before):
                kept = {name: before[name] for name in SHOWN}
                status = "failed" if before["failed_pages"] == before["page_count"] else "partial"
                row |= kept | {"status": status, "error": f"{row['error']} {LAST_GOOD}"}
            if before and not row["error"] and all(row[name] == before[name] for name in ("sha256", "recipe", "error")):
                row |= {"ingested_at": before["ingested_at"], "run_id": before["run_id"]}  # merely touched
                counts["documents" if not outcome.reused else "skipped"] += 1
            else:
                counts["documents"] += 1
                counts["reused"] += outcome.reused
            counts["moved"] += uri in self.moved_from and old[self.moved_from[uri]]["missing_since"] is not None
            if row["error"]:
                self.settlement.failures.append((uri, row["error"]))
            yield row

    def _row(self, outcome: Outcome, before: Row | None) -> Row:
        source, held = outcome.source, self._held(outcome)
        error = outcome.error or _trouble(held, outcome.page_count)
        if outcome.sha256 in self.withdrawn:
            error = f"{source.name} now has the content of a document that was withdrawn."
        has_pages = not outcome.error and outcome.sha256 not in self.withdrawn
        usable = has_pages and len(held.failed) != outcome.page_count
        return {
            "uri": source.uri,
            "collection": self.settings.collection or (before["collection"] if before else DEFAULT_COLLECTION),
            "status": "failed" if not usable else "partial" if error else "done",
            "error": error,
            "metadata": dict(source.metadata) if source.metadata is not None else before["metadata"] if before else {},
            "sha256": outcome.sha256,
            "recipe": outcome.recipe if has_pages else None,
            "bytes": source.size if outcome.size is None else outcome.size,
            "page_count": outcome.page_count if has_pages else None,
            "failed_pages": len(held.failed),
            "damage": held.damage,
            "ingested_at": self.now,
            "run_id": self.provenance.run_id,
            "version": None if outcome.passing else source.tag,
            "tried_recipe": outcome.recipe or self.provenance.recipe,
            "checksum": source.checksum,
            "members": [asdict(member) for member in source.members] or None,
            "grouped": source.grouped,
        }


def withdrawn(ledger: Ledger, hashes: list[str]) -> set[str]:
    """Those of the contents that were forgotten, and that no document in view shares."""
    return set(ledger.select(WITHDRAWN, wanted=keys("sha256", hashes))["sha256"].to_pylist())


def _trouble(held: Held, page_count: int | None) -> str | None:
    if not held.failed:
        return held.damage
    failed = held.error if page_count == 1 else f"{len(held.failed):,} of {page_count:,} pages failed. {held.error}"
    return f"{held.damage} {failed}" if held.damage else failed


def _is_worse(new: Row, old: Row) -> bool:
    """A version gives way only to one that is whole, or that has at least as many good pages as its own flawed self."""
    if not new["error"] or (new["sha256"], new["recipe"]) == (old["sha256"], old["recipe"]):
        return False
    if not new["recipe"]:
        return True
    if new["sha256"] != old["sha256"] and not old["failed_pages"] and not old["damage"]:
        return True
    return bool(new["page_count"] - new["failed_pages"] < old["page_count"] - old["failed_pages"])
