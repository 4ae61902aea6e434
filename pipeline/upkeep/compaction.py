"""Choosing the files to merge or to rid of replaced pages, and seeing it through."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.lake.files import DataFile
from pagemill.lake.ledger import Ledger
from pagemill.lake.table import Table
from pagemill.upkeep.rewriting import Rewrite, is_current, run_rewrites, swap
from pagemill.upkeep.unshown import Garbage, make_good, shown_again

FILE_BYTES = 64 << 20  # a task then holds about 1 GB
FILE_ROWS = 100_000  # a documents file is rewritten whenever one of its rows changes
DAYS_APART = timedelta(days=31)  # after this long, the small files of a month's days are merged
WASTED_SHARE = 0.1  # of a file's pages, above which it is always rewritten
TIDYING_BYTES = 2 << 30  # of files with less waste, rewritten in one maintenance
SWAP_EVERY = 64  # rewrites


@dataclass
class Compacted:
    files_read: int = 0
    files_written: int = 0
    pages_dropped: int = 0
    overtaken: int = 0  # rewrites given up, since another writer replaced a file first
    errors: list[str] = field(default_factory=list)


def worth_cleaning(table: Table, garbage: Garbage) -> list[str]:
    """Ten replaced documents may lie in ten large files, so the slightest cases wait their turn."""
    files, chosen, spent = table.files(), [], 0
    for path in sorted(garbage.pages, key=lambda path: -garbage.pages[path] / files[path].rows):
        if (
            garbage.pages[path] < WASTED_SHARE * files[path].rows
            and (spent := spent + files[path].size) > TIDYING_BYTES
        ):
            break
        chosen.append(path)
    return chosen


def plan_rewrites(table: Table, today: date, garbage: Garbage, cleaning: Collection[str]) -> list[Rewrite]:
    """Merge the small files of each partition, and rewrite those in `cleaning` whatever their size."""
    groups, cleaning = defaultdict(list), set(cleaning)
    for file in table.files().values():
        if file.path in cleaning or (2 * file.size < FILE_BYTES and 2 * file.rows < FILE_ROWS):
            day = file.partition.get("ingest_date", "")
            period = day[:7] if day and date.fromisoformat(day) < today - DAYS_APART else day
            groups[file.partition.get("collection"), period].append(file)
    return [
        rewrite_of(files, garbage)
        for group in groups.values()
        for files in _bins(sorted(group, key=lambda file: (file.partition.get("ingest_date"), -file.size)))
        if len(files) > 1 or files[0].path in cleaning
    ]


def rewrite_of(files: list[DataFile], garbage: Garbage) -> Rewrite:
    drop = frozenset(content for file in files for content in garbage.contents.get(file.path, ()))
    return Rewrite(tuple(files), files[0].partition, drop)


def _bins(files: Iterable[DataFile]) -> Iterator[list[DataFile]]:
    filling: list[DataFile] = []
    size = rows = 0
    for file in files:
        if filling and (size + file.size > FILE_BYTES or rows + file.rows > FILE_ROWS):
            yield filling
            filling, size, rows = [], 0, 0
        filling.append(file)
        size, rows = size + file.size, rows + file.rows
    yield filling


def carry_out(
    ledger: Ledger, table: Table, jobs: list[Rewrite], tally: Compacted, ray: str | None, scratch: Path
) -> None:
    """Commits as it goes, so a maintenance that is killed has not worked in vain."""
    results = run_rewrites(table, jobs, ray, scratch)
    while group := list(islice(results, SWAP_EVERY)):
        done = [(job, result) for job, result in group if not isinstance(result, PagemillError)]
        revived = shown_again(ledger, {content for job, _ in done for content in job.drop})
        swapped = swap(table, [(job, file) for job, file in done if not job.drop & revived])
        if dropping := [job for job, _ in swapped if job.drop]:
            make_good(ledger, dropping)
        for job, result in group:
            if isinstance(result, PagemillError) and is_current(table, job):
                tally.errors.append(str(result))
            elif isinstance(result, PagemillError) or (job, result) not in swapped:
                tally.overtaken += 1
                if isinstance(result, DataFile) and result.path not in table.files():
                    with suppress(OSError):  # else it goes as an orphan
                        storage.remove(storage.join(table.place, result.path))
            else:
                tally.files_read += len(job.inputs)
                tally.files_written += result is not None
                tally.pages_dropped += sum(file.rows for file in job.inputs) - (result.rows if result else 0)
