"""Getting one whole version of a document's bytes to this machine, hashed and checked.

A small file is held in memory. A large local one is read where it lies, and watched for change. A large remote one
is copied to a scratch folder, once for all the machine's workers.
"""

import fcntl
import hashlib
import os
import pickle
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pagemill import storage
from pagemill.deliveries.unpacking import entry_blocks
from pagemill.operators.document import Document, open_document, open_images
from pagemill.operators.errors import MAX_BYTES, BadInput, check_bytes
from pagemill.patience import patiently
from pagemill.sources import Member, Source
from pagemill.sources.listing import describe
from pagemill.sources.quick_s3 import read_object

IN_MEMORY_BYTES = 32 << 20
BLOCK_BYTES = 16 << 20


class Changed(Exception):
    """The file changed while it was being read."""


@dataclass(frozen=True)
class Part:
    name: str
    sha256: str
    size: int
    content: bytes | Path
    signature: tuple[int, ...] = ()  # of the file, when it was hashed

    def check(self) -> None:
        if isinstance(self.content, Path) and _signature(self.content) != self.signature:
            raise Changed


@dataclass(frozen=True)
class Copy:
    name: str
    sha256: str
    parts: tuple[Part, ...]
    grouped: bool = False
    folder: Path | None = None  # in the scratch folder, if anything is kept there

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def open(self, password: str | None = None) -> Document:
        if self.grouped:
            return open_images([(part.content, part.name) for part in self.parts], self.name)
        return open_document(self.parts[0].content, self.name, password)

    def check(self, pages: Sequence[int] = ()) -> None:
        """Raise `Changed` unless these pages were read from the bytes that were hashed."""
        for part in [self.parts[page - 1] for page in pages] if self.grouped else self.parts:
            part.check()

    def discard(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)


def fetch(source: Source, scratch: Path, patience_s: float) -> Copy:
    """Raises `BadInput`, `Changed`, `FileNotFoundError` or `PermissionError` of the file; else `StorageError`."""
    if not source.grouped and source.size <= IN_MEMORY_BYTES:
        return _fetch(source, None, patience_s)
    if not source.grouped:
        check_bytes(source.name, source.size)
    key = hashlib.sha256(f"{source.uri} {source.tag}".encode()).hexdigest()
    folder = scratch / key
    with open(scratch / f"{key[:3]}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            copy: Copy = pickle.loads((folder / "copy").read_bytes())  # another worker's, in our private folder
            copy.check(range(1, len(copy.parts) + 1))
            return copy
        except (FileNotFoundError, EOFError, pickle.UnpicklingError, Changed):
            folder.mkdir(exist_ok=True)
        try:
            copy = _fetch(source, folder, patience_s)
            (folder / "copy").write_bytes(pickle.dumps(copy))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return copy


def read_member(member: Member, patience_s: float) -> bytes:
    """The bytes of one file, such as a page image."""
    read = partial(_read, member, member.name, [], None, patience_s)
    content = patiently(read, member.uri, patience_s, passing_on=(FileNotFoundError, PermissionError)).content
    assert isinstance(content, bytes)
    return content


def _fetch(source: Source, folder: Path | None, patience_s: float) -> Copy:
    parts = []
    for index, member in enumerate(source.members or [Member(source.uri, source.size)]):
        name = member.name if source.grouped else source.name
        checksums = f"{member.checksum or ''} {'' if source.grouped else source.checksum or ''}".split()
        read = partial(_read, member, name, checksums, folder / str(index) if folder else None, patience_s)
        parts.append(patiently(read, member.uri, patience_s, passing_on=(FileNotFoundError, PermissionError)))
    sha256 = parts[0].sha256
    if source.grouped:
        sha256 = hashlib.sha256("\n".join(["images", *(part.sha256 for part in parts)]).encode()).hexdigest()
    return Copy(source.name, sha256, tuple(parts), source.grouped, folder)


def _read(member: Member, name: str, checksums: list[str], spool: Path | None, patience_s: float) -> Part:
    local = Path(storage.path_of(member.uri)) if storage.is_local(member.uri) else None
    in_place = local if spool and not member.entry and str(local) == member.uri else None
    at_once = member.uri.startswith("s3://") and not member.entry and member.size <= IN_MEMORY_BYTES

    def state() -> object:
        return _signature(local) if local else None if at_once else describe(member.uri).version

    before, size, kept = state(), 0, []
    hashes = {kind: hashlib.new(kind) for kind in {"sha256", *(checksum.partition(":")[0] for checksum in checksums)}}
    with open(spool, "wb") if spool and not in_place else nullcontext() as out:
        for block in [read_object(member.uri)] if at_once else _blocks(member, local, patience_s):
            if (size := size + len(block)) > MAX_BYTES:
                check_bytes(name, size)
            for running in hashes.values():
                running.update(block)
            if out:
                out.write(block)
            elif not spool:
                kept.append(block)
    if state() != before:
        raise Changed
    for kind, _, expected in (checksum.partition(":") for checksum in checksums):
        if (found := hashes[kind].hexdigest()) != expected.lower():
            raise BadInput(f"{name} fails its {kind} checksum: {expected} was listed, and the file has {found}.")
    sha256 = hashes["sha256"].hexdigest()
    if spool is None:
        return Part(name, sha256, size, b"".join(kept))
    signature = before if in_place and isinstance(before, tuple) else _signature(spool)
    return Part(name, sha256, size, in_place or spool, signature)


def _blocks(member: Member, local: Path | None, patience_s: float) -> Iterator[bytes]:
    if member.entry:
        yield from entry_blocks(member)
        return
    filesystem, path = (None, "") if local else storage.locate(member.uri)
    if filesystem and member.uri.startswith("s3://"):  # by ranges, so that a reset costs one block
        size = describe(member.uri).size
        for start in range(0, size, BLOCK_BYTES):
            block = partial(filesystem.cat_file, path, start=start, end=min(start + BLOCK_BYTES, size))
            yield patiently(block, member.uri, patience_s, passing_on=(FileNotFoundError, PermissionError))
        return
    with filesystem.open(path, "rb") if filesystem else open(str(local), "rb", buffering=0) as file:
        yield from iter(partial(file.read, min(max(member.size, 1 << 16), BLOCK_BYTES)), b"")


def _signature(path: Path) -> tuple[int, ...]:
    """What any write to a file alters, even one that puts its time of change back."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
