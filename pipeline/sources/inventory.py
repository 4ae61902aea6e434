"""An inventory file in place of a walk. Where it gives each file's size and ETag or time, the store is not asked."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from pagemill import storage
from pagemill.errors import WrongCall
from pagemill.patience import cause, patiently
from pagemill.sources import Source
from pagemill.sources.listing import describe, is_document, version_tag
from pagemill.sources.tables import Row, plain, read_rows

PATHS = ("uri", "url", "path", "filepath", "key", "file", "filename")
SIZES = ("size", "bytes")
MARKS = ("etag", "version", "mtime", "modified", "lastmodified", "lastmodifieddate")
BATCH = 2000
THREADS = 32


def read_inventory(place: str, roots: Sequence[str], patience_s: float) -> Iterator[Source]:
    """Relative paths start from the one root, or with none from the inventory's folder. Roots also narrow it down."""
    base = roots[0] if len(roots) == 1 else place.rpartition("/")[0]
    within = tuple(f"{root.rstrip('/')}/" for root in roots)
    rows = read_rows(place, PATHS, patience_s, bare=not place.lower().removesuffix(".gz").endswith((".csv", ".tsv")))
    sources = filter(None, (_source(row, base, place) for row in rows))
    with ThreadPoolExecutor(THREADS) as pool:
        while batch := list(islice(sources, BATCH)):
            batch = [source for source in batch if not within or f"{source.uri}/".startswith(within)]
            slow = any(not source.version and not storage.is_local(source.uri) for source in batch)
            yield from (pool.map if slow else map)(partial(_complete, patience_s=patience_s), batch)


@cache
def _columns(header: tuple[str, ...]) -> list[str | None]:
    names = {plain(name): name for name in header}
    return [next((names[name] for name in kind if name in names), None) for kind in (PATHS, SIZES, MARKS, ["bucket"])]


def _source(row: Row, base: str, inventory: str) -> Source | None:
    path, size, mark, bucket = (row[name].strip() if name else "" for name in _columns(tuple(row)))
    if not path:
        return None
    if bucket:
        uri = f"s3://{bucket}/{path}"
    elif os.path.isabs(path) or not storage.is_local(path):
        uri = storage.normalise(path)
    else:
        uri = storage.join(base, os.path.normpath(path))
        uri = os.path.normpath(uri) if storage.is_local(uri) else uri
    if not (size and mark):
        return Source(uri)
    if not size.isdecimal():
        raise WrongCall(f"{inventory}: the size of {path} is {size!r}, not a plain number of bytes")
    return Source(uri, int(size), version_tag({"size": int(size), "ETag": mark}))


def _complete(source: Source, patience_s: float) -> Source:
    if source.version or not is_document(source):
        return source
    try:
        refusals = (FileNotFoundError, NotADirectoryError, PermissionError)
        return patiently(partial(describe, source.uri), source.uri, patience_s, passing_on=refusals)
    except PermissionError as error:
        return replace(source, error=f"{source.name} may not be read: {cause(error)}.")
    except OSError:
        return replace(source, error=f"{source.name} was listed, but is not there.")
