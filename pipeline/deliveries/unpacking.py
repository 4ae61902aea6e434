"""Read one file out of a ZIP or TAR file, at a cost that does not grow with the number of its neighbours.

A process keeps its last containers open: a ZIP with its directory, a gzipped TAR with points to resume inflating from.
"""

import bisect
import bz2
import io
import lzma
import os
import shutil
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain
from typing import IO, Any

from pagemill import storage
from pagemill.operators.errors import BadInput
from pagemill.patience import cause
from pagemill.sources import Member
from pagemill.sources.listing import describe

CONTAINER_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, UnicodeError)
BLOCK_BYTES = 8 << 20
REMOTE_READ_BYTES = 1 << 20
GZIP_STEP_BYTES = 1 << 16
GZIP_MARK_BYTES = 8 << 20  # a point to resume from holds up to 100 KB
GZIP = zlib.MAX_WBITS | 16


class SeekableGzip(io.RawIOBase):
    """`gzip.GzipFile` starts again from the top to seek backward; this starts from the nearest point it has passed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._wanted = file, 0
        self._marks: list[tuple[int, int, Any]] = [(0, 0, zlib.decompressobj(GZIP))]  # inflated, deflated, state
        self._resume(0)

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._wanted = offset + (self._wanted if whence == os.SEEK_CUR else 0)
        return self._wanted

    def _resume(self, mark: int) -> None:
        self._start, deflated, state = self._marks[mark]
        self._held, self._state = b"", state.copy()
        self._file.seek(deflated)

    def readinto(self, buffer: Any) -> int:
        mark = bisect.bisect_right(self._marks, self._wanted, key=lambda mark: mark[0]) - 1
        if self._wanted < self._start or self._marks[mark][0] > self._start + len(self._held):
            self._resume(mark)
        while (end := self._start + len(self._held)) <= self._wanted:
            if end >= self._marks[-1][0] + GZIP_MARK_BYTES:
                self._marks.append((end, self._file.tell(), self._state.copy()))
            if not (deflated := self._next_member() if self._state.eof else self._file.read(GZIP_STEP_BYTES)):
                return 0
            self._start, self._held = end, self._state.decompress(deflated)
        data = memoryview(self._held)[self._wanted - self._start :][: len(buffer)]
        buffer[: len(data)] = data
        self._wanted += len(data)
        return len(data)

    def _next_member(self) -> bytes:
        """Parallel compressors write many members, and a `tar` that writes to a pipe pads the last with zeros."""
        blocks = chain([self._state.unused_data], iter(partial(self._file.read, GZIP_STEP_BYTES), b""))
        if deflated := next(filter(None, (block.lstrip(b"\0") for block in blocks)), b""):
            self._state = zlib.decompressobj(GZIP)
        return deflated


def open_file(place: str) -> IO[bytes]:
    filesystem, path = storage.locate(place)
    if storage.is_local(place):
        return open(path, "rb")
    file: IO[bytes] = filesystem.open(path, "rb", block_size=REMOTE_READ_BYTES)
    return file


@contextmanager
def open_tar_stream(place: str) -> Iterator[IO[bytes]]:
    """The plain bytes of a TAR file, however it is compressed, in which seeking is cheap."""
    with open_file(place) as file:
        head = file.read(10)
        file.seek(0)
        is_bzip2 = head.startswith(b"BZh") and head.endswith(b"1AY&SY")
        if head.startswith(b"\x1f\x8b"):
            yield io.BufferedReader(SeekableGzip(file))
        elif is_bzip2 or head.startswith(b"\xfd7zXZ"):  # their state cannot be saved
            # Left to guess, `lzma` takes padding at the end for another stream, in its older format.
            packed = bz2.open(file) if is_bzip2 else lzma.open(file, format=lzma.FORMAT_XZ)  # noqa: SIM115
            with packed, tempfile.TemporaryFile() as plain:
                try:
                    shutil.copyfileobj(packed, plain)
                except OSError as error:
                    raise tarfile.ReadError(error) if str(error) == "Invalid data stream" else error from None
                plain.seek(0)
                yield plain
        else:
            yield file


@dataclass
class Opened:
    stack: ExitStack = field(default_factory=ExitStack)
    lock: threading.Lock = field(default_factory=threading.Lock)
    reader: Any = None  # a ZipFile, or the stream of a TAR file

    def __del__(self) -> None:
        self.stack.close()


@lru_cache(maxsize=2)
def opened(place: str, version: str) -> Opened:
    return Opened()


def entry_blocks(member: Member) -> Iterator[bytes]:
    """The bytes of `member.entry`, a block at a time. Raises `BadInput` if its container is damaged."""
    container = opened(member.uri, describe(member.uri).version)
    try:
        with container.lock:
            if container.reader is None and member.offset is None:
                container.reader = zipfile.ZipFile(container.stack.enter_context(open_file(member.uri)))
            elif container.reader is None:
                container.reader = container.stack.enter_context(open_tar_stream(member.uri))
        if member.offset is None:
            with container.lock:
                entry = container.reader.open(member.entry)
            with entry:
                yield from iter(partial(entry.read, BLOCK_BYTES), b"")
        else:
            yield from tar_blocks(container, member.offset, member.size)
    except (*DAMAGE, KeyError, RuntimeError) as error:
        raise BadInput(f"{member.entry} cannot be unpacked from {member.uri}: {cause(error)}.") from None


def tar_blocks(container: Opened, offset: int, size: int) -> Iterator[bytes]:
    def read(start: int, length: int) -> bytes:
        with container.lock:
            container.reader.seek(start)
            block: bytes = container.reader.read(length)
        if len(block) < length:
            raise EOFError("the file is truncated")
        return block

    header = tarfile.TarInfo.frombuf(read(offset - tarfile.BLOCKSIZE, tarfile.BLOCKSIZE), "utf-8", "replace")
    if header.size != size:
        raise tarfile.ReadError("the file has been replaced since it was listed")
    for start in range(0, size, BLOCK_BYTES):
        yield read(offset + start, min(BLOCK_BYTES, size - start))
