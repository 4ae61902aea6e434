"""Reading a file that lies inside a ZIP or TAR file."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator

from pagemill import storage
from pagemill.operators.errors import BadInput
from pagemill.sources import Member

BLOCK_BYTES = 8 << 20


def entry_blocks(member: Member) -> Iterator[bytes]:
    """The bytes of `member.entry`, a block at a time. Raises `BadInput` if its container is damaged."""
    assert member.entry is not None
    filesystem, path = storage.locate(member.uri)
    try:
        with filesystem.open(path, "rb") as file:
            if member.offset is not None:
                file.seek(member.offset)
                for start in range(0, member.size, BLOCK_BYTES):
                    yield file.read(min(BLOCK_BYTES, member.size - start))
            elif member.uri.lower().endswith(".zip"):
                with zipfile.ZipFile(file) as zipped, zipped.open(member.entry) as entry:
                    yield from iter(lambda: entry.read(BLOCK_BYTES), b"")
            else:
                with tarfile.open(fileobj=file) as tar:
                    stream = next((tar.extractfile(info) for info in tar if info.name == member.entry), None)
                    if stream is None:
                        raise KeyError("it is not there")
                    yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, KeyError, RuntimeError) as error:
        raise BadInput(f"{member.entry} cannot be unpacked from {member.uri}: {error}") from None
