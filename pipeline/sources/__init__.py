"""Where documents come from: the record that listing hands to planning, and planning to the workers."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

UNLISTABLE = "unlistable:"  # starts the tag of a document that failed while it was being listed


@dataclass(frozen=True)
class Member:
    """A file that holds a document's bytes, or one of its page images."""

    uri: str
    size: int = 0
    entry: str | None = None  # its name inside the ZIP or TAR file at `uri`
    offset: int | None = None  # where its bytes start in a TAR file, once that is inflated
    checksum: str | None = None  # expected, as `Source.checksum`

    @property
    def name(self) -> str:
        return (self.entry or self.uri).rpartition("/")[2]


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

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def tag(self) -> str:
        """What the lake keeps of this listing. The document is read again only when it changes."""
        if self.error:
            return UNLISTABLE + hashlib.sha256(self.error.encode()).hexdigest()[:16]
        return f"{self.version} {self.checksum}" if self.checksum else self.version

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """The source of a row of the documents table, as it was last tried."""
        members = tuple(Member(**member) for member in row["members"] or ())
        version = (row["version"] or "").removesuffix(f" {row['checksum']}")
        size = sum(member.size for member in members) or row["bytes"] or 0
        return cls(row["uri"], size, version, members, bool(row["grouped"]), row["checksum"])
