from dataclasses import replace

import numpy as np
import pymupdf
import pytest
from lakes import Stored, build_lake, layout, sample_documents
from lxml import etree
from PIL import Image, ImageDraw

from pagemill.export.run import export

AWKWARD = "</String><script>alert(1)</script> &amp; \"q\" 'a' ]]> \x1b[31m \x00 \ufffe বাংলা *b* [l](x)"
SCAN_PX = (1001, 1403)
INK_PX = (200, 351, 601, 702)


@pytest.fixture(scope="session")
def validate(shared_data):
    """Checks a file against its format's schema, whose one import is read from beside it."""
    folder = shared_data / "schemas"

    class Beside(etree.Resolver):
        def resolve(self, url, public_id, context):
            return self.resolve_filename(str(folder / url.rpartition("/")[2]), context)

    parser = etree.XMLParser(no_network=True)
    parser.resolvers.add(Beside())
    names = {"alto": "alto-4-4.xsd", "PcGts": "pagecontent.xsd", "mets": "mets.xsd"}
    schemas = {root: etree.XMLSchema(etree.parse(folder / name, parser)) for root, name in names.items()}

    def check(path):
        tree = etree.parse(path)
        schemas[etree.QName(tree.getroot()).localname].assertValid(tree)
        identifiers = set(tree.xpath("//@ID | //@id"))  # libxml2 does not follow references
        assert set(tree.xpath("//@REF | //@TAGREFS | //@regionRef | //@FILEID | //@DMDID | //@ADMID")) <= identifiers

    return check


@pytest.fixture(scope="session")
def varied_lake(tmp_path_factory):
    """The sample documents, whose sources are not there, and a scan, a PDF and a page of awkward text, which are."""
    folder = tmp_path_factory.mktemp("varied")
    scan = Image.new("L", SCAN_PX, "white")
    ImageDraw.Draw(scan).rectangle(np.subtract(INK_PX, (0, 0, 1, 1)).tolist(), "black")
    scan.save(folder / "scan.png")
    box = tuple(np.divide(INK_PX, SCAN_PX * 2))
    inked = layout(
        ("text", "Ocr word", {"box": box}),
        ("seal & <wax>", "", {"box": (0.5, 0.6, 1, 1), "polygon": (0.5, 0.6, 1.02, 0.6, 1, 1)}),
        ("picture", "axis"),
        ("formula", "x=1"),
        ("stamp", ""),
    )
    words = replace(inked.text.words, scores=np.float32([0.5, 0.75, 1, 1]))
    inked = replace(inked, text=replace(inked.text, origin="ocr", words=words), orientation=90, skew=1.5)
    unread = layout(("text", "x"))
    unread = replace(unread, text=type(unread.text)(lines=replace(unread.text.lines, texts=[""])))
    with pymupdf.open() as pdf:
        for _ in range(3):
            pdf.new_page(width=144, height=72)
        pdf.save(folder / "<a & b> #1.pdf")
    awkward = [layout(("title", AWKWARD), ("text", AWKWARD)), layout(), unread]
    documents = [
        *sample_documents(),
        Stored(str(folder / "scan.png"), [inked], "real/1", size=(*SCAN_PX, "px")),
        Stored(str(folder / "<a & b> #1.pdf"), awkward, "real/1", {"<k>": "<b>v</b>"}, size=(144, 72, "pt")),
    ]
    return build_lake(folder / "lake", documents)


@pytest.fixture(scope="session")
def exported(varied_lake, tmp_path_factory):
    """The one file of an export of that lake whose name matches a pattern; or, without one, the folder."""
    folders = {}

    def find(form, pattern=None):
        if form not in folders:
            folders[form] = tmp_path_factory.mktemp(form)
            export(varied_lake, form, folders[form])
        if pattern is None:
            return folders[form]
        (path,) = folders[form].rglob(pattern)
        return path

    return find
