"""Every file under a path or URL, as a stream. Memory goes with the largest folder, not with the archive."""

import os
import stat
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.operators.document import SUFFIXES
from pagemill.patience import BRIEF_S, cause, patiently
from pagemill.sources import Source

CHANGE_MARKS = ("ETag", "etag", "md5Hash", "Content-MD5", "mtime", "LastModified", "Last-Modified", "modify", "updated")


def is_document(source: Source) -> bool:
    """Whether a listed file is one to ingest. The rest are counted as passed over."""
    if source.error or source.grouped:
        return True
    name = source.name.lower()
    return name[name.rfind(".") :] in SUFFIXES and not name.startswith("._")  # macOS leaves a `._` beside each file


def version_tag(info: Mapping[str, Any]) -> str:
    """A file's size and its ETag or time of change, from what fsspec tells of it."""
    mark = next((info[key] for key in CHANGE_MARKS if info.get(key)), "")
    return f"{info.get('size')}:{str(mark).strip(chr(34))}"


def describe(place: str) -> Source:
    """One file as it is now. Raises what the store raises."""
    if storage.is_local(place):
        return _local(place, os.stat(storage.path_of(place)))
    filesystem, path = storage.locate(place)
    return _remote(place, filesystem.info(path))


def check_root(root: str, patience_s: float = BRIEF_S) -> None:
    if not patiently(partial(storage.exists, root), root, patience_s, first_contact=True):
        raise PagemillError(f"{root}: no such file or folder")


def list_files(root: str, patience_s: float, skip: str | None = None) -> Iterator[Source]:
    """The files at or under `root`, of any kind, in a fixed order. `skip` is a folder to leave out."""
    if storage.is_local(root):
        path = storage.path_of(root)
        yield from _walk_local(path, skip, ()) if os.path.isdir(path) else _local_entry(path)
        return
    filesystem, path = storage.locate(root)
    info = patiently(partial(filesystem.info, path), root, patience_s)
    if info["type"] != "directory" and not (root.startswith("http") and root.endswith("/")):
        yield _remote(root, info)
    elif root.startswith("s3://"):
        yield from (source for source in _walk_s3(root, patience_s) if not source.uri.startswith(f"{skip}/"))
    else:
        yield from _walk_remote(root, patience_s)


def _local(place: str, status: os.stat_result) -> Source:
    return Source(place, status.st_size, f"{status.st_size}:{status.st_mtime_ns}")


def _remote(place: str, info: Mapping[str, Any]) -> Source:
    return Source(place, info.get("size") or 0, version_tag(info))


def _local_entry(path: str) -> Iterator[Source]:
    place = storage.place_of(path)
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            yield _local(place, status)
            return
        problem = "is not a regular file"  # reading a pipe would never end
    except OSError as error:
        if not os.path.lexists(path):
            return  # removed since its folder was read
        problem = "is a link to nothing" if isinstance(error, FileNotFoundError) else f"cannot be read: {cause(error)}"
    source = Source(place)
    yield Source(place, error=f"{source.name} {problem}.") if is_document(source) else source


def _walk_local(folder: str, skip: str | None, above: tuple[tuple[int, int], ...]) -> Iterator[Source]:
    try:
        status = os.stat(folder)
        if folder == skip or (status.st_dev, status.st_ino) in above:  # a link back up would lead round for ever
            return
        with os.scandir(folder) as found:
            entries = sorted((_is_folder(entry), entry.path) for entry in found)
    except OSError as error:
        if not above:
            raise PagemillError(f"{storage.place_of(folder)}: {cause(error)}") from None
        yield Source(storage.place_of(folder), error=f"This folder cannot be listed: {cause(error)}.")
        return
    for is_folder, path in entries:
        yield from (
            _walk_local(path, skip, (*above, (status.st_dev, status.st_ino))) if is_folder else _local_entry(path)
        )


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _walk_s3(root: str, patience_s: float) -> Iterator[Source]:
    """A thousand keys at a time. fsspec's `find` would hold them all."""
    filesystem, path = storage.locate(root)
    bucket, _, prefix = path.partition("/")
    request = {"Bucket": bucket, "Prefix": f"{prefix}/" if prefix else ""}
    while True:
        reply = patiently(partial(filesystem.call_s3, "list_objects_v2", **request), root, patience_s)
        for item in reply.get("Contents", ()):
            if not item["Key"].endswith("/"):
                yield _remote(f"s3://{bucket}/{item['Key']}", {"size": item["Size"], "ETag": item["ETag"]})
        if not reply.get("IsTruncated"):
            return
        request["ContinuationToken"] = reply["NextContinuationToken"]


def _walk_remote(folder: str, patience_s: float) -> Iterator[Source]:
    filesystem, path = storage.locate(folder)
    entries = patiently(partial(filesystem.ls, path, detail=True), folder, patience_s)
    for info in sorted(entries, key=lambda info: (info["type"] == "directory", info["name"])):
        if info["name"].rstrip("/") == path.rstrip("/"):
            continue
        place = storage.join(folder, info["name"].rstrip("/").rpartition("/")[2])
        if info["type"] == "directory":
            yield from _walk_remote(f"{place}/" if folder.endswith("/") else place, patience_s)
        elif info.get("size") is None and is_document(Source(place)):  # a web server's index tells only names
            yield patiently(partial(describe, place), place, patience_s)
        else:
            yield _remote(place, info)
