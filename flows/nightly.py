"""The flows that a schedule runs, each in a process of its own.

They take their settings from the schedule's file, so Prefect holds no login, and cannot point a run elsewhere.
Runs are kept apart by a file lock, which the kernel drops when its holder dies. Prefect's own limit would count a
killed run as running, and turn the next one away.
"""

import fcntl
import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import httpx
from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import get_client
from prefect.exceptions import CancelledRun, FailedRun, ObjectNotFound
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Completed, Crashed, Failed, State

from pagemill.errors import PagemillError
from pagemill.flows.ingest import FLOW_NAME, final_state, ingest_steps, run_task
from pagemill.flows.timetable import Maintenance, read_timetable
from pagemill.lake import NoLake
from pagemill.upkeep.maintain import Upkeep, maintain

FILE_VARIABLE = "PAGEMILL_SCHEDULE"
ON_TIME_S = 120.0  # a run that starts later has its budget cut, so that it still ends when it should


def _is_news(record: logging.LogRecord) -> bool:
    """After a run has ended with its reason, Prefect raises that as an exception, and logs the traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun | CancelledRun))


for _logger in ("prefect.flow_runs", "prefect.engine"):
    logging.getLogger(_logger).addFilter(_is_news)


@flow(name=FLOW_NAME, persist_result=False)
def ingest_collection(collection: str) -> State[Any]:
    """Bring the lake up to date with one collection's sources."""

    try:
        timetable = read_timetable(os.environ[FILE_VARIABLE])
    except PagemillError as error:
        return Failed(message=str(error))
    if collection not in timetable.collections:
        return Failed(message=f"{timetable.path} has no collection {collection!r}")
    settings = timetable.collections[collection].settings
    late_s = (datetime.now(UTC) - flow_run.scheduled_start_time).total_seconds()
    if settings.time_budget_s and late_s > ON_TIME_S:
        if late_s >= settings.time_budget_s:
            return Cancelled(name="TooLate", message="Its time budget ran out before it could start.")
        settings = replace(settings, time_budget_s=settings.time_budget_s - late_s)
    return _alone(f"ingest {collection} to {timetable.lake}", lambda: final_state(ingest_steps(settings)))


@flow(name="pagemill-maintain", persist_result=False)
def maintain_lake() -> State[Any]:
    """Compact the lake, erase forgotten documents, and delete what has expired."""

    try:
        timetable = read_timetable(os.environ[FILE_VARIABLE])
        if (wishes := timetable.maintenance) is None:
            return Cancelled(name="Skipped", message=f"{timetable.path} turns maintenance off.")
        return _alone(f"maintain {timetable.lake}", lambda: _maintain(timetable.lake, wishes))
    except NoLake:
        return Cancelled(name="Skipped", message="No ingest has made the lake yet.")
    except PagemillError as error:
        return Failed(message=str(error))


def _maintain(lake: str, wishes: Maintenance) -> State[Any]:
    reports: list[Upkeep] = []
    run_task("maintain", lambda: reports.append(maintain(lake, retain_s=wishes.retain_s, ray=wishes.ray)))
    lines = str(reports[0]).splitlines()
    as_code = "\n".join(f"    {line}" for line in lines)  # so that files' names stay text
    create_markdown_artifact(as_code, key="maintain", description="Summary of the maintenance")
    return Failed(message=lines[-1]) if reports[0].errors else Completed(message=lines[0])


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _alone(job: str, work: Callable[[], State[Any]]) -> State[Any]:
    """While a run holds the lock, the file names it."""
    folder = get_current_settings().home / "pagemill-locks"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / digest(job), "a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return Cancelled(name="Skipped", message="The run before this one is still going.")
        lock.seek(0)
        _mourn(lock.read())
        lock.truncate(0)
        print(flow_run.id, end="", file=lock, flush=True)
        try:
            return work()
        finally:
            lock.truncate(0)


def _mourn(last_holder: str) -> None:
    """A run that died with its scheduler had nobody to report it, and would stay Running for ever."""
    with suppress(ValueError, ObjectNotFound, httpx.HTTPError), get_client(sync_client=True) as client:
        run = client.read_flow_run(UUID(last_holder))
        if run.state and not run.state.is_final() and str(run.id) != flow_run.id:
            client.set_flow_run_state(run.id, Crashed(message="Its process is gone. The next run carries on."), True)
