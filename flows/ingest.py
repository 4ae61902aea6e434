"""`ingest` as a Prefect flow: the same steps, as tasks, with progress and a summary as artifacts."""

import logging
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Completed, Failed, State

from pagemill import storage
from pagemill.engine.run import Interrupted, OnProgress, Run
from pagemill.engine.settings import Settings
from pagemill.engine.summary import Progress, Summary
from pagemill.errors import PagemillError
from pagemill.flows.server import loopback_server
from pagemill.patience import cause
from pagemill.terminal import printable

FLOW_NAME = "pagemill-ingest"
PROGRESS_EVERY_S = 15.0

Ending = Summary | PagemillError | Interrupted


def ingest_steps(settings: Settings, on_progress: OnProgress | None = None) -> Ending:
    """The tasks of one run, inside any flow. An error is returned, since Prefect would log it as a traceback."""
    try:
        with Run(settings) as run:
            run_task("plan", run.plan)
            run_task("analyse", lambda: run.process(_ProgressBar(on_progress)))
    except (PagemillError, Interrupted) as error:
        return error
    run_task("report", lambda: publish(run.summary))
    return run.summary


def final_state(ending: Ending) -> State[Any]:
    """Each way of ending has its own name, so that an automation can tell them apart."""
    if not isinstance(ending, Summary):
        return Failed(name="Interrupted" if isinstance(ending, Interrupted) else "Failed", message=str(ending))
    name = "CompletedWithFailures" if ending.exit_status else "OutOfTime" if ending.remaining else "Completed"
    return Completed(
        name=name, message=f"{ending.documents:,} documents, {ending.pages:,} pages, {ending.failed:,} failed"
    )


def run_as_flow(settings: Settings, on_progress: OnProgress | None = None) -> Summary:
    """Run on the configured Prefect server, or on a temporary one."""
    endings: list[Ending] = []

    @flow(name=FLOW_NAME, persist_result=False)
    def ingest(options: dict[str, Any]) -> State[Any]:
        endings.append(ingest_steps(settings, on_progress))
        return final_state(endings[0])

    for handler in logging.getLogger().handlers + logging.getLogger("prefect").handlers:
        if handler.name == "console":
            handler.setLevel(logging.CRITICAL)  # the log goes to the server; the terminal has progress and a summary
    with ExitStack() as stack:
        if not get_current_settings().api.url:
            stack.enter_context(temporary_settings({PREFECT_API_URL: stack.enter_context(loopback_server())}))
        with get_client(sync_client=True) as client:
            if trouble := client.api_healthcheck():
                raise PagemillError(storage.redact(f"no Prefect server answers at {client.api_url}: {cause(trouble)}"))
        try:
            state = ingest(settings.public(), return_state=True)
        except httpx.HTTPError as error:
            raise PagemillError(f"lost the Prefect server; what was committed is intact: {cause(error)}") from None
        if not endings:
            state.result()
    if isinstance(endings[0], BaseException):
        raise endings[0]
    return endings[0]


def run_task(name: str, action: Callable[[], object]) -> None:
    """Run a step as a task. It takes no parameters, so nothing of it is hashed, stored or sent."""
    errors: list[BaseException] = []

    @task(name=name, cache_policy=NO_CACHE, persist_result=False)
    def step() -> State[Any]:
        try:
            action()
        except (PagemillError, Interrupted) as error:
            errors.append(error)
            return Failed(message=str(error))
        return Completed()

    state = step(return_state=True)
    if errors:
        raise errors[0]
    if not state.is_completed():
        state.result()


def publish(summary: Summary) -> None:
    rows = [
        f"| {name.replace('_', ' ')} | {_inert(value)} |" for name, value in summary.as_dict().items() if _shown(value)
    ]
    lines = [f"# Ingest of {_inert(summary.collection)}", "", "| | |", "|---|---|", *rows]
    if summary.failures:
        lines += [
            "",
            f"## Failed documents ({len(summary.failures):,} of {summary.failed:,})",
            "",
            "| Document | Cause |",
            "|---|---|",
        ]
        lines += [f"| {_inert(failure['uri'])} | {_inert(failure['error'])} |" for failure in summary.failures]
    key = "-".join(["ingest", *re.findall("[a-z0-9]+", summary.collection.lower())])
    create_markdown_artifact("\n".join(lines), key=key, description="Summary of the run")


def _shown(value: object) -> bool:
    return isinstance(value, str | int | float)


def _inert(value: object) -> str:
    """A file's name is text, whatever Markdown or HTML it holds."""
    return re.sub(r"[\\`*_\[\]<>|&~]", lambda mark: f"&#{ord(mark[0])};", printable(str(value)))


class _ProgressBar:
    def __init__(self, also: OnProgress | None) -> None:
        self.also, self.sent_at = also, -PROGRESS_EVERY_S
        self.artifact: UUID | None = None

    def __call__(self, progress: Progress) -> None:
        if self.also:
            self.also(progress)
        if time.monotonic() - self.sent_at < PROGRESS_EVERY_S and progress.share < 1:
            return
        start = time.monotonic()
        with suppress(httpx.HTTPError, RuntimeError):  # a server that is down must not cost the night's work
            if self.artifact is None:
                self.artifact = cast(UUID, create_progress_artifact(100 * progress.share, description=str(progress)))
            else:
                update_progress_artifact(self.artifact, 100 * progress.share, description=str(progress))
        self.sent_at = start + 100 * (time.monotonic() - start)  # nor may a slow one take more than a hundredth of it
