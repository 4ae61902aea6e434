"""Faults that are the user's to mend, and the limits past which input is refused."""

MAX_PIXELS = 400_000_000  # a metre-square map at 500 dpi
MAX_PAGES = 100_000
MAX_BYTES = 8 * 1024**3


class BadInput(Exception):
    """A file, page or setting that cannot be used. The message names it and the cause, in an archivist's words."""


def check_bytes(name: str, size: int) -> None:
    if size == 0:
        raise BadInput(f"{name} is empty (0 bytes). Ask for the file again.")
    if size > MAX_BYTES:
        raise BadInput(f"{name} is {size / 1024**3:.1f} GB, over the limit of 8 GB a file. Split it.")


def check_pages(name: str, count: int) -> None:
    if count == 0:
        raise BadInput(f"{name} has no pages that can be read; it may be truncated. Ask for the file again.")
    if count > MAX_PAGES:
        raise BadInput(f"{name} has more pages than the limit of {MAX_PAGES:,} a document. Split it.")


def check_pixels(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadInput(
            f"{name} holds an image of {width:,} x {height:,} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels a page. Scale it down."
        )
