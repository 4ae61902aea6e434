import numpy as np
import pymupdf
import pytest
from sheets import PROSE, corner, encoded, first_page, sheet

from pagemill.operators.text_layer import is_garbage


def lines_of(*placed):
    pdf, page = sheet()
    for x, y, text, *size in placed:
        page.insert_text((x, y), text, fontsize=size[0] if size else 10)
    return first_page(pdf).text.lines.texts


def test_justified_columns_keep_their_lines_whole_and_apart():
    pdf, page = sheet()
    for left in (20, 172):
        page.insert_textbox((left, 20, left + 140, 580), PROSE * 5, fontsize=10, align=pymupdf.TEXT_ALIGN_JUSTIFY)
    text = first_page(pdf).text
    widths = (text.lines.boxes[:, 2] - text.lines.boxes[:, 0]) * 400
    assert widths.max() < 142
    assert np.count_nonzero(widths < 135) <= 2  # the last of each column
    assert " ".join(text.lines.texts).split() == text.words.texts == (PROSE * 10).split()
    assert [
        text.lines.texts[line].count(word) > 0 for line, word in zip(text.words.lines, text.words.texts, strict=True)
    ] == [True] * len(text.words)


def test_stretched_spaces_are_mended():
    full = "The harbour ledger lists every ship"
    assert lines_of((20, 50, full), (20, 62, "that"), (60, 62, "called"), (110, 62, "in"), (20, 74, full)) == [
        full,
        "that called in",
        full,
    ]


def test_cells_stay_apart_whether_placed_or_padded_with_spaces():
    rows = [("Ship", "Dues"), ("Alma", "12"), ("Erna", "7")]
    cells = [cell for row in rows for cell in row]
    placed = [(20 + 36 * column, 50 + 12 * row, cell) for row in range(3) for column, cell in enumerate(rows[row])]
    assert lines_of(*placed) == cells
    assert lines_of(*((20, 50 + 12 * row, "        ".join(rows[row])) for row in range(3))) == cells


def test_markers_and_superscripts_join_their_lines_whenever_they_are_drawn():
    found = lines_of((45, 50, "Salt"), (45, 62, "Timber"), (20, 50, "1."), (20, 62, "2."), (63, 46, "7", 6))
    assert found == ["1. Salt 7", "2. Timber"]


def test_runs_of_spaces_do_not_shift_the_styles_of_those_after_them():
    pdf, page = sheet()
    page.insert_text((20, 50), "Harbour\n   \nledger", fontsize=10)
    page.insert_text((20, 92), "Lighthouse", fontsize=12, fontname="hebo")
    assert first_page(pdf).text.lines.bold.tolist() == [0, 0, 1]


@pytest.mark.parametrize("words", ["שלום עולם גדול", "دفتر سفن قديم"])
def test_right_to_left_text_comes_out_in_the_order_and_letters_that_were_typed(words):
    pdf, page = sheet()
    page.insert_htmlbox((20, 20, 380, 100), f'<p dir="rtl">{words}</p>')
    assert first_page(pdf).text.lines.texts == [words]


def test_text_drawn_twice_for_a_shadow_counts_once():
    assert lines_of((20, 50, "Harbour ledger"), (20.4, 50.4, "Harbour ledger")) == ["Harbour ledger"]


def test_line_without_ascenders_is_as_tall_as_any_and_boldness_is_known():
    pdf, page = sheet()
    page.insert_text((20, 50), "a sure course", fontsize=10)
    page.insert_text((20, 80), "Lighthouse", fontsize=10, fontname="hebo")
    text = first_page(pdf).text
    assert (text.lines.boxes[:, 3] - text.lines.boxes[:, 1]) * 600 == pytest.approx([9.4, 9.4], abs=0.3)
    assert (text.origin, text.lines.bold.tolist()) == ("native", [0, 1])
    assert np.isnan(text.words.scores).all()


@pytest.mark.parametrize("hidden_by", ["being invisible", "lying under the scan"])
def test_ocr_layer_is_used_and_marked(hidden_by):
    pdf, page = sheet()
    page.insert_text((20, 50), "Harbour ledger", render_mode=3 * (hidden_by == "being invisible"))
    page.insert_image(page.rect, stream=encoded(corner(), "PNG"), overlay=hidden_by == "lying under the scan")
    text = first_page(pdf).text
    assert (text.origin, text.lines.texts) == ("embedded_ocr", ["Harbour ledger"])


def test_text_over_a_background_picture_is_native():
    pdf, page = sheet()
    page.insert_image(page.rect, stream=encoded(corner(), "PNG"))
    page.insert_text((20, 350), "Harbour ledger")
    assert first_page(pdf).text.origin == "native"


def test_font_that_maps_to_no_characters_is_dropped_and_the_others_kept():
    pdf, page = sheet()
    page.insert_text((20, 50), "Harbour ledger")
    page.insert_text((20, 80), "unmapped glyphs here", fontname="tiro")
    font = next(xref for xref, *_, name, _ in page.get_fonts() if name == "tiro")
    cmap = pdf.get_new_xref()
    pdf.update_object(cmap, "<<>>")
    pdf.update_stream(
        cmap, b"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <21> <FF> <E021> endbfrange"
    )
    pdf.xref_set_key(font, "ToUnicode", f"{cmap} 0 R")
    assert first_page(pdf).text.lines.texts == ["Harbour ledger"]


@pytest.mark.parametrize("text", ["7KH\x03KDUERXU\x03OLVWV", '!"#$% &"!$ #%*+&', "䠀愀爀戀漀甀爀", "\ufffd\ufffd"])
def test_glyph_numbers_are_garbage(text):
    assert is_garbage([text])


@pytest.mark.parametrize(
    "text",
    [PROSE, "$12.50 +3% 4,000** #7", 'if (*p++ == "a") { n %= 2; }', "港口登记簿列出每一艘船", "\uf0b7", "سجل الميناء"],
)
def test_figures_code_bullets_and_other_scripts_are_sound(text):
    assert not is_garbage([text])
