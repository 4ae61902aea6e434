"""Opening the source of a stored document again, for its pixels."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from pagemill.errors import PagemillError
from pagemill.lake.schema import LAST_GOOD
from pagemill.operators.document import Document, open_document, open_images
from pagemill.operators.errors import BadInput
from pagemill.patience import BRIEF_S, cause
from pagemill.scratch import Scratch
from pagemill.sources import Member, Source
from pagemill.sources.fetching import Changed, fetch, read_member
from pagemill.sources.listing import describe

ROW = """SELECT uri, sha256, bytes, version, members, grouped, checksum, error FROM stored.documents
         WHERE uri = ? AND recipe IS NOT NULL"""


@contextmanager
def open_stored(connection: duckdb.DuckDBPyConnection, uri: str) -> Iterator[Document]:
    """The version of a document that the lake shows, or a `PagemillError` that says why it cannot be had.

    A local file with its listed size and time is opened where it lies, and a folder of images is read a page at a
    time, each checked by its size. Any other is fetched whole and hashed, so keep it open for all the pages wanted.
    """
    with connection.cursor() as cursor:
        rows = cursor.sql(ROW, params=[uri]).to_arrow_table().to_pylist()
    if not rows:
        raise PagemillError(f"{uri} has no pages in the lake")
    row, source = rows[0], replace(Source.from_row(rows[0]), checksum=None)
    is_shown = not (row["error"] or "").endswith(LAST_GOOD)
    with ExitStack() as stack:
        try:
            if source.grouped and is_shown:
                parts = [(partial(_image, member), member.name) for member in source.members]
                document = open_images(parts, source.name)
            elif _is_as_listed(source) and is_shown:
                document = open_document(Path(uri), source.name)
            else:
                scratch = stack.enter_context(closing(Scratch(uuid.uuid4().hex[:12])))
                if (copy := fetch(source, scratch.path, BRIEF_S)).sha256 != row["sha256"]:
                    raise Changed
                document = copy.open()
        except Changed:
            raise PagemillError(f"{uri} has changed since it was ingested") from None
        except (OSError, BadInput) as error:
            raise PagemillError(f"{uri}: {cause(error)}") from None
        yield stack.enter_context(document)


def _is_as_listed(source: Source) -> bool:
    return not source.members and os.path.isfile(source.uri) and describe(source.uri).version == source.version


def _image(member: Member) -> bytes:
    try:
        data = read_member(member, BRIEF_S)
    except (OSError, Changed) as error:
        raise PagemillError(f"{member.uri}: {cause(error)}") from None
    if len(data) != member.size:
        raise PagemillError(f"{member.uri} has changed since it was ingested")
    return data
