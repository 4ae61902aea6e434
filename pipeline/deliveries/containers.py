"""What a ZIP or TAR file holds.

A document inside is known as `delivery.zip/folder/name.pdf`. Nothing is unpacked under its own name, so no name can
lead anywhere.
"""

import hashlib
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pagemill import storage
from pagemill.deliveries.unpacking import BLOCK_BYTES, CONTAINER_SUFFIXES, DAMAGE, open_file, open_tar_stream
from pagemill.patience import cause, patiently
from pagemill.sources import Member, Source
from pagemill.sources.listing import is_document

ENCRYPTED = 0x1  # of a ZIP entry's flags


def is_container(file: Source) -> bool:
    return not file.error and file.name.lower().endswith(CONTAINER_SUFFIXES) and not file.name.startswith("._")


def list_entries(container: Source, patience_s: float) -> list[Source]:
    """Its files in order of name. If it is damaged, it comes first itself, as a failure."""
    try:
        listing = partial(_list_entries, container)
        return patiently(listing, container.uri, patience_s, passing_on=(FileNotFoundError, PermissionError))
    except (FileNotFoundError, PermissionError) as error:
        return [replace(container, error=f"{container.name} cannot be read: {cause(error)}.")]


def _list_entries(container: Source) -> list[Source]:
    if fault := wrong_checksum(container):
        return [replace(container, error=fault)]
    entries: dict[str, Source] = {}  # of two with one name the later counts, as when they are unpacked
    try:
        for entry in zip_entries(container) if container.name.lower().endswith(".zip") else tar_entries(container):
            entries[entry.uri] = entry
    except DAMAGE as error:
        fault = f"{container.name} is truncated or damaged ({cause(error)}); files may be missing. Ask for it again."
        entries[container.uri] = replace(container, error=fault)
    return [entries[uri] for uri in sorted(entries)]


def wrong_checksum(container: Source) -> str | None:
    expected = [checksum.split(":") for checksum in (container.checksum or "").split()]
    if not expected:
        return None
    hashes = {kind: hashlib.new(kind) for kind, _ in expected}
    with open_file(container.uri) as file:
        for block in iter(partial(file.read, BLOCK_BYTES), b""):
            for running in hashes.values():
                running.update(block)
    for kind, listed in expected:
        if (found := hashes[kind].hexdigest()) != listed:
            return f"{container.name} fails its {kind} checksum: {listed} was listed, and the file has {found}."
    return None


def inside(container: Source, member: Member, version: str, problem: str | None) -> Source:
    parts = [part for part in (member.entry or "").replace("\\", "/").split("/") if part not in ("", ".")]
    file = Source(storage.join(container.uri, *parts), member.size, metadata=container.metadata)
    if is_container(file):
        problem = f"is packed inside {container.name}. Unpack the outer file first"
    elif not is_document(file):
        problem = None
    return replace(file, version=version, members=(member,), error=problem and f"{file.name} {problem}.")


def zip_entries(container: Source) -> Iterator[Source]:
    with open_file(container.uri) as file, zipfile.ZipFile(file) as zipped:
        for info in zipped.infolist():
            if not info.is_dir():
                locked = f"is locked with a password in {container.name}. Unpack it first"
                member = Member(container.uri, info.file_size, info.filename)
                version = f"{info.file_size}:{info.CRC:08x}:{''.join(map(str, info.date_time))}"
                yield inside(container, member, version, locked if info.flag_bits & ENCRYPTED else None)


def tar_entries(container: Source) -> Iterator[Source]:
    with open_tar_stream(container.uri) as stream, tarfile.open(fileobj=stream, mode="r:", errors="replace") as tar:
        files: dict[str, tarfile.TarInfo] = {}
        for info in tar:
            data = files[info.name] = files.get(info.linkname, info) if info.islnk() else info
            if not info.isdir():
                member = Member(container.uri, data.size, info.name, data.offset_data)
                odd = None if data.isreg() and not data.issparse() else "is a link or a special file, not a plain one"
                yield inside(container, member, container.version, odd)
        stream.seek(tar.offset)  # tarfile takes a file that breaks off between two entries for a whole one
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end is missing")
        while stream.read(BLOCK_BYTES):  # gzip's own checksum comes last
            pass
