"""Serving a timetable as Prefect deployments."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import httpx
from prefect import Flow
from prefect.client.orchestration import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.flows import nightly
from pagemill.flows.server import loopback_server
from pagemill.flows.timetable import Timetable, When
from pagemill.patience import cause

LOOKALIKES = str.maketrans("/%&><", "／％＆＞＜")  # Prefect bans the plain ones from names

logger = logging.getLogger("pagemill")


def serve(timetable: Timetable, port: int, announce: Callable[[str], None]) -> None:
    """Run until Ctrl-C or SIGTERM, which pause the deployments. `port` is for a server of our own, if none is set."""
    os.environ |= {nightly.FILE_VARIABLE: str(timetable.path), "PYTHONSAFEPATH": "1"}  # for the runs' processes
    with ExitStack() as stack:
        own_server = not get_current_settings().api.url
        if own_server:
            url = stack.enter_context(loopback_server(port, full=True))
            stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
        with get_client(sync_client=True) as client:
            url = storage.redact(str(client.api_url))
            if trouble := client.api_healthcheck():
                raise PagemillError(f"no Prefect server answers at {url}: {cause(trouble)}")
        wanted = deployments(timetable)
        # Each run in progress leaves room for its successor to start, and to find that it is not needed.
        runner = (Runner if own_server else PatientRunner)("pagemill", prefetch_seconds=0, limit=2 * len(wanted))
        try:
            for deployment in wanted:
                runner.add_deployment(deployment)
            announce(url)
            asyncio.run(runner.start())
        except KeyboardInterrupt:
            pass
        except (httpx.HTTPError, ExceptionGroup) as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise PagemillError(f"the Prefect server at {url} failed: {cause(error)}") from None


def deployments(timetable: Timetable) -> list[RunnerDeployment]:
    def deployment(flow: Flow[..., Any], name: str, when: When, **parameters: str) -> RunnerDeployment:
        return RunnerDeployment.from_flow(
            flow,
            name.translate(LOOKALIKES),
            schedule=Cron(when.cron, timezone=when.timezone),
            parameters=parameters,
            tags=["pagemill"],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )

    # Several lakes may share a Prefect server, and their collections a name.
    lake = f"{timetable.lake.rpartition('/')[2]}-{nightly.digest(timetable.lake)[:6]}"
    wanted = [
        deployment(nightly.ingest_collection, f"{name} to {lake}", collection.when, collection=name)
        for name, collection in timetable.collections.items()
    ]
    if timetable.maintenance:
        wanted.append(deployment(nightly.maintain_lake, lake, timetable.maintenance.when))
    return wanted


class PatientRunner(Runner):
    """Prefect's runner gives up on a server that misses a few polls, and takes the night's runs down with it."""

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        poller: Any = self._scheduled_run_poller
        poll = poller._get_and_submit_flow_runs

        async def poll_patiently(**options: Any) -> None:
            try:
                await poll(**options)
            except httpx.HTTPError as error:
                logger.warning("Waiting for the Prefect server: %s", cause(error))

        poller._get_and_submit_flow_runs = poll_patiently
        return self
