"""`pagemill train`"""

import json
from dataclasses import asdict
from pathlib import Path

import click

from pagemill.cli._training import tracked, training_tools
from pagemill.errors import WrongCall
from pagemill.terminal import columns, counted

METHODS = ("plain", "ranlaynet", "selfdocseg", "semidocseg", "docsynth", "vae")
DEFAULT = click.core.ParameterSource.DEFAULT
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("labels", type=click.Path(exists=True, path_type=Path))
@click.option("--to", "folder", required=True, type=FOLDER, metavar="MODEL_DIR", help="A new folder.")
@click.option("--model", "start", type=FOLDER, metavar="MODEL_DIR", help="Start from this, not the bundled model.")
@click.option("--unlabelled", metavar="SOURCE", help="More pages of the collection, for selfdocseg or semidocseg.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    default=["vae"],
    show_default=True,
    type=click.Choice(METHODS, case_sensitive=False),
    help="A way to make few labels go further, or plain for none. Repeat it for several.",
)
@click.option("--steps", type=click.IntRange(1), help="How long to train.  [default: by the number of pages]")
@click.option(
    "--held-out",
    default=0.15,
    show_default=True,
    type=click.FloatRange(0, 0.5),
    help="The share of pages to judge the model by, and not train on.",
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1))
@click.option(
    "--text-encoder", metavar="NAME", help="For forms: a sentence encoder's name on the model hub, or folder."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    labels: Path,
    folder: Path,
    start: Path | None,
    unlabelled: str | None,
    methods: tuple[str, ...],
    steps: int | None,
    held_out: float,
    seed: int,
    text_encoder: str | None,
    as_json: bool,
) -> None:
    """Train a model on a COCO file, a folder of PAGE or ALTO files, or forms labelled as in FUNSD.

    If it is stopped, the same command goes on from there.
    """
    with training_tools("train"):
        from pagemill.training.forms.labels import is_funsd

        if is_funsd(labels):
            from pagemill.training.forms.training import train_forms

            if start or unlabelled or click.get_current_context().get_parameter_source("methods") != DEFAULT:
                raise WrongCall(f"{labels} labels forms. --model, --unlabelled and --method are for layouts.")
            table = train_forms(
                labels, folder, text_encoder=text_encoder, seed=seed, steps=steps, track=tracked, held_out=held_out
            )
            click.echo(
                json.dumps({"table": table}) if as_json else f"{columns(table)}\nUse it with --forms-model {folder}"
            )
            return

        from pagemill.operators.bundled.folder import BUNDLED
        from pagemill.training.adapting.adapt import UNLABELLED_METHODS, Plan, adapt
        from pagemill.training.labels import read_labels

        if text_encoder:
            raise WrongCall(f"{labels} labels layouts. --text-encoder is for forms.")
        needy = [method for method in methods if method in UNLABELLED_METHODS]
        if needy and not unlabelled:
            raise WrongCall(f"--method {needy[0]} learns from pages without labels: give them with --unlabelled.")
        methods += UNLABELLED_METHODS[:1] if unlabelled and not needy else ()
        plan = Plan(tuple(sorted(set(methods))), unlabelled, start or BUNDLED, steps, held_out, seed)
        outcome = adapt(read_labels(labels), folder, plan, tracked)

    if as_json:
        click.echo(json.dumps(asdict(outcome)))
        return
    click.echo(f"Trained {outcome.name} on {counted(outcome.trained, 'page')}. Use it with --model {folder}")
    if not outcome.table:
        click.echo("No page was held out, so judge it on others with pagemill evaluate.")
        return
    kind = "of other documents" if outcome.by_document else "of the same documents, which flatters it"
    click.echo(f"On {counted(outcome.held_out, 'held-out page')} {kind}:\n\n{columns(outcome.table)}")
    if outcome.table[-1]["f1_after"] <= outcome.table[-1]["f1_before"]:
        click.echo("\nTraining did not help. Label more pages, or check that alike things are labelled alike.")
