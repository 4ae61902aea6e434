"""Labelled forms, and FUNSD's format for them: one JSON file a page, beside its picture or in `annotations/`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pagemill.operators.document import open_document
from pagemill.operators.errors import BadInput
from pagemill.operators.forms.graph import ROLES, Spans
from pagemill.operators.records import Pixels

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".jp2", ".webp", ".bmp")

Link = tuple[int, int]  # from a heading to a key, or from a key to a value


@dataclass(frozen=True)
class Form:
    name: str
    picture: Callable[[], Pixels]
    words: Spans
    owners: list[int]  # each word's entity
    entities: Spans
    roles: list[int]
    links: frozenset[Link]
    ids: Sequence[Any] = ()  # of the entities, as their file has them
    files: Sequence[Path] = ()  # that it was read from


def label_files(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    return [file for file in found if file.suffix.lower() == ".json" and not file.name.startswith(".")]


def is_funsd(path: Path) -> bool:
    """Whether this is a file of FUNSD-format labels, or a folder with some."""
    for file in label_files(path)[:20]:
        try:
            if isinstance(json.loads(file.read_bytes())["form"], list):
                return True
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return False


def read_forms(path: Path) -> list[Form]:
    """Every labelled page at or under a path. Other JSON files are passed over, and so are pages with no entity."""
    files = label_files(path.absolute())  # `.` has a parent too
    folders = {folder for file in files for folder in (file.parent, file.parent.parent / "images") if folder.is_dir()}
    pictures = {
        picture.with_suffix(""): picture
        for folder in folders
        for picture in sorted(folder.iterdir())
        if picture.suffix.lower() in PICTURES
    }
    forms = []
    for file in files:
        try:
            content = json.loads(file.read_bytes())
            if isinstance(content, dict) and content.get("form"):
                picture = pictures.get(file.with_suffix("")) or pictures.get(file.parent.parent / "images" / file.stem)
                if picture is None:
                    raise BadInput(f"{file} has no picture of the same name, beside it or in ../images.")
                forms.append(_form(content["form"], file, picture))
        except KeyError as error:
            raise BadInput(f"{file} is not in FUNSD's format: an entity or a word has no {error}.") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise BadInput(f"{file} is not in FUNSD's format: {error}.") from None
    if not forms:
        raise BadInput(f"{path} holds no labels in FUNSD's format.")
    return forms


def read_picture(path: Path) -> Pixels:
    with open_document(path, str(path)) as document:
        page = document.page(1)
        return page.render(round(max(page.width, page.height)))


def _text(part: dict[str, Any]) -> str:
    return "" if part["text"] is None else str(part["text"]).strip()


def _box(corners: Sequence[float]) -> list[float]:
    if len(corners) != 4 or not np.isfinite(values := np.array(corners, np.float32)).all():
        raise ValueError(f"the box {corners} is not four numbers")
    return [*np.minimum(values[:2], values[2:]), *np.maximum(values[:2], values[2:])]


def _form(entities: list[dict[str, Any]], file: Path, picture: Path) -> Form:
    places = {str(entity["id"]): at for at, entity in enumerate(entities)}
    if len(places) < len(entities):
        raise ValueError("two entities have the same id")
    roles, links, boxes, texts, owners = [], set(), [], [], []
    for at, entity in enumerate(entities):
        if (label := str(entity["label"]).strip().lower()) not in ROLES:
            raise ValueError(f"entity {entity['id']} has the label {label!r}, not one of {', '.join(ROLES)}")
        roles.append(ROLES.index(label))
        for ends in entity.get("linking") or ():
            if len(ends) != 2 or not all(str(end) in places for end in ends):
                raise ValueError(f"entity {entity['id']} has the link {ends}, which is not the ids of two entities")
            links.add((places[str(ends[0])], places[str(ends[1])]))
        for word in entity.get("words") or [entity]:
            if text := _text(word):
                boxes.append(_box(word["box"]))
                texts.append(text)
                owners.append(at)
    words = Spans.of_words(np.array(boxes), texts)
    whole = Spans.of_words(np.array([_box(each["box"]) for each in entities]), [_text(each) for each in entities])
    counts = np.bincount(owners, minlength=len(entities))
    heights = np.where(counts, np.bincount(owners, words.heights, len(entities)) / counts.clip(1), whole.heights)
    spans = Spans(whole.boxes, whole.texts, heights.astype(np.float32))
    ids = [entity["id"] for entity in entities]
    pixels = partial(read_picture, picture)
    return Form(file.stem, pixels, words, owners, spans, roles, frozenset(links), ids, (file, picture))


def write_form(form: Form, path: Path) -> None:
    ids = form.ids or range(len(form.roles))
    words = list(zip(form.owners, form.words.boxes.round().astype(int).tolist(), form.words.texts, strict=True))
    entities = [
        {
            "id": ids[at],
            "box": form.entities.boxes[at].round().astype(int).tolist(),
            "text": form.entities.texts[at],
            "label": ROLES[role],
            "words": [{"box": box, "text": text} for owner, box, text in words if owner == at],
            "linking": [[ids[end] for end in link] for link in sorted(form.links) if at in link],
        }
        for at, role in enumerate(form.roles)
    ]
    path.write_text(json.dumps({"form": entities}, ensure_ascii=False), encoding="utf-8")
