"""A lake that was made before some columns of its pages existed."""

import pyarrow as pa
from lakes import Stored, build_lake, layout, query, read_with_polars

from pagemill.export.run import export
from pagemill.lake import Lake, schema
from pagemill.upkeep.maintain import maintain
from pagemill.upkeep.verify import verify

LATER = ("scan_width", "scan_height", "fields", "region_roles")


def test_it_is_read_exported_added_to_and_compacted(tmp_path, monkeypatch):
    pages = [layout(("title", "old")), layout(("Ueberschrift", "new", {"role": "section_header"}))]
    newer = Lake(build_lake(tmp_path / "newer", [Stored("/a.pdf", pages)]))
    with monkeypatch.context() as then:
        then.setattr(schema, "PAGES", pa.schema(each for each in schema.PAGES if each.name not in LATER))
        lake = Lake(tmp_path / "lake", create=True)
        for name, table in lake.tables.items():
            (file,) = newer.tables[name].files().values()
            first = newer.tables[name].read(file.path).select(table.schema.names).slice(0, 1)
            table.commit([table.write(first, file.partition)])

    def markdown():
        export(lake.place, "markdown", tmp_path / "markdown")
        return next((tmp_path / "markdown").iterdir()).read_text()

    assert query(lake.place, "SELECT uri, scan_width FROM pages") == [("/a.pdf", None)]
    assert query(lake.place, "SELECT count(*) FROM fields") == [(0,)]
    assert export(lake.place, "parquet", tmp_path / "out").pages == 1
    assert markdown() == "# old\n"

    wider, (file,) = Lake(lake.place).pages, newer.pages.files().values()
    second = newer.pages.read(file.path).slice(1)
    second = second.set_column(second.column_names.index("scan_width"), "scan_width", pa.array([7], pa.int32()))
    wider.change(lambda: ([wider.write(second, file.partition)], []))

    for files in (2, 1):
        assert len(Lake(lake.place).pages.files()) == files
        both = "SELECT scan_width, label, role FROM pages JOIN regions USING (uri, page) ORDER BY page"
        assert query(lake.place, both) == [(None, "title", "title"), (7, "Ueberschrift", "section_header")]
        theirs = read_with_polars(wider.place).sort("page").select("scan_width", "region_roles")
        assert theirs.rows() == [(None, None), (7, ["section_header"])]
        assert markdown() == "# old\n\n## new\n"
        maintain(lake.place)
    assert verify(lake.place, sources=False).ok
