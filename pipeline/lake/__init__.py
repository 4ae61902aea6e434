"""The lake: three Delta tables, which are a pipeline's only state and so its checkpoint.

Pages are keyed by content and committed first. A document's row then points at them, which switches a reader from
one whole version to the next in a single step, provided that it takes the documents' snapshot first.
"""

import os
from datetime import UTC, datetime

from pagemill import storage
from pagemill.errors import PagemillError, WrongCall
from pagemill.lake import schema
from pagemill.lake.table import NoTable, Table
from pagemill.patience import BRIEF_S, patiently


class Lake:
    def __init__(self, place: str | os.PathLike[str], *, create: bool = False, patience_s: float = BRIEF_S) -> None:
        self.place = storage.normalise(place)
        if not storage.is_local(self.place) and not self.place.startswith("s3://"):
            raise WrongCall(f"{self.place}: a lake is a folder or an s3:// URL")
        if os.path.isfile(self.place):
            raise WrongCall(f"{self.place} is a file, and a lake is a folder")
        if not storage.is_local(self.place):
            filesystem, path = storage.locate(self.place)
            bucket, _, prefix = path.partition("/")
            request = {"Bucket": bucket, "Prefix": f"{prefix}/" if prefix else "", "MaxKeys": 1}
            # deltalake's errors do not tell a wrong address or key from an outage, and s3fs's do.
            patiently(
                lambda: filesystem.call_s3("list_objects_v2", **request), self.place, patience_s, first_contact=True
            )
        documents, pages, runs = (storage.join(self.place, name) for name in ("documents", "pages", "runs"))
        try:
            self.documents = Table(documents, schema.DOCUMENTS, create=create, patience_s=patience_s)
            self.pages = Table(pages, schema.PAGES, schema.PAGE_PARTITIONS, create=create, patience_s=patience_s)
            self.runs = Table(runs, schema.RUNS, create=create, patience_s=patience_s)
        except NoTable:
            raise NoLake(f"there is no lake at {self.place}: `pagemill ingest SOURCE --to LAKE` makes one") from None

    @property
    def tables(self) -> dict[str, Table]:
        """By name, in the order in which a reader must take their snapshots."""
        return {"documents": self.documents, "pages": self.pages, "runs": self.runs}

    def refresh(self) -> None:
        for table in self.tables.values():
            table.refresh()

    def rewind(self, as_of: datetime | str) -> None:
        """Move to the lake as it was at a moment. One without a time zone is in UTC."""
        try:
            moment = datetime.fromisoformat(as_of) if isinstance(as_of, str) else as_of
        except ValueError:
            raise WrongCall(f"{as_of!r} is not a time such as 2026-03-01 or 2026-03-01T06:00+01:00") from None
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        for table in self.tables.values():
            newest = set(table.files())
            table.rewind(moment)
            gone = (
                path for path in table.files().keys() - newest if not storage.exists(storage.join(table.place, path))
            )
            if table.committed_at() > moment or any(gone):
                raise PagemillError(f"{self.place} keeps no snapshot as old as {moment.isoformat()}")


class NoLake(PagemillError):
    pass
