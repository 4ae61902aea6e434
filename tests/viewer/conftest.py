import pymupdf
import pytest
from lakes import Stored, build_lake, layout, sample_documents

from pagemill.viewer.server import serving


@pytest.fixture(scope="package")
def viewed(tmp_path_factory):
    """A folder with a lake of the sample documents, a 60-page PDF with an awkward name, and a file outside the lake."""
    folder = tmp_path_factory.mktemp("viewed")
    with pymupdf.open() as pdf:
        for _ in range(60):
            pdf.new_page(width=300, height=400)
        pdf.save(folder / "<i>a & b#1%.pdf")
        pdf.save(folder / "private.pdf")
    pages = [
        layout(
            ("title", f"Leaf {n}" if n != 20 else "A well-\nmended sen-\ntence"),
            ("text", "ordinary", {"score": 0.3 if n == 7 else 0.9}),
        )
        for n in range(1, 60)
    ]
    pages.append(layout(("<b>seal", "<img src=x onerror=alert(1)> {{ 7 * 7 }}")))
    build_lake(folder / "lake", [Stored(str(folder / "<i>a & b#1%.pdf"), pages, "book", size=(300, 400, "pt"))])
    build_lake(folder / "lake", sample_documents())
    return folder


@pytest.fixture(scope="package")
def address(viewed):
    with serving(viewed / "lake", 0) as address:
        yield address
