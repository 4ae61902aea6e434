"""Where documents come from: the record that listing hands to planning, and planning to the workers."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Member:
    """A file that holds a document's bytes, or one of its page images."""

    uri: str
    size: int = 0
    entry: str | None = None  # its name inside the ZIP or TAR file at `uri`
    offset: int | None = None  # where its bytes start in the file at `uri`, if they lie there uncompressed
    checksum: str | None = None  # expected, as `Source.checksum`


@dataclass(frozen=True)
class Source:
    """One listed document."""

    uri: str  # its key in the lake
    size: int = 0
    version: str = ""  # changes whenever the bytes may have: see `listing.version_tag`
    members: tuple[Member, ...] = ()  # where the bytes are, if not in the file at `uri`
    grouped: bool = False  # the members are images, in page order; otherwise there is at most one
    checksum: str | None = None  # expected, as `algorithm:hex` with hashlib's names; several are parted by spaces
    metadata: Mapping[str, str] | None = None  # None leaves what the lake has
    error: str | None = None  # found while listing: the document fails with it, unread
