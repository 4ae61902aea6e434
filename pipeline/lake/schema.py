"""The Arrow schemas of the lake's three tables. docs/lake.md says what each column means.

Types are kept to what Delta's reader version 1 allows. A page's regions, lines, words and edges are parallel lists,
one for each property, so that a query reads only the properties that it names.
"""

import pyarrow as pa

FORMAT_VERSION = 1
FORMAT_KEY = "pagemill.format"  # among each Delta table's properties
LAST_GOOD = "The last good version is kept in view."  # ends the error of a document whose redelivery was corrupt

TIME = pa.timestamp("us", tz="UTC")
METADATA = pa.map_(pa.string(), pa.string())
BOX = pa.struct([(corner, pa.float32()) for corner in ("x0", "y0", "x1", "y1")])
EDGE = pa.struct([("source", pa.int32()), ("target", pa.int32()), ("kind", pa.string()), ("score", pa.float32())])
FIELD = pa.struct(
    [
        ("key", pa.string()),
        ("value", pa.string()),
        ("key_box", BOX),
        ("value_box", BOX),
        ("score", pa.float32()),
        ("heading", pa.string()),
        ("widget", pa.string()),
    ]
)
MEMBER = pa.struct(
    [
        ("uri", pa.string()),
        ("size", pa.int64()),
        ("entry", pa.string()),
        ("offset", pa.int64()),
        ("checksum", pa.string()),
    ]
)

PAGE_KEY = ("sha256", "recipe", "page")
PAGES = pa.schema(
    [
        ("sha256", pa.string()),
        ("recipe", pa.string()),  # a hash of the model and its settings
        ("page", pa.int32()),
        ("status", pa.string()),
        ("error", pa.string()),
        ("damage", pa.string()),  # of its file, as far as it was known when the page was read
        ("width", pa.float64()),
        ("height", pa.float64()),
        ("unit", pa.string()),
        ("scan_width", pa.int32()),  # of a PDF's page, in the pixels of the scan that covers it
        ("scan_height", pa.int32()),
        ("text_origin", pa.string()),
        ("orientation", pa.int32()),
        ("skew", pa.float32()),
        ("model", pa.string()),
        ("run_id", pa.string()),
        ("analysed_at", TIME),
        ("region_count", pa.int32()),
        ("word_count", pa.int32()),
        ("region_labels", pa.list_(pa.string())),
        ("region_roles", pa.list_(pa.string())),  # NULL where each label is its own role
        ("region_scores", pa.list_(pa.float32())),
        ("region_boxes", pa.list_(BOX)),
        ("region_polygons", pa.list_(pa.list_(pa.float32()))),
        ("region_open_starts", pa.list_(pa.float32())),
        ("region_open_ends", pa.list_(pa.float32())),
        ("region_texts", pa.list_(pa.string())),
        ("line_regions", pa.list_(pa.int32())),
        ("line_boxes", pa.list_(BOX)),
        ("line_texts", pa.list_(pa.string())),
        ("word_lines", pa.list_(pa.int32())),
        ("word_boxes", pa.list_(BOX)),
        ("word_scores", pa.list_(pa.float32())),
        ("word_texts", pa.list_(pa.string())),
        ("edges", pa.list_(EDGE)),
        ("fields", pa.list_(FIELD)),
    ]
)
PAGE_PARTITIONS = pa.schema([("collection", pa.string()), ("ingest_date", pa.date32())])  # in the log, not the files

DOCUMENTS = pa.schema(
    [
        ("uri", pa.string()),
        ("collection", pa.string()),
        ("status", pa.string()),
        ("error", pa.string()),
        ("metadata", METADATA),
        # The version in view. Its pages are those with this `sha256` and `recipe`.
        ("sha256", pa.string()),
        ("recipe", pa.string()),
        ("bytes", pa.int64()),
        ("page_count", pa.int32()),
        ("failed_pages", pa.int32()),
        ("damage", pa.string()),
        ("ingested_at", TIME),
        ("run_id", pa.string()),
        # The last attempt, which differs from the version in view after a corrupt redelivery.
        ("version", pa.string()),
        ("tried_recipe", pa.string()),
        ("checksum", pa.string()),
        ("members", pa.list_(MEMBER)),
        ("grouped", pa.bool_()),
        ("missing_since", TIME),
        ("forgotten_at", TIME),
    ]
)

RUN_COUNTS = (
    "documents",
    "skipped",
    "reused",
    "updated",
    "remaining",
    "missing",
    "passed_over",
    "failed",
    "pages",
    "failed_pages",
    "pages_without_text",
)
RUNS = pa.schema(
    [
        ("run_id", pa.string()),
        ("collection", pa.string()),
        ("status", pa.string()),
        ("error", pa.string()),
        ("started_at", TIME),
        ("finished_at", TIME),
        ("seconds", pa.float64()),
        *((count, pa.int64()) for count in RUN_COUNTS),
        ("model", pa.string()),
        ("recipe", pa.string()),
        ("settings", pa.string()),  # JSON
        ("software", pa.string()),
        ("stage_seconds", pa.map_(pa.string(), pa.float64())),
        ("bottleneck", pa.string()),
    ]
)
