import json
import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from paperwork import FILLED, typed_form

import pagemill
from pagemill.operators.errors import BadInput
from pagemill.operators.forms.decoding import Judgement
from pagemill.operators.forms.graph import ANSWER, OTHER, QUESTION
from pagemill.training.forms import training
from pagemill.training.forms.labels import is_funsd, read_forms, write_form
from pagemill.training.forms.pages import typeset_form
from pagemill.training.forms.scoring import Scores
from pagemill.training.typeset.fonts import find_families
from pagemill.training.typeset.stock import Stock

STOCK = Stock(find_families([]))


@pytest.fixture(scope="module")
def forms():
    return [typeset_form(seed, STOCK, is_form=True) for seed in range(7)]


@pytest.fixture
def labels(forms, tmp_path):
    """In the folders that FUNSD comes in."""
    for name in ("annotations", "images"):
        (tmp_path / "labels" / name).mkdir(parents=True)
    for form in forms:
        write_form(form, tmp_path / f"labels/annotations/{form.name}.json")
        cv2.imwrite(str(tmp_path / f"labels/images/{form.name}.png"), form.picture())
    return tmp_path / "labels"


def test_typeset_forms_are_seeded_and_link_each_value_to_a_key(forms):
    again = typeset_form(3, STOCK, is_form=True)
    assert again.words.texts == forms[3].words.texts and np.array_equal(again.picture(), forms[3].picture())
    keys = [form.roles[upper] for form in forms for upper, lower in form.links if form.roles[lower] == ANSWER]
    assert len(keys) > 30 and set(keys) == {QUESTION}
    assert not any(typeset_form(seed, STOCK, is_form=False).links for seed in range(3))


def test_labels_come_back_as_they_were_written(forms, labels):
    assert is_funsd(labels) and not is_funsd(labels / "images")
    for read, form in zip(read_forms(labels), forms, strict=True):
        assert (read.roles, read.links, read.entities.texts) == (form.roles, form.links, form.entities.texts)
        assert np.array_equal(read.picture(), form.picture())


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"label": "key"}, "the label 'key'"), ({"linking": [[0, 999]]}, "999"), ({"box": [1, 2]}, "four numbers")],
)
def test_a_wrong_label_is_reported_with_its_file(labels, change, cause):
    file = labels / "annotations/000002.json"
    content = json.loads(file.read_bytes())
    content["form"][0] |= change
    file.write_text(json.dumps(content))
    with pytest.raises(BadInput, match=f"000002.json.*{cause}"):
        read_forms(labels)


def test_scores_count_wrong_roles_missed_links_and_boxes_that_cover_nothing(forms):
    form = replace(forms[0], entities=forms[0].entities.pick(range(4)), roles=[QUESTION, ANSWER] * 2)
    form = replace(form, links=frozenset({(0, 1), (2, 3)}))
    given, found = Scores(), Scores()
    given.add(form, Judgement([QUESTION, ANSWER, QUESTION, OTHER], {(0, 1): 1}))
    found.add(form, Judgement(form.roles, {(0, 1): 1, (2, 3): 1}), form.entities.boxes + np.c_[[0, 0, 0, 5000]])
    assert given.row() == {"entity_f1": 0.75, "link_f1": 0.6667, "field_f1": 0.6667}
    assert found.row() == {"entity_f1": 0.75, "link_f1": 0.5, "field_f1": 0.5}


def test_train_writes_a_model_with_its_text_encoder_that_reads_forms(cli, labels, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    monkeypatch.setattr(training, "MEMBERS", 2)
    monkeypatch.setattr(training, "VARIANTS", 2)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "date", "of", "birth", ":"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=9, **sizes)).save_pretrained(tmp_path / "bert")
    transformers.BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(tmp_path / "bert")

    model = tmp_path / "model"
    result = cli("train", labels, "--to", model, "--steps", 3, "--text-encoder", tmp_path / "bert", "--json")
    assert result.exit_code == 0, result.stderr
    assert [(row["model"], row["pages"]) for row in json.loads(result.stdout)["table"]] == [
        ("bundled", "1 held out"),
        ("trained", "1 held out"),
    ]
    (tmp_path / "bert").rename(tmp_path / "gone")
    typed_form().save(tmp_path / "form.pdf")
    assert {
        field.key: field.value for field in pagemill.analyse(tmp_path / "form.pdf", forms=model)[0].fields
    } == FILLED
    assert "not empty" in cli("train", labels, "--to", model).stderr


def test_a_stopped_run_keeps_its_finished_networks_and_ends_with_the_same_model(labels, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "MEMBERS", 2)
    monkeypatch.setattr(training, "VARIANTS", 1)

    def run(name, stop_at=None):
        started = []

        def track(items, total, description):
            started.append(description)
            if len(started) == stop_at:
                raise KeyboardInterrupt
            return items

        training.train_forms(labels, tmp_path / name, text_encoder=None, seed=0, steps=2, track=track, held_out=0.15)
        return started[1:], {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    _, whole = run("whole")
    for _ in range(2):  # once a picture has changed, the first network is trained again, so this stops at the second
        os.utime(labels / "images/000000.png")
        with pytest.raises(KeyboardInterrupt):
            run("stopped", stop_at=3)
    assert [file.name for file in (tmp_path / "stopped").iterdir()] == [".training"]
    assert run("stopped") == (["Learning entities", "Learning words"], whole)


def test_pictures_are_found_from_within_the_annotations_folder(labels, monkeypatch):
    monkeypatch.chdir(labels / "annotations")
    assert len(read_forms(Path())) == 7
