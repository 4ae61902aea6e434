"""One Delta table, at one snapshot.

Commits are strictly serial: one succeeds only on the very snapshot that it was worked out from. So a writer loops:
`refresh`, decide, `commit`, and on `Conflict` starts again. No lock is ever held, so a killed writer blocks nobody.
"""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from urllib.parse import quote, unquote

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction

from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.lake.files import DataFile, FileGone, conform, read_file, write_file
from pagemill.lake.schema import FORMAT_KEY, FORMAT_VERSION
from pagemill.patience import patiently

NO_PARTITIONS = pa.schema([])
COLUMNS_KEY = "pagemill.columns"  # how many the table was made with


class Conflict(Exception):
    """Another writer committed first. The table has been refreshed: decide again."""


class NoTable(PagemillError):
    pass


class Table:
    def __init__(
        self, place: str, schema: pa.Schema, partitions: pa.Schema = NO_PARTITIONS, *, create: bool, patience_s: float
    ) -> None:
        self.place, self.schema, self.partitions, self.patience_s = place, schema, partitions, patience_s
        self.delta = patiently(lambda: self._open(create), place, patience_s)
        self._files: tuple[int, dict[str, DataFile]] = (-1, {})
        self._check_format()

    def _open(self, create: bool) -> DeltaTable:
        options = storage.delta_options(self.place)
        if not storage.is_local(self.place) or storage.exists(storage.join(self.place, "_delta_log")):
            try:
                return DeltaTable(self._address, storage_options=options)
            except TableNotFoundError:
                pass
        if not create:
            raise NoTable(f"{self.place} is not a Delta table")
        return DeltaTable.create(
            self._address,
            pa.schema([*self.schema, *self.partitions]),
            mode="ignore",
            partition_by=self.partitions.names,
            configuration={FORMAT_KEY: str(FORMAT_VERSION), COLUMNS_KEY: str(len(self.schema))},
            storage_options=options,
            raise_if_key_not_exists=False,
            commit_properties=CommitProperties(max_commit_retries=0),
        )

    @property
    def _address(self) -> str:
        """deltalake reads its argument as a URL."""
        scheme, _, path = self.place.rpartition("://")
        return f"{scheme or 'file'}://{quote(path)}"

    def _check_format(self) -> None:
        found = self.delta.metadata().configuration.get(FORMAT_KEY)
        if found is None:
            raise PagemillError(f"{self.place} is a Delta table that Pagemill did not write")
        if found != str(FORMAT_VERSION):
            raise PagemillError(
                f"{self.place} has lake format {found}, and this Pagemill knows {FORMAT_VERSION}: upgrade it"
            )

    @property
    def may_lack_columns(self) -> bool:
        """Whether it was made before the newest columns were added, so that some files may be without them."""
        return self.delta.metadata().configuration.get(COLUMNS_KEY) != str(len(self.schema))

    def _widen(self) -> None:
        """Declare the columns that the log lacks, or other readers of Delta would not see them. That is a commit."""
        declared, base = {each.name for each in self.delta.schema().fields}, self.version
        if not (lacking := [each for each in self.schema if each.name not in declared]):
            return

        def attempt() -> None:
            try:
                fields = Schema.from_arrow(pa.schema(lacking)).fields
                self.delta.alter.add_columns(fields, commit_properties=CommitProperties(max_commit_retries=0))
            except (OSError, DeltaError):
                self.refresh()
                if self.version == base:
                    raise

        patiently(attempt, self.place, self.patience_s)
        self.refresh()
        raise Conflict

    @property
    def version(self) -> int:
        return self.delta.version()

    def refresh(self) -> None:
        """Move to the newest snapshot."""

        def update() -> None:
            try:
                self.delta.update_incremental()
            except (OSError, DeltaError):
                self.delta = self._open(create=False)  # with fresh keys, and past a log that was cleaned meanwhile

        patiently(update, self.place, self.patience_s)
        self._check_format()

    def rewind(self, moment: datetime) -> None:
        """Move to the snapshot that was the newest at a moment."""
        patiently(lambda: self.delta.load_as_version(moment), self.place, self.patience_s)

    def log_entry(self, version: int) -> str:
        """The place of a commit's file."""
        return storage.join(self.place, "_delta_log", f"{version:020}.json")

    def committed_at(self) -> datetime:
        """When this snapshot was made."""
        place = self.log_entry(self.version)
        lines = patiently(lambda: storage.read_bytes(place), place, self.patience_s).splitlines()
        info = next(action["commitInfo"] for action in map(json.loads, lines) if "commitInfo" in action)
        return datetime.fromtimestamp(info["timestamp"] / 1000, UTC)

    def files(self) -> dict[str, DataFile]:
        """The files of this snapshot, by path."""
        if self._files[0] != self.version:
            actions = pa.table(patiently(self.delta.get_add_actions, self.place, self.patience_s))
            wanted = [
                name for name in ("path", "size_bytes", "num_records", "partition") if name in actions.column_names
            ]
            files = (
                DataFile(
                    unquote(action["path"]),
                    action["size_bytes"],
                    action["num_records"] or 0,
                    {name: str(action["partition"][name]) for name in self.partitions.names},
                )
                for action in actions.select(wanted).to_pylist()
            )
            self._files = (self.version, {file.path: file for file in files})
        return self._files[1]

    def read(self, path: str, columns: Sequence[str] | None = None) -> pa.Table:
        rows = read_file(self.place, path, self.patience_s, columns)
        return rows if columns else conform(rows, self.schema)

    def write(self, rows: pa.Table, partition: Mapping[str, str] | None = None) -> DataFile:
        return write_file(self.place, rows, partition or {}, self.patience_s)

    def commit(self, add: Sequence[DataFile], remove: Sequence[str] = (), *, data_change: bool = True) -> None:
        """Add and remove files in one step, or raise `Conflict` if the snapshot is no longer the newest."""
        if not add and not remove:
            return
        if self.may_lack_columns:
            self._widen()
        base, now_ms, present = self.version, int(time.time() * 1000), self.files()
        actions: list[AddAction | RemoveAction] = [
            AddAction(file.path, file.size, file.partition, now_ms, data_change, json.dumps({"numRecords": file.rows}))
            for file in add
        ]
        actions += [
            RemoveAction(path, data_change, now_ms, present[path].size, dict(present[path].partition))
            for path in remove
        ]

        def attempt() -> None:
            try:
                self.delta.create_write_transaction(
                    actions,
                    "append",
                    self.delta.schema(),
                    self.partitions.names,
                    commit_properties=CommitProperties(max_commit_retries=0),
                )
            except (OSError, DeltaError):
                self.refresh()
                if self.version == base:
                    raise
                if not add or add[0].path not in self.files():  # else it went through, and only the reply was lost
                    raise Conflict from None

        patiently(attempt, self.place, self.patience_s)
        if storage.is_local(self.place):
            log = storage.join(self.place, "_delta_log")
            patiently(lambda: storage.flush(self.log_entry(base + 1), log), self.place, 0)
        self.refresh()

    def change(self, decide: Callable[[], tuple[Sequence[DataFile], Sequence[str]]]) -> None:
        """Commit the files to add and the paths to remove that `decide` works out from the newest snapshot."""
        self.refresh()
        while True:
            try:
                return self.commit(*decide())
            except Conflict:
                continue
            except FileGone:
                if not self.has_moved_on():
                    raise

    def has_moved_on(self) -> bool:
        """Refresh, and tell whether there was a newer snapshot."""
        before = self.version
        self.refresh()
        return self.version != before
