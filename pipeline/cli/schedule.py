"""`pagemill schedule`"""

from typing import TYPE_CHECKING

import click

from pagemill.terminal import columns

if TYPE_CHECKING:
    from pagemill.flows.timetable import Timetable, When


@click.command()
@click.argument("config", metavar="CONFIG.toml")
@click.option("--check", is_flag=True, help="Check the file, its sources and its models, show the plan, and stop.")
@click.option("--port", type=click.IntRange(0, 65535), default=4200, help="For the loopback server. Default: 4200.")
def command(config: str, check: bool, port: int) -> None:
    """Ingest each collection of a TOML file on its cron schedule, and maintain the lake, until stopped.

    The runs are Prefect deployments, on PREFECT_API_URL or else on a loopback server that this command starts.
    """
    from pagemill.flows.timetable import read_timetable

    timetable = read_timetable(config)
    if check:
        from pagemill.sources.listing import check_root

        for collection in timetable.collections.values():
            settings = collection.settings
            for place in filter(None, (*settings.sources, settings.inventory, settings.manifest)):
                check_root(place)
            settings.load_model()
        click.echo(_plan(timetable))
        return
    from pagemill.flows.serving import serve

    serve(timetable, port, lambda url: click.echo(f"{_plan(timetable)}\n\nServing on {url}. Ctrl-C stops it."))


def _plan(timetable: "Timetable") -> str:
    def row(job: str, when: "When", places: str) -> dict[str, str]:
        return {"job": job, **vars(when), "next_run": f"{when.next_run():%a %Y-%m-%d %H:%M}", "on": places}

    rows = [
        row(f"ingest {name}", each.when, ", ".join(each.settings.sources))
        for name, each in timetable.collections.items()
    ]
    if timetable.maintenance:
        rows.append(row("maintain", timetable.maintenance.when, timetable.lake))
    return columns(rows)
