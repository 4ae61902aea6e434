"""From listed files to the documents that they deliver."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from pagemill.deliveries.bags import check_bags
from pagemill.deliveries.containers import is_container, list_entries
from pagemill.deliveries.folders import group_folders
from pagemill.deliveries.manifest import Manifest
from pagemill.sources import Source


def documents_in(
    files: Iterable[Source], roots: Sequence[str], *, group: str | None, manifest: str | None, patience_s: float
) -> Iterator[Source]:
    """The files listed under `roots`, unpacked, checked, described and grouped. Other files stay in the stream."""
    catalogue = Manifest(manifest, roots, patience_s) if manifest else None

    def checked(files: Iterable[Source]) -> Iterator[Source]:
        return check_bags(map(catalogue.describe, files) if catalogue else files, patience_s)

    def unpacked(files: Iterable[Source]) -> Iterator[Source]:
        for file in checked(files):
            if is_container(file):
                yield from checked(list_entries(file, patience_s))
            else:
                yield file

    grouped = partial(group_folders, apart=set(roots)) if group else iter
    yield from grouped(unpacked(files))
    if catalogue:
        yield from grouped(unpacked(catalogue.not_seen()))
        yield from catalogue.missing()
