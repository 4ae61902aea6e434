"""Opening the source of a stored document again, for its pixels."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import duckdb

from pagemill.errors import PagemillError
from pagemill.operators.document import Document
from pagemill.operators.errors import BadInput
from pagemill.patience import BRIEF_S, cause
from pagemill.scratch import Scratch
from pagemill.sources import Source
from pagemill.sources.fetching import Changed, fetch

ROW = "SELECT uri, sha256, bytes, version, members, grouped, checksum FROM stored.documents WHERE uri = ?"


@contextmanager
def open_stored(connection: duckdb.DuckDBPyConnection, uri: str, password: str | None = None) -> Iterator[Document]:
    """The very version of a document that the lake shows, or a `PagemillError` that says why it cannot be had.

    The whole file is read and hashed, so keep it open for as many pages as are wanted.
    """
    with connection.cursor() as cursor:
        rows = cursor.sql(ROW, params=[uri]).to_arrow_table().to_pylist()
    if not rows:
        raise PagemillError(f"{uri} is not in the lake")
    with ExitStack() as stack:
        scratch = stack.enter_context(closing(Scratch(uuid.uuid4().hex[:12])))
        try:
            copy = fetch(replace(Source.from_row(rows[0]), checksum=None), scratch.path, BRIEF_S)
            if copy.sha256 != rows[0]["sha256"]:
                raise Changed
            document = stack.enter_context(copy.open(password))
        except Changed:
            raise PagemillError(f"{uri} has changed since it was ingested") from None
        except (OSError, BadInput) as error:
            raise PagemillError(f"{uri}: {cause(error)}") from None
        yield document
