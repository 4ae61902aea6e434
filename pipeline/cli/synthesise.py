"""`pagemill synthesise`"""

import json
from pathlib import Path

import click

from pagemill.cli._training import tracked, training_tools
from pagemill.errors import WrongCall
from pagemill.terminal import counted


@click.command()
@click.option("--to", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder.")
@click.option("--count", default=100, show_default=True, type=click.IntRange(1))
@click.option("--genre", help="One kind of page, such as report, book, gazette, letter, form or slide.  [default: all]")
@click.option("--aged", default=0.5, show_default=True, type=click.FloatRange(0, 1), help="The share to look scanned.")
@click.option("--seed", default=0, show_default=True, help="The first page's seed; the others follow on.")
@click.option("--fonts", multiple=True, type=click.Path(exists=True, path_type=Path), help="A further folder of fonts.")
def command(folder: Path, count: int, genre: str | None, aged: float, seed: int, fonts: tuple[Path, ...]) -> None:
    """Typeset made-up pages, with exact labels in COCO."""
    with training_tools("synthesise"):
        from PIL import Image

        from pagemill.training.synthesis import CATEGORIES, as_coco, synthesise
        from pagemill.training.typeset.fonts import SYSTEM_FONTS, find_families
        from pagemill.training.typeset.genres import GENRES
        from pagemill.training.typeset.stock import Stock

        stock = Stock(find_families([*SYSTEM_FONTS, *fonts]))
        if genre and genre not in GENRES:
            raise WrongCall(f"{genre} is no genre. There are: {', '.join(GENRES)}.")
        if genre == "vertical" and not stock.families["chinese"]:
            raise WrongCall("Vertical pages need a Chinese font: install Noto CJK, or name its folder with --fonts.")
        if folder.exists() and any(folder.iterdir()):
            raise WrongCall(f"{folder} is not empty. Give a new folder, so that no labels are overwritten.")
        folder.mkdir(parents=True, exist_ok=True)
        images, annotations = [], []  # type: ignore[var-annotated]
        for number in tracked(range(count), count, "Typesetting"):
            view = synthesise(seed + number, stock, genre, aged)
            name = f"{view.sample.group}.png"
            Image.fromarray(view.image).save(folder / name, compress_level=2)
            entry, regions = as_coco(view, number + 1, name, len(annotations) + 1)
            images.append(entry)
            annotations += regions
        coco = {"images": images, "annotations": annotations, "categories": CATEGORIES}
        (folder / "labels.json").write_text(json.dumps(coco), encoding="utf-8")
    click.echo(f"{counted(count, 'page')} with {counted(len(annotations), 'region')} in {folder / 'labels.json'}")
