"""Analyse one document in this process, with no Ray and no lake.

for page in pagemill.analyse("report.pdf"):
    for region in page.regions:
        print(page.number, region.label, page.text_of(region))
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, overload

from pagemill import storage
from pagemill.errors import PagemillError, WrongCall
from pagemill.operators.document import Document, Source, open_document
from pagemill.operators.errors import BadInput
from pagemill.operators.interface import Device, Model, read_page
from pagemill.operators.models import load_model
from pagemill.operators.records import Field, Layout, Region
from pagemill.patience import BRIEF_S, cause, patiently

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_PX = 1400

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class AnalysedPage:
    """A page's layout. It keeps no pixels, and reads its file again to draw itself."""

    number: int
    width: float
    height: float
    unit: str
    layout: Layout = field(repr=False)
    error: str | None  # why it has no layout
    _open: Callable[[], Document] = field(repr=False, compare=False)

    @property
    def regions(self) -> tuple[Region, ...]:
        return self.layout.regions

    @property
    def fields(self) -> tuple[Field, ...]:
        """A form's keys and values, if `forms` was asked for."""
        return self.layout.fields

    @property
    def text(self) -> str:
        """The page's text in reading order, with an empty line between regions."""
        return "\n\n".join(filter(None, map(self.text_of, self.regions)))

    def text_of(self, region: Region) -> str:
        return "\n".join(filter(None, (self.layout.text.lines.texts[line] for line in region.lines)))

    def draw(self, long_side_px: int = PICTURE_PX) -> "Image":
        """A picture of the page with its regions drawn on."""
        from pagemill.operators.drawing import draw_layout

        with plain_errors(), self._open() as document:
            return draw_layout(document.page(self.number).render(long_side_px, colour=True), self.layout)

    def save(self, path: str | os.PathLike[str], long_side_px: int = PICTURE_PX) -> None:
        """Write that picture, as PNG or in whichever format the name says."""
        self.draw(long_side_px).save(path)

    def _repr_png_(self) -> bytes | None:
        if self.error:
            return None
        png = io.BytesIO()
        self.draw().save(png, "PNG")
        return png.getvalue()


@dataclass(frozen=True)
class Analysis(Sequence[AnalysedPage]):
    """The analysed pages of a document. It is indexed like a list, from 0."""

    uri: str
    model: str
    pages: tuple[AnalysedPage, ...] = field(repr=False)
    damage: str | None

    def __len__(self) -> int:
        return len(self.pages)

    @overload
    def __getitem__(self, index: int) -> AnalysedPage: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[AnalysedPage]: ...
    def __getitem__(self, index: int | slice) -> AnalysedPage | Sequence[AnalysedPage]:
        return self.pages[index]

    def _repr_png_(self) -> bytes | None:
        return self.pages[0]._repr_png_() if self.pages else None


def analyse(
    path: str | os.PathLike[str],
    model: str | os.PathLike[str] | Model | None = None,
    ocr: str | None = None,
    *,
    forms: bool | Place = False,
    pages: Iterable[int] | None = None,
    password: str | None = None,
    device: Device = "cpu",
) -> Analysis:
    """Find the layout of each page of a PDF or image file, given by its path or URL.

    `model`, `ocr` and `forms` are as for `pagemill.ingest`, and `pages` chooses pages by number, from 1. A broken page
    has an `error` and no regions. Raises `PagemillError` if the file cannot be opened, or no page of it can be read.
    """
    uri = storage.normalise(path)
    in_place = storage.is_local(uri) and storage.path_of(uri) == uri  # MuPDF takes only names that are UTF-8
    source: Source = Path(uri) if in_place else patiently(lambda: storage.read_bytes(uri), uri, BRIEF_S)
    opening = partial(open_document, source, uri, password)
    with plain_errors(), opening() as document:
        numbers = range(1, document.page_count + 1) if pages is None else list(pages)
        if missing := [number for number in numbers if not 1 <= number <= document.page_count]:
            raise WrongCall(f"{uri} has no page {missing[0]}: its pages are 1 to {document.page_count}.")
        chosen = choose_model(model, ocr, forms)
        network = chosen.network(device)
        found = []
        for number in numbers:
            try:
                page = document.page(number)
                layout = read_page(chosen, network, page)
                found.append(AnalysedPage(number, page.width, page.height, page.unit, layout, None, opening))
            except BadInput as error:
                found.append(AnalysedPage(number, 0, 0, "", Layout(), str(error), opening))
        if found and all(page.error for page in found):
            raise PagemillError(found[0].error)
        return Analysis(uri, chosen.name, tuple(found), document.damage)


def choose_model(model: Place | Model | None, ocr: str | None, forms: bool | Place = False) -> Model:
    """A layout model, then OCR, then the form reader. A form model given as `model` follows the bundled layouts."""
    if isinstance(model, str | os.PathLike) and (Path(model).expanduser() / "forms.json").is_file():
        if not isinstance(forms, bool):
            raise BadInput(f"{model} is a form model, and so is {forms}. Give a layout model, or one form model.")
        return choose_model(None, ocr, model)
    if model is None or isinstance(model, str | os.PathLike):
        model = load_model(None if model is None else os.fspath(model), ocr)
    elif ocr:
        from pagemill.operators.ocr import WithOcr

        model = WithOcr(model, ocr)
    if not forms:
        return model
    from pagemill.operators.forms.model import WithForms

    return WithForms(model) if forms is True else WithForms(model, Path(forms))


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise PagemillError(str(error)) from None
    except OSError as error:
        raise PagemillError(f"{error.filename}: {cause(error)}" if error.filename else cause(error)) from None
