"""GraphML: one directed graph a document, with regions as nodes and every kind of edge."""

from collections.abc import Iterable, Iterator

from pagemill.export.job import Job
from pagemill.export.markup import DECLARATION, escape, escape_all
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument

ATTRIBUTES = {
    "graph": dict.fromkeys(("uri", "collection", "sha256"), "string"),
    "node": {"page": "int", "region": "int", "label": "string", "text": "string", "polygon": "string"}
    | dict.fromkeys(("score", "x0", "y0", "x1", "y1"), "double"),
    "edge": {"kind": "string", "score": "double"},
}
KEYS = "".join(
    f'<key id="{"edge_" * (owner == "edge")}{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    for owner, attributes in ATTRIBUTES.items()
    for name, kind in attributes.items()
)
STEPS = 100_000  # fractions of the page are given to five decimals


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    for document in documents:
        job.target.stream(f"{document.name}.graphml", _graph(job, document))


def _graph(job: Job, document: StoredDocument) -> Iterator[str]:
    yield f'{DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n{KEYS}'
    yield '<graph edgedefault="directed">\n'
    yield from (f'<data key="{name}">{escape(getattr(document, name))}</data>\n' for name in ATTRIBUTES["graph"])
    for page in job.pages(document):
        yield "".join([*_nodes(page), *_edges(page)])
    yield "</graph>\n</graphml>\n"


def _nodes(page: StoredPage) -> Iterator[str]:
    regions = zip(
        escape_all(page.labels),
        escape_all(page.values("region_texts")),
        page.values("region_scores"),
        page.boxes("region_boxes").round(5).tolist(),
        page.polygons_px((STEPS, STEPS)),
        strict=True,
    )
    for region, (label, text, score, (x0, y0, x1, y1), polygon) in enumerate(regions):
        corners = " ".join([f"{x / STEPS},{y / STEPS}" for x, y in polygon])
        yield (
            f'<node id="p{page.page}r{region}"><data key="page">{page.page}</data><data key="region">{region}</data>'
            f'<data key="label">{label}</data><data key="score">{score:.4f}</data><data key="x0">{x0}</data>'
            f'<data key="y0">{y0}</data><data key="x1">{x1}</data><data key="y1">{y1}</data>'
            f'<data key="polygon">{corners}</data><data key="text">{text}</data></node>\n'
        )


def _edges(page: StoredPage) -> Iterator[str]:
    for source, target_page, target, kind, score in page.links:
        yield (
            f'<edge source="p{page.page}r{source}" target="p{target_page}r{target}">'
            f'<data key="edge_kind">{kind}</data><data key="edge_score">{score:.4f}</data></edge>\n'
        )
