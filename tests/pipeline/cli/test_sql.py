import csv
import io
import json

import pyarrow.parquet as pq


def test_a_table_is_printed_whole(cli, small_lake):
    result = cli("sql", small_lake, "SELECT uri, repeat('x', 300) AS long FROM documents")
    assert "/archive/scans/letter.tif" in result.stdout
    assert "x" * 300 in result.stdout


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(cli, small_lake):
    query = "SELECT text, -1.5 AS n FROM words WHERE page = 2 AND region = 3 ORDER BY word DESC"
    cells = list(csv.reader(io.StringIO(cli("sql", small_lake, query, "--format", "csv").stdout)))
    assert cells == [["text", "n"], ["-12.5", "-1.5"], ["'=SUM(A1)", "-1.5"]]


def test_json_holds_every_type_of_the_views(cli, small_lake):
    query = "SELECT * FROM regions JOIN documents USING (uri) WHERE label = $label"
    (row,) = json.loads(cli("sql", small_lake, query, "--param", "label=title", "--format", "json").stdout)
    assert (row["score"], row["polygon"][0], row["metadata"]["shelf_mark"]) == (0.9, 0.1, "007")
    assert json.loads(cli("sql", small_lake, "FROM pages LIMIT 0", "--format", "json").stdout) == []


def test_the_format_follows_the_name_of_the_output(cli, small_lake, tmp_path):
    cli("sql", small_lake, "FROM pages", "--output", tmp_path / "pages.parquet")
    assert pq.read_table(tmp_path / "pages.parquet").num_rows == 4


def test_mistakes_get_a_message(cli, small_lake, tmp_path):
    wrong_column = cli("sql", small_lake, "SELECT lable FROM regions")
    assert (wrong_column.exit_code, "label" in wrong_column.stderr) == (2, True)
    assert cli("sql", small_lake, "SELECT text::INT FROM words", "--format", "csv").exit_code != 0
    assert cli("sql", small_lake, "--named", "nonsense").exit_code == 2
    no_lake = cli("sql", tmp_path / "nowhere", "FROM pages")
    assert (no_lake.exit_code, no_lake.stderr.count("\n")) == (1, 1)
    assert not (tmp_path / "nowhere").exists()


def test_status_counts_and_names_failures(cli, small_lake):
    assert "/archive/locked.pdf: it needs a password" in cli("status", small_lake).stdout
    status = json.loads(cli("status", small_lake, "--json").stdout)
    assert [status[key] for key in ("documents", "partial", "failed", "pages", "failed_pages")] == [3, 1, 1, 4, 1]
