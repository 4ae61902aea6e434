"""Pages of image files: TIFF, JPEG 2000, JPEG, PNG and WebP, decoded by Pillow no larger than they are needed."""

import io
import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import ExifTags, Image, Jpeg2KImagePlugin, JpegImagePlugin, TiffImagePlugin

from pagemill.operators.document import Document, Source
from pagemill.operators.errors import MAX_PAGES, MAX_PIXELS, BadInput, check_pages, check_pixels
from pagemill.operators.records import Pixels, Text
from pagemill.operators.scaling import SHORTFALL, fit, least_size, resize

FORMATS = ("JPEG", "TIFF", "JPEG2000", "PNG", "WEBP")
DECODING_ERRORS = (OSError, SyntaxError, ValueError, TypeError, KeyError, IndexError, EOFError, struct.error)
NOT_A_PAGE = 0b101  # TIFF's NewSubfileType: a thumbnail or level of a pyramid, or a mask
MAX_PIXEL_ASPECT = 4.2  # fax pixels are 2:1 or 4:1; beyond that, the resolution tags are nonsense

if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below ours
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn what Pillow says of a broken file into one message."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise BadInput(
            f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels a page. Scale it down."
        ) from error
    except DECODING_ERRORS as error:
        if isinstance(error, OSError) and error.errno:  # the disk's fault, not the file's
            raise
        raise BadInput(f"{name} cannot be decoded: the image is truncated or damaged. Ask for it again.") from error


def open_image(source: Source) -> Image.Image:
    return Image.open(source if isinstance(source, Path) else io.BytesIO(source), formats=FORMATS)


@dataclass(frozen=True)
class Decoded:
    """Pixels that are kept for the next rendering, with what was asked of the decoder."""

    pixels: Pixels
    size_px: tuple[int, int]
    colour: bool

    def serves(self, size_px: tuple[int, int], colour: bool) -> bool:
        held = np.maximum(self.pixels.shape[1::-1], self.size_px)
        return bool((held >= size_px).all()) and (self.colour or not colour)


class ImageFile(Document):
    def __init__(self, source: Source, name: str) -> None:
        self.name, self._source = name, source
        with decoding(name):
            self._image = open_image(source)
        try:
            self._frames = self._tiff_pages() if self._image.format == "TIFF" else [0]
            self.page_count = len(self._frames)
            check_pages(name, self.page_count)
            if self._image.format != "TIFF":
                check_pixels(name, *self._image.size)
        except BaseException:
            self.close()
            raise

    def _tiff_pages(self) -> list[int]:
        """The frames that are pages. A chain of frames that breaks off is damage, not the end of the document."""
        image, frames = self._image, list[int]()
        assert isinstance(image, TiffImagePlugin.TiffImageFile)
        with warnings.catch_warnings(action="ignore"):
            while len(frames) <= MAX_PAGES:
                if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & NOT_A_PAGE:
                    frames.append(image.tell())
                if not image.tag_v2.next:
                    break
                try:
                    image.seek(image.tell() + 1)
                except (*DECODING_ERRORS, Image.DecompressionBombError):
                    self.damage = f"{self.name} is truncated or damaged: nothing after page {len(frames)} can be read."
                    image.close()
                    self._image = open_image(self._source)
                    break
        return frames or [0]

    def _load(self, number: int) -> "ImagePage":
        name = f"page {number} of {self.name}" if self.page_count > 1 else self.name
        with decoding(name):
            return ImagePage(self, self._frames[number - 1], name)

    def header(self, frame: int) -> Image.Image:
        self._image.seek(frame)
        return self._image

    def decode(self, frame: int, size_px: tuple[int, int], colour: bool) -> Pixels:
        """A frame as it is stored, at full size or at a reduced one that will do for `size_px`."""
        if self._image.format == "TIFF":  # opening it anew would walk all the frames before this one
            return to_pixels(self.header(frame), colour)
        return decode_reduced(self._source, size_px, colour)

    def close(self) -> None:
        self._image.close()


class ImagePage:
    """`width` and `height` count the master's pixels, even where those are not square; `render` makes them square."""

    unit: Literal["px"] = "px"
    text = Text()

    def __init__(self, file: ImageFile, frame: int, name: str) -> None:
        image = file.header(frame)
        check_pixels(name, *image.size)
        self._file, self._frame, self._name = file, frame, name
        self._decoded: Decoded | None = None
        self._stored_px = image.size

        # A PNG is decoded to look for EXIF after its pixels, where it hardly ever is.
        exif = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        self._orientation = 1 if image.format == "TIFF" else orientation  # Pillow turns a TIFF itself
        self._transposed = self._orientation in (5, 6, 7, 8)
        self.width, self.height = map(float, image.size[::-1] if self._transposed else image.size)
        stretch = pixel_aspect(image)
        self._shown_height = self.height / stretch if orientation in (5, 6, 7, 8) else self.height * stretch

    def render(self, long_side_px: int, *, colour: bool = False) -> Pixels:
        width, height = fit(self.width, self._shown_height, long_side_px)
        if self._transposed:
            width, height = height, width
        pixels = resize(self._at_least(width, height, colour), width, height, least_size((width, height), colour))
        return in_colour(orient(pixels, self._orientation), colour)

    def _at_least(self, width_px: int, height_px: int, colour: bool) -> Pixels:
        wanted = min(width_px, self._stored_px[0]), min(height_px, self._stored_px[1])
        held = self._decoded
        if held is None or not held.serves(wanted, colour):
            with decoding(self._name):
                held = self._decoded = Decoded(self._file.decode(self._frame, wanted, colour), wanted, colour)
        return held.pixels


def pixel_aspect(image: Image.Image) -> float:
    """The height of a pixel over its width."""
    across, down = (float(value) for value in image.info.get("dpi") or image.info.get("resolution") or (1, 1))
    aspect = across / down if down > 0 else 1.0
    return aspect if 1 / MAX_PIXEL_ASPECT < aspect < MAX_PIXEL_ASPECT else 1.0


def decode_reduced(source: Source, size_px: tuple[int, int], colour: bool) -> Pixels:
    """Decode a single image. JPEG and JPEG 2000 skip the detail that `size_px` has no room for."""
    with open_image(source) as image:
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            image.draft("RGB" if colour else "L", least_size(size_px, colour))
        elif isinstance(image, Jpeg2KImagePlugin.Jpeg2KImageFile):
            room = min(image.width / size_px[0], image.height / size_px[1]) / SHORTFALL  # a level costs threefold
            for halvings in range(int(math.log2(max(room, 1))), 0, -1):
                try:
                    return to_pixels(halved_jpeg2000(source, halvings), colour)
                except OSError:  # the file has fewer levels of resolution than that
                    continue
        return to_pixels(image, colour)


def halved_jpeg2000(source: Source, halvings: int) -> Image.Image:
    with open_image(source) as image:
        step = 1 << halvings
        # Pillow rounds the reduced size to the nearest pixel where the codec rounds up, and then fails.
        image._size = (math.ceil(image.width / step) * step, math.ceil(image.height / step) * step)
        image.reduce = halvings  # type: ignore[method-assign, assignment]
        image.load()
        return image.copy()


def to_pixels(image: Image.Image, colour: bool) -> Pixels:
    """Eight-bit pixels on white paper: RGB if `colour` is wanted and the image has any, else grey."""
    if image.mode.startswith("I") or image.mode == "F":
        return to_eight_bits(image)
    mode = "RGB" if colour and image.mode not in ("1", "L", "LA") else "L"
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new(mode, image.size, "white")
        image.paste(layer.convert(mode), mask=layer.getchannel("A"))
    elif image.mode == "LAB":
        image = image.convert("RGB") if colour else image.getchannel("L")
    elif image.mode == "1":
        return np.frombuffer(image.tobytes("raw", "L"), np.uint8).reshape(image.height, image.width)
    elif image.mode != mode:
        image = image.convert(mode)
    return np.asarray(image)


def to_eight_bits(image: Image.Image) -> Pixels:
    """Scanners put 10, 12 or 14 bits into 16, so white is the least power of two that holds the brightest sample."""
    samples = np.asarray(image)
    samples = np.nan_to_num(samples.astype(samples.dtype.newbyteorder("="), copy=False))
    brightest = float(samples.max())
    white = 1 if image.mode == "F" and brightest <= 1 else max(255, 2 ** int(brightest).bit_length() - 1)
    pixels = np.asarray(cv2.convertScaleAbs(samples, alpha=255 / white), np.uint8)
    white_is_zero = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0
    return 255 - pixels if white_is_zero else pixels


def orient(pixels: Pixels, exif_orientation: int) -> Pixels:
    if exif_orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if exif_orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if exif_orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def in_colour(pixels: Pixels, colour: bool) -> Pixels:
    if colour == (pixels.ndim == 3):
        return pixels
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB if colour else cv2.COLOR_RGB2GRAY), np.uint8)
