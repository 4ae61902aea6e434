from pagemill.operators.links import link
from pagemill.operators.records import Edge, Region


def pairs(kind, *regions, **options):
    edges = link([Region(label, 1.0, tuple(box), ()) for label, *box in regions], **options)
    return [(edge.source, edge.target) for edge in edges if edge.kind == kind]


PAGE = [
    ("title", 0.1, 0.05, 0.9, 0.1),
    ("section_header", 0.1, 0.15, 0.45, 0.18),
    ("text", 0.1, 0.2, 0.45, 0.9),
    ("text", 0.55, 0.15, 0.9, 0.9),
    ("page_footer", 0.1, 0.95, 0.2, 0.97),
]
FIGURES = [
    ("picture", 0.1, 0.1, 0.9, 0.3),
    ("caption", 0.1, 0.315, 0.9, 0.33),
    ("picture", 0.1, 0.34, 0.9, 0.5),
    ("caption", 0.1, 0.515, 0.9, 0.53),
    ("caption", 0.1, 0.55, 0.9, 0.57),
    ("table", 0.1, 0.58, 0.9, 0.7),
    ("caption", 0.1, 0.9, 0.9, 0.92),
]


def test_regions_follow_each_other_and_belong_to_their_headings():
    assert pairs("next", *PAGE) == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert pairs("in_section", *PAGE) == [(1, 0), (2, 1), (3, 1)]


def test_only_neighbours_that_see_each_other_are_linked():
    assert pairs("above", *PAGE) == [(0, 1), (0, 3), (1, 2), (2, 4)]
    assert pairs("left_of", *PAGE) == [(1, 3), (2, 3)]


def test_above_is_as_a_reader_sees_a_page_that_lies_sideways():
    sideways = [(label, 1 - y1, x0, 1 - y0, x1) for label, x0, y0, x1, y1 in PAGE]
    assert pairs("above", *sideways, orientation=90) == pairs("above", *PAGE)


def test_stacked_figures_get_their_own_captions_and_a_far_caption_none():
    assert pairs("caption_of", *FIGURES) == [(1, 0), (3, 2), (4, 5)]


def test_links_from_the_model_are_not_guessed_again():
    given = [Edge(1, 2, "caption_of")]
    assert pairs("caption_of", *FIGURES, given=given) == [(1, 2), (3, 2), (4, 5)]
    assert pairs("caption_of", *FIGURES, given=given, guess_captions=False) == [(1, 2)]


def test_blank_page_has_no_edges():
    assert link([]) == ()
