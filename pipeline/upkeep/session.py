"""Opening a lake for upkeep."""

import os
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from pagemill.errors import PagemillError
from pagemill.lake import Lake
from pagemill.lake.ledger import Ledger
from pagemill.patience import cause
from pagemill.scratch import Scratch

PATIENCE_S = 120.0  # less than an ingest's: what is left undone tonight is done tomorrow


@contextmanager
def opened(place: str | os.PathLike[str]) -> Iterator[tuple[Ledger, Path]]:
    """The lake's ledger and a scratch folder."""
    lake = Lake(place, patience_s=PATIENCE_S)
    try:
        with closing(Scratch(uuid.uuid4().hex[:12])) as scratch, closing(Ledger(lake, scratch.path)) as ledger:
            yield ledger, scratch.path
    except (pa.ArrowException, duckdb.OperationalError) as error:
        raise PagemillError(f"{lake.place}: {cause(error)}; `pagemill verify` says what is off") from error
