"""Open a PDF, an image file or a run of image files as a document of pages.

What a file is follows from its first bytes, not from its name. The readers are imported when they are first needed,
so that listing a source costs nothing.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from pagemill.operators.errors import BadInput, check_bytes, check_pages
from pagemill.operators.records import Page

IMAGE_SUFFIXES = frozenset({".tif", ".tiff", ".jp2", ".j2k", ".jpx", ".jpf", ".jpg", ".jpeg", ".png", ".webp"})
SUFFIXES = IMAGE_SUFFIXES | {".pdf"}  # in lower case

IMAGE_SIGNATURES = (b"\xff\xd8", b"\x89PNG", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"RIFF", b"\0\0\0\x0cjP", b"\xffO")
HEAD_BYTES = 4096  # viewers accept a PDF whose header follows some stray bytes

Source = Path | bytes
Part = tuple[Source | Callable[[], Source], str]  # a file, or a function that fetches it, and its name


class Document:
    """An open document. Its pages can be used until it is closed, and from one thread only."""

    name: str
    page_count: int
    damage: str | None = None  # what is wrong with a file that can be read all the same; may be set by reading a page

    def page(self, number: int) -> Page:
        """The page with this number, from 1. A page that is broken raises `BadInput`, here or when it is used."""
        if not 1 <= number <= self.page_count:
            raise BadInput(f"{self.name} has no page {number}: its pages are 1 to {self.page_count}.")
        return self._load(number)

    def _load(self, number: int) -> Page:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_document(source: Source, name: str, password: str | None = None) -> Document:
    """Open a file or its bytes. `name` is what messages call it. Raises `BadInput` if it is no readable document."""
    if isinstance(source, Path):
        size = source.stat().st_size
        with source.open("rb") as file:
            head = file.read(HEAD_BYTES)
    else:
        size, head = len(source), source[:HEAD_BYTES]
    check_bytes(name, size)

    if head.startswith(IMAGE_SIGNATURES):
        from pagemill.operators.image_pages import ImageFile

        return ImageFile(source, name)
    if b"%PDF-" in head:
        from pagemill.operators.pdf_pages import PdfFile

        return PdfFile(source, name, password)
    if b"<html" in head.lower() or b"<!doctype html" in head.lower():
        raise BadInput(f"{name} is an HTML page, not a PDF or an image; a download may have failed. Fetch it again.")
    raise BadInput(f"{name} is not a PDF, TIFF, JPEG 2000, JPEG, PNG or WebP file, or its beginning is damaged.")


def open_images(parts: Sequence[Part], name: str | None = None) -> Document:
    """Image files as one document, a page each. A file is fetched when its page is asked for, and fails it alone."""
    return ImageRun(parts, name or "the folder")


class ImageRun(Document):
    def __init__(self, parts: Sequence[Part], name: str) -> None:
        check_pages(name, len(parts))
        self.name, self.page_count, self._parts = name, len(parts), parts

    def _load(self, number: int) -> Page:
        fetch, name = self._parts[number - 1]
        source = fetch() if callable(fetch) else fetch
        if isinstance(source, Path):
            check_bytes(name, source.stat().st_size)
            source = source.read_bytes()  # so that the page holds no file open
        part = open_document(source, name)
        if part.page_count > 1:
            raise BadInput(
                f"{name} holds {part.page_count} pages, but stands for one page of {self.name}. "
                "Move it out of the folder, or ingest it without grouping."
            )
        self.damage = self.damage or part.damage
        return part.page(1)

    def close(self) -> None:
        self._parts = ()
