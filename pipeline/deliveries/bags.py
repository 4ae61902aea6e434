"""BagIt bags (RFC 8493). Their manifests give each file the checksums that it is held to when it is read."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from pagemill import storage
from pagemill.deliveries.containers import is_container
from pagemill.deliveries.unpacking import entry_blocks
from pagemill.operators.errors import BadInput
from pagemill.patience import cause, patiently
from pagemill.sources import Source
from pagemill.sources.listing import is_document

MANIFEST = re.compile(r"manifest-(\w+)\.txt")
LINE = re.compile(r"([0-9a-fA-F]+)[ \t]+\*?(?:\./)?(data/.+)")
ENCODING = re.compile(r"Tag-File-Character-Encoding:\s*(\S+)", re.IGNORECASE)
ESCAPE = re.compile("%(0A|0D|25)", re.IGNORECASE)
MAX_TAG_FILE_BYTES = 1 << 30


def check_bags(files: Iterable[Source], patience_s: float) -> Iterator[Source]:
    """In a listing `bagit.txt` comes before its bag's manifests and payload, which are held until the bag ends."""
    bag: list[Source] = []
    root = ""
    for file in files:
        if bag and not file.uri.startswith(root):
            yield from check_bag(root, bag, patience_s)
            bag = []
        if not bag and file.name == "bagit.txt":
            root, bag = file.uri.removesuffix(file.name), [file]
        elif bag:
            bag.append(file)
        else:
            yield file
    if bag:
        yield from check_bag(root, bag, patience_s)


def check_bag(root: str, files: list[Source], patience_s: float) -> Iterator[Source]:
    try:
        listed, fault = read_manifests(root, files, patience_s), None
    except BadInput as error:
        listed, fault = {}, str(error)

    checked = []
    for file in files:
        path = unicodedata.normalize("NFC", file.uri.removeprefix(root))
        # Many tools leave a percent sign as it is, so either spelling of a name will do.
        escaped = path.replace("%", "%25").replace("\n", "%0A").replace("\r", "%0D")
        if checksums := listed.pop(escaped, None) or listed.pop(escaped.replace("%25", "%"), None):
            file = replace(file, checksum=" ".join(filter(None, [file.checksum, *checksums])))
        elif path.startswith("data/") and (is_container(file) or is_document(file)):
            file = replace(file, error=file.error or fault or f"{file.name} is not listed in the manifest of its bag.")
        checked.append(file)
    for path in listed:
        absent = Source(root + ESCAPE.sub(lambda code: chr(int(code[1], 16)), path))
        checked.append(replace(absent, error=f"{absent.name} is listed in the manifest of its bag, but is missing."))
    yield from sorted(checked, key=lambda file: file.uri)


def read_manifests(root: str, files: list[Source], patience_s: float) -> dict[str, list[str]]:
    """The checksums of each path, as it is spelled there."""
    declared = ENCODING.search(read_text(files[0], "utf-8", patience_s))
    listed = defaultdict(list)
    for file in files:
        named = MANIFEST.fullmatch(file.uri.removeprefix(root))
        if not named or named[1] not in hashlib.algorithms_guaranteed or named[1].startswith("shake"):
            continue
        text = unicodedata.normalize("NFC", read_text(file, declared[1] if declared else "utf-8", patience_s))
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            if found := LINE.fullmatch(line):
                listed[found[2]].append(f"{named[1]}:{found[1].lower()}")
            elif line.strip():
                raise BadInput(f"Line {number} of {file.uri} is not a checksum and a path under data/.")
    if not listed:
        raise BadInput(f"The bag {root} has no manifest to check its files against, such as manifest-sha256.txt.")
    return listed


def read_text(file: Source, encoding: str, patience_s: float) -> str:
    if file.error or file.size > MAX_TAG_FILE_BYTES:
        raise BadInput(file.error or f"{file.uri} is over the limit of 1 GB for a bag's manifest.")
    read = (lambda: b"".join(entry_blocks(file.members[0]))) if file.members else partial(storage.read_bytes, file.uri)
    try:
        data = patiently(read, file.uri, patience_s, passing_on=(FileNotFoundError, PermissionError))
        return data.decode(encoding).removeprefix("\ufeff")
    except (OSError, LookupError, UnicodeError) as error:
        raise BadInput(f"{file.uri} cannot be read as {encoding} text: {cause(error)}.") from None
