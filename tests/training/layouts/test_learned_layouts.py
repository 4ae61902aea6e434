import json
import random
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from lakes import Stored, build_lake, layout
from PIL import Image

from pagemill.training.labels import read_labels
from pagemill.training.layouts import designer
from pagemill.training.layouts.designer import Designer, Recipe
from pagemill.training.layouts.filling import fill
from pagemill.training.layouts.habits import Habits, graphic_labels
from pagemill.training.layouts.like import pages_like
from pagemill.training.layouts.measures import alignment, copied, overlap, perplexity
from pagemill.training.layouts.plans import Plan, Vocabulary, plan_of
from pagemill.training.layouts.rules import Rules
from pagemill.training.sample import Line, Sample, Zone
from pagemill.training.typeset.fonts import find_families
from pagemill.training.typeset.stock import Stock

BARE = Stock(find_families([]))
HEAD, COLUMN, INITIAL = (
    ("Head", 0.3, 0.05, 0.7, 0.08),
    ("Column", 0.1, 0.12, 0.9, 0.9),
    ("Initial", 0.1, 0.12, 0.3, 0.25),
)
INITIAL_GREY = 77


def plan(*regions):
    labels = tuple(region[0] for region in regions)
    words = tuple(("Chapter",) * (label == "Head") for label in labels)
    return Plan(labels, np.float32([region[1:] for region in regions]).reshape(-1, 4), 0.7, words)


def real_page(seed):
    """A running head over a column of lines, which on every other page starts with a grey initial."""
    image, sample = np.full((1300, 910), 255, np.uint8), Sample()
    shift = random.Random(seed).uniform(-25, 25)
    for label, *box in (HEAD, COLUMN, INITIAL)[: 2 + seed % 2]:
        x0, y0, x1, y1 = (np.multiply(box, (910, 1300) * 2) + shift).tolist()
        if label == "Initial":
            image[round(y0) : round(y1), round(x0) : round(x1)] = INITIAL_GREY
        for y in np.arange(y0 + 4, y1 - 28, 40) if label != "Initial" else ():
            sample.lines.append(
                Line.from_box((x0 + 4, y, x1 - 4, y + 28), len(sample.zones), "Chapter" * (label == "Head"))
            )
        sample.zones.append(Zone(label, (x0, y0, x1, y1)))
    return image, sample


PAGES = [real_page(seed) for seed in range(8)]
PLANS = [plan_of(sample, image.shape) for image, sample in PAGES]


@pytest.fixture(autouse=True)
def _short_training_on_one_thread(monkeypatch):
    monkeypatch.setattr(designer, "steps_for", lambda _: 45)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_tokens_keep_boxes_to_half_a_bin_and_edges_in_line():
    rng = np.random.default_rng(0)
    lefts, tops = rng.uniform(0, 0.6, (2, 30))
    page = plan(*(("Column", x, y, 0.777, y + 0.3) for x, y in zip(lefts, tops, strict=True)))
    vocabulary = Vocabulary([page])
    again = vocabulary.decode(vocabulary.encode([page])[0][0], 0.7)
    assert np.abs(again.boxes - page.boxes).max() <= 1 / 256 + 1e-6 and len(set(again.boxes[:, 2])) == 1


@pytest.mark.parametrize(
    ("regions", "fault"),
    [
        ((HEAD, COLUMN, INITIAL), None),
        ((("Head", 0.3, 0.3, 0.7, 0.33), COLUMN), "do not overlap"),
        ((HEAD, ("Column", 0.1, 0.26, 0.9, 0.99), INITIAL), "within another"),
        ((("Head", 0.3, 0.0, 0.4, 0.11), COLUMN), "size or shape"),
        ((HEAD, COLUMN, ("Head", 0.3, 0.95, 0.7, 0.98)), "so many"),
        ((HEAD,), "so empty"),
    ],
)
def test_rules_allow_what_the_real_pages_do_and_nothing_else(regions, fault):
    found = Rules(PLANS).fault(plan(*regions))
    assert found is None if fault is None else fault in found


def test_a_slight_clash_is_trimmed_but_given_regions_are_left_alone():
    rules, clashing = Rules(PLANS), plan(HEAD, ("Column", 0.1, 0.06, 0.9, 0.9))
    assert np.allclose(rules.mended(clashing).boxes[1], (0.1, 0.08, 0.9, 0.9))
    assert (rules.mended(clashing, given=2).boxes == clashing.boxes).all()


def test_measures_of_known_layouts():
    apart = plan(("a", 0, 0, 0.5, 0.25), ("a", 0, 0.5, 0.25, 1))
    crossed = plan(("a", 0, 0, 0.5, 0.5), ("a", 0.25, 0.25, 0.75, 0.75))
    assert (overlap([apart]), alignment([apart])) == (0, 0)
    assert (overlap([crossed]), alignment([crossed])) == (0.25, 0.25)
    assert copied([apart, crossed], [apart]) == 0.5


@pytest.mark.parametrize("recipe", [Recipe("gpt"), Recipe("vae", critic=True)])
def test_networks_learn_the_manner_of_pages_and_draw_new_ones(recipe):
    fitted = Designer(PLANS, recipe, 0)
    unseen = [plan_of(sample, image.shape) for image, sample in map(real_page, range(20, 26))]
    upside_down = [replace(one, boxes=1 - one.boxes[:, [2, 3, 0, 1]]) for one in unseen]
    assert perplexity(fitted.network, unseen) < min(15, perplexity(fitted.network, upside_down) / 2)
    drawn = list(islice(fitted.layouts(), 20))
    assert len({one.boxes.tobytes() for one in drawn}) > len(PLANS)
    assert all(fitted.rules.fault(one) is None and "Column" in one.labels for one in drawn)


def test_text_is_set_like_the_real_lines_and_round_the_real_pictures():
    habits = Habits(graphic_labels([sample for _, sample in PAGES]))
    for image, sample in PAGES:
        habits.learn(sample, image.shape, image)
    wanted = plan(HEAD, ("Column", 0.2, 0.2, 0.8, 0.6), ("Initial", 0.2, 0.2, 0.35, 0.3))
    image, sample = fill(wanted, habits, BARE, random.Random(1))
    assert np.allclose([zone.box for zone in sample.zones], wanted.boxes * ((910, 1300) * 2))
    assert Counter(line.region for line in sample.lines) == {0: 1, 1: 13} and sample.lines[0].text.startswith("Chapter")
    assert (image[265:385, 187:313] == INITIAL_GREY).all()
    for x0, y0, x1, y1 in [line.box for line in sample.lines] + [sample.zones[2].box]:
        assert image[int(y0) : int(y1), int(x0) : int(x1)].min() < 200
    for line in sample.lines:
        x0, y0, x1, y1 = (round(edge) for edge in line.box)
        assert (np.subtract(line.box, sample.zones[line.region].box) * (1, 1, -1, -1) > -1).all()
        image[y0 - 4 : y1 + 4, x0 - 2 : x1 + 2] = 255
    image[259:391, 181:320] = 255
    assert (image < 128).sum() < 20  # no ink without a label


def test_the_same_seed_gives_the_same_pages_and_leaves_the_callers_randomness_alone():
    state = torch.get_rng_state()
    first, again = (list(pages_like(PAGES, {"Initial"}, "vae", 2, 3, BARE)) for _ in range(2))
    assert [sample for _, sample in first] == [sample for _, sample in again] and len(first) == 2
    assert (torch.get_rng_state() == state).all()
    assert not list(pages_like([(PAGES[0][0], Sample())], (), "gpt", 2, 0, BARE))


def test_a_lake_teaches_its_labels_and_words_and_a_page_can_be_completed(cli, tmp_path):
    pages = [layout(("Head", "Chapter", {"box": HEAD[1:]}), ("Column", "a\n" * 25, {"box": COLUMN[1:]}))] * 4
    lake = build_lake(tmp_path / "lake", [Stored("/book.pdf", pages)])
    options = ("--like", lake, "--count", 3, "--aged", 0, "--text", "--given", "Column=0.1,0.15,0.9,0.85")
    result = cli("synthesise", "--to", tmp_path / "made", *options)
    assert result.exit_code == 0, result.output
    made = read_labels(tmp_path / "made" / "labels.json")
    columns = [region.box for page in made for region in page.regions if region.label == "Column"]
    assert np.allclose(columns, [(0.1, 0.15, 0.9, 0.85)] * 3, atol=1e-3)
    images = json.loads((tmp_path / "made" / "labels.json").read_bytes())["images"]
    assert any(line["text"].startswith("Chapter") for image in images for line in image["lines"])
    assert "Column, Head" in cli("synthesise", "--to", tmp_path / "b", "--like", lake, "--given", "x=0,0,1,1").stderr


def test_labelled_pages_teach_their_labels(cli, tmp_path):
    image, sample = fill(plan(HEAD, COLUMN), Habits(()), BARE, random.Random(0))
    Image.fromarray(image).save(tmp_path / "page.png")
    boxes = [[x0, y0, x1 - x0, y1 - y0] for x0, y0, x1, y1 in (zone.box for zone in sample.zones)]
    coco = {
        "images": [{"id": 1, "file_name": "page.png", "width": 910, "height": 1300}],
        "annotations": [{"image_id": 1, "category_id": at, "bbox": box} for at, box in enumerate(boxes)],
        "categories": [{"id": 0, "name": "Head"}, {"id": 1, "name": "Column"}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    result = cli("synthesise", "--to", tmp_path / "made", "--like", tmp_path / "labels.json", "--count", 2)
    assert result.exit_code == 0, result.output
    made = json.loads((tmp_path / "made" / "labels.json").read_bytes())
    assert {category["name"] for category in made["categories"]} == {"Head", "Column"}
    assert all(len(image["lines"]) > 20 for image in made["images"])

    (tmp_path / "labels.json").write_text(json.dumps(coco | {"annotations": []}))
    result = cli("synthesise", "--to", tmp_path / "none", "--like", tmp_path / "labels.json")
    assert result.exit_code == 1 and "no page to learn from" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--critic",), "needs --like"),
        (("--like", "x", "--critic"), "needs --method vae"),
        (("--like", "x", "--method", "vae", "--given", "a=0,0,1,1"), "needs --method gpt"),
        (("--like", "x", "--given", "a=10,10,200,300"), "fractions of the page"),
        (("--like", "nowhere"), "is not there"),
    ],
)
def test_wrong_calls_say_what_is_wrong(cli, tmp_path, options, message):
    result = cli("synthesise", "--to", tmp_path / "made", *options)
    assert result.exit_code == 2 and message in result.stderr
