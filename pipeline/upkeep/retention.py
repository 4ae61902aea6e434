"""How long a lake keeps its past, and deleting what is older: retired files, orphans and the log's early entries."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from deltalake import CommitProperties

from pagemill import storage
from pagemill.errors import WrongCall
from pagemill.lake import Lake
from pagemill.lake.table import Table
from pagemill.patience import patiently
from pagemill.upkeep.history import REQUESTS, Found, History

DEFAULT = timedelta(days=7)
SHORTEST = timedelta(hours=1)  # a query reads the snapshot that it started on
LONGEST = timedelta(days=36_500)
# A younger orphan may be about to be committed. And a writer whose next log entry had been trimmed would write it anew.
GRACE = timedelta(days=1)
FILES_KEY, LOG_KEY = "delta.deletedFileRetentionDuration", "delta.logRetentionDuration"
LOG_MARGIN = timedelta(days=30)  # deltalake trims the log too, and must never be the first to


def checked(retain_s: float) -> timedelta:
    if not SHORTEST.total_seconds() <= retain_s <= LONGEST.total_seconds():
        raise WrongCall("the retention is from 1h, for the sake of running queries, to 36500d")
    return timedelta(seconds=round(retain_s))


def retention(lake: Lake) -> timedelta:
    setting = lake.documents.delta.metadata().configuration.get(FILES_KEY, "")
    found = re.fullmatch(r"interval (\d+) (second|minute|hour|day|week)s?", setting)
    return timedelta(**{f"{found[2]}s": int(found[1])}) if found else DEFAULT


def set_retention(lake: Lake, period: timedelta) -> None:
    """It is kept in the lake, so that a `maintain` typed by hand does not cut short what the schedule keeps."""
    wanted = {
        key: f"interval {length.total_seconds():.0f} seconds"
        for key, length in ((FILES_KEY, period), (LOG_KEY, period + LOG_MARGIN))
    }

    def alter(table: Table) -> None:
        table.refresh()
        if not wanted.items() <= table.delta.metadata().configuration.items():
            serial = CommitProperties(max_commit_retries=0)
            table.delta.alter.set_table_properties(wanted, raise_if_not_exists=False, commit_properties=serial)
            table.refresh()

    for table in lake.tables.values():
        patiently(partial(alter, table), table.place, table.patience_s)


def expired(history: History, horizon: datetime, now: datetime) -> tuple[list[Found], list[Found]]:
    """The retired files that no snapshot since `horizon` needs, and the orphans that no writer can still commit."""
    floor = history.version_at(horizon)
    retired = [file for version, file in history.retired if version <= floor]
    return retired, [file for file in history.orphans if file.written_at < now - GRACE]


def checkpoint_and_trim(table: Table, history: History, horizon: datetime, now: datetime) -> int:
    """Write a checkpoint, and delete the entries before the last one that `horizon` allows. Returns their number."""
    checkpoints = {version for version, file in history.log if ".checkpoint." in file.path}
    if table.version not in checkpoints:
        patiently(lambda: table.delta.create_checkpoint(), table.place, table.patience_s)
        if storage.is_local(table.place):
            log = storage.join(table.place, "_delta_log")
            new = (f"{log}/{table.version:020}.checkpoint.parquet", f"{log}/_last_checkpoint", log)
            patiently(partial(storage.flush, *new), table.place, 0)
    floor = history.version_at(min(horizon, now - GRACE))
    start = max((version for version in checkpoints if version <= floor), default=0)
    entries = [file for version, file in sorted(history.log, key=lambda entry: entry[0]) if version < start]
    delete(table, entries)
    return len(entries)


def delete(table: Table, files: Sequence[Found]) -> None:
    def one(file: Found) -> None:
        place = storage.join(table.place, file.path)
        with suppress(FileNotFoundError):
            patiently(partial(storage.remove, place), place, table.patience_s, passing_on=(FileNotFoundError,))

    with ThreadPoolExecutor(REQUESTS) as pool:
        list(pool.map(one, files))
    if storage.is_local(table.place):  # the folders of days that were merged. No writer goes back to a past day
        for folder in {os.path.dirname(file.path) for file in files if "ingest_date=" in file.path}:
            if folder.rpartition("=")[2] < f"{datetime.now() - 2 * GRACE:%Y-%m-%d}":
                with suppress(OSError):
                    os.rmdir(storage.join(table.place, folder))
