"""The runs table. A run is written when it starts and replaced when it ends, so a killed one stays `unfinished`."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.lake.files import DataFile
from pagemill.lake.table import Table


def record_run(runs: Table, row: Mapping[str, Any], earlier: DataFile | None = None) -> DataFile:
    """Write a run's row, in place of the one that was written to the file `earlier`."""
    file = runs.write(pa.Table.from_pylist([row], runs.schema))

    def decide() -> tuple[list[DataFile], list[str]]:
        if earlier is None:
            return [file], []
        if earlier.path in runs.files():
            return [file], [earlier.path]
        for path in runs.files():  # it has been compacted meanwhile
            if row["run_id"] in runs.read(path, ["run_id"])["run_id"].to_pylist():
                others = runs.read(path).filter(pc.field("run_id") != row["run_id"])
                return [file, runs.write(others)], [path]
        return [file], []

    runs.change(decide)
    return file
