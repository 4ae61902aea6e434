"""`pagemill evaluate`"""

import json
from pathlib import Path

import click

from pagemill.cli._training import tracked, training_tools
from pagemill.terminal import columns

WORST_PAGES = 10
PICTURE_PX = 1200


@click.command()
@click.argument("labels", type=click.Path(exists=True, path_type=Path))
@click.option("--model", "specs", multiple=True, help="As for ingest, or `bundled`. Repeat it to compare models.")
@click.option("--worst", type=click.Path(file_okay=False, path_type=Path), help="Draw each model's worst pages here.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(labels: Path, specs: tuple[str, ...], worst: Path | None, as_json: bool) -> None:
    """Score models on a COCO file, or a folder of PAGE or ALTO files."""
    with training_tools("evaluate"):
        from pagemill.operators.models import load_model
        from pagemill.training.evaluation import report, run_model
        from pagemill.training.labels import check_images, read_labels
        from pagemill.training.side_by_side import draw_side_by_side

        pages, reports = read_labels(labels), {}
        models = [load_model(None if spec == "bundled" else spec) for spec in specs or ["bundled"]]
        check_images(pages)
        for number, model in enumerate(models, 1):
            results = list(tracked(run_model(model, pages), len(pages), model.name))
            reports[model.name] = report(results)
            if worst:
                worst.mkdir(parents=True, exist_ok=True)
                wrong = sorted((result for result in results if result.mistakes), key=lambda result: -result.mistakes)
                for rank, result in enumerate(wrong[:WORST_PAGES], 1):
                    name = f"model{number}-{rank:02}-{result.page.path.stem}.png"
                    draw_side_by_side(result, PICTURE_PX).save(worst / name)
    if as_json:
        click.echo(json.dumps(reports))
        return
    rows = [
        row | {"model": name}
        for alike in zip(*reports.values(), strict=True)
        for name, row in zip(reports, alike, strict=True)
    ]
    click.echo(columns(rows))
