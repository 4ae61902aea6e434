"""`--manifest`: the files that should be there, their checksums, and what the catalogue says of them.

A relative path counts from a source or from the manifest's own folder. A row for a folder, or for a ZIP or TAR file,
describes all that lies in it. A faulty row fails its own document and nothing else.
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pagemill import storage
from pagemill.errors import WrongCall
from pagemill.patience import patiently
from pagemill.sources import Source
from pagemill.sources.listing import list_files
from pagemill.sources.tables import plain, read_rows

PATH_COLUMNS = ("path", "filepath", "relativepath", "uri", "file", "filename", "url")  # the likeliest first
DIGITS = {"md5": 32, "sha1": 40, "sha224": 56, "sha256": 64, "sha384": 96, "sha512": 128}
CHECKSUM_COLUMN = re.compile(rf"(?:checksum)?({'|'.join(DIGITS)})(?:sum|checksum|hash)?|checksum|hash")
CHECKSUM = re.compile(r"(?:([a-z]+-?\d+)[:=] ?)?([0-9a-f]+)")


@dataclass(slots=True)
class Row:
    path: str
    cells: tuple[str, ...]  # of the catalogue's columns
    checksum: str | None
    fault: str | None
    seen: bool = False


def key(path: str) -> str:
    """macOS and Windows spell accents differently."""
    return unicodedata.normalize("NFC", path)


class Manifest:
    def __init__(self, place: str, roots: Sequence[str], patience_s: float) -> None:
        self._place, self._patience_s = place, patience_s
        self._bases = list(dict.fromkeys([*roots, place.rpartition("/")[0]]))
        self._rows: dict[str, Row] = {}
        self._pathless: list[Source] = []
        for number, cells in enumerate(read_rows(place, PATH_COLUMNS, patience_s), 1):
            if number == 1:
                self._read_header(list(cells))
            self._add(number, cells)

    def _read_header(self, header: list[str]) -> None:
        self._path_column = next(name for wanted in PATH_COLUMNS for name in header if plain(name) == wanted)
        self._kinds = {name: found[1] for name in header if (found := CHECKSUM_COLUMN.fullmatch(plain(name)))}
        self._catalogue = [name for name in header if name != self._path_column and name not in self._kinds]
        self._keys = [" ".join(name.split()).lower() for name in self._catalogue]
        if doubled := [name for name in self._keys if self._keys.count(name) > 1]:
            raise WrongCall(f"{self._place}: two columns are named {doubled[0]!r}")

    def _add(self, number: int, cells: dict[str, str]) -> None:
        path = tidy(cells[self._path_column])
        given = [(kind, cells[name].strip()) for name, kind in self._kinds.items() if cells[name].strip()]
        checksums = [parse_checksum(kind, text) for kind, text in given]
        row = Row(path, tuple(cells[name] for name in self._catalogue), " ".join(filter(None, checksums)) or None, None)
        if not path:
            if any(map(str.strip, cells.values())):
                error = f"Entry {number} of the manifest has no path."
                self._pathless.append(
                    Source(f"{self._place}/entry {number}", metadata=self._metadata(row), error=error)
                )
            return
        earlier = self._rows.get(key(path))
        if None in checksums:
            row.fault = f"The manifest gives {given[checksums.index(None)][1]!r} for {path}: not a whole checksum."
        elif earlier and (earlier.fault or (earlier.cells, earlier.checksum) != (row.cells, row.checksum)):
            row.fault = f"The manifest lists {path} twice, and differently."
        self._rows[key(path)] = row

    def _row_for(self, uri: str) -> Row | None:
        relative = (uri[len(base) + 1 :] or "." for base in self._bases if f"{uri}/".startswith(f"{base}/"))
        return next(filter(None, (self._rows.get(key(path)) for path in (uri, *relative))), None)

    def _metadata(self, row: Row) -> dict[str, str]:
        return {name: cell for name, cell in zip(self._keys, row.cells, strict=True) if cell.strip()}

    def describe(self, file: Source) -> Source:
        """The file with what its own row and those of the folders above it say."""
        container = file.members[0].uri if file.members else None
        place = ""
        for step in re.findall(r"/*[^/]+", file.uri):
            place += step
            if row := self._row_for(place):
                row.seen = True
                file = replace(
                    file, metadata={**(file.metadata or {}), **self._metadata(row)}, error=file.error or row.fault
                )
                if row.checksum and place == file.uri and place != container:
                    file = replace(file, checksum=row.checksum)
                elif row.checksum and place not in (file.uri, container):
                    file = replace(file, error=f"The manifest gives a checksum for {row.path}, but that is a folder.")
        return file

    def _places(self, row: Row) -> list[str]:
        if row.path.startswith("/") or not storage.is_local(row.path):
            return [row.path]
        return [storage.normalise(storage.join(base, row.path)) for base in self._bases]

    def not_seen(self) -> Iterator[Source]:
        """The listed files that lay under no source."""
        for path, row in sorted(self._rows.items(), key=lambda item: f"{item[0]}/"):
            for place in () if row.seen else self._places(row):
                if patiently(partial(storage.exists, place), place, self._patience_s):
                    self._rows.setdefault(key(place), self._rows[path])  # its path may lead out of its base
                    row.seen = True
                    yield from list_files(place, self._patience_s)
                    break

    def missing(self) -> Iterator[Source]:
        for row in self._rows.values():
            if not row.seen:
                error = row.fault or f"{row.path} is listed in the manifest, but is missing."
                yield Source(self._places(row)[0], metadata=self._metadata(row), error=error)
        yield from self._pathless


def tidy(path: str) -> str:
    path = path.strip().replace("\0", "")
    if not storage.is_local(path):
        return storage.normalise(path)
    return posixpath.normpath(path.replace("\\", "/")) if path else ""


def parse_checksum(kind: str | None, text: str) -> str | None:
    """As `algorithm:hex`. Where neither its column nor a prefix names the algorithm, its length does."""
    if found := CHECKSUM.fullmatch(text.lower()):
        kind = plain(found[1]) if found[1] else kind
        for name, digits in DIGITS.items():
            if len(found[2]) == digits and kind in (None, name):
                return f"{name}:{found[2]}"
    return None
