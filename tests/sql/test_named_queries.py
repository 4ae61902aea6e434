import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from lakes import Stored, build_lake, layout, sample_documents

from pagemill.queries import named_queries

PROSE = " ".join(f"word{n}" for n in range(25)) + " a well-\nmended sen-\ntence"


def boxed(*regions):
    return layout(*((label, "", {"box": box}) for label, *box in regions))


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    place = tmp_path_factory.mktemp("queries") / "lake"
    build_lake(place, sample_documents(), when=datetime(2026, 3, 1, 23, tzinfo=UTC))
    halves = [("text", 0.1, 0.2, 0.45, 0.5), ("text", 0.1, 0.5, 0.45, 0.9), ("text", 0.55, 0.2, 0.9, 0.9)]
    sideways = replace(boxed(*(("text", 0.1, y, 0.9, y + 0.2) for y in (0.1, 0.4, 0.7))), orientation=90)
    news = [boxed(("text", 0.1, 0.1, 0.9, 0.2), *halves), sideways, layout(), boxed(("picture", 0, 0, 0.5, 0.4))]
    doubtful = layout(("text", PROSE, {"score": 0.2}), ("table", "", {"score": 0.6, "box": (0, 0.5, 1, 1)}))
    first = [
        Stored("/news/1.pdf", news, "news", {"Year": "1911"}),
        Stored("/news/2.pdf", [doubtful], "news", {"year": "1907"}),
    ]
    build_lake(place, first, when=datetime(2026, 3, 2, 3, tzinfo=UTC))
    second = [
        Stored("/news/3.pdf", [layout(("text", PROSE), ("text", "")), news[3], sideways], "news"),
        Stored("/news/my scan.pdf", [], "news", error="my scan.pdf has 1,200 bytes missing"),
        Stored("/news/4.pdf", [], "news", error="/news/4.pdf has 7 bytes missing"),
    ]
    return build_lake(place, second, when=datetime(2026, 3, 2, 22, tzinfo=UTC))


@pytest.fixture
def ask(cli, lake):
    def answer(name, columns, **parameters):
        options = [f"--param={key}={value}" for key, value in parameters.items()]
        result = cli("sql", lake, "--named", name, "--format", "json", *options)
        assert result.exit_code == 0, result.stderr
        return [tuple(row[column] for column in columns.split()) for row in json.loads(result.stdout)]

    return answer


def test_area_by_collection_or_catalogue_column(ask):
    assert ask("area", "group pages pictures picture_percent table_percent", collection="news") == [
        ("news", 8, 2, 5.0, 6.25)
    ]
    assert ask("area", "group pages picture_percent table_percent", by="year", collection="news") == [
        ("1907", 1, 0, 50),
        ("1911", 4, 5, 0),
        (None, 3, 6.67, 0),
    ]


def test_figures_come_with_their_captions(ask):
    assert ask("figures", "page region label caption x0", collection="default") == [
        (1, 3, "picture", "Figure 1: the quay", 0.1),
        (2, 3, "table", None, 0.1),
    ]
    assert ask("figures", "uri page", text="QUAY") == [("/archive/report.pdf", 1)]


def test_outline_by_file_name(ask):
    assert ask("outline", "page level heading", uri="report.pdf") == [(1, 1, "Harbour works"), (2, 2, "Costs")]
    assert ask("outline", "page", uri="port.pdf") == []


def test_search_boxes_the_words_of_a_phrase_across_lines(ask, cli, lake):
    assert ask("search", "page region", text="The QUAY") == [(1, 2), (1, 4)]
    (box,) = ask("search", "x0 x1", text="quay  was")
    assert box == pytest.approx((0.1 + 0.8 / 3, 0.9))
    assert ask("search", "region", text="as rebui") == [(2,)]
    assert ask("search", "region", text="works The") == []  # two regions
    assert ask("search", "uri", text="well-mended sentence") == [("/news/2.pdf",), ("/news/3.pdf",)]
    assert ask("search", "region", text="%") == []
    assert "--param text=" in cli("sql", lake, "--named", "search").stderr


def test_columns_are_counted_upright(ask):
    assert ask("columns", "columns", collection="news")[:5] == [(2,), (3,), (0,), (0,), (1,)]


def test_blank_pages_are_not_failed_ones(ask):
    assert ask("blank_pages", "uri page") == [("/news/1.pdf", 3)]


def test_duplicates_need_more_than_one_picture_in_the_same_place(ask):
    assert ask("duplicate_pages", "uri page repeats_uri repeats_page same") == [
        ("/news/3.pdf", 3, "/news/1.pdf", 2, "regions"),
        ("/news/3.pdf", 1, "/news/2.pdf", 1, "text"),
    ]


def test_review_starts_with_the_most_doubtful(ask):
    assert ask("review", "uri mean_score lowest_score doubtful_regions", limit=1) == [("/news/2.pdf", 0.4, 0.2, 1)]


def test_failures_meet_whatever_the_files_name(ask):
    assert ask("failures", "cause documents pages") == [
        ("FILE has N bytes missing", 2, 0),
        ("the image cannot be decoded", 1, 1),
        ("it needs a password", 1, 0),
    ]


def test_a_night_runs_past_midnight(ask):
    assert ask("throughput", "night runs pages pages_per_second") == [
        ("2026-03-01", 2, 8, 2),
        ("2026-03-02", 1, 3, 1.5),
    ]
    assert ask("throughput", "night runs", timezone="Pacific/Auckland") == [("2026-03-02", 3)]


def test_drift_shows_a_label_that_vanished(ask):
    assert ask("drift", "label percent percent_before change", collection="news")[:3] == [
        ("table", 0, 10, -10),
        ("picture", 16.67, 10, 6.67),
        ("text", 83.33, 80, 3.33),
    ]


def test_every_query_is_documented_and_runs_on_an_empty_lake(cli, tmp_path):
    empty, manual = build_lake(tmp_path, []), (Path(__file__).parents[2] / "docs" / "queries.md").read_text()
    for name in named_queries():
        assert f"`{name}`" in manual
        assert cli("sql", empty, "--named", name, *["--param=text=a"] * (name == "search")).exit_code == 0
