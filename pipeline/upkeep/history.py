"""A table's past, from its Delta log and its folder: which files are in use, which are retired, which are orphans."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from urllib.parse import unquote

from pagemill import storage
from pagemill.errors import StorageError
from pagemill.lake.table import Table
from pagemill.patience import patiently

REQUESTS = 16  # at once, for a store's latency
LOG_ENTRY = re.compile(r"_delta_log/(?P<version>\d{20})\.(?P<kind>json|checkpoint\..*parquet|crc)")


@dataclass(frozen=True)
class Found:
    """A file in a table's folder."""

    path: str
    size: int
    written_at: datetime


@dataclass(frozen=True)
class History:
    committed_at: dict[int, datetime]  # by version, for those that the log still has
    log: list[tuple[int, Found]]  # each entry with its version
    retired: list[tuple[int, Found]]  # files of earlier snapshots, each with the version that removed it
    orphans: list[Found]  # never committed, or not yet

    def version_at(self, moment: datetime) -> int:
        """The snapshot that was the newest at a moment, or -1 if the log starts later."""
        return max((version for version, when in self.committed_at.items() if when <= moment), default=-1)


def read_history(table: Table) -> History:
    """Also moves the table to its newest snapshot. The folder is listed first, so no committed file seems an orphan."""
    found = patiently(partial(_list_folder, table.place), table.place, table.patience_s)
    table.refresh()
    log = [(int(entry["version"]), file) for file in found if (entry := LOG_ENTRY.fullmatch(file.path))]
    if not log:
        raise StorageError(f"{table.place}: its _delta_log cannot be listed")
    committed_at: dict[int, datetime] = {}
    removed_in: dict[str, int] = {}
    versions = range(min(version for version, _ in log), table.version + 1)
    with ThreadPoolExecutor(REQUESTS) as pool:
        for version, (when, removed) in zip(versions, pool.map(partial(_read_commit, table), versions), strict=True):
            if when:
                committed_at[version] = when
            removed_in |= dict.fromkeys(removed, version)
    unused = [
        file
        for file in found
        if file.path.endswith(".parquet") and not file.path.startswith("_") and file.path not in table.files()
    ]
    retired = [(removed_in[file.path], file) for file in unused if file.path in removed_in]
    return History(committed_at, log, retired, [file for file in unused if file.path not in removed_in])


def _list_folder(place: str) -> list[Found]:
    filesystem, folder = storage.locate(place)
    return [
        Found(
            path.removeprefix(f"{folder}/"),
            info["size"],
            info.get("LastModified") or datetime.fromtimestamp(info["mtime"], UTC),
        )
        for path, info in filesystem.find(folder, detail=True).items()
    ]


def _read_commit(table: Table, version: int) -> tuple[datetime | None, list[str]]:
    """When a commit was made, and the paths that it removed."""
    place = table.log_entry(version)
    try:
        data = patiently(partial(storage.read_bytes, place), place, table.patience_s, passing_on=(FileNotFoundError,))
        actions = [json.loads(line) for line in data.splitlines() if line.strip()]
    except FileNotFoundError:  # another maintenance has just trimmed the log
        return None, []
    except ValueError:
        raise StorageError(f"{place} is damaged: restore it from a backup") from None
    times = (action["commitInfo"]["timestamp"] / 1000 for action in actions if "commitInfo" in action)
    when = next((datetime.fromtimestamp(time, UTC) for time in times), None)
    return when, [unquote(action["remove"]["path"]) for action in actions if "remove" in action]
